"""Runs the benchmark: every backend on every workload, each output verified. See docs/performance.md."""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import grid
import netCDF4
import numpy as np
from launching import BUILD, DAEMON, HERE, Figures, result_in, run
from present import Row, plot, tabulate, tabulate_formats

PROGRAM = str(BUILD / "tests/bench/sluice-bench")
WORKLOADS = ["grid", "many", "scattered", "read", "mean"]
# The other workloads take every backend but the plain loop.
BACKENDS_OF = {
    "read": ["memcpy", "sluice", "sluice-push", "sluice-tcp", "pnetcdf", "parallelio"],
    "mean": ["loop", "sluice"],
}
OWN_BACKENDS = [
    "memcpy",
    "pwrite",
    "loop",
    "sluice",
    "sluice-push",
    "sluice-pull",
    "sluice-tcp",
    "sluice-reserve",
    "sluice-fortran",
    "sluice-python",
    "sluice-zstd",
    "pnetcdf",
]
BINDINGS = {
    "sluice-fortran": [PROGRAM + "-fortran"],
    "sluice-python": [sys.executable, str(HERE / "grid.py")],
}
GRID_ONLY = [*BINDINGS, "sluice-zstd"]
# Each floor is one for a single figure.
MODES = {"memcpy": ["stall"], "pwrite": ["total"], "loop": ["stall"], "sluice-reserve": ["stall"]}
MODES |= {backend: ["stall"] for backend in BINDINGS}


@dataclass(frozen=True)
class Case:
    workload: str
    clients: int
    backend: str


def launch_binding(backend: str, path: str, quick: bool) -> Figures:
    """The grid workload, as tests/bench/workload.cpp has it."""
    variables, steps, compute_s = (1, 3, 0.02) if quick else (8, 10, 0.3)
    command = [
        "mpiexec",
        "-n",
        "1",
        *BINDINGS[backend],
        path,
        str(variables),
        str(steps),
        str(compute_s),
        *DAEMON,
    ]
    lines = (run(command, path, 600) or "").splitlines()
    stalls = [float(line.split()[1]) for line in lines if line.startswith("stall ")]
    expected = np.empty(grid.SHAPE, "f4")
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        for variable, step in itertools.product(range(variables), range(steps)):
            grid.refill(expected, variable, step)
            if not np.array_equal(file[f"v{variable}"][step], expected):
                raise SystemExit(f"{backend} wrote v{variable} wrongly in step {step}")
    return {"stall_s": statistics.median(stalls[1:]), "first_stall_s": stalls[0]}


def launch(case: Case, mode: str, options: argparse.Namespace) -> Figures | None:
    """One measurement, or None for a peer that does not finish in time."""
    with tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=options.folder) as folder:
        path = f"{Path(folder).resolve()}/out"
        if case.backend in BINDINGS:
            return launch_binding(case.backend, path, options.quick)
        ranks = case.clients + (case.backend == "parallelio")
        command = ["mpiexec", "-n", str(ranks), PROGRAM, case.backend, case.workload, mode, path]
        is_ours = case.backend.startswith("sluice")
        command += ["--quick"] * options.quick + DAEMON * is_ours
        if is_ours and case.workload == "mean":
            command += [
                f"--set=streams.mean.{key}" for key in ("every=1 year", "operation=mean", f"path={path}")
            ]
        if case.backend == "sluice-zstd":
            command += ["--set=files.format=netcdf4", "--set=files.compression=zstd"]
        is_peer = not is_ours and case.backend not in MODES
        output = run(command, path, options.limit if is_peer else 600, is_peer)
    return None if output is None else result_in(output)


def compress(options: argparse.Namespace) -> Figures:
    with tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=options.folder) as folder:
        program = [
            sys.executable,
            str(HERE / "compress.py"),
            *options.field,
            folder,
            "2" if options.quick else "200",
        ]
        return result_in(run(["mpiexec", "-n", "1", *program, *DAEMON], f"{folder}/out", 600) or "")


def measure(cases: list[Case], options: argparse.Namespace) -> dict[tuple[Case, str], list[Figures]]:
    """Repeats are outermost, so that a noisy minute does not fall on one backend alone."""
    samples: dict[tuple[Case, str], list[Figures]] = {}
    for repeat in range(options.repeats):
        for case in cases:
            print(
                f"run {repeat + 1} of {options.repeats}: {case.workload}, {case.clients} x {case.backend}",
                file=sys.stderr,
            )
            for mode in MODES.get(case.backend, ["stall"] if case.workload == "mean" else ["stall", "total"]):
                if samples.get((case, mode)) == []:
                    continue
                figures = launch(case, mode, options)
                print(f"  {mode}: {json.dumps(figures) if figures else 'timed out'}", file=sys.stderr)
                samples.setdefault((case, mode), []).extend([figures] if figures else [])
    return samples


def summarise(cases: list[Case], samples: dict[tuple[Case, str], list[Figures]]) -> list[Row]:
    def median(case: Case, mode: str, key: str) -> float | None:
        values = [figures[key] for figures in samples.get((case, mode), []) if key in figures]
        return statistics.median(values) if values else None

    def ratio(value: float | None, floor: float | None) -> float | None:
        return value / floor if value is not None and floor else None

    rows = []
    for case in cases:
        copier = "loop" if case.workload == "mean" else "memcpy"
        copy_s = median(Case(case.workload, case.clients, copier), "stall", "stall_s")
        yardstick = "pnetcdf" if case.workload == "read" else "pwrite"
        floor_s = median(Case(case.workload, case.clients, yardstick), "total", "total_s")
        stall_s, first_s = median(case, "stall", "stall_s"), median(case, "stall", "first_stall_s")
        total_s = median(case, "total", "total_s")
        busiest = "total" if total_s else "stall"
        rows.append(
            Row(
                workload=case.workload,
                clients=case.clients,
                backend=case.backend,
                stall_s=stall_s,
                stall_ratio=ratio(stall_s, copy_s),
                first_stall_s=first_s,
                first_stall_ratio=ratio(first_s, copy_s),
                total_s=total_s,
                total_ratio=ratio(total_s, floor_s),
                define_s=median(case, busiest, "define_s"),
                client_mib=median(case, busiest, "client_mib"),
                server_mib=median(case, busiest, "server_mib"),
                server_cpu_s=median(case, busiest, "server_cpu_s"),
                timed_out=any(samples.get((case, mode)) == [] for mode in ("stall", "total")),
            )
        )
    return rows


def parse_options() -> argparse.Namespace:
    peers = subprocess.run([PROGRAM, "--peers"], capture_output=True, text=True, check=True).stdout.split()
    backends = OWN_BACKENDS + peers
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="small workloads, once: a check that it runs, not a measurement"
    )
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--backends", nargs="+", choices=backends, default=backends)
    parser.add_argument("--clients", nargs="+", type=int, help="default: 1 and 4, or 1 with --quick")
    parser.add_argument("--repeats", type=int, help="default: 3, or 1 with --quick")
    parser.add_argument("--limit", type=int, default=45, help="seconds that a peer gets for one launch")
    parser.add_argument(
        "--no-idle", action="store_true", help="leave out the cost of waiting, the two jobs and the status"
    )
    parser.add_argument(
        "--field", nargs=2, metavar=("FILE", "VARIABLE"), help="also compress this real field"
    )
    parser.add_argument("--folder", type=Path, default=BUILD, help="where the files are written")
    parser.add_argument("--json", type=Path, default=BUILD / "bench.json", help="where the figures go")
    parser.add_argument("--plot", type=Path, help="also draw the ratios, as in ratios.svg")
    options = parser.parse_args()
    options.clients = options.clients or ([1] if options.quick else [1, 4])
    options.repeats = options.repeats or (1 if options.quick else 3)
    return options


def main() -> None:
    options = parse_options()
    cases = [
        Case(workload, clients, backend)
        for clients in options.clients
        for workload in options.workloads
        for backend in options.backends
        if clients == 1 or not backend.startswith("sluice-")
        if backend in BACKENDS_OF.get(workload, set(options.backends) - {"loop"})
        if workload == "grid" or backend not in GRID_ONLY
    ]
    rows = summarise(cases, measure(cases, options))
    idle = {
        transport: launch(Case(transport, 2, "sluice"), "idle", options) or {}
        for transport in ([] if options.no_idle else ["shm", "push", "pull", "tcp"])
    }
    shared: Figures = {}
    for mode in [] if options.no_idle else ["share", "status"]:
        shared |= launch(Case("grid", 2, "sluice"), mode, options) or {}
    formats = compress(options) if options.field else {}
    print(tabulate(rows, idle, shared) + tabulate_formats(formats))
    options.json.write_text(
        json.dumps(
            {
                "quick": options.quick,
                "repeats": options.repeats,
                "rows": rows,
                "idle": idle,
                "shared": shared,
                "formats": formats,
            },
            indent=1,
        )
        + "\n"
    )
    print(f"\nEvery value written or read was verified. The figures are also in {options.json}.")
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    main()
