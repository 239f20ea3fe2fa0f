"""Values are never written or read under coordinates that are not theirs."""

import netCDF4
import numpy as np
import pytest
from array_model import DAY, Field, Job, assert_close, axes, global_axes, launch, refusals, values
from grids import curvilinear, rotated_grid

GRID = global_axes(2, 3)
NORTH_FIRST = axes([45, -45], GRID["lon"].values)
ROWS = np.array([[1.0, 1, 1], [9, 9, 9]])


def write_input(path, fields, days=(0, 2)):
    with netCDF4.Dataset(path, "w") as file:
        for name, length in {"time": None, **fields["x"].shape}.items():
            file.createDimension(name, length)
        file.createVariable("time", "f8", "time").units = "days since 2000-01-01"
        file["time"][:] = days
        for name, each in fields.items():
            file.createVariable(name, "f8", each.dims.split()).setncatts(each.attributes)
            file[name][:] = each.values if each.is_fixed else [each.values[0]] * len(days)


def getting(path, fields, days=(1,), more="", **changes):
    yaml = f"inputs: {{x: {{path: '{path}', {more}}}}}"
    return Job(yaml, fields, DAY * np.array(days), gets={"x": "f8"}).but(**changes)


@pytest.mark.parametrize(("form", "servers"), [("cdf5", 0), ("cdf5", 4), ("netcdf4", 4)])
def test_an_append_needs_the_coordinates_of_the_file(lab, form, servers):
    yaml = f"streams: {{out: {{path: out.nc, fields: [x, area], existing: append, format: {form}}}}}"

    def job(grid, day, area=1):
        fields = {
            **grid,
            "x": Field("time lat lon", [None, ROWS * day]),
            "area": Field("lat lon", ROWS * area),
        }
        return Job(yaml, fields, DAY * np.array([day - 1, day]))

    launch(lab, [job(axes([0, 45], [0, 120, 240]), 11)], servers=servers)
    (outcome,) = launch(lab, [job(axes([45, 0], [0, 120, 240]), 12, area=2)], servers=servers, succeeds=False)
    assert "the coordinate 'lat' has the value" in outcome.error
    assert_close(values("out.nc", "area"), ROWS)
    launch(lab, [job(axes([1e-14, 45.000001], [0, 120, 240]), 12)], 3, servers)
    assert_close(values("out.nc", "lat"), [0, 45])
    assert_close(values("out.nc", "x"), [ROWS * 11, ROWS * 12])


def test_an_append_needs_the_stations_of_the_file(lab):
    def job(points, day):
        yaml = f"grids: {{g: {{points: {{{points}}}}}}}\n"
        yaml += "streams: {out: {path: out.nc, grid: g, fields: [x], existing: append}}"
        return Job(yaml, {**GRID, "x": Field("time lat lon", [None, ROWS])}, DAY * np.array([day - 1, day]))

    jobs = [job("N: [45, 60], S: [-45, 60]", 11), job("S: [-45, 60], N: [45, 60]", 12).but(name="swapped")]
    first, second = launch(lab, jobs, succeeds=False)
    assert first.error is None and "would be mislabelled" in second.error
    assert_close(values("out.nc", "lat"), [45, -45])
    assert_close(values("out.nc", "x"), [[9, 1]])


@pytest.mark.parametrize("operation", ["instant", "mean"])
def test_a_run_may_state_that_it_starts_after_two_steps(lab, operation):
    yaml = f"streams: {{out: {{path: out.nc, every: 1 day, operation: {operation}, existing: append}}}}"
    first = Job(yaml, {**GRID, "x": Field("time lat lon", [ROWS, 2 * ROWS])}, [DAY, 2 * DAY])
    second = Job(yaml, {**GRID, "x": Field("time lat lon", [None, 3 * ROWS])}, [2 * DAY, 3 * DAY])
    launch(lab, [first, second])
    assert_close(values("out.nc", "x"), [ROWS, 2 * ROWS, 3 * ROWS])


def test_all_files_of_an_input_need_the_first_one_s_axes_and_units(lab):
    fields = {**GRID, "x": Field("time lat lon", [ROWS], attributes={"units": "K"})}
    others = {
        "flipped": NORTH_FIRST,
        "celsius": {"x": Field("time lat lon", [ROWS], attributes={"units": "degC"})},
        "rounded": axes([-45.001, 45], [60, -180, -60]),
    }
    for name, changes in others.items():
        write_input(f"{name}_2000.nc", fields, [100, 300])
        write_input(f"{name}_2001.nc", {**fields, **changes}, [465, 665])
    (outcome,) = launch(lab, [getting("rounded_{start:%Y}.nc", fields, [500])])
    assert_close(outcome.got["x"], [ROWS])
    cases = [
        ({"yaml": getting("flipped_{start:%Y}.nc", fields).yaml}, ["flipped_2001.nc", "'lat' has 45 where"]),
        ({"yaml": getting("celsius_{start:%Y}.nc", fields).yaml}, ["celsius_2001.nc", "'degC'"]),
    ]
    refusals(lab, getting("", fields, [200]), cases)


def test_a_curvilinear_grid_is_compared_when_its_file_is_first_used(lab):
    lat, lon, _, _ = rotated_grid(6, 8)
    fields = curvilinear(lat, lon, x=[lat])
    for year, each in enumerate([fields, fields, curvilinear(lat[::-1], lon[::-1], x=[lat[::-1]])]):
        write_input(f"x_{2000 + year}.nc", each, np.array([100, 300]) + 365 * year)
    job = getting("x_{start:%Y}.nc", fields, [200, 500, 800], divided="y x")
    (outcome,) = refusals(lab, job, [({}, ["x_2002.nc", "'nav_lat'", "the same grid"])])
    assert_close(outcome.got["x"], [lat, lat])


def test_an_input_needs_the_levels_of_the_field(lab):
    def on_levels(levels, units):
        x = Field("time plev lat lon", [[ROWS, 2 * ROWS]])
        return {**GRID, "plev": Field("plev", np.array(levels, float), attributes={"units": units}), "x": x}

    fields = on_levels([85000, 50000], "Pa")
    write_input("same.nc", on_levels([850, 500], "millibar"))
    write_input("numbered.nc", on_levels([1, 2], "level"))
    write_input("flipped.nc", on_levels([500, 850], "hPa"))
    write_input("zonal.nc", {"lat": NORTH_FIRST["lat"], "x": Field("time lat", [[9, 1]])})
    for outcome in launch(lab, [getting(f"{name}.nc", fields, name=name) for name in ("same", "numbered")]):
        assert_close(outcome.got["x"], fields["x"].values)
    words = ["flipped.nc", "'plev' has 85000", "has 50000"]
    zonal = {"fields": {**GRID, "x": Field("time lat", [[0, 0]])}, "divided": "lat"}
    packed = Field("time plev lat lon", fields["x"].values, "i2", {"scale_factor": 0.5})
    cases = [
        ({}, words),
        ({"yaml": getting("flipped.nc", fields, more="method: nearest").yaml}, words),
        ({"yaml": getting("zonal.nc", fields).yaml, **zonal}, ["zonal.nc", "'lat' has -45"]),
        ({"yaml": getting("same.nc", fields).yaml, "fields": {**fields, "x": packed}}, ["unpacked values"]),
    ]
    refusals(lab, getting("flipped.nc", fields), cases)


def test_corners_that_are_padded_with_zeroes_are_refused(lab):
    lat, lon, *corners = rotated_grid(20, 30)
    padded = [np.pad(each, [(0, 0), (0, 0), (0, 1)]) for each in corners]
    yaml = "grids: {g: {lat: 6, lon: 8}}\nstreams: {out: {grid: g, fields: [x]}}"
    job = Job(yaml, curvilinear(lat, lon, *padded, True, x=[lat]), divided="cell")
    refusals(lab, job, [({}, ["'lat_bounds'", "a corner at 0 N 0 E"])])


def test_a_netcdf4_variable_may_have_the_name_of_a_dimension_that_is_not_its_first(lab):
    def writing(day):
        yaml = "streams: {out: {path: out.nc, fields: [x], existing: append, format: netcdf4}}"
        return Job(yaml, {"x": Field("time y x", [None, ROWS * day])}, DAY * np.array([day - 1, day]), "y x")

    reading = getting("out.nc", writing(11).fields, [12], divided="y x", name="reader")
    *_, outcome = launch(lab, [writing(11), writing(12), reading])
    assert_close(values("out.nc", "x"), [ROWS * 11, ROWS * 12])
    assert_close(outcome.got["x"], [ROWS * 12])
