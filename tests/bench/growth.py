"""Writes ten times the variables, records, cells or files, and compares the times and the peaks of memory."""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import netCDF4
import numpy as np
from launching import BUILD, DAEMON, Figures, result_in, run
from present import table


class Size(NamedTuple):
    variables: int = 4
    records: int = 4
    cells: int = 4000
    files: int = 1
    is_scattered: int = 0


# What grows, and from where. Even the smaller runs fill the staging buffer.
CASES = {
    "variables": ("variables", Size(variables=3000, cells=1000)),
    "records": ("records", Size(records=2000)),
    "cells in a block": ("cells", Size(cells=1_600_000)),
    "scattered cells": ("cells", Size(cells=200_000, records=25, is_scattered=1)),
    "files": ("files", Size(files=400)),
}


def launch(size: Size, parent: Path) -> Figures:
    with tempfile.TemporaryDirectory(prefix="sluice-growth-", dir=parent.resolve()) as folder:
        program = [str(BUILD / "tests/bench/sluice-growth"), folder, *map(str, size)]
        command = ["mpiexec", "-n", "1", *program, *DAEMON, "--set=client.buffer=16MiB"]
        figures = result_in(run(command, f"{folder}/out", 600))
        for index in range(size.files):
            with netCDF4.Dataset(f"{folder}/{index}.nc") as file:
                values = file[f"v{size.variables - 1}"][...]
            if len(values) != size.records or (values != np.arange(size.cells, dtype="f4")).any():
                raise SystemExit(f"{size}: file {index} is wrong")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench growth", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes, once: a check that it runs")
    parser.add_argument("--folder", type=Path, default=BUILD, help="where the files are written")
    options = parser.parse_args()
    lines = []
    for label, (key, size) in CASES.items():
        counts = [getattr(size, key) * factor // (100 if options.quick else 1) for factor in (1, 10)]
        pairs = [
            [launch(size._replace(**{key: count}), options.folder) for count in counts]
            for _ in range(1 if options.quick else 5)
        ]
        less, more = (
            {name: statistics.median(each[name] for each in runs) for name in runs[0]}
            for runs in zip(*pairs, strict=True)
        )
        lines.append(
            [
                label,
                f"{counts[0]:,}",
                f"{less['total_s']:.2f}, {more['total_s']:.2f}",
                f"{more['total_s'] / less['total_s']:.1f}",
                *(f"{less[name]:.0f}, {more[name]:.0f}" for name in ("client_mib", "daemon_mib")),
            ]
        )
    print(table(["ten times the", "from", "seconds", "ratio", "client MiB", "daemon MiB"], lines))


if __name__ == "__main__":
    main()
