"""Launches of xios_model.f90. The XIOS tests expect what XIOS 2 does, unless they say otherwise."""

from pathlib import Path

import netCDF4
import numpy as np
from harness import OPEN_MPI, SANITIZE, Process

BUILD_WITH_XIOS = (
    f'mpifort -ffree-line-length-none {f"-fsanitize={SANITIZE}" * bool(SANITIZE)} "$1" -o "$2" '
    "$(pkg-config --cflags --libs sluice-xios)"
)
CALENDAR = '<calendar type="Gregorian" start_date="2000-01-01" time_origin="2000-01-01" timestep="1h"/>'


def iodef(contexts, **settings):
    variables = "".join(
        f'<variable id="{name}" type="bool">{value}</variable>' for name, value in settings.items()
    )
    own = f'<context id="xios"><variable_definition>{variables}</variable_definition></context>'
    text = "".join(f'<context id="{name}">{body}</context>' for name, body in contexts.items())
    Path("iodef.xml").write_text(f'<?xml version="1.0"?>\n<simulation>{text}{own}</simulation>\n')


def definitions(
    fields="", files="", domains='<domain id="d"/>', axes="", grids="", calendar=CALENDAR, more=""
):
    """A context. Its fields are instants, and its files are written in every step."""
    return (
        f"{calendar}<domain_definition>{domains}</domain_definition><axis_definition>{axes}</axis_definition>"
        f'<grid_definition>{grids}</grid_definition><field_definition operation="instant">{fields}'
        f'</field_definition><file_definition output_freq="1ts">{files}</file_definition>{more}'
    )


def script(commands, path="script.txt", start="model answers world"):
    Path(path).write_text("".join(line.strip() + "\n" for line in f"{start}; {commands}".split(";")))


class XiosLab:
    def __init__(self, lab, model):
        self.lab, self.model = lab, model

    def launch(self, ranks=2, server=True, succeeds=True, env=None):
        command = ["mpiexec", "-n", ranks, self.model, *[":", "-n", 1, "xios_server.exe"] * server]
        return Process(self.lab, command, env).finish(succeeds).log

    def run(self, commands, ranks=2, server=True, succeeds=True, **parts):
        """Runs one context. The commands come between its start and its end."""
        iodef({"main": definitions(**parts)}, using_server=server)
        script(f"context main; {commands}; end")
        return self.launch(ranks, server, succeeds)

    def error(self, commands, **keywords):
        """The one message of a launch that must fail.

        Open MPI's launcher is slow enough for the daemon to notice the model's end, and to report that too.
        """
        messages = [
            line
            for line in self.run(commands, succeeds=False, **keywords).splitlines()
            if line.startswith("sluice: ") and not (OPEN_MPI and "of this launch has died" in line)
        ]
        assert len(messages) == 1, self.lab.log
        return messages[0]


def answers(rank=0):
    return [line.split() for line in Path(f"answers.{rank}").read_text().splitlines()]


def values(path, name="a"):
    """With NaN for what a reader takes as missing."""
    with netCDF4.Dataset(path) as file:
        return np.ma.filled(np.ma.asarray(file[name][...]).astype("f8"), np.nan)


def sent(step, *shape, levels=None):
    """What the model sends for a domain of this shape."""
    plane = 10000.0 * step + np.arange(np.prod(shape, dtype=int)).reshape(shape)
    return plane if levels is None else np.array([plane + 100 * level for level in range(levels)])
