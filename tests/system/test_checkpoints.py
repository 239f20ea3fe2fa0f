"""A run that is broken at a checkpoint writes what an unbroken one does."""

import os
import shutil
import signal
import time
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import (
    EEXIST,
    EIO,
    EMISMATCH,
    ERANGE,
    FILL,
    KILLS_AT_ONCE,
    ROOT,
    assert_all_errors,
    assert_equal,
    dataset,
    files,
    make_input,
    python,
    read,
    streams,
    until,
)

YAML = """
  means:
    path: "out/means_{start:%H%M}.nc"
    every: 25 min
    split: 1 h
    operation: mean
    fields: [T, {field: T, as: low, operation: min}, {field: T, as: total, operation: sum},
             {field: T, as: now, operation: instant}, energy]
  steps: {path: "out/{field}.nc", every: 2 steps, operation: max, select: {x: "1::3"}, fields: [T, lat]}
  instants: {path: out/instants.nc, every: 20 min, fields: [T]}"""


def run(
    io, last, checkpoints=(), restore=None, scattered=False, early=False, hangs=False, start="2000-01-01"
):
    """Steps of 14 minutes, with missing cells."""
    if early:
        seconds = io.restore(restore)
    io.set_clock("noleap", start)
    x = np.random.default_rng(0).permutation(20)[io.share(20)] if scattered else np.arange(20)[io.share(20)]
    layout = io.indices("x", [20], x) if scattered else io.rows("x", [20])[0]
    io.dim(s.FIELDS, "lev", 3)
    field = io.var(s.FIELDS, "T", "f8", "time lev x", layout)
    energy = io.var(s.FIELDS, "energy", "f8", "time")
    lat = io.var(s.FIELDS, "lat", "f4", "x", layout)
    io.att(field, "coordinates", "lat")
    if not early:
        seconds = io.restore(restore) if restore else 0
    io.put(lat, x * 1.5)
    for step in range(round(seconds / 840), last + 1):
        if step * 840 > seconds:
            io.set_time(step * 840)
        values = np.sin(step * 7 + x + np.arange(3)[:, None])
        io.put(field, np.where(values > 0.5, np.nan, values))
        io.put(energy, np.cos(step))
        if step in checkpoints:
            io.wait(io.checkpoint(f"checkpoint{step}.nc"))
    if hangs:
        io.wait(s.Series(io, "../written.nc").write(0))
        Path("../hanging").touch()
        time.sleep(100)
    return seconds


def contents():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


@pytest.fixture
def unbroken(lab):
    lab.run(run, 2, serve=streams(YAML), last=9)
    expected = contents()
    assert len(expected) == 6
    shutil.rmtree("out")
    return expected


@pytest.mark.parametrize("step", [0, 4, 5])
def test_a_restart_on_other_ranks_is_bit_identical(lab, unbroken, step):
    lab.run(run, 3, serve=streams(YAML), last=step, checkpoints=[step])
    restart = {"restore": f"checkpoint{step}.nc", "scattered": True, "early": step == 4}
    assert lab.run(run, 5, 4, serve=streams(YAML), last=9, **restart) == [840 * step] * 5
    assert contents() == unbroken


def test_rerunning_from_an_earlier_checkpoint_leaves_no_stale_record(lab, unbroken):
    lab.run(run, 2, serve=streams(YAML), last=12, checkpoints=[3, 8])
    lab.run(
        run, 1, serve=streams(YAML), last=9, restore="checkpoint3.nc", settings={"files.existing": "append"}
    )
    assert contents() == unbroken
    lab.run(run, 1, serve=streams(YAML), last=3, restore="checkpoint3.nc")
    assert_equal(read("out/instants.nc", "time"), [0, 1680, 2520])


def test_a_restart_after_a_crash_needs_no_recovery_by_hand(lab, unbroken):
    job = lab.start(run, 2, 2, serve=streams(YAML), env=KILLS_AT_ONCE, last=8, checkpoints=[2], hangs=True)
    until(Path("../hanging").exists, "the run to get there")
    os.kill(job.ranks()[-1], signal.SIGKILL)
    job.finish(succeeds=False)
    assert "out/instants.nc.partial" in files()
    lab.run(run, 3, serve=streams(YAML), last=9, restore="checkpoint2.nc")
    assert contents() == unbroken


def test_what_was_appended_to_is_kept(lab):
    yaml = streams(
        """out: {path: out.nc, every: 2 steps, operation: sum, fields: [energy],
                 existing: append, epoch: 1999-01-01}"""
    )
    lab.run(run, serve=yaml, last=4, start="1999-01-01")
    lab.run(run, serve=yaml, last=6, checkpoints=[1, 3])
    expected = Path("out.nc").read_bytes()
    for step in (3, 1):
        lab.run(run, serve=yaml, last=6, restore=f"checkpoint{step}.nc")
        assert Path("out.nc").read_bytes() == expected and len(read("out.nc", "energy")) == 5


def test_a_checkpoint_that_does_not_fit_is_refused_and_harms_nothing(lab):
    def model(comm, cases):
        errors = []
        for path, start, length in cases:
            io = s.Context(comm)
            io.set_clock("noleap", start)
            io.line_field(length)
            errors.append(s.error_of(io.restore, path))
            io.disconnect()
        return errors

    def save(io):
        io.set_clock("noleap", "2000-01-01")
        field, x = io.line_field()
        for step in range(1, 4):
            io.set_time(step)
            io.put(field, x)
        io.checkpoint("saved.nc")

    def attempt(yaml, *cases):
        errors = lab.run(model, serve=streams(yaml), cases=cases or [("saved.nc", "2000-01-01", 12)])
        assert errors[0] == errors[1]
        return errors[0]

    yaml = "out: {path: out.nc, every: 2 s, operation: mean}"
    lab.run(save, serve=streams(yaml))
    before = Path("out.nc").read_bytes()
    make_input("other.nc", x=3)
    shutil.copy("saved.nc", "future.nc")
    with netCDF4.Dataset("future.nc", "a") as file:
        file.sluice_checkpoint = np.int64(3)
    cases = {
        ("none.nc", "2000-01-01", 12): (EIO, "no such file"),
        ("other.nc", "2000-01-01", 12): (EMISMATCH, "is not a checkpoint"),
        ("future.nc", "2000-01-01", 12): (EMISMATCH, "format version 3"),
        ("saved.nc", "2001-01-01", 12): (
            EMISMATCH,
            "is of a run from 2000-01-01",
            "this one is from 2001-01-01",
        ),
        ("saved.nc", "2000-01-01", 13): (EMISMATCH, "'T', float(x=12), mean", "io.yaml:2", "float(x=13)"),
    }
    for error, expected in zip(attempt(yaml, *cases), cases.values(), strict=True):
        assert_all_errors([error], *expected)
    assert_all_errors(
        attempt(yaml.replace("2 s", "3 s")), EMISMATCH, "has every 2 seconds", "has every 3 seconds"
    )
    assert_all_errors(attempt(yaml.replace("out:", "new:")), EEXIST, "records from before the checkpoint")
    assert_all_errors(attempt(yaml.replace("out.nc", "moved.nc")), EIO, "moved.nc", "counts on its 1 records")
    assert Path("out.nc").read_bytes() == before
    assert files() == ["future.nc", "other.nc", "out.nc", "saved.nc"]


def test_format_version_2(lab):
    """A change to any of this needs a new version, and a reader for the old one."""

    def model(io):
        io.set_clock("360_day", "0001-01-01")
        field, x = io.line_field(2)
        for step in range(1, 4):
            io.set_time(step)
            io.put(field, np.where(x == 0, step, np.nan))
        io.checkpoint("saved.nc")

    lab.run(model, serve=streams("out: {every: 2 s, operation: mean, select: {x: '0:2'}}"))
    start = 360 * 86400 * 10**6
    rule = [
        "every 2 seconds",
        "no split",
        "no offset",
        "no start",
        "no end",
        "epoch 0001-01-01 00:00:00",
        "stamp middle",
    ]
    rule += ["one file for all variables", "the indices 0:2 along 'x'"]
    with dataset("saved.nc") as file:
        attributes = {key: np.asarray(value).tolist() for key, value in file.__dict__.items()}
        assert len(attributes.pop("run")) == 32
        # The fingerprint is FNV-1a over the last record of time, time_bnds and T.
        fingerprint = 0xCBF29CE484222325
        for byte in np.float64([1, 0, 2]).tobytes() + np.float32([1.5, FILL]).tobytes():
            fingerprint = (fingerprint ^ byte) * 0x100000001B3 % 2**64
        assert attributes == {
            "sluice_checkpoint": 2,
            "calendar": "360_day",
            "start": "0001-01-01 00:00:00",
            "microseconds": 3_000_000,
            "context": "model",
            "longest_step": 1_000_000,
            "s0_name": "out",
            "s0_rule": "\n".join(rule),
            "s0_state": [start + 2_000_000, start + 4_000_000, 0, 1, 0],
            "s0_files": "",
            "s0_file_states": [start + 2_000_000, 1, 1, 3, np.uint64(fingerprint).astype("i8")],
            "s0_variables": "variable 'T', float(x=2), mean of field 'T'",
            "s0_units": "",
            "s0_variable_states": [start, 1, 1],
        }
        assert {key: (each.dimensions, each[...].tolist()) for key, each in file.variables.items()} == {
            "s0_0_values": (("x_shape0",), [3e6 / 2**40, 0]),
            "s0_0_weights": (("x_shape0",), [1_000_000, 0]),
            "whole": ((), 1),
        }


def test_the_ticket_covers_the_output_before_it(lab):
    def model(io):
        io.set_clock("noleap", "2000-01-01")
        field, x = io.line_field()
        io.set_time(1)
        io.put(field, x + 1e6)
        error = s.error_of(io.wait, io.checkpoint("saved.nc"))
        s.error_of(io.disconnect)
        return error

    errors = lab.run(model, serve=streams("out: {path: out.nc, fields: [{field: T, type: short}]}"))
    assert_all_errors(errors, ERANGE, "out.nc")


def test_the_manual_s_example(lab):
    examples = ROOT / "docs/examples"
    for arguments in (["45"], ["90", "day45.checkpoint"]):
        model = [*python(), examples / "monthly.py", *arguments]
        lab.command("sluice", "run", "-n", 2, "-c", examples / "monthly.yaml", "--", *model)
    assert_equal(read("sst_1850.nc", "sst")[:, 0], [16, 45.5, 75])
