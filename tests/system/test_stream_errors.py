"""Streams that are refused, and records that fail."""

from pathlib import Path

import numpy as np
import pytest
import xarray
from harness import (
    EBADID,
    EEXIST,
    EINVAL,
    ELIMIT,
    EORDER,
    ERANGE,
    assert_all_errors,
    assert_equal,
    assert_error,
    dataset,
    files,
    read,
    streams,
)

MISFITS = {
    "{fields: [T, Tx]}": ("io.yaml:2: streams.out.fields: unknown field 'Tx'; did you mean 'T'?",),
    "{fields: [presure]}": ("unknown field 'presure'; did you mean 'pressure'?",),
    "{context: model, fields: [W]}": ("unknown field 'W'",),
    "{select: {z: 1}}": ("streams.out.select", "dimension 'z'; did you mean 'x'?"),
    "{select: {x: '12:'}}": ("selects nothing of dimension 'x', whose length is 12",),
    "{epoch: 2001-02-29}": ("streams.out", "'noleap' has no date 2001-02-29"),
    "{fields: [{field: T, as: time}]}": ("would collide with the stream's own time",),
    "{format: cdf1, fields: [{field: T, type: uint}]}": ("streams.out", "cdf1 files cannot hold"),
    "{path: '{context}.nc', fields: [T]}\n  other: {path: model.nc, fields: [T]}": (
        "would collide at 'model.nc'",
    ),
}


@pytest.mark.parametrize("rule", MISFITS)
def test_a_stream_that_does_not_fit_fails_at_the_first_step(lab, rule):
    def model(io):
        io.set_clock("noleap", "2000-01-01")
        io.line_field()
        io.var(s.FIELDS, "pressure", "f4", "time")
        return s.error_of(io.set_time, 1)

    Path("../io.yaml").write_text(f"streams:\n  out: {rule}\n")
    assert_all_errors(lab.run(model, serve=["-c", "../io.yaml"]), EINVAL, *MISFITS[rule])
    assert files() == []


def test_calls_out_of_order_change_nothing(lab):
    def model(io):
        field, x = io.line_field()
        fixed = io.var(s.FIELDS, "x", "f4", "")
        errors = {"no clock": s.error_of(io.set_time, 1)}
        errors["calendar"] = s.error_of(io.set_clock, "no_leap", "2000-01-01")
        errors["date"] = s.error_of(io.set_clock, "standard", "1582-10-10")
        errors["text"] = s.error_of(io.set_clock, "standard", "1 Jan 2000")
        io.set_clock("NoLeap", "2000-01-01T00:00:00Z")
        io.put(fixed, 1.0)
        errors["fixed twice"] = s.error_of(io.put, fixed, 2.0)
        io.set_time(0)
        io.set_time(1)
        errors["count"] = s.error_of(io.put, field, x[1:])
        io.put(field, x)
        errors["twice"] = s.error_of(io.put, field, x + 5)
        errors["same time"] = s.error_of(io.set_time, 1.0000001)
        errors["nan"] = s.error_of(io.set_time, np.nan)
        errors["far"] = s.error_of(io.set_time, 1e9)
        errors["clock"] = s.error_of(io.set_clock, "julian", "2000-01-01")
        errors["begin"] = s.error_of(io.begin, s.FIELDS, "a.nc")
        errors["free"] = s.error_of(io.call, "free", field)
        errors["fill"] = s.error_of(io.att, field, "_FillValue", 1.0)
        errors["restore"] = s.error_of(io.restore, "none.nc")
        errors["due"] = s.error_of(io.is_due, 999)
        io.att(field, "units", "K")
        io.set_time(2)
        io.put(field, x + 2)
        return errors

    expected = {
        "no clock": (EORDER, "sluice_set_clock first"),
        "calendar": (EINVAL, "did you mean 'noleap'"),
        "date": (EINVAL, "has no date 1582-10-10"),
        "text": (EINVAL, "is not a date"),
        "fixed twice": (EORDER, "field 'x'", "put once"),
        "count": (EINVAL, "field 'T'", "count is 5"),
        "twice": (EORDER, "already been put in this step"),
        "same time": (EORDER, "times must rise, but 1 s follows 1 s"),
        "nan": (EINVAL, "cannot be nan"),
        "far": (ELIMIT, "windows of stream 'out'"),
        "clock": (EORDER, "cannot change"),
        "begin": (EBADID, "SLUICE_FIELDS"),
        "free": (EORDER, "a stream writes it"),
        "fill": (EORDER, "_FillValue cannot change"),
        "restore": (EORDER, "before the first step"),
        "due": (EBADID, "999 is not a field"),
    }
    for errors in lab.run(model, serve=streams("out: {path: out.nc, every: 2 s, operation: mean}")):
        for case, wanted in expected.items():
            assert_error(errors[case], *wanted)
    with dataset("out.nc") as file:
        assert_equal(file["T"][:], [np.arange(12) + 1])
        assert (file["T"].units, file["x"][...]) == ("K", 1)


def test_a_failed_record_is_reported_and_the_others_are_kept(lab):
    def model(io):
        io.set_clock("noleap", "2000-01-01")
        field, x = io.line_field()
        errors = []
        for step in range(1, 7):
            errors.append(s.error_of(io.set_time, step))
            values = x + (1e6 if step == 4 else step)
            s.error_of(io.put, field, values[1:] if (step, io.rank) == (2, 1) else values)
            io.wait(s.Series(io, f"{step}.nc").write(0))
        return [error for error in errors if error], s.error_of(io.disconnect)

    yaml = "out: {path: out.nc, operation: max, fields: [{field: T, type: short}]}"
    for (of_put, of_range), at_end in lab.run(model, serve=streams(yaml)):
        assert_error(of_put, EINVAL, "out.nc', record 1", "field 'T' on rank 1: count is 5")
        assert_error(of_range, ERANGE, "out.nc', record 3", "out of range for type short")
        assert at_end == of_put
    assert_equal(read("out.nc")[:, 0], [1, -32767, 3, -32767, 5, 6])
    assert_equal(read("out.nc", "time_bnds"), np.arange(6)[:, None] + [0, 1])
    assert [each.second for each in xarray.load_dataset("out.nc").time.values] == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("more", ["format: cdf5", "format: netcdf4", "group: g"])
def test_a_file_keeps_its_coordinates_if_its_first_record_fails(lab, more):
    def model(io):
        io.set_clock("noleap", "2000-01-01")
        field, x = io.line_field()
        io.put(io.var(s.FIELDS, "x", "f8", "x", io.rows("x", [12])[0]), x)
        for step in (1, 2):
            io.set_time(step)
            io.put(field, x / 11 if step == 1 else x / 255)
        return s.error_of(io.disconnect)

    yaml = f"out: {{path: out.nc, {more}, fields: [{{field: T, type: ubyte, pack: {{scale: {1 / 255}}}}}]}}"
    errors = lab.run(model, servers=4, serve=streams(yaml, "groups: {g: {members: model}}"))
    assert_all_errors(errors, ERANGE, "record 0", "stored as 255, which is its _FillValue")
    assert_equal(read("out.nc").reshape(2, 12), [[255] * 12, range(12)])
    assert (list(read("out.nc", "x")), list(read("out.nc", "time"))) == (list(range(12)), [1, 2])


def test_a_reduction_that_a_field_s_attributes_would_make_wrong_is_refused(lab):
    def model(comm, cases):
        errors = []
        for name, attributes, _ in cases:
            io = s.Context(comm, name)
            io.set_clock("noleap", "2000-01-01")
            field, _ = io.line_field()
            for key, value in attributes.items():
                io.att(field, key, value)
            errors.append(s.error_of(io.set_time, 1))
            s.error_of(io.disconnect)
        return errors

    cases = [
        ("sum", {"add_offset": [273.0]}, "is packed"),
        ("min", {"scale_factor": [-1.0]}, "is packed"),
        ("min", {"_Unsigned": "true"}, "_Unsigned"),
    ]
    yaml = "sum: {context: sum, operation: sum}\nmin: {context: min, operation: min}"
    for error, (*_, words) in zip(lab.run(model, 1, serve=streams(yaml), cases=cases)[0], cases, strict=True):
        assert_error(error, EINVAL, "field 'T'", words)


def test_a_name_that_comes_round_again_stops_its_stream(lab):
    def model(io):
        io.set_clock("noleap", "2000-01-01")
        field, x = io.line_field()
        for step in range(1, 6):
            s.error_of(io.set_time, 20 * step)
            io.put(field, x + step)
        return s.error_of(io.disconnect)

    yaml = 'out: {path: "{start:%S}.nc", split: 20 s, existing: overwrite}'
    assert_all_errors(
        lab.run(model, serve=streams(yaml)), EEXIST, "would collide with an earlier one at '00.nc'"
    )
    assert [read(path)[0, 0] for path in files()] == [1, 2, 3]
