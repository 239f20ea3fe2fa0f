"""The stall of the grid workload through the Fortran, Python and XIOS bindings, each in its own program."""

import contextlib
import itertools
import statistics
import subprocess
import sys
from pathlib import Path

import grid
import netCDF4
import numpy as np
from launching import DAEMON, HERE, PROGRAM, Figures, flags_of, run

BINDINGS = {
    "sluice-fortran": [PROGRAM + "-fortran"],
    "sluice-python": [sys.executable, str(HERE / "grid.py")],
    "sluice-xios": ["./grid-xios"],
}
IODEF = """<simulation><context id="bench">
  <calendar type="NoLeap" start_date="2000-01-01" timestep="1h"/>
  <domain_definition><domain id="d"/></domain_definition><axis_definition><axis id="lev"/></axis_definition>
  <file_definition><file name="binding" output_freq="1ts">
    <field_group operation="instant" domain_ref="d" axis_ref="lev">{fields}</field_group>
  </file></file_definition>
</context><context id="xios"><variable_definition>
  <variable id="using_server" type="bool">true</variable>
</variable_definition></context></simulation>"""


def verify(backend: str, path: Path, variables: int, steps: int) -> None:
    expected = np.empty(grid.SHAPE, "f4")
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        for variable, step in itertools.product(range(variables), range(steps)):
            grid.refill(expected, variable, step)
            if not np.array_equal(file[f"v{variable}"][step], expected):
                raise SystemExit(f"{backend} wrote v{variable} wrongly in step {step}")


def measure_binding(backend: str, folder: Path, repeats: int, quick: bool) -> list[Figures]:
    """One launch has two timed steps for each repeat, after a first step."""
    variables, compute_s = (1, 0.02) if quick else (8, 0.3)
    steps = 1 + 2 * repeats
    path = folder / "binding.nc"
    fields = "".join(f'<field id="v{i}"/>' for i in range(variables))
    (folder / "iodef.xml").write_text(IODEF.format(fields=fields))
    program = [*BINDINGS[backend], str(path), str(variables), str(steps), str(compute_s)]
    with contextlib.chdir(folder):
        if backend == "sluice-xios":
            source = HERE / "grid_xios.f90"
            subprocess.run(["mpifort", "-O2", source, "-o", "grid-xios", *flags_of(backend)], check=True)
        lines = run(["mpiexec", "-n", "1", *program, *DAEMON], str(path), 600).splitlines()
    verify(backend, path, variables, steps)
    path.unlink()
    stalls = [float(line.split()[1]) for line in lines if line.startswith("stall ")]
    return [
        {"stall_s": statistics.median(stalls[step : step + 2]), "first_stall_s": stalls[0]}
        for step in range(1, steps, 2)
    ]
