"""What the benchmark's drivers share: where things are, launches with a time limit, and their results."""

import json
import os
import shlex
import statistics
import subprocess
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("SLUICE_BUILD", HERE.parents[1] / "build"))
PROGRAM = str(BUILD / "tests/bench/sluice-bench")
DAEMON = [":", "-n", "2", "sluice", "serve", "--set", "log.level=warning"]
LOOPBACK = {"UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo"}

Figures = dict[str, float]


def flags_of(package: str) -> list[str]:
    return shlex.split(subprocess.check_output(["pkg-config", "--cflags", "--libs", package], text=True))


def run(command: list[str], path: str, limit_s: int) -> str:
    """Returns what the launch prints."""
    environment = {
        **LOOPBACK,
        **os.environ,
        "MPIEXEC_TIMEOUT": str(limit_s),
        "SLUICE_CONTACT": f"{path}.contact",
    }
    ran = subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=limit_s + 30,
    )
    if ran.returncode == 0:
        return ran.stdout
    raise SystemExit(f"{' '.join(command)} failed:\n{ran.stdout}{ran.stderr}")


def result_in(output: str) -> Figures:
    line = next(line for line in output.splitlines() if line.startswith("result "))
    return {key: float(value) for key, value in json.loads(line.removeprefix("result ")).items()}


def print_medians(measures: Iterable[tuple[str, float]]) -> None:
    """Prints a table with one row for each name."""
    samples: dict[str, list[float]] = {}
    for name, figure in measures:
        samples.setdefault(name, []).append(figure)
    print("| Measure | Median | Range |\n| --- | --- | --- |")
    for name, figures in samples.items():
        print(f"| {name} | {statistics.median(figures):.2f} | {min(figures):.2f} to {max(figures):.2f} |")
