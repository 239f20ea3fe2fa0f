"""What waiting costs, how two jobs share a daemon, and how soon it answers. See docs/performance.md."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from launching import BUILD, DAEMON, PROGRAM, Figures, print_medians, result_in, run


def launch(mode: str, subject: str, options: argparse.Namespace) -> Figures:
    with tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=options.folder) as folder:
        path = f"{Path(folder).resolve()}/out"
        program = [PROGRAM, mode, subject, path, *["--quick"] * options.quick]
        return result_in(run(["mpiexec", "-n", "2", *program, *DAEMON], path, 600))


def measures(options: argparse.Namespace) -> Iterator[tuple[str, float]]:
    for transport in ["shm"] if options.quick else ["shm", "push", "tcp", "pull"]:
        figures = launch("idle", transport, options)
        for who in "idle daemon", "idle client", "waiting client":
            yield f"{transport}: {who}, % of a core", 100 * figures[who.replace(" ", "_") + "_core"]
        yield f"{transport}: a small frame's ticket from idle, ms", 1e3 * figures["ticket_s"]
    shared = launch("share", "grid", options)
    yield "The later of two equal jobs, over the sooner", shared["later_s"] / shared["sooner_s"]
    yield "'sluice status' during a write, ms", 1e3 * launch("status", "grid", options)["status_s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that everything runs")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=BUILD, help="where the files are written")
    options = parser.parse_args()
    print_medians(each for _ in range(1 if options.quick else options.repeats) for each in measures(options))


if __name__ == "__main__":
    main()
