"""Times Sluice beside the floors and the peers. See docs/performance.md."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bindings import BINDINGS, measure_binding
from launching import BUILD, DAEMON, PROGRAM, Figures, run
from present import Row, Spread, plot, spread_of, tabulate

WORKLOADS = ["grid", "many", "scattered", "read", "mean"]
FLOORS = ["memcpy", "pwrite", "loop"]
PEERS = ["pnetcdf", *subprocess.check_output([PROGRAM, "--peers"], text=True).split()]
TRANSPORTS = ["sluice-push", "sluice-tcp", "sluice-pull"]
BACKENDS = [*FLOORS, "sluice", *TRANSPORTS, "sluice-reserve", "sluice-zstd", *PEERS, *BINDINGS]
READERS = ["memcpy", "sluice", "sluice-push", "sluice-tcp", "pnetcdf", "parallelio"]

Samples = dict[str, list[Figures]]  # The figures of each backend, in each repeat.


def applies(backend: str, workload: str, clients: int) -> bool:
    if workload == "mean":
        return backend in ("loop", "sluice")
    if workload == "read":
        return backend in READERS
    if backend == "sluice-zstd" or backend in BINDINGS:
        return (workload, clients) == ("grid", 1)
    return backend != "loop"


def is_in_default_run(backend: str, workload: str, clients: int) -> bool:
    if clients > 1:
        return workload not in ("read", "mean") and backend in ("pwrite", "sluice")
    if backend in ("sluice-push", "sluice-tcp"):
        return workload == "grid"
    return workload != "mean" and backend not in (
        "sluice-pull",
        "sluice-zstd",
        "sluice-fortran",
        "sluice-python",
    )


def measure(workload: str, clients: int, backends: list[str], options: argparse.Namespace) -> Samples:
    """One launch runs all the backends in turn, as often as there are repeats."""
    samples: Samples = {backend: [] for backend in backends}
    compiled = [backend for backend in backends if backend not in BINDINGS]
    with tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=options.folder) as name:
        folder = Path(name).resolve()
        command = ["mpiexec", "-n", str(clients + ("parallelio" in backends)), PROGRAM, "compare", workload]
        command += [f"{folder}/out", *compiled, f"--repeats={options.repeats}", *["--quick"] * options.quick]
        if not options.all:
            command += [f"--total-only={each}" for each in compiled if clients > 1 or each in TRANSPORTS]
        command += DAEMON
        if workload == "mean":
            keys = ("every=1 year", "operation=mean", f"path={folder}/out")
            command += [f"--set=streams.mean.{key}" for key in keys]
        for line in run(command, f"{folder}/out", options.limit).splitlines():
            if line.startswith("result "):
                figures = json.loads(line.removeprefix("result "))
                samples[figures.pop("backend")].append(figures)
        for backend in samples.keys() & BINDINGS:
            samples[backend] = measure_binding(backend, folder, options.repeats, options.quick)
    return samples


def summarise(workload: str, clients: int, samples: Samples) -> list[Row]:
    """A ratio is always of two figures from the same repeat."""
    stall_floor = samples.get("loop" if workload == "mean" else "memcpy", [])
    total_floor = samples.get("pnetcdf" if workload == "read" else "pwrite", [])

    def figure(runs: list[Figures], key: str, scale: float = 1) -> Spread | None:
        return spread_of([scale * each[key] for each in runs if key in each])

    def ratio(runs: list[Figures], key: str, floors: list[Figures], floor_key: str) -> Spread | None:
        pairs = zip(runs, floors, strict=False)
        return spread_of([own[key] / floor[floor_key] for own, floor in pairs if key in own])

    return [
        Row(
            workload=workload,
            clients=clients,
            backend=backend,
            stall_ms=figure(runs, "stall_s", 1e3),
            stall_ratio=ratio(runs, "stall_s", stall_floor, "stall_s"),
            first_stall_ratio=ratio(runs, "first_stall_s", stall_floor, "stall_s"),
            total_s=figure(runs, "total_s"),
            total_ratio=ratio(runs, "total_s", total_floor, "total_s"),
            over_shm=ratio(runs, "total_s", samples.get("sluice", []) * (backend in TRANSPORTS), "total_s"),
            define_ms=figure(runs, "define_s", 1e3),
            client_mib=figure(runs, "client_mib"),
            server_mib=figure(runs, "server_mib"),
            server_cpu_s=figure(runs, "server_cpu_s"),
        )
        for backend, runs in samples.items()
    ]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that everything runs")
    parser.add_argument("--all", action="store_true", help="every backend on every workload; it takes long")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, help="these, and the floors")
    parser.add_argument("--clients", nargs="+", type=int, help="default: 1 and 4, or 1 with --quick")
    parser.add_argument("--repeats", type=int, help="default: 3, or 1 with --quick")
    parser.add_argument("--limit", type=int, default=1800, help="the seconds that one workload may take")
    parser.add_argument("--folder", type=Path, default=BUILD, help="where the files are written")
    parser.add_argument("--json", type=Path, default=BUILD / "bench.json", help="where the figures go")
    parser.add_argument("--plot", type=Path, help="also draw the ratios, as in ratios.svg")
    options = parser.parse_args()
    options.all = options.all or options.quick or options.backends is not None
    options.clients = options.clients or ([1] if options.quick else [1, 4])
    options.repeats = options.repeats or (1 if options.quick else 3)
    return options


def main() -> None:
    options = parse_options()
    start_s = time.monotonic()
    rows = []
    for clients in options.clients:
        for workload in options.workloads:
            wanted = {*FLOORS, *(options.backends or BACKENDS), *["pnetcdf"] * (workload == "read")}
            backends = [
                backend
                for backend in BACKENDS
                if backend in wanted and applies(backend, workload, clients)
                if options.all or is_in_default_run(backend, workload, clients)
            ]
            if backends:
                print(f"{workload} on {clients} client(s): {', '.join(backends)}", file=sys.stderr)
                rows += summarise(workload, clients, measure(workload, clients, backends, options))
    print(tabulate(rows))
    document = {"quick": options.quick, "repeats": options.repeats, "rows": rows}
    options.json.write_text(json.dumps(document, indent=1) + "\n")
    print(f"\nThe run took {time.monotonic() - start_s:.0f} s. The figures are also in {options.json}.")
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    main()
