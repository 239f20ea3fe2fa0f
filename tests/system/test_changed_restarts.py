"""A restart goes on with what is still the same, and takes no other run's checkpoint or files."""

import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import xarray
from harness import (
    EEXIST,
    EMISMATCH,
    EORDER,
    ROOT,
    assert_all_errors,
    assert_equal,
    dataset,
    files,
    read,
    streams,
)


def segment(comm, last, restore=None, save=None, name="model", value=0, units="K", cells=4, first=None):
    """Steps of 10 s, in which T and U are the step's number plus `value`. Gives the first error."""
    io = s.Context(comm, name)

    def run():
        io.set_clock("noleap", "2000-01-01")
        own = io.share(cells)
        layout = io.blocks("x", [4], [([own.start], [own.stop - own.start])])
        fields = [io.var(s.FIELDS, each, "f4", "time x", layout) for each in "TU"]
        io.att(fields[0], "units", units)
        done = round(io.restore(restore) / 10) if restore else 0
        for step in range(first or done + 1, last + 1):
            io.set_time(10 * step)
            for field in fields:
                io.put(field, np.full(own.stop - own.start, value + step, "f4"))
            if save and step == save[0]:
                io.wait(io.checkpoint(save[1]))

    error, at_end = s.error_of(run), s.error_of(io.disconnect)
    return error or at_end


def launch(lab, yaml, more="", **arguments):
    return lab.run(segment, serve=streams(yaml, more), **arguments)


def values(path, name="T"):
    return xarray.load_dataset(path, decode_times=False)[name].values[:, 0]


def contents():
    return {path: Path(path).read_bytes() for path in files()}


def test_a_cell_that_no_rank_held_starts_its_window_empty(lab):
    yaml = """a: {path: a.nc, every: 40 s, operation: mean, fields: [T, {field: T, as: low, operation: min},
              {field: T, as: high, operation: max}, {field: T, as: total, operation: sum}]}"""
    launch(lab, yaml, last=2, save=(2, "ck"), cells=3)
    assert launch(lab, yaml, last=4, restore="ck") == [None] * 2
    found = [read("a.nc", name)[0, 2:] for name in ("T", "low", "high", "total")]
    assert_equal(found, [[2.5, 3.5], [1, 3], [4, 4], [10, 7]])


@pytest.mark.parametrize("form", ["cdf5", "netcdf4"])
def test_streams_and_variables_are_matched_by_name(lab, form):
    before = """
      gone: {path: gone.nc, fields: [T]}
      kept: {path: kept.nc, every: 20 s, operation: mean, end: 40 s, fields: [{field: T, as: old}, T]}"""
    after = """
      kept: {path: kept.nc, every: 20 s, operation: mean,
             fields: [U, T, {field: U, as: now, operation: instant}]}
      new: {path: new.nc, every: 20 s, operation: mean, fields: [T]}"""
    more = f"files: {{format: {form}}}"
    launch(lab, before, more, last=3, save=(3, "ck"))
    for _ in range(2):
        assert launch(lab, after, more, last=6, restore="ck") == [None] * 2
        nan = np.nan
        found = [values("kept.nc", name) for name in ("T", "old", "U", "now")]
        assert_equal(found, [[1.5, 3.5, 5.5], [1.5, nan, nan], [nan, nan, 5.5], [nan, 4, 6]])
        assert_equal(read("new.nc", "time_bnds"), [[30, 40], [40, 60]])
        assert_equal(values("new.nc"), [4, 5.5])
    assert "stream 'gone' is gone from the configuration" in lab.log
    assert "variable 'old', float(x=4), mean of field 'T', is gone" in lab.log


def test_a_stream_may_change_in_any_way_once_its_file_is_complete(lab):
    yaml = "a: {{path: 'a{{start:%M}}.nc', split: 1 min, every: {}, operation: {}, fields: [T]}}"
    launch(lab, yaml.format("20 s", "mean"), last=6, save=(6, "ck"))
    assert launch(lab, yaml.format("30 s", "max"), last=12, restore="ck", units="degC") == [None] * 2
    assert (values("a00.nc").tolist(), values("a01.nc").tolist()) == ([1.5, 3.5, 5.5], [9, 12])


def test_a_checkpoint_after_a_stream_s_end_restores(lab):
    yaml = """
      instants: {path: i.nc, start: 10 s, end: 30 s, fields: [T]}
      means: {path: m.nc, every: 2 steps, end: 30 s, operation: mean, fields: [T]}"""
    launch(lab, yaml, last=5, save=(5, "ck"))
    before = contents()
    assert launch(lab, yaml, last=7, restore="ck") == [None] * 2
    assert contents() == before
    assert launch(lab, yaml.replace("30 s", "1 h"), last=7, restore="ck") == [None] * 2
    assert (values("i.nc").tolist(), values("m.nc").tolist()) == ([2, 3, 6, 7], [1.5, 3, 6.5])


def test_as_many_streams_as_a_context_may_have_are_saved_and_restored(lab):
    stream = "s{0}: {{path: '{0}.nc', every: 1 h, operation: mean, select: {{x: {1}}}, fields: [T]}}"
    yaml = "\n".join(stream.format(number, number % 4) for number in range(512))
    assert lab.run(segment, 1, serve=streams(yaml), last=1, save=(1, "ck")) == [None]
    assert lab.run(segment, 1, serve=streams(yaml), last=2, restore="ck") == [None]
    assert [read(f"{number}.nc").item() for number in range(512)] == [1.5] * 512


YAML = "a: {path: 'out/{start:%M}.nc', every: 20 s, split: 1 min, operation: mean, fields: [T]}"


@pytest.mark.parametrize("is_copy", [False, True])
@pytest.mark.parametrize(("saved_at", "code", "path"), [(3, EMISMATCH, "00.nc"), (6, EEXIST, "01.nc")])
def test_another_run_s_files_are_left_alone(lab, is_copy, saved_at, code, path):
    """The other run differs in its values alone. A plain copy has no mark of the run that wrote it."""
    launch(lab, YAML, last=saved_at, save=(saved_at, "ck"))
    os.rename("out", "archive")
    launch(lab, YAML, last=12, value=100)
    if is_copy:
        os.rename("out", "../other")
        shutil.copytree("../other", "out", copy_function=shutil.copyfile)
    before = contents()
    assert_all_errors(launch(lab, YAML, last=12, restore="ck"), code, path, "run")
    assert contents() == before


@pytest.mark.parametrize("saved_at", [3, 6])
def test_a_run_goes_on_in_a_plain_copy_of_its_folder(lab, saved_at):
    launch(lab, YAML, last=12, save=(saved_at, "ck"))
    before = contents()
    os.rename("out", "../own")
    shutil.copytree("../own", "out", copy_function=shutil.copyfile)
    assert launch(lab, YAML, last=12, restore="ck") == [None] * 2
    assert contents() == before


def test_what_would_mix_two_meanings_or_two_runs_is_refused(lab):
    launch(lab, YAML, last=9, save=(3, "ck"))
    before = contents()
    assert_all_errors(
        launch(lab, YAML, last=9, restore="ck", name="twin"), EMISMATCH, "of the context 'model'"
    )
    assert_all_errors(launch(lab, YAML, last=9, restore="ck", units="degC"), EMISMATCH, "has units 'K' there")
    errors = launch(lab, YAML.replace("a:", "b:"), last=9, restore="ck")
    assert_all_errors(errors, EEXIST, "00.nc", "records from before the checkpoint")
    errors = launch(lab, YAML, last=12, restore="ck", first=10)
    assert_all_errors(
        errors, EORDER, "from 2000-01-01 00:00:30 to 2000-01-01 00:01:40", "model's own restart"
    )
    assert contents() == before


def test_a_checkpoint_of_version_1_restores(lab):
    """Release 0.1.0 made the archive, with five steps of this model on a rank that held three cells."""

    def model(io):
        io.set_clock("noleap", "2000-01-01")
        layout, own = io.rows("x", [4])
        field = io.var(s.FIELDS, "T", "f4", "time x", layout)
        io.att(field, "units", "K")
        io.att(field, "coordinates", "lat")
        flag, lat = io.var(s.FIELDS, "flag", "i1", "time"), io.var(s.FIELDS, "lat", "f4", "x", layout)
        assert io.restore("saved.nc") == 50
        io.put(lat, 10.0 + 10 * np.arange(4)[own])
        io.set_time(60)
        io.put(field, 6 + np.arange(4)[own] / 4)
        io.put(flag, np.int8(6))

    with tarfile.open(ROOT / "tests/released" / "checkpoint-1.tar.gz") as archive:
        archive.extractall()
    with dataset("saved.nc") as file:
        assert file.sluice_checkpoint == 1
    lab.run(model, serve=["-c", "io.yaml"])
    assert_equal(read("means.nc")[:, 0], [2, 5])
    assert_equal(
        [read("means.nc")[1], read("means.nc", "high")[1]], [[5, 5.25, 5.5, 6.75], [6, 6.25, 6.5, 6.75]]
    )
    assert_equal([read("T.nc")[:, 0], read("flag.nc", "flag")], [[2, 4, 6]] * 2)
    assert_equal(read("ended.nc")[:, 0], [1, 2])
