"""Times expressions, regridding, levels and inputs beside plain loops and CDO. See docs/performance.md."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import netCDF4
import numpy as np
from launching import BUILD, DAEMON, print_medians, run
from numpy.typing import NDArray

Seconds = dict[str, list[float]]
Size = tuple[int, int, int]  # Rows, columns and levels.
GRIDS = "grids: {degree: {lat: 180, lon: 360}}\n"


class Bench:
    def __init__(self, folder: Path, is_quick: bool) -> None:
        self.folder = folder
        self.volume: Size = (20, 40, 4) if is_quick else (360, 720, 32)
        self.plane: Size = (30, 60, 1) if is_quick else (727, 1440, 1)
        self.windows = [4] if is_quick else [24, 720]

    def launch(self, kind: str, size: Size, steps: int, streams: str, more: str = "") -> Seconds:
        files = "files: {existing: overwrite}"
        yaml = self.folder / "io.yaml"
        yaml.write_text(f"{GRIDS}{files}\nstreams: {{{streams}}}\n{more}".replace("@", f"{self.folder}/"))
        program = [str(BUILD / "tests/bench/sluice-derived"), kind, *map(str, size), str(steps)]
        output = run(["mpiexec", "-n", "1", *program, *DAEMON, "-c", str(yaml)], str(yaml), 600)
        seconds: Seconds = json.loads(next(line for line in (output).splitlines() if line.startswith("{")))
        return seconds

    def read(self, file: str, name: str) -> NDArray[np.float64]:
        with netCDF4.Dataset(self.folder / file) as dataset:
            return np.array(dataset[name][:], "f8")

    def require_close(self, one: tuple[str, str], other: tuple[str, str]) -> None:
        if not np.allclose(self.read(*one), self.read(*other), rtol=1e-5, atol=1e-3):
            raise SystemExit(f"{one} differs from {other}")

    def expression(self) -> Iterator[tuple[str, float]]:
        stream = "s: {path: '@s.nc', every: 1 year, operation: mean, fields: [%s]}"
        seconds = self.launch(
            "speed", self.volume, 12, stream % "wind, speed", "derived: {wind: {expr: sqrt(U^2 + V^2)}}"
        )
        self.require_close(("s.nc", "wind"), ("s.nc", "speed"))
        stall = statistics.median(seconds["calls"]) + statistics.median(seconds["set_time"])
        yield (
            "Mean of an expression, over the model's own loop and a put",
            stall / statistics.median(seconds["loop_and_put"]),
        )
        yield (
            "Mean of an expression, over one loop that also sums",
            stall / statistics.median(seconds["loop"]),
        )
        unwanted = self.launch(
            "speed", self.volume, 12, stream % "speed", "derived: {wind: {expr: sqrt(U^2 + V^2)}}"
        )
        yield "Two puts that nothing wants, in microseconds", 1e6 * statistics.median(unwanted["calls"])

    def after_mean(self) -> Iterator[tuple[str, float]]:
        """The second window is timed, since the first has the weights."""
        levels = "levels: {along: lev, values: [0.5, 1.25, 2.5]}"
        for steps in self.windows:
            derived = f"derived: {{mean: {{field: U, every: {steps} h, operation: mean}}}}"
            plain = 0.0
            for name, key in ("", "as: mean"), ("regridding", "grid: degree"), ("levels", levels):
                seconds = self.launch(
                    "put",
                    self.volume,
                    2 * steps,
                    f"s: {{path: '@s.nc', fields: [{{field: mean, {key}}}]}}",
                    derived,
                )
                # The steps before the end take the same time in each launch, so the first one's is used.
                ending = seconds["set_time"][-1]
                if not name:
                    plain, plain_ending = sum(seconds["calls"][steps:]) + ending, ending
                else:
                    yield (
                        f"Stall with {name} after a mean of {steps} steps, over that without",
                        1 + (ending - plain_ending) / plain,
                    )

    def cdo(self, *words: str) -> float:
        start = time.monotonic()
        subprocess.run(["cdo", "-s", *words], cwd=self.folder, check=True, timeout=600, capture_output=True)
        return time.monotonic() - start

    def weights(self) -> Iterator[tuple[str, float]]:
        records = 20
        stream = "s: {path: '@s.nc', grid: degree, fields: U}"
        rows, columns, _ = self.plane
        small = self.launch("put", (round(rows / 10**0.5), round(columns / 10**0.5), 1), records, stream)
        large = self.launch("put", self.plane, records, stream)
        computing, applying = (
            large["set_time"][0],
            sum(large["calls"]) + sum(large["set_time"][1:]),
        )
        yield "Conservative weights for a curvilinear grid, in seconds", computing
        yield "The same, over those for a tenth of the cells", computing / small["set_time"][0]
        yield "Peak memory, over that for a tenth of the cells", large["peak_mib"][0] / small["peak_mib"][0]
        if not shutil.which("cdo"):
            return
        self.launch("put", self.plane, records, "s: {path: '@native.nc', fields: U}")
        (self.folder / "grid.txt").write_text(
            "gridtype=lonlat\nxsize=360\nysize=180\nxfirst=0.5\nxinc=1\nyfirst=-89.5\nyinc=1\n"
        )
        yield (
            "Computing the weights, over cdo gencon",
            computing / self.cdo("gencon,grid.txt", "native.nc", "map.nc"),
        )
        yield (
            f"Applying them to {records} records, over cdo remap",
            applying / self.cdo("remap,grid.txt,map.nc", "native.nc", "cdo.nc"),
        )
        self.require_close(("s.nc", "U"), ("cdo.nc", "U"))

    def input(self) -> Iterator[tuple[str, float]]:
        self.launch("put", self.volume, 25, "s: {path: '@in.nc', every: 1 day, offset: 1 h, fields: U}")
        seconds = self.launch(
            "get", self.volume, 20, "s: {context: model, fields: []}", "inputs: {U: {path: '@in.nc'}}"
        )
        yield (
            "A get between two records, over a plain loop",
            statistics.median(seconds["calls"]) / statistics.median(seconds["loop"]),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that everything runs")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--parts", nargs="+", default=["expression", "after_mean", "weights", "input"])
    parser.add_argument("--folder", type=Path, default=BUILD, help="where the files are written")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=options.folder) as folder:
        bench = Bench(Path(folder).resolve(), options.quick)
        parts = options.parts * (1 if options.quick else options.repeats)
        print_medians(figure for part in parts for figure in getattr(bench, part)())


if __name__ == "__main__":
    main()
