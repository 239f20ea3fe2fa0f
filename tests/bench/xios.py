"""Times the XIOS binding beside Sluice's own calls and beside XIOS. See docs/performance.md."""

import argparse
import contextlib
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import netCDF4
import numpy as np
from launching import BUILD, HERE, Figures, flags_of, print_medians, result_in, run

Size = tuple[int, int, int]  # Columns, rows and levels.
STEPS = 25  # The last twelve, which are timed, hold the same number of windows' ends for each program.
WANTED = ("v1", "v2", "v3", "v4")
IODEF = """<simulation><context id="bench">
  <calendar type="NoLeap" start_date="2000-01-01" timestep="1h"/>
  <domain_definition><domain id="d"/></domain_definition><axis_definition><axis id="lev"/></axis_definition>
  <grid_definition><grid id="g"><domain domain_ref="d"/><axis axis_ref="lev"/></grid></grid_definition>
  <field_definition grid_ref="g" operation="{operation}">{fields}</field_definition>
  <file_definition><file name="out" type="one_file" output_freq="{hours}h">{wanted}</file></file_definition>
</context><context id="xios"><variable_definition>
  <variable id="using_server" type="bool">true</variable>
</variable_definition></context></simulation>"""
YAML = """files: {{format: netcdf4}}
streams: {{s: {{path: out.nc, every: {hours} h, operation: {operation}, fields: [v1, v2, v3, v4]}}}}"""


class Bench:
    """It works in the current folder, since XIOS reads iodef.xml there."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.volume: Size = (20, 10, 4) if options.quick else (360, 180, 32)
        self.compute_s = 0 if options.quick else 0.3
        self.fields = 100 if options.quick else 10_000
        self.servers = {"binding": ["xios_server.exe"], "own": ["sluice", "serve", "-c", "io.yaml"]}
        self.build("binding", "xios_calls", flags_of("sluice-xios"))
        self.build("own", "own_calls", flags_of("sluice-fortran"))
        if home := options.xios:
            self.servers["xios"] = [f"{home}/bin/xios_server.exe"]
            self.build(
                "xios", "xios_calls", [f"-I{home}/inc", f"-L{home}/lib", *shlex.split(options.xios_libs)]
            )

    def build(self, program: str, calls: str, flags: list[str]) -> None:
        sources = [HERE / f"xios/{name}.f90" for name in (calls, "main")]
        subprocess.run(["mpifort", "-O2", *sources, "-o", program, *flags], check=True)

    def launch(self, program: str, size: Size, hours: int, fields: int, compute_s: float) -> Figures:
        """Writes a mean of so many hours, or an instant in each hour, and checks the last record."""
        Path("iodef.xml").write_text(
            IODEF.format(
                operation="average" if hours > 1 else "instant",
                hours=hours,
                fields="".join(f'<field id="v{i}"/>' for i in range(fields)),
                wanted="".join(f'<field field_ref="{name}"/>' for name in WANTED),
            )
        )
        Path("io.yaml").write_text(YAML.format(operation="mean" if hours > 1 else "instant", hours=hours))
        # Sluice's own calls refuse a second put in one step.
        unwanted_sends = 1 if program == "own" else 10_000
        model = [f"./{program}", *map(str, (*size, STEPS, compute_s, unwanted_sends))]
        run(["mpiexec", "-n", "1", *model, ":", "-n", "1", *self.servers[program]], "out", 600)
        with netCDF4.Dataset("out.nc") as file:
            found = np.ravel([file[name][STEPS // hours - 1] for name in WANTED])
        if not np.array_equal(found, np.arange(found.size) % 1000 + STEPS // hours * hours - (hours - 1) / 2):
            raise SystemExit(f"{program} wrote wrong values")
        Path("out.nc").unlink()
        return result_in(Path("result.txt").read_text())

    def stalls(self) -> Iterator[tuple[str, float]]:
        for name, hours in ("instants", 1), ("means of 4 steps", 4), ("means of 12 steps", 12):
            stalls = {
                each: self.launch(each, self.volume, hours, 5, self.compute_s)["stall"]
                for each in self.servers
            }
            yield f"Stall for {name}, in ms", 1e3 * stalls["binding"]
            yield f"Stall for {name}, over that of Sluice's own calls", stalls["binding"] / stalls["own"]
            if "xios" in stalls:
                yield f"Stall for {name}, over that of XIOS", stalls["binding"] / stalls["xios"]

    def definitions(self) -> Iterator[tuple[str, float]]:
        for program in sorted(self.servers.keys() - {"own"}):
            few, many = (
                self.launch(program, (4, 2, 2), 1, count, 0) for count in (self.fields // 10, self.fields)
            )
            yield f"Start-up with {self.fields} fields, in seconds ({program})", many["startup"]
            yield (
                f"Start-up, over that with a tenth of the fields ({program})",
                many["startup"] / few["startup"],
            )
            yield f"Sending a field that no file wants, in microseconds ({program})", 1e6 * many["unwanted"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that everything runs")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=BUILD, help="where the files are written")
    parser.add_argument(
        "--xios", type=lambda text: Path(text).resolve(), help="the home of an XIOS to compare with"
    )
    parser.add_argument("--xios-libs", default="-lxios -lstdc++ -lnetcdf -lhdf5", help="what links that XIOS")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=options.folder.resolve()) as folder,
        contextlib.chdir(folder),
    ):
        bench = Bench(options)
        parts = [bench.stalls, bench.definitions] * (1 if options.quick else options.repeats)
        print_medians(figure for part in parts for figure in part())


if __name__ == "__main__":
    main()
