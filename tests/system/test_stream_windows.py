"""Streams in time: windows, steps and calendars, with cftime and numpy as the judges."""

import re
import shutil
from datetime import timedelta
from pathlib import Path

import cftime
import numpy as np
import pytest
from harness import (
    FILL,
    assert_equal,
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


@pytest.mark.skipif(not shutil.which("cdo"), reason="CDO is not on the PATH")
def test_cdo_shows_the_right_dates(lab):
    yaml = """out: {path: out.nc, every: 1 month, operation: mean,
                    fields: [T, {field: T, as: U, operation: instant}]}"""
    run_ramp(lab, yaml, DAY * np.arange(1, 61), calendar="360_day", start="1850-02-01")
    shown = re.findall(r"\d+-\d+-\d+T[\d:]+", lab.command("cdo", "-s", "showtimestamp", "out.nc"))
    assert shown == ["1850-02-16T00:00:00", "1850-03-16T00:00:00"]
