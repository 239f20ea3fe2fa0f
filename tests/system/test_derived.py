"""Expressions, chains in time, reductions over space, levels and cycles, with numpy as the judge."""

from pathlib import Path

import numpy as np
import pytest
import xarray
from array_model import (
    DAY,
    HOUR,
    Field,
    Job,
    assert_close,
    attributes,
    dimensions,
    global_axes,
    launch,
    refusals,
    values,
)
from harness import assert_equal, files

LAYOUTS = ["blocks", "halo", "list"]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def atmosphere(steps, seed=0):
    """T has a tenth of its cells missing, and others in each step."""
    random = np.random.default_rng(seed)
    shape = (steps, 4, 5, 6)
    temperature = np.where(random.random(shape) < 0.1, np.nan, 250 + 50 * random.random(shape))
    surface = 8e4 + 2e4 * random.random((steps, 5, 6))
    return {
        **global_axes(5, 6),
        "lev": Field("lev", np.array([0.2, 0.5, 0.8, 0.95])),
        "area": Field("lat lon", 1 + random.random((5, 6))),
        "T": Field(
            "time lev lat lon", temperature, attributes={"units": "K", "standard_name": "air_temperature"}
        ),
        "U": Field("time lat lon", random.normal(size=(steps, 5, 6)).astype("f4"), "f4"),
        "V": Field("time lat lon", random.normal(size=(steps, 5, 6)).astype("f4"), "f4"),
        "PS": Field("time lat lon", surface, attributes={"units": "Pa"}),
    }


def on_each_layout(job):
    return [job.but(name=layout, layout=layout) for layout in LAYOUTS]


def test_expressions_broadcast_by_name_and_keep_missing_cells(lab):
    fields = atmosphere(2)
    fields["packed"] = Field(
        "time lat lon", np.full((2, 5, 6), 50), "i2", {"scale_factor": 0.5, "add_offset": 1.0}
    )
    yaml = """
derived:
  wind: {expr: "sqrt(U^2 + V^2)", attributes: {units: m s-1, valid_range: [0, 99]}}
  P: {expr: lev * PS}
  outer: {expr: "sin(lat * pi / 180) * lon"}
  chosen: {expr: "U > 0 ? T : (V > 0 ? missing : -1)"}
  root: {expr: "sqrt(U) + 1 / (V - V)"}
  filled: {expr: "is_missing(T) ? wind : T"}
  true_value: {expr: packed + 0}
streams:
  out: {fields: [wind, P, outer, chosen, root, filled, true_value]}
"""
    launch(lab, on_each_layout(Job(yaml, fields, [HOUR, 2 * HOUR])), 3, servers=2)
    lat, lon, lev, t, u, v, ps = (
        np.asarray(fields[name].values, "f8") for name in ("lat", "lon", "lev", "T", "U", "V", "PS")
    )
    wind = np.sqrt(u**2 + v**2).astype("f4")
    for path in (f"{layout}_out.nc" for layout in LAYOUTS):
        assert_equal(values(path, "wind"), wind)
        assert_equal(values(path, "P"), lev[:, None, None] * ps[:, None])
        assert_close(values(path, "outer"), np.sin(lat * np.pi / 180)[:, None] * lon)
        assert_equal(
            values(path, "chosen"), np.where(u[:, None] > 0, t, np.where(v[:, None] > 0, np.nan, -1))
        )
        assert np.isnan(values(path, "root")).all()
        assert_equal(values(path, "filled"), np.where(np.isnan(t), wind[:, None], t))
        assert np.all(values(path, "true_value") == 26)
    with xarray.open_dataset(path) as file:
        assert (file.wind.dtype, file.filled.dtype, file.wind.units) == ("f4", "f8", "m s-1")
        assert file.wind.valid_range.dtype == "f4"
        assert (file.P.dims, file.outer.dims) == (("time", "lev", "lat", "lon"), ("lat", "lon"))


def test_reductions_chain_in_time(lab):
    steps = 59 * 4 + 2
    fields = atmosphere(steps)
    yaml = """
derived:
  Tmax: {field: T, every: 1 day, operation: max}
  Tmin: {field: T, every: 1 day, operation: min}
  range: {expr: Tmax - Tmin}
  monthly: {field: U, every: 1 month, operation: mean}
  noon: {field: U, every: 1 day, offset: 12 h, operation: instant}
streams:
  days: {fields: [Tmax, range]}
  months:
    every: 1 month
    operation: mean
    time_units: days
    fields: [Tmax, range, noon, {field: T, operation: variance}, {field: U, operation: std},
             {field: T, as: weighted, weights: PS}]
  year: {every: 1 year, operation: mean, fields: [{field: monthly, type: double}]}
"""
    launch(lab, [Job(yaml, fields, 6 * HOUR * np.arange(1, steps + 1))], servers=1)
    t, u, ps = (np.asarray(fields[name].values, "f8") for name in ("T", "U", "PS"))
    highest, lowest = (
        np.array([each(t[i : i + 4], 0) for i in range(0, steps, 4)]) for each in (np.nanmax, np.nanmin)
    )
    assert_equal(values("model_days.nc", "Tmax"), highest)
    assert_equal(values("model_days.nc", "range"), highest - lowest)
    assert_equal(values("model_days.nc", "time_bnds")[-2:] / DAY, [[58, 59], [59, 59.5]])
    assert attributes("model_days.nc", "Tmax")["cell_methods"] == "time: maximum"

    path = "model_months.nc"
    assert_equal(values(path, "time_bnds"), [[0, 31], [31, 59], [59, 59.5]])
    for month, (first, end) in enumerate([(0, 31), (31, 59), (59, 60)]):
        own = slice(4 * first, 4 * end)
        assert_close(values(path, "Tmax")[month], np.nanmean(highest[first:end], 0))
        assert_close(values(path, "range")[month], np.nanmean((highest - lowest)[first:end], 0))
        assert_close(values(path, "T")[month], np.nanvar(t[own], 0), 1e-11)
        assert_close(values(path, "U")[month], np.std(u[own], 0), 1e-6)
        weights = np.where(np.isnan(t), np.nan, ps[:, None])[own]
        assert_close(values(path, "weighted")[month], np.nansum(t[own] * weights, 0) / np.nansum(weights, 0))
    assert_close(values(path, "noon")[1], u[4 * 31 + 1 : 4 * 59 : 4].mean(0), 1e-6)
    assert attributes(path, "Tmax")["cell_methods"] == "time: maximum time: mean"
    assert (attributes(path, "T")["units"], attributes(path, "time")["units"]) == (
        "K2",
        "days since 2000-01-01 00:00:00",
    )
    # Months of different lengths count by their lengths.
    assert_close(values("model_year.nc", "monthly")[0], u.mean(0), 1e-10)


@pytest.mark.parametrize("divided", ["lat lon", "lev lat lon"])
def test_reductions_over_space_and_levels_are_the_same_on_any_layout(lab, divided):
    fields = atmosphere(2)
    fields["wild"] = Field("time lat lon", fields["U"].values * 10.0 ** np.arange(-15, 15).reshape(5, 6))
    yaml = """
derived:
  zonal: {field: T, over: [lon], operation: mean}
  global: {field: T, over: [lat, lon], operation: mean, weights: area}
  column: {field: T, over: lev, operation: sum}
  coldest: {field: T, over: [lev, lat], operation: min}
  total: {field: wild, over: [lat, lon], operation: sum}
  surface: {field: area, over: [lat, lon], operation: sum}
  anomaly: {expr: T - zonal}
  P: {expr: lev * PS, attributes: {units: Pa}}
  Tp: {field: T, levels: {along: lev, coordinate: P, values: [85000, 50000, 1000], as: plev, scale: log}}
streams:
  out:
    fields: [zonal, global, column, coldest, total, surface, anomaly, Tp,
             {field: T, as: held, levels: {along: lev, values: [0.1, 0.35, 1], outside: nearest}}]
"""
    job = Job(yaml, fields, [HOUR, 2 * HOUR], divided)
    launch(lab, on_each_layout(job), 3)
    launch(lab, [job], 1)
    path, t, area = "model_out.nc", fields["T"].values, fields["area"].values
    for layout in LAYOUTS:
        assert Path(f"{layout}_out.nc").read_bytes() == Path(path).read_bytes()

    assert_close(values(path, "zonal"), np.nanmean(t, -1))
    assert_close(values(path, "global"), np.nansum(t * area, (2, 3)) / np.nansum(t * 0 + area, (2, 3)))
    assert_close(values(path, "column"), np.nansum(t, 1))
    assert_equal(values(path, "coldest"), np.nanmin(t, (1, 2)))
    assert_close(values(path, "total"), fields["wild"].values.sum((1, 2)))
    assert_close(values(path, "surface"), area.sum())
    assert_close(values(path, "anomaly"), t - np.nanmean(t, -1, keepdims=True), atol=1e-12)
    assert attributes(path, "zonal")["cell_methods"] == "longitude: mean time: point"
    assert attributes(path, "global")["cell_methods"] == "area: mean (weighted by area) time: point"

    sigma, found, held = fields["lev"].values, values(path, "Tp"), values(path, "held")
    for step, j, i in np.ndindex(2, 5, 6):
        column, pressures = t[step, :, j, i], sigma * fields["PS"].values[step, j, i]
        expected = np.interp(np.log([85000, 50000, 1000]), np.log(pressures), column, np.nan, np.nan)
        assert_close(found[step, :, j, i], expected)
        assert_equal(held[step, [0, 2], j, i], column[~np.isnan(column)][[0, -1]])
    assert np.isnan(found[:, 0]).mean() > 0.3, "85,000 Pa must often be below the ground"
    assert dimensions(path, "Tp") == "time plev lat lon"
    assert_equal(values(path, "plev"), [85000, 50000, 1000])
    assert {"units": "Pa", "positive": "down", "axis": "Z"}.items() <= attributes(path, "plev").items()


def test_a_cell_that_no_rank_holds_is_left_out(lab):
    yaml = "derived: {n: {field: one, over: [lat, lon], operation: sum}}\nstreams: {out: {fields: n}}"
    launch(lab, [Job(yaml, {"one": Field("time lat lon", np.ones((1, 4, 6)))}, layout="tiles left out")])
    assert_equal(values("model_out.nc", "n"), [20])


def test_a_cycle_has_a_record_for_each_part_of_the_day(lab):
    steps = 59 * 6
    fields = atmosphere(steps)
    yaml = "streams: {out: {every: 1 month, cycle: 6 h, operation: mean, time_units: hours, fields: [T]}}"
    launch(lab, [Job(yaml, fields, 4 * HOUR * np.arange(1, steps + 1))])
    hourly = np.repeat(fields["T"].values, 4, 0).reshape(59, 4, 6, 4, 5, 6)
    expected = np.concatenate([np.nanmean(month, (0, 2)) for month in (hourly[:31], hourly[31:])])
    assert_close(values("model_out.nc", "T"), expected)
    assert attributes("model_out.nc", "T")["cell_methods"] == "time: mean within days time: mean over days"
    time = attributes("model_out.nc", "time")
    assert "bounds" not in time
    assert_equal(values("model_out.nc", time["climatology"])[[0, 3, 5]], [[0, 726], [18, 744], [750, 1404]])
    assert_equal(values("model_out.nc", "time")[:4], 15 * 24 + np.array([3, 9, 15, 21]))


def test_a_restart_on_other_ranks_changes_no_bit(lab):
    steps = 40
    yaml = """
derived:
  Tmax: {field: T, every: 1 day, operation: max}
  sums: {field: U, every: 3 steps, operation: sum}
  zonal: {field: T, over: lon, operation: mean}
  spread: {field: zonal, every: 2 days, operation: std}
  weighted: {field: T, every: 1 day, operation: mean, weights: PS}
  coarse: {field: Tmax, grid: coarse}
grids:
  coarse: {lat: 3, lon: 4}
streams:
  long: {every: 4 days, operation: mean, fields: [Tmax, sums, spread, weighted, {field: T, weights: area}]}
  maps: {every: 4 days, operation: variance, grid: coarse, fields: [coarse, {field: T, select: {lev: 1}}]}
  days: {fields: Tmax}
  cycle: {every: 4 days, cycle: 8 h, operation: mean, fields: [T, {field: U, weights: PS}]}
"""
    job = Job(yaml, atmosphere(steps), 5 * HOUR * np.arange(1, steps + 1), name="broken")
    launch(lab, [job.but(name="whole"), job.but(steps=slice(0, 7), checkpoint="a")], 1)
    launch(lab, [job.but(steps=slice(7, 23), restore="a", checkpoint="b", layout="list")], 3, servers=1)
    launch(lab, [job.but(steps=slice(23, None), restore="b", layout="halo")], 2)
    for stream in ("long", "maps", "days", "cycle"):
        with (
            xarray.open_dataset(f"whole_{stream}.nc") as whole,
            xarray.open_dataset(f"broken_{stream}.nc") as broken,
        ):
            xarray.testing.assert_identical(whole, broken)
            assert all(each.notnull().any() for each in whole.data_vars.values())


def test_a_changed_expression_does_not_continue_a_file(lab):
    yaml = (
        "derived: {a: {expr: U + %d}, b: {field: a, every: 2 h, operation: max}}\nstreams: {out: {fields: b}}"
    )
    job = Job(yaml % 1, atmosphere(6), HOUR * np.arange(1, 7))
    launch(lab, [job.but(steps=slice(3), checkpoint="a")])
    (outcome,) = launch(lab, [job.but(yaml=yaml % 2, steps=slice(3, None), restore="a")], succeeds=False)
    assert "does not fit the configuration" in outcome.error


def test_an_operand_is_due_only_when_its_result_is(lab):
    yaml = """
derived: {wind: {expr: "hypot(U, V)"}, unused: {field: T, every: 1 h, operation: max}}
streams: {out: {every: 3 h, fields: wind}}"""
    (outcome,) = launch(lab, [Job(yaml, atmosphere(4), HOUR * np.arange(1, 5))])
    assert (outcome.due["U"], outcome.due["T"]) == ([False, False, True, False], [False] * 4)


def test_what_cmip_output_needs(lab):
    Path("../tables").mkdir()
    Path("../tables/derived.yaml").write_text("derived: {wind: {expr: 'hypot(U, V)'}}")
    Path("../tables/day.yaml").write_text("""
include: derived.yaml
streams:
  day:
    path: "{field}_{stream}_{start:%Y%m%d}-{last:%Y%m%d}.nc"
    every: 1 day
    split: 2 days
    operation: max
    attributes: {variable_id: "{field}", span: "{start:%d} to {last:%d} {{field}} {a: 1}"}
    fields: [wind, {field: V, offset: 6 h}, {field: PS, enabled: false}]
  off: {fields: [T]}
""")
    yaml = """
include: [tables/day.yaml, tables/derived.yaml]
streams:
  day: {operation: mean}
  off: {enabled: false}
  parts: {every: 4 days, fields: [{field: T, as: top, select: {lev: 0}}, {field: U, select: {lat: "1:3"}}, T]}
"""
    fields = atmosphere(16)
    launch(lab, [Job(yaml, fields, 6 * HOUR * np.arange(1, 17))], servers=1)
    assert files() == [
        "V_day_19991230-20000101.nc",
        "V_day_20000101-20000103.nc",
        "V_day_20000103-20000105.nc",
        "model_parts.nc",
        "wind_day_20000101-20000102.nc",
        "wind_day_20000103-20000104.nc",
    ]
    assert attributes("wind_day_20000103-20000104.nc").items() >= {
        ("variable_id", "wind"),
        ("span", "03 to 04 {field} {a: 1}"),
    }
    assert_close(values("V_day_20000101-20000103.nc", "V")[0], fields["V"].values[1:5].mean(0), 1e-6)
    path = "model_parts.nc"
    assert (dimensions(path, "top"), dimensions(path, "U")) == ("time lev_top lat lon", "time lat_U lon")
    assert_equal(values(path, "top"), values(path, "T")[:, :1])
    assert_equal(values(path, "U")[0], fields["U"].values[-1, 1:3])
    assert_equal(values(path, "lat_U"), values(path, "lat")[1:3])


def test_a_model_whose_streams_are_all_switched_off_runs(lab):
    launch(lab, [Job("streams: {out: {enabled: false, fields: T}}", atmosphere(1))], servers=1)
    assert files() == []


def test_rules_that_do_not_fit_the_model_are_refused(lab):
    fields = atmosphere(4)
    odd, even = (
        [each if step % 2 == rest else None for step, each in enumerate(fields["U"].values)]
        for rest in (0, 1)
    )
    fields |= {"odd": Field("time lat lon", odd), "even": Field("time lat lon", even)}
    fields["absent"] = Field("lat lon", np.ones((5, 6)), is_put=False)

    def case(rules, *words):
        return {"yaml": f"derived:\n  {rules}\nstreams: {{out: {{fields: a}}}}".replace(";", "\n ")}, words

    first_step = [
        case("a: {expr: U + Vv}", ".yaml:2:17: derived.a.expr", "unknown field 'Vv'", "did you mean 'V'"),
        case("a: {expr: T}; T: {expr: U}", "derived.T", "the model has a field 'T' too"),
        case(
            "a: {expr: b - U}; b: {field: U, every: 1 h, operation: max}",
            "every 1 hour",
            "in the model's steps",
        ),
        case("a: {field: U, over: lom, operation: max}", "derived.a", "did you mean 'lon'"),
        case("a: {field: U, over: lat, operation: mean, weights: T}", "has a dimension that 'U'"),
        case("a: {field: area, every: 1 h, operation: max}", "has no time dimension"),
        case(
            "a: {field: T, levels: {along: lev, coordinate: PS, values: 1}}",
            "'PS' has no fixed dimension 'lev'",
        ),
        case(
            "a: {expr: b - T}; b: {field: T, levels: {along: lev, values: [1, 2, 3, 4], as: lev}}",
            "different coordinates",
        ),
        case(
            "a: {field: b, over: lev, operation: mean, weights: lev};"
            " b: {field: T, levels: {along: lev, values: [1, 2, 3, 4], as: lev}}",
            "'b' and 'lev' have different coordinates",
        ),
    ]
    later = [
        case("a: {expr: U * absent}", "derived.a", "fixed field 'absent', which has not been put"),
        case("a: {expr: odd + even}", "in different steps"),
        case("a: {field: T, levels: {along: lev, coordinate: T, values: 1}}", "neither rises nor falls"),
    ]
    outcomes = refusals(lab, Job("", fields, HOUR * np.arange(1, 5)), first_step + later)
    assert {each.step for each in outcomes[: len(first_step)]} == {0}
