"""Streams: windows, reductions, selections and CF, with cftime, numpy and xarray as the judges."""

import platform
import re
import shutil
from datetime import timedelta
from pathlib import Path

import cftime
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
    FILL,
    assert_all_errors,
    assert_equal,
    assert_error,
    dataset,
    dates,
    files,
    read,
    streams,
)

HOUR, DAY = 3600, 86400


def ramp(io, times, calendar="noleap", start="2000-01-01", initial=False):
    """T(x) is the step's number, from 1, plus x / 4."""
    io.set_clock(calendar, start)
    field, x = io.line_field()
    if initial:
        io.put(field, x / 4)
    for step, seconds in enumerate(times, 1):
        io.set_time(seconds)
        io.put(field, step + x / 4)


def run_ramp(lab, yaml, times, **arguments):
    lab.run(ramp, serve=streams(yaml), times=list(times), **arguments)


def text(values):
    return np.vectorize(str)(values).tolist()


def test_a_run_from_21_00_has_a_short_first_day_and_a_short_last(lab):
    yaml = "daily: {path: out.nc, every: 1 day, operation: Mean, fields: [T]}"
    run_ramp(lab, yaml, HOUR * np.arange(1, 56), start="2000-02-27 21:00")
    edges = ["2000-02-27 21:00:00", "2000-02-28 00:00:00", "2000-03-01 00:00:00", "2000-03-02 00:00:00"]
    edges.append("2000-03-02 04:00:00")
    assert text(dates("out.nc", "time_bnds")) == [edges[i : i + 2] for i in range(4)]
    assert text(dates("out.nc"))[:2] == ["2000-02-27 22:30:00", "2000-02-28 12:00:00"]
    assert_equal(read("out.nc")[:, 0], [2, 15.5, 39.5, 53.5])


def test_hourly_means_split_by_day(lab):
    yaml = """hourly: {path: "{context}/{stream}_{start:%Y-%m-%d}_{end:%j}.nc", every: 1h, split: 24 h,
                       operation: mean, stamp: end, epoch: 1850-01-01, fields: [T]}"""
    run_ramp(lab, yaml, 1800 * np.arange(1, 97))
    assert files() == ["model/hourly_2000-01-01_002.nc", "model/hourly_2000-01-02_003.nc"]
    bounds = np.concatenate([read(path, "time_bnds") for path in files()]) - 150 * 365 * DAY
    assert_equal(bounds, HOUR * (np.arange(48)[:, None] + [0, 1]))
    for day, path in enumerate(files()):
        assert_equal(read(path)[:, 0], 48 * day + 1.5 + 2 * np.arange(24))
        assert str(dates(path)[0]) == f"2000-01-0{day + 1} 01:00:00"


def test_months_from_31_january_neither_skip_nor_drift(lab):
    yaml = """
      monthly: {path: "m{start:%Y-%m}.nc", every: 1 month, split: monthly, operation: sum, fields: [T]}
      seasons: {path: seasons.nc, every: 3 months, operation: max, fields: [T]}
      pentads: {path: pentads.nc, every: 5 days, offset: 6 h, operation: min, fields: [T], end: 1 month}
      years: {path: years.nc, every: 1 year, offset: 9 months, operation: min, fields: [T]}"""
    run_ramp(lab, yaml, DAY * np.arange(1, 396), calendar="gregorian", start="2004-01-31")
    months = [f"{2004 + month // 12}-{month % 12 + 1:02}" for month in range(14)]
    assert [path for path in files() if path[0] == "m"] == [f"m{month}.nc" for month in months]
    for month, after in zip(months[1:], [*months[2:], "2005-03"], strict=True):
        assert text(dates(f"m{month}.nc", "time_bnds")) == [[f"{month}-01 00:00:00", f"{after}-01 00:00:00"]]
    assert read("m2004-02.nc")[0, 0] == sum(range(2, 31))
    assert [(each.month, each.day) for each in dates("seasons.nc", "time_bnds")[:, 1]][:3] == [
        (4, 1),
        (7, 1),
        (10, 1),
    ]
    assert_equal(read("pentads.nc", "time_bnds")[:, 1] / DAY, [0.25, 5.25, 10.25, 15.25, 20.25, 25.25, 29])
    assert text(dates("years.nc", "time_bnds"))[0] == ["2004-01-31 00:00:00", "2004-10-01 00:00:00"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the traps' numbers are those of x86-64")
def test_a_model_that_traps_floating_point_exceptions_keeps_running_and_keeps_its_traps(lab):
    def model(io):
        import ctypes

        libm, invalid_zero_overflow = ctypes.CDLL("libm.so.6"), 0b1101
        io.set_clock("noleap", "2000-01-01")
        field, x = io.line_field()
        values = np.where(x == 0, np.nan, x)
        libm.feenableexcept(invalid_zero_overflow)
        for step in 1, 2, 3:
            io.set_time(step)
            io.put(field, values)
        return libm.fedisableexcept(invalid_zero_overflow) == invalid_zero_overflow

    yaml = """out: {path: out.nc, every: 2 s, operation: min,
                    fields: [T, {field: T, as: U, operation: mean, type: short}]}"""
    assert lab.run(model, 1, serve=streams(yaml)) == [True]
    assert_equal([read("out.nc")[0, 1:3], read("out.nc", "U")[0, 1:3]], [[1, 2], [1, 2]])


def test_a_long_mean_is_within_one_rounding_and_short_windows_do_not_drift(lab):
    def model(io, samples):
        io.set_clock("standard", "2000-01-01")
        field = io.var(s.FIELDS, "T", "f4", "time")
        for step, value in enumerate(samples, 1):
            io.set_time(step * 0.1)
            io.put(field, value)

    samples = (35.0001 + np.random.default_rng(0).normal(0, 1e-4, 100_000)).astype("f4")
    yaml = """
      long: {path: long.nc, every: 1 year, operation: mean, fields: [T]}
      short: {path: short.nc, every: 1 s, end: 1000 s, operation: mean, fields: [T]}"""
    lab.run(model, 1, serve=streams(yaml), samples=samples)
    assert read("long.nc").tolist() == [np.float32(samples.astype("f8").mean())]
    assert_equal(read("short.nc", "time_bnds"), np.arange(1000)[:, None] + [0, 1])
    np.testing.assert_allclose(read("short.nc"), samples[:10_000].reshape(-1, 10).mean(1, "f8"), rtol=1e-7)


def test_uneven_steps_are_weighted_and_shared_between_windows(lab):
    yaml = """
      all:
        path: all.nc
        every: 10 s
        operation: mean
        fields: [T, {field: T, as: low, operation: min}, {field: T, as: high, operation: max},
                 {field: T, as: total, operation: sum}, {field: T, as: now, operation: instant}]
      instants: {path: instants.nc, every: 10 s, fields: [T]}
      steps: {path: steps.nc, every: 2 steps, operation: mean, stamp: start, fields: [T]}
      every_step: {path: each.nc, start: 5 s, end: 2000-01-01 00:00:36}"""
    run_ramp(lab, yaml, [1, 4, 12, 36, 40.5], initial=True)
    with dataset("all.nc") as file:
        assert_equal(file["time_bnds"][:], [[0, 10], [10, 20], [20, 30], [30, 40], [40, 40.5]])
        assert_equal(file["T"][:, 0], np.float32([2.5, 3.8, 4, 4.4, 5]))
        assert_equal([file["low"][:, 0], file["high"][:, 0]], [[1, 3, 4, 4, 5], [3, 4, 4, 5, 5]])
        shares = [1 + 2 + 3 * 6 / 8, 3 * 2 / 8 + 4 * 8 / 24, 4 * 10 / 24, 4 * 6 / 24 + 5 * 4 / 4.5, 5 / 9]
        np.testing.assert_allclose(file["total"][:, 0], shares, rtol=1e-7)
        assert_equal(file["now"][:, 0], [3, 4, 4, 5, FILL])
        assert_equal(file["time_instant"][:4], [12, 36, 36, 40.5])
        assert (file["now"].coordinates, file["now"].cell_methods) == ("time_instant", "time: point")
        assert [file[name].cell_methods[6:] for name in ("T", "low", "high", "total")] == [
            "mean",
            "minimum",
            "maximum",
            "sum",
        ]
    assert_equal([read("instants.nc", "time"), read("instants.nc")[:, 0]], [[0, 12, 36, 40.5], [0, 3, 4, 5]])
    assert_equal([read("steps.nc", "time"), read("steps.nc")[:, 0]], [[0, 4, 36], [1.75, 3.75, 5]])
    assert_equal(read("each.nc", "time"), [12, 36])


@pytest.mark.parametrize(("marker", "dtype"), [(1e20, "f4"), (1e20, "f8"), (np.nan, "f4"), (-1, "i2")])
def test_missing_cells_are_left_out(lab, marker, dtype):
    def model(io, marker, dtype):
        io.set_clock("noleap", "2000-01-01")
        field = io.var(s.FIELDS, "T", "f4", "time x", io.rows("x", [3])[0])
        if not np.isnan(marker):
            io.att(field, "_FillValue", np.float32(marker))
        for step, first in enumerate([2, marker, 4, None, 5, None, None, None], 1):
            io.set_time(step)
            if first is not None:
                io.put(field, np.array([first, marker, 0], dtype)[io.share(3)])

    yaml = """out: {path: out.nc, every: 3 s, fields: [{field: T, operation: mean},
        {field: T, as: low, operation: min}, {field: T, as: high, operation: max},
        {field: T, as: total, operation: sum}, {field: T, as: packed, pack: {scale: 0.5, offset: 1}}]}"""
    lab.run(model, serve=streams(yaml), marker=marker, dtype=dtype)
    fill = FILL if np.isnan(marker) else np.float32(marker)
    with dataset("out.nc") as file:
        for name, result in [("T", 3), ("low", 2), ("high", 4), ("total", 6)]:
            assert file[name].getncattr("_FillValue") == fill
            assert_equal(file[name][:], [[result, fill, 0], [5, fill, 0], [fill] * 3])
        assert_equal(file["packed"][:], [[6, -32767, -2], [-32767] * 3, [-32767] * 3])
    assert_equal(xarray.load_dataset("out.nc").packed[0], [4, np.nan, 0])


CALENDARS = [
    "standard",
    "proleptic_gregorian",
    "julian",
    "noleap",
    "365_day",
    "all_leap",
    "366_day",
    "360_day",
]


def test_every_calendar_agrees_with_cftime(lab):
    def model(comm, runs):
        for calendar, start in runs:
            io = s.Context(comm, f"{calendar}_{start}")
            io.set_clock(calendar, start)
            field, x = io.line_field()
            for day in range(1, 46):
                io.set_time(day * 86400)
                io.put(field, x + day)
            io.disconnect()

    starts = [
        "0001-01-20",
        "1582-09-20",
        "1900-01-25",
        "2000-01-25",
        "2100-01-25",
        "9999-12-10",
        "10000-01-25",
    ]
    runs = [(calendar, start) for calendar in CALENDARS for start in starts]
    yaml = """
      days: {path: "{context}/{start:%Y-%m}.nc", every: 1 day, split: 1 month, operation: mean,
             epoch: 0001-01-01}"""
    lab.run(model, 1, serve=streams(yaml), settings={"log.level": "error"}, runs=runs)
    for calendar, start in runs:
        first = cftime.datetime(*map(int, start.split("-")), calendar=calendar)
        days = [first + timedelta(day) for day in range(46)]
        paths = sorted(Path(f"{calendar}_{start}").iterdir(), key=lambda path: (len(path.name), path.name))
        assert [path.stem for path in paths] == list(
            dict.fromkeys(f"{day.year:04}-{day.month:02}" for day in days[:-1])
        )
        bounds = np.concatenate([dates(path, "time_bnds") for path in paths])
        assert (bounds[:, 0].tolist(), bounds[:, 1].tolist()) == (days[:-1], days[1:]), (calendar, start)


def test_a_run_goes_past_2_to_the_32_seconds(lab):
    yaml = "out: {path: out.nc, every: 50 years, operation: mean, fields: [T]}"
    run_ramp(lab, yaml, [2**32 + 0.000001, 2**33], calendar="julian", start="0001-01-01")
    assert [date.year for date in dates("out.nc", "time_bnds")[:, 0]] == [1, 51, 101, 151, 201, 251]
    assert read("out.nc", "time_bnds")[-1, 1] == 2**33


@pytest.mark.parametrize("kind", ["halo", "view", "list"])
def test_selections_bring_their_coordinates_on_any_layout(lab, kind):
    def model(io, kind):
        io.set_clock("noleap", "2000-01-01")
        cells = np.arange(63.0).reshape(7, 9)
        deep = 100 * np.arange(4)[:, None, None] + cells
        own = io.share(7)
        if kind == "list":
            indices = np.append(np.random.default_rng(0).permutation(63)[io.share(63)], -1)
            flat = layout = io.indices("y x", [7, 9], indices)
            cells, deep = cells.ravel()[indices], deep.reshape(4, -1)[:, indices]
        else:
            flat = layout = io.blocks("y x", [7, 9], [([own.start, 0], [own.stop - own.start, 9])], [1, 2])
            cells = np.pad(cells[own], ((1, 1), (2, 2)), constant_values=1e300)
            deep = np.pad(deep[:, own], ((0, 0), (1, 1), (2, 2)), constant_values=np.nan)
        if kind == "view":
            layout = io.view(flat, "y x lev", [1, 2, 1], [1, 2, 0])
            deep = np.pad(deep, ((1, 0), (0, 0), (0, 0))).transpose(1, 2, 0)
        io.dim(s.FIELDS, "lev", 4)
        io.dim(s.FIELDS, "nv", 2)
        io.dim(s.FIELDS, "letters", 4)
        fixed = {
            "lev": ("lev", s.NONE, np.arange(4.0)),
            "lev_bnds": ("lev nv", s.NONE, np.arange(4.0)[:, None] + [-0.5, 0.5]),
            "lat": ("y x", flat, cells),
            "crs": ("", s.NONE, 0.0),
            "unused": ("y x", flat, cells),
        }
        ids = {name: io.var(s.FIELDS, name, "f4", dims, on) for name, (dims, on, _) in fixed.items()}
        field = io.var(s.FIELDS, "T", "f8", "time lev y x", layout)
        label = io.var(s.FIELDS, "label", "S1", "time letters")
        io.att(ids["lev"], "bounds", "lev_bnds")
        for name, value in {
            "coordinates": "lat label",
            "grid_mapping": "crs",
            "cell_methods": "lev: mean",
        }.items():
            io.att(field, name, value)
        io.att(s.FIELDS, "source", "a test")
        for name, (_, _, values) in fixed.items():
            io.put(ids[name], values)
        for step in range(1, 5):
            io.set_time(step)
            io.put(field, deep + 1000 * step)
            io.put(label, f"no.{step}")

    yaml = """
      region:
        path: "region{start:%S}.nc"
        every: 2 s
        split: 2 s
        operation: mean
        select: {lev: "0:10:2", y: "1:-1:3", x: "2:"}
        attributes: {title: A region, version: 2, code: "3"}
        fields: [{field: T, type: float, attributes: {units: 1, valid_range: [0, 1e4]}}]
      point: {path: "{field}.nc", select: {y: 6, x: -1, lev: 3},
              fields: [T, {field: T, as: U, type: int}, unused]}"""
    lab.run(model, 3, serve=streams(yaml), kind=kind)
    assert files() == ["T.nc", "U.nc", "region00.nc", "region02.nc", "unused.nc"]
    deep = 100 * np.arange(4)[:, None, None] + np.arange(63).reshape(7, 9)
    for i, path in enumerate(files()[2:4]):
        with dataset(path) as file:
            assert set(file.variables) == {"time", "time_bnds", "T", "lev", "lev_bnds", "lat", "crs", "label"}
            assert_equal(file["T"][:], [deep[::2, 1:-1:3, 2:] + 1500 + 2000 * i])
            assert_equal(file["lat"][:], deep[0, 1:-1:3, 2:])
            assert_equal(file["lev_bnds"][:], [[-0.5, 0.5], [1.5, 2.5]])
            assert file["label"][:].tobytes() == f"no.{2 + 2 * i}".encode()
            assert file.__dict__ == {
                "Conventions": "CF-1.11",
                "source": "a test",
                "title": "A region",
                "version": 2,
                "code": "3",
            }
            assert (file["T"].units, file["T"].cell_methods) == ("1", "lev: mean time: mean")
            assert file["T"].valid_range.dtype == file["T"].dtype == "f4"
            assert "_FillValue" not in file["lev"].ncattrs()
    for name in "TU":
        assert_equal(read(f"{name}.nc", name).ravel(), 362 + 1000 * np.arange(1, 5))
    assert_equal(read("unused.nc", "unused"), [[62]])


def test_only_what_is_wanted_is_due(lab):
    def model(io):
        io.set_clock("noleap", "2000-01-01")
        fields = [io.var(s.FIELDS, name, "f4", "time") for name in ("T", "U", "unwanted")]
        answers = []
        for step in range(7):
            if step > 0:
                io.set_time(step * 40)
            # One rank may ask alone.
            answers.append("".join(str(io.is_due(field)) for field in fields) if io.rank == 1 else "")
            for field in fields:
                io.put_reserved(field, np.float32(step))
        return answers

    yaml = """
      a: {every: 1 min, fields: [T]}
      b: {every: 1 min, start: 80 s, end: 2 min, operation: max, fields: [U]}
      c: {context: other, fields: [unwanted, V]}
      d: {fields: [salinity]}"""
    daemon = lab.daemon(serve=streams(yaml))
    assert lab.job(model)[1] == ["100", "000", "100", "110", "000", "100", "100"]
    lab.stop(daemon)
    assert files() == ["model_a.nc", "model_b.nc"]
    assert_equal(read("model_a.nc"), [0, 2, 3, 5, 6])
    assert "io.yaml:6: streams.d: this context has none of the stream's fields" in lab.log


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


def test_attributes_stay_true_of_what_a_stream_has_changed(lab):
    def model(io):
        io.set_clock("noleap", "2000-01-01")
        io.dim(s.FIELDS, "x", 2)
        attributes = {
            "x": {"actual_range": [0.0, 1.0]},
            "T": {
                "missing_value": [-999.0],
                "cell_methods": "time: max (interval: 1 h) x: mean",
                "ancillary_variables": "Q",
            },
            "Q": {
                "flag_values": np.array([0, 1], "i1"),
                "flag_meanings": "bad good",
                "cell_methods": "x: time: mean",
            },
        }
        ids = {
            name: io.var(s.FIELDS, name, *kind)
            for name, kind in {"x": ("f8", "x"), "T": ("f8", "time x"), "Q": ("i1", "time x")}.items()
        }
        for name, each in attributes.items():
            for key, value in each.items():
                io.att(ids[name], key, value)
        io.put(ids["x"], [0.0, 1.0])
        for step, value in enumerate([-999.0, 4.0], 1):
            io.set_time(step)
            io.put(ids["T"], [0.0, value])
            io.put(ids["Q"], [0, step - 1])

    yaml = """
    mean: {path: mean.nc, every: 2 s, operation: mean, select: {x: 1}, fields: [T]}
    each: {path: each.nc, fields: [{field: T, type: float}, {field: Q, type: short}]}
    """
    lab.run(model, 1, serve=streams(yaml))
    with dataset("mean.nc") as file:
        assert (file["T"][0, 0], file["T"]._FillValue, file["T"].cell_methods) == (
            4,
            -999,
            "time: max (interval: 1 h) x: mean time: mean",
        )
        assert (file["Q"][0, 0], file["Q"].cell_methods) == (0.5, "x: time: mean time: mean")
        assert "flag_values" not in file["Q"].ncattrs() and file["x"].ncattrs() == []
    with xarray.open_dataset("each.nc") as file:
        assert_equal(file["T"].values, [[0, np.nan], [0, 4]])
        assert file["T"].cell_methods == "time: max (interval: 1 h) x: mean"
        assert file["Q"].flag_values.dtype == "i2" and list(file.x.actual_range) == [0, 1]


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


def test_a_later_run_appends_only_with_the_file_s_epoch(lab):
    run_ramp(lab, "out: {path: out.nc}", [DAY])
    later = {"times": [DAY], "start": "2001-01-01"}
    log = (
        lab.start(ramp, 2, 2, serve=streams("out: {path: out.nc, existing: append}"), **later)
        .finish(False)
        .log
    )
    assert "'seconds since 2000-01-01" in log and "set 'epoch'" in log
    run_ramp(lab, "out: {path: out.nc, existing: append, epoch: 2000-01-01}", **later)
    assert text(dates("out.nc")) == ["2000-01-02 00:00:00", "2001-01-02 00:00:00"]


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


def test_decades_of_a_real_climate_run(lab, data):
    def model(io, path):
        _, variables, _ = io.header(path)
        layout, own = io.rows("latitude longitude", [37, 49])
        io.set_clock("360_day", "1859-12-01")
        ids = {}
        for name in (
            "air_temperature",
            "latitude",
            "longitude",
            "latitude_longitude",
            "height",
            "forecast_period",
            "forecast_reference_time",
        ):
            dtype, dims, attributes = variables[name]
            ids[name] = io.var(s.FIELDS, name, dtype, " ".join(dims), layout if len(dims) == 3 else s.NONE)
            for key, value in attributes.items():
                io.att(ids[name], key, value)
        for name, shape in [
            ("latitude", 37),
            ("longitude", 49),
            ("height", ()),
            ("forecast_reference_time", ()),
        ]:
            io.put(ids[name], io.read(path, name, s.NONE, s.NONE, shape))
        for year in range(240):
            io.set_time((year + 1) * 360 * 86400)
            io.put(
                ids["air_temperature"],
                io.read(path, "air_temperature", year, layout, (own.stop - own.start, 49)),
            )
            io.put(ids["forecast_period"], io.read(path, "forecast_period", year, s.NONE, (), "i4"))

    source = data / "iris/A1B_north_america.nc"
    yaml = """out: {path: out.nc, every: 120 months, operation: mean, fields: [air_temperature,
        {field: air_temperature, as: low, operation: min},
        {field: air_temperature, as: high, operation: max}]}"""
    lab.run(model, 3, serve=streams(yaml), path=str(source))
    original, found = (xarray.load_dataset(path, decode_timedelta=False) for path in (source, "out.nc"))
    decades = original.air_temperature.astype("f8").coarsen(time=10)
    np.testing.assert_allclose(found.air_temperature.values, decades.mean().values, rtol=2**-24)
    assert_equal([found.low.values, found.high.values], [decades.min().values, decades.max().values])
    assert_equal(found.time.values, decades.mean().time.values)
    assert_equal(found.time_bnds.values[:, 0], original.time_bnds.values[::10, 0])
    assert_equal(found.forecast_period.values, original.forecast_period.values[9::10])
    assert set(original.air_temperature.coords) <= set(found.air_temperature.coords)
    assert found.latitude_longitude.attrs == original.latitude_longitude.attrs


@pytest.mark.skipif(not shutil.which("cdo"), reason="CDO is not on the PATH")
def test_cdo_shows_the_right_dates(lab):
    yaml = """out: {path: out.nc, every: 1 month, operation: mean,
                    fields: [T, {field: T, as: U, operation: instant}]}"""
    run_ramp(lab, yaml, DAY * np.arange(1, 61), calendar="360_day", start="1850-02-01")
    shown = re.findall(r"\d+-\d+-\d+T[\d:]+", lab.command("cdo", "-s", "showtimestamp", "out.nc"))
    assert shown == ["1850-02-16T00:00:00", "1850-03-16T00:00:00"]
