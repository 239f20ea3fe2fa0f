"""Keeps one daemon busy with one long job and many short ones, some of which die, and watches the memory."""

import argparse
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from launching import BUILD, HERE, LOOPBACK
from present import table

CONFIGURATION = """
files: {existing: overwrite}
log: {level: critical}
streams:
  daily: {path: "{context}_{start:%Y_%j}.nc", every: 1 day, split: 1 day, operation: mean}
"""
PARTS = 6


def run_job(name: str, ranks: int, seed: int, seconds: float, contexts: int) -> tuple[int, bool]:
    """Gives how many contexts it finished, and whether it then killed itself."""
    program = [sys.executable, str(HERE / "soak_job.py"), name, str(seed), str(seconds), str(contexts)]
    ran = subprocess.run(
        ["mpiexec", "-n", str(ranks), *program],
        env={**os.environ, "MPIEXEC_TIMEOUT": str(int(seconds) + 300)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    has_died = ran.returncode in (signal.SIGKILL, 128 + signal.SIGKILL)
    if ran.returncode != 0 and not has_died:
        raise SystemExit(f"job {seed} failed:\n{ran.stdout}{ran.stderr}")
    return ran.stdout.split().count("context"), has_died


def run_short_jobs(end_s: float) -> list[tuple[int, bool]]:
    seeds = itertools.takewhile(lambda _: time.monotonic() < end_s, itertools.count(1))
    return [run_job("short", 1 + seed % 3, seed, 4, 6) for seed in seeds]


def usage(processes: list[int]) -> tuple[float, int]:
    """The most private memory in MiB, and the most open files, of any of them."""
    texts = [Path(f"/proc/{pid}/status").read_text() for pid in processes]
    private_kib = max(int(text.partition("RssAnon:")[2].split()[0]) for text in texts)
    return private_kib / 1024, max(len(os.listdir(f"/proc/{pid}/fd")) for pid in processes)


def find_processes() -> tuple[list[int], list[int]]:
    """The daemon's, and the long job's."""
    for _ in range(120):
        time.sleep(0.5)
        status = json.loads(
            subprocess.run(["sluice", "status", "--json"], capture_output=True).stdout or "{}"
        )
        for context in status.get("contexts", []):
            if context["name"] == "long" and context["frames"] > 0:
                return [rank["pid"] for rank in status["services"][0]["ranks"]], [
                    client["pid"] for client in context["clients"]
                ]
    raise SystemExit("the long job has not started")


def soak(seconds: float) -> None:
    with ThreadPoolExecutor() as pool:
        long_job = pool.submit(run_job, "long", 2, 0, seconds + 3, 1)
        daemon, clients = find_processes()
        start_s = time.monotonic()
        short_jobs = pool.submit(run_short_jobs, start_s + seconds)
        lines = []
        for part in range(1, PARTS + 1):
            samples: list[tuple[float, int, float]] = []
            while not long_job.done() and (
                not samples or time.monotonic() < start_s + seconds * part / PARTS
            ):
                samples.append((*usage(daemon), usage(clients)[0]))
                time.sleep(0.2)
            spans = [f"{min(each):.0f} to {max(each):.0f}" for each in zip(*samples, strict=True)]
            lines.append([f"{seconds * part / PARTS / 60:.1f}", *spans])
        long_job.result()
        contexts, deaths = map(sum, zip(*short_jobs.result(), strict=True))
    print(table(["up to minute", "daemon rank MiB", "its open files", "long job's rank MiB"], lines))
    print(f"{contexts} contexts came and went, {deaths} more were killed, and every value was verified.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench soak", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few seconds: a check that it runs")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--folder", type=Path, default=BUILD, help="where the files are written")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="sluice-soak-", dir=options.folder.resolve()) as folder:
        os.chdir(folder)
        os.environ.update(
            {**LOOPBACK, **os.environ, "SLUICE_CONTACT": f"{folder}/contact", "OPENBLAS_NUM_THREADS": "1"}
        )
        Path("io.yaml").write_text(CONFIGURATION)
        command = ["mpiexec", "-n", "4", "sluice", "serve", "-c", "io.yaml"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as daemon:
            try:
                soak(3 if options.quick else 60 * options.minutes)
                subprocess.run(["sluice", "stop"], check=True, stdout=subprocess.DEVNULL)
                if daemon.wait(60) != 0:
                    raise SystemExit("the daemon failed")
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
