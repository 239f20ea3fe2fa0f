"""A run whose output would be absent, made up or untrue says so. Sound runs that resemble it go on."""

import os
import re
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray
from harness import (
    EEXIST,
    EINVAL,
    EMISMATCH,
    EORDER,
    FILL,
    assert_all_errors,
    assert_equal,
    assert_error,
    dataset,
    files,
    read,
    streams,
)

DAY = 86400


def days(io, times, unput=(), start="2000-01-01", initial=False):
    """T is the day. Gives the first error."""

    def run():
        io.set_clock("noleap", start)
        field, x = io.line_field(4)
        if initial:
            io.put(field, 0 * x)
        for day in times:
            io.set_time(day * 86400)
            if day not in unput:
                io.put(field, 0 * x + day)

    error, at_end = s.error_of(run), s.error_of(io.disconnect)
    return error or at_end


def several(comm, contexts):
    """Runs the contexts side by side, each with its own fields. Gives each one's first error."""
    errors, running = {}, {}
    for name, fields in contexts.items():
        io = running[name] = s.Context(comm, name)
        io.set_clock("noleap", "2000-01-01")
        contexts[name] = [io.var(s.FIELDS, field, "f4", "time") for field in fields]
    for name, io in running.items():
        errors[name] = s.error_of(io.set_time, 1)
        for field in [] if errors[name] else contexts[name]:
            io.put(field, 1.0)
    for name, io in reversed(running.items()):
        at_end = s.error_of(io.disconnect)
        errors[name] = errors[name] or at_end
    return errors


MONTHLY = "m: {path: 'm{start:%Y}.nc', every: 1 month, split: 1 year, operation: mean, existing: overwrite}"


@pytest.mark.parametrize("times", [range(366, 400), range(11, 40), [366]])
def test_a_run_that_begins_late_without_a_restore_makes_up_nothing(lab, times):
    Path("m2000.nc").write_text("the real year")
    errors = lab.run(days, serve=streams(MONTHLY), times=times)
    assert_all_errors(errors, EORDER, "the first step would run from 2000-01-01", "sluice_restore")
    assert (files(), Path("m2000.nc").read_text()) == (["m2000.nc"], "the real year")


def test_a_run_may_say_that_it_begins_late(lab):
    Path("i2000.nc").write_text("the real year")
    yaml = MONTHLY + "\ni: {path: 'i{start:%Y}.nc', every: 10 days, split: 1 year}"
    assert lab.run(days, serve=streams(yaml), times=range(375, 400), unput=[375]) == [None] * 2
    assert files() == ["i2000.nc", "i2001.nc", "m2001.nc"]
    assert_equal(read("m2001.nc", "time_bnds") / DAY, [[375, 396], [396, 399]])
    assert_equal([read("m2001.nc")[:, 0], read("i2001.nc")[:, 0]], [[386, 398], [380, 390]])


def test_a_long_first_step_counts_if_the_start_is_stated_or_another_step_is_as_long(lab):
    for times in ([0, 20, 21, 22], [20, 21, 28]):
        assert lab.run(days, serve=streams(MONTHLY), times=times) == [None] * 2
        assert read("m2000.nc")[0, 0] == np.float32(np.average(times[-3:], weights=np.diff([0, *times[-3:]])))


@pytest.mark.parametrize("form", ["cdf5", "netcdf4"])
@pytest.mark.parametrize("operation", ["mean", "instant"])
def test_time_rises_in_a_file_that_is_appended_to(lab, form, operation):
    yaml = streams(
        f"""a: {{path: a.nc, every: 1 day, operation: {operation}, format: {form},
                 existing: append, epoch: 2000-01-01}}"""
    )
    assert lab.run(days, 1, serve=yaml, times=[1, 2, 3], initial=True) == [None]
    before = Path("a.nc").read_bytes()
    for start in ("2000-01-01", "2000-01-03"):
        errors = lab.run(days, serve=yaml, times=[1, 2], start=start)
        assert_all_errors(errors, EMISMATCH, "its records run to 2000-01-04", "time would not rise")
        assert Path("a.nc").read_bytes() == before
    assert lab.run(days, 1, serve=yaml, times=[1, 2], start="2000-01-04", initial=True) == [None]
    assert_equal(read("a.nc", "time") / DAY, np.arange(5) + 0.5 if operation == "mean" else np.arange(6))


@pytest.mark.parametrize(
    ("path", "met", "not_met"),
    [
        ("{start:%Y-%m}.nc", "2001-02.nc", ["1999-12.nc", "2001-13.nc", "2001-02.nc.old"]),
        ("{start:%Y}/[{field}]{end:%y%j}.nc", "2030/[T]30032.nc", ["2030/[T]30033.nc", "2030/[U]30032.nc"]),
        ("a{start}.nc", "a20000301T000000.nc.partial", ["a20000302T000000.nc"]),
    ],
)
def test_a_file_that_the_run_would_meet_is_found_at_the_first_step(lab, path, met, not_met):
    yaml = streams(f"a: {{path: '{path}', every: 1 day, split: 1 month}}")
    for name in [met, *not_met]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("precious")
    assert_all_errors(lab.run(days, serve=yaml, times=[1]), EEXIST, "streams.a", f"{met}' already exists")
    assert files() == sorted([met, *not_met])
    os.remove(met)
    assert lab.run(days, serve=yaml, times=[1]) == [None] * 2


def test_a_refusal_reaches_a_model_that_never_looks_at_tickets(lab):
    def model(io):
        refused, other = s.Series(io), s.Series(io, "other.nc", name="other")
        refused.write(0)
        io.wait(other.write(0))
        return [s.error_of(refused.write, step) for step in range(1, 8)]

    Path("out.nc").write_text("precious")
    for errors in lab.run(model):
        (error,) = filter(None, errors)
        assert_error(error, EEXIST, "out.nc", "already exists")


@pytest.mark.parametrize(
    ("yaml", "words"),
    [
        ("streams: {a: {context: Model}}", "did you mean 'Model' for 'model'?"),
        ("groups: {g: {members: model1 model2}}\nstreams: {a: {group: g}}", "did you mean 'model1'"),
        ("streams: {a: {fields: [tas]}}", "wants the field 'tas'; did you mean 'T'?"),
        ("log: {level: info}", "has no streams"),
    ],
)
def test_a_model_whose_fields_no_stream_takes_is_told_at_its_first_step(lab, yaml, words):
    Path("../io.yaml").write_text(yaml)
    launch = lab.start(days, 2, 2, serve=["-c", "../io.yaml"], times=[1]).finish(None)
    assert_all_errors(launch.stored(), EINVAL, "no stream takes any field", words)
    assert_error(lab.job(days, 1, env={"SLUICE_CONTACT": "attached:../io.yaml"}, times=[1])[0], EINVAL, words)


def test_a_misspelt_member_gets_an_error_or_else_fails_the_launch(lab):
    group = "groups: {g: {members: model1 model2}}"
    errors = lab.run(days, serve=streams("a: {group: g}", group), times=[1])
    assert_all_errors(errors, EINVAL, "no stream takes any field", "did you mean 'model1'")
    yaml = streams("a: {group: g}\nb: {path: b.nc}", group)
    launch = lab.start(days, 2, 2, serve=yaml, times=[1]).finish(False)
    assert launch.stored() == [None] * 2
    assert "its context 'model1', 'model2' never came" in launch.log


def test_a_model_may_be_run_without_output_and_a_field_may_be_optional(lab):
    yaml = """
      quiet: {context: ice, fields: []}
      some: {context: ocean, path: some.nc, fields: [T, {field: chl, optional: true}]}
      none: {fields: [{field: chl, optional: true}]}"""
    assert lab.run(several, 1, serve=streams(yaml), contexts={"ocean": "T", "ice": "A"}) == [
        {"ocean": None, "ice": None}
    ]
    with dataset("some.nc") as file:
        assert (files(), list(file.variables)) == (["some.nc"], ["time", "T"])


@pytest.mark.parametrize(
    ("unwritten", "words"),
    [
        ("{context: ice}", "its context 'ice' never came. This launch had 'model'"),
        ("{fields: [salinity]}", "unknown field 'salinity': it is not defined by 'model'"),
    ],
)
def test_a_stream_that_nobody_writes_fails_one_launch_but_not_a_shared_daemon(lab, unwritten, words):
    yaml = streams(f"a: {{path: a.nc, existing: overwrite}}\nb: {unwritten}")
    log = lab.start(days, 2, 2, serve=yaml, times=[1, 2]).finish(False).log
    assert "io.yaml:3: streams.b" in log and words in log
    assert_equal(read("a.nc")[:, 0], [1, 2])
    daemon = lab.daemon(serve=yaml)
    assert lab.job(days, times=[1]) == [None] * 2
    lab.stop(daemon)


@pytest.mark.parametrize("sharing", ["group: g", "context: [ocean, ice]"])
def test_a_field_is_unknown_once_no_context_can_still_define_it(lab, sharing):
    more = "groups: {g: {members: ocean ice, kind: coupled}}"
    daemon = lab.daemon(serve=streams(f"a: {{{sharing}, existing: overwrite, fields: [T, A]}}", more))
    (errors,) = lab.job(several, 1, contexts={"ocean": "T", "ice": "AB"})
    assert errors == {"ocean": None, "ice": None}
    (errors,) = lab.job(several, 1, contexts={"ocean": "T", "ice": "BC"})
    assert_error(errors["ice"], EINVAL, "no stream takes any field", "wants the field")
    lab.stop(daemon)
    daemon = lab.daemon(serve=streams(f"a: {{{sharing}, existing: overwrite, fields: [T, A, B]}}", more))
    (errors,) = lab.job(several, 1, contexts={"ocean": "T", "ice": "BC"})
    for error in errors.values():
        assert_error(error, EINVAL, "unknown field 'A': it is not defined by 'ice', 'ocean'")
    lab.stop(daemon)


def test_a_field_that_is_never_put_in_a_sampled_step_is_an_error_at_the_first_record(lab):
    unput = [day for day in range(1, 10) if day % 3 != 1]
    errors = lab.run(
        days, serve=streams("a: {path: a.nc, every: 3 days}"), times=range(1, 10), unput=unput, initial=True
    )
    assert_all_errors(errors, EMISMATCH, "the record of 2000-01-04", "field 'T'", "'offset'")
    yaml = "b: {path: b.nc, every: 3 days, offset: 1 day}\nc: {path: c.nc, every: 3 days, operation: mean}"
    assert lab.run(days, serve=streams(yaml), times=range(1, 10), unput=unput) == [None] * 2
    assert_equal([read("b.nc")[:, 0], read("c.nc")[:, 0]], [[1, 4, 7]] * 2)


def test_a_field_that_is_never_put_is_fill_with_one_warning(lab):
    yaml = "a: {path: a.nc}\nb: {path: b.nc, operation: mean}"
    assert lab.run(days, serve=streams(yaml), times=[1, 2], unput=[1, 2]) == [None] * 2
    assert_equal([read("a.nc"), read("b.nc")], np.full((2, 2, 4), FILL))
    assert len(re.findall("warning.*field 'T' was defined but never put", lab.log)) == 1


def test_what_a_stream_needs_cannot_come_too_late(lab):
    def model(io):
        io.set_clock("noleap", "2000-01-01")
        field = io.var(s.FIELDS, "T", "f4", "time")
        io.set_time(0)
        io.att(field, "missing_value", np.float32(-999))
        for step, value in (1, -999), (2, 5):
            io.set_time(step)
            io.put(field, np.float32(value))
        io.att(field, "missing_value", np.float32(-999))
        io.var(s.FIELDS, "unwanted", "f4", "time")
        late = [
            (io.att, field, "valid_min", 6.0),
            (io.att, field, "scale_factor", 2.0),
            (io.var, s.FIELDS, "U", "f4", "time"),
        ]
        return [s.error_of(*call) for call in late]

    yaml = "a: {path: a.nc, every: 2 s, operation: mean, fields: [T, {field: U, optional: true}]}"
    (errors,) = lab.run(model, 1, serve=streams(yaml))
    for error, words in zip(
        errors, ["valid_min cannot change", "scale_factor cannot change", "too late"], strict=True
    ):
        assert_error(error, EORDER, words)
    assert read("a.nc").tolist() == [5]


def test_reductions_follow_the_one_rule_for_missing_values(lab):
    def model(io, cases):
        io.set_clock("noleap", "2000-01-01")
        fields = {}
        for name, (dtype, attributes, _, _) in cases.items():
            fields[name] = io.var(s.FIELDS, name, dtype, "time")
            for key, value in attributes.items():
                io.att(fields[name], key, value)
        for step in range(3):
            io.set_time(step + 1)
            for name, (_, _, values, _) in cases.items():
                io.put(fields[name], float(values[step]))

    cases = {
        "ranged": ("f4", {"valid_range": np.float32([0, 0.1])}, [0.1, -999, 0.1], np.float32(0.1)),
        "text": ("f4", {"missing_value": "1e20"}, [1e20, 2, 4], 3),
        "two": ("i2", {"_FillValue": np.int16(-1), "missing_value": np.int16([-2, -3])}, [-1, 7, -3], 7),
        "default": ("f4", {"missing_value": -999.0}, [1, -999, FILL], 1),
        "byte": ("u1", {}, [255, 253, 254], 254),
        "zero": ("f8", {"_FillValue": 0.0}, [-1, 1, 0], 5e-324),
        "told": ("f4", {}, [-5, 2, 2], 2),
    }
    entries = ", ".join([*list(cases)[:-1], "{field: told, attributes: {missing_value: -5}}"])
    yaml = f"""
      mean: {{path: mean.nc, every: 3 s, operation: mean, fields: [{entries}]}}
      high: {{path: high.nc, every: 3 s, operation: max, fields: [byte]}}
      each: {{path: each.nc, fields: [text, default, byte]}}"""
    lab.run(model, 1, serve=streams(yaml), cases=cases)
    with netCDF4.Dataset("mean.nc") as file:
        assert {name: file[name][0].tolist() for name in cases} == {
            name: each[3] for name, each in cases.items()
        }
    assert xarray.load_dataset("high.nc").byte.values.tolist() == [255]
    each = xarray.load_dataset("each.nc")
    assert_equal([each.text, each.default, each.byte], [[np.nan, 2, 4], [1, np.nan, np.nan], [255, 253, 254]])


def test_every_name_in_an_attribute_resolves_and_a_dropped_tile_has_no_coordinates(lab):
    def model(io):
        io.set_clock("noleap", "2000-01-01")
        layout = io.blocks("x", [3], [([0], [2])])
        field = io.var(s.FIELDS, "T", "f4", "time x", layout)
        attributes = {
            "coordinates": "lat height",
            "grid_mapping": "crs:lat lon geoid:height",
            "cell_measures": "area: areacello",
            "ancillary_variables": "flag",
        }
        for key, value in attributes.items():
            io.att(field, key, value)
        for name in ("x", "lat"):
            io.put(io.var(s.FIELDS, name, "f8", "x", layout), [10.0, 20.0])
        io.put(io.var(s.FIELDS, "crs", "i4", ""), np.int32(0))
        io.set_time(1)
        io.put(field, [1.0, 2.0])

    lab.run(model, 1, serve=streams("a: {path: a.nc}"))
    with dataset("a.nc") as file:
        assert (set(file.variables), file.external_variables) == (
            {"time", "T", "x", "lat", "crs"},
            "areacello",
        )
        assert file["T"].__dict__ == {
            "coordinates": "lat",
            "grid_mapping": "crs: lat",
            "cell_measures": "area: areacello",
            "cell_methods": "time: point",
            "_FillValue": FILL,
        }
        assert file["x"].ncattrs() == []
    assert_equal(xarray.load_dataset("a.nc").lat, [10, 20, np.nan])
    assert "attributes name 'flag', 'geoid', 'height', 'lon', which the file does not have" in lab.log
