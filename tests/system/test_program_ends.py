"""A program that ends without sluice_disconnect or sluice_finalize gets its output, or fails and says why."""

from pathlib import Path

import pytest
from harness import BUILD, Process, files, python, read, streams

PROGRAM = BUILD / "tests/sluice-program-ends"
WAYS = ["one launch", "separate", "attached"]
PYTHON_MODEL = """
import sys, sluice
io = sluice.Context(None, "model")
io.set_clock("noleap", "2000-01-01")
field = io.fields.define_variable("T", "f8", "time")
for step in (1, 2):
    io.set_time(step)
    field.put(step)
"""


def launch(lab, way, *program, succeeds=True, more=""):
    configuration = streams("s: {path: out.nc, every: 1 step}", more)
    command, env = ["mpiexec", "-n", 2, *program], {}
    if way == "one launch":
        command += [":", "-n", 1, "sluice", "serve", *configuration]
    elif way == "separate":
        lab.daemon(1, serve=configuration)
    else:
        env = {"SLUICE_CONTACT": "attached:" + configuration[1]}
    return Process(lab, command, env).finish(succeeds).log


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("how", ["exit", "mpi_finalize"])
def test_a_program_that_ends_while_connected_gets_its_files(lab, way, how):
    log = launch(lab, way, PROGRAM, how, succeeds=how != "exit")
    assert ("has exited without sluice_finalize" in log) == (how == "exit")
    assert files() == ["out.nc"] and list(read("out.nc")) == [1, 2]


@pytest.mark.parametrize("how", ["exit", "mpi_finalize"])
def test_an_attached_program_that_ends_while_connected_gets_its_netcdf4_files(lab, how):
    launch(lab, "attached", PROGRAM, how, succeeds=how != "exit", more="files: {format: netcdf4}")
    assert files() == ["out.nc"] and list(read("out.nc")) == [1, 2]


def test_a_static_destructor_may_still_write(lab):
    launch(lab, "one launch", PROGRAM, "static")
    assert list(read("out.nc")) == [1, 2, 3]


def test_a_rank_that_exits_alone_fails_the_launch_and_keeps_the_records(lab):
    log = launch(lab, "one launch", PROGRAM, "one_exits", succeeds=False)
    assert "rank 1: it has exited without sluice_disconnect" in log
    assert list(read("out.nc")) == [1, 2]


def test_a_rank_that_exits_with_a_failure_keeps_the_records(lab):
    log = launch(lab, "one launch", PROGRAM, "one_fails", succeeds=False)
    assert "rank 1 aborted: it has exited with the status 3" in log
    assert list(read("out.nc")) == [1, 2]


@pytest.mark.parametrize("how", [["discard"], ["mpi_finalize", "discard"]])
def test_a_failure_that_the_program_cannot_hear_of_fails_the_launch(lab, how):
    log = launch(lab, "one launch", PROGRAM, *how, succeeds=False, more="log: {level: 'off'}")
    assert "sluice: context 'model'" in log and "lost.nc" in log
    assert list(read("out.nc")) == [1, 2]


def test_a_failure_at_python_s_exit_fails_the_launch(lab):
    Path("model.py").write_text(PYTHON_MODEL + "io.define_collection('lost').begin('lost.nc')")
    log = launch(lab, "one launch", *python(), "model.py", succeeds=False, more="log: {level: 'off'}")
    assert "sluice: context 'model'" in log and "lost.nc" in log
    assert list(read("out.nc")) == [1, 2]


@pytest.mark.long
@pytest.mark.parametrize("ending", ["sys.exit(0)", "1 / 0"])
def test_a_python_rank_that_ends_alone_does_not_hang_the_launch(lab, ending):
    Path("model.py").write_text(
        PYTHON_MODEL + f"io.comm.Barrier()\n{ending} if io.comm.rank == 1 else io.comm.Barrier()"
    )
    log = launch(lab, "one launch", *python(), "model.py", succeeds=False, more="server: {timeout: 5 s}")
    assert "the launch ends here" in log and list(read("out.nc"))[:1] == [1]
