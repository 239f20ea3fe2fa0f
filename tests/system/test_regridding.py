"""Regridding of output, against exact integrals, numpy and CDO."""

import shutil
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray
from array_model import (
    HOUR,
    Field,
    Job,
    assert_close,
    attributes,
    axes,
    dimensions,
    global_axes,
    launch,
    refusals,
    values,
)
from grids import cell_areas, curvilinear, on_sphere, rotated_grid, smooth, write_map
from harness import CLIMATE, assert_equal

NEEDS_CDO = pytest.mark.skipif(not shutil.which("cdo"), reason="CDO is not on the PATH")
METHODS = ["conservative", "bilinear", "nearest"]


def to_each_method(size="lat: 18, lon: 36", methods=METHODS):
    grids = ", ".join(f"{method}: {{{size}, method: {method}}}" for method in methods)
    streams = ", ".join(f"{method}: {{grid: {method}}}" for method in methods)
    return f"grids: {{{grids}}}\nstreams: {{{streams}}}"


def band_areas(path):
    return (
        np.diff(np.sin(np.radians(values(path, "lat_bnds"))))
        * np.radians(np.diff(values(path, "lon_bnds"))).T
    )


def centres(path):
    return np.meshgrid(values(path, "lat"), values(path, "lon"), indexing="ij")


def assert_same_files(name, others, streams=METHODS):
    for other, stream in np.ndindex(len(others), len(streams)):
        assert (
            Path(f"{others[other]}_{streams[stream]}.nc").read_bytes()
            == Path(f"{name}_{streams[stream]}.nc").read_bytes()
        )


def test_a_rectilinear_grid_gives_the_same_in_any_orientation(lab):
    lat, lon = np.linspace(-90, 90, 25), np.arange(40) * 9.0
    field = np.random.default_rng(0).random((1, 9, 25, 40))
    job = Job(
        to_each_method(),
        {
            **axes(lat, lon),
            "T": Field("time lev lat lon", field),
            "one": Field("time lat lon", np.full((1, 25, 40), 0.1)),
        },
    )
    turned = {
        **job.fields,
        **axes(lat[::-1], lon - 180),
        "T": Field("time lev lat lon", np.roll(field, 20, -1)[:, :, ::-1]),
    }
    swapped = {**axes(lat, lon), "T": Field("time lon lat lev", field.transpose(0, 3, 2, 1))}
    launch(lab, [job], 1)
    launch(
        lab,
        [
            job.but(name="list", layout="list"),
            job.but(name="halo", layout="halo", hints={"buffer": "64KiB"}),
            job.but(name="turned", fields=turned),
            job.but(name="swapped", fields=swapped, divided="lon lat"),
        ],
        3,
        servers=1,
    )
    assert_same_files("model", ["list", "halo"])
    for method in METHODS:
        found = values(f"model_{method}.nc", "T")
        assert np.all(values(f"model_{method}.nc", "one") == 0.1)
        if method != "nearest":  # Some targets are equally near to two sources.
            assert_close(values(f"turned_{method}.nc", "T"), found, 1e-12)
            assert_close(values(f"swapped_{method}.nc", "T").transpose(0, 3, 1, 2), found, 1e-12)

    path = "model_conservative.nc"
    edges = np.sin(np.radians(np.clip(np.arange(26) * 7.5 - 93.75, -90, 90)))
    assert_close(
        (values(path, "T") * band_areas(path)).sum((2, 3)),
        (field * np.diff(edges)[:, None]).sum((2, 3)) * np.radians(9),
    )
    assert attributes(path, "T")["cell_methods"] == "time: point area: mean"
    assert_equal(values(path, "lon_bnds")[[0, -1]], [[0, 10], [350, 360]])
    to_lat, to_lon = centres(path)
    along = np.array([np.interp(to_lon[0], lon, row, period=360) for row in field[0, 0]])
    expected = np.array([np.interp(to_lat[:, 0], lat, column) for column in along.T]).T
    assert_close(values("model_bilinear.nc", "T")[0, 0], expected, 1e-12)


@pytest.mark.parametrize("is_unstructured", [False, True])
def test_cells_at_the_poles_and_the_date_line_count_once(lab, is_unstructured):
    lat, lon, corner_lat, corner_lon = rotated_grid(30, 48)
    noise = np.random.default_rng(0).random(lat.shape)
    fields = curvilinear(
        lat, lon, corner_lat, corner_lon, is_unstructured, noise=[noise], smooth=[smooth(lat, lon)]
    )
    job = Job(to_each_method("lat: 20, lon: 27"), fields, divided="cell" if is_unstructured else "y x")
    launch(lab, [job], 1)
    launch(lab, [job.but(name="list", layout="list")], 3)
    assert_same_files("model", ["list"])

    path = "model_conservative.nc"
    areas = cell_areas(corner_lat, corner_lon)
    assert_close(areas.sum(), 4 * np.pi)
    assert_close((values(path, "noise") * band_areas(path)).sum(), (noise * areas).sum(), 1e-12)
    exact = smooth(*centres(path))
    assert_close(values(path, "smooth")[0], exact, 0, 0.04)
    # Next to the source's own poles, a structured grid has no quadrilateral.
    errors = np.abs(values("model_bilinear.nc", "smooth")[0] - exact)
    assert errors.max() < 0.07 and np.quantile(errors, 0.98) < 0.012
    nearest = (on_sphere(*centres(path)).reshape(-1, 3) @ on_sphere(lat, lon).reshape(-1, 3).T).argmax(1)
    assert_equal(values("model_nearest.nc", "noise").ravel(), noise.ravel()[nearest])


def test_copies_of_cells_count_once_even_if_one_is_masked(lab):
    grid = rotated_grid(12, 20)
    noise = np.random.default_rng(0).random((12, 20))

    def with_copies(array):
        """A column on each side, and a last row that is the one before it, folded."""
        array = np.concatenate([array[:, -1:], array, array[:, :1]], 1)
        return np.concatenate([array, array[-1:, ::-1]])

    padded = with_copies(noise)
    padded[:, 0] = np.nan
    job = Job(
        to_each_method(methods=["conservative", "nearest"]), curvilinear(*grid, T=[noise]), divided="y x"
    )
    launch(lab, [job, job.but(name="padded", fields=curvilinear(*map(with_copies, grid), T=[padded]))])
    for method in ("conservative", "nearest"):
        assert_close(values(f"padded_{method}.nc", "T"), values(f"model_{method}.nc", "T"), 1e-12)


def test_missing_cells_are_left_out_anew_in_each_record(lab):
    random = np.random.default_rng(0)
    field = np.where(random.random((2, 12, 24)) < 0.6, np.nan, random.random((2, 12, 24)))
    fields = {
        **global_axes(12, 24),
        "T": Field("time lat lon", np.nan_to_num(field, nan=-9), attributes={"_FillValue": -9.0}),
    }
    launch(lab, [Job(to_each_method("lat: 6, lon: 12"), fields, [HOUR, 2 * HOUR])])
    areas = np.diff(np.sin(np.radians(np.arange(-90, 91, 15))))[:, None]
    for method, weights in ("conservative", areas), ("bilinear", 1):
        sums, totals = (
            np.nansum((each * weights).reshape(2, 6, 2, 12, 2), (2, 4)) for each in (field, field * 0 + 1)
        )
        assert_close(values(f"model_{method}.nc", "T"), sums / np.where(totals > 0, totals, np.nan))


def test_regions_and_stations(lab):
    lat, lon = np.arange(40.0, 71), np.arange(-20.0, 31)
    fields = {
        **axes(lat, lon),
        "T": Field("time lat lon", [100 * lat[:, None] + lon] * 2),
        "mean": Field("time", [1, 3]),
    }
    yaml = """
grids:
  europe: {lat: 90, lon: 180, region: [30, 60, 350, 10], method: bilinear}
  near: {points: {Oslo: [59.9, 10.7], Suva: [-18.1, 178.4], Reykjavík: [64.1, 340.2]}}
  between: {points: {Oslo: [59.9, 10.7]}, method: bilinear}
streams:
  europe: {grid: europe, every: 2 h, operation: mean}
  near: {grid: near}
  between: {fields: [{field: T, grid: between}]}
"""
    launch(lab, [Job(yaml, fields, [HOUR, 2 * HOUR])], 3, servers=2)
    to_lat, to_lon = centres("model_europe.nc")
    assert (to_lat[0, 0], to_lat[-1, 0], to_lon[0, 0], to_lon[0, -1]) == (31, 59, 351, 369)
    assert_close(
        values("model_europe.nc", "T")[0], np.where(to_lat < 40, np.nan, 100 * to_lat + to_lon - 360)
    )
    assert_equal(values("model_europe.nc", "mean"), [2])
    assert_close(values("model_between.nc", "T"), [[6000.7]] * 2)
    with xarray.open_dataset("model_near.nc") as file:
        assert (file.featureType, file["T"].dims) == ("timeSeries", ("time", "station"))
        assert list(file.station_name.values) == ["Oslo", "Suva", "Reykjavík"]
        assert file.station_name.cf_role == "timeseries_id"
        assert_equal(file["T"].values[0], [6011, np.nan, 6380])
        assert_equal(file["T"].lat.values, [59.9, -18.1, 64.1])


def test_a_map_file_gives_the_weights_and_the_target(lab):
    field = np.arange(24.0).reshape(1, 4, 6)
    field[0, 0, 0] = np.nan
    fields = {**global_axes(4, 6), "T": Field("time lat lon", field)}
    source = np.meshgrid(fields["lat"].values, fields["lon"].values, indexing="ij")
    links = [(cell // 12 * 3 + cell % 6 // 2, cell, 0.25) for cell in range(24)]
    write_map("regular.nc", source, np.meshgrid([-45, 45], [60, 180, 300], indexing="ij"), links)
    write_map("list.nc", source, ([1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1]), links)
    yaml = "grids: {a: {weights: regular.nc}, b: {weights: list.nc}}\nstreams: {a: {grid: a}, b: {grid: b}}"
    launch(lab, [Job(yaml, fields), Job(yaml, {"T": fields["T"]}, name="bare")], 3, servers=1)
    expected = np.nanmean(field.reshape(1, 2, 2, 3, 2), (2, 4))
    for name in ("model", "bare"):
        assert_close(values(f"{name}_a.nc", "T"), expected)
        assert_close(values(f"{name}_b.nc", "T"), expected.reshape(1, 6))
    assert (dimensions("model_a.nc", "T"), dimensions("model_b.nc", "T")) == ("time lat lon", "time cell")
    assert_equal(values("model_a.nc", "lon"), [60, 180, 300])


def test_each_field_keeps_its_own_cells(lab):
    field = np.random.default_rng(0).random((1, 2, 4, 6))
    fields = {
        **axes([67.5, 22.5, -22.5, -67.5], np.arange(30, 360, 60)),
        "T": Field("time lev lat lon", field),
    }
    fields["other_lat"] = global_axes(4, 6)["lat"]
    source = np.meshgrid(fields["lat"].values, fields["lon"].values, indexing="ij")
    write_map("map.nc", source, ([1, 2], [3, 4]), [(0, 0, 1), (1, 5, 1)])
    yaml = """
grids: {g: {lat: 4, lon: 6}, mapped: {weights: map.nc}}
derived:
  on_g: {field: T, grid: g}
  global: {field: on_g, over: [lat, lon], operation: mean}
  anomaly: {expr: T - global}
  zonal: {field: on_g, over: lon, operation: mean}
  highest: {field: T, over: [lat, lon], operation: max}
  on_map: {field: T, grid: mapped}
  column: {field: on_map, over: lev, operation: sum}
streams:
  own: {fields: anomaly}
  g: {grid: g, fields: [T, zonal, highest, {field: T, as: other, attributes: {coordinates: other_lat lon}}]}
  mapped: {grid: mapped, fields: column}
"""
    lat, lon = np.meshgrid(50 + np.arange(10) / 1000, np.arange(10) / 1000)
    stations = "grids: {g: {points: {in: [50.0042, 0], out: [50.1, 0]}}}\nstreams: {s: {grid: g}}"
    mesh = curvilinear(lat, lon, is_unstructured=True, T=[lat])
    launch(lab, [Job(yaml, fields, divided="lev lat lon"), Job(stations, mesh, divided="cell", name="small")])
    assert_equal(values("model_own.nc", "lat"), fields["lat"].values)
    assert_close(values("model_g.nc", "T"), field[:, :, ::-1])
    assert_close(values("model_g.nc", "other"), field)
    assert_close(values("model_g.nc", "zonal"), field[:, :, ::-1].mean(-1))
    assert_equal(values("model_g.nc", "highest"), field.max((2, 3)))
    assert_close(values("model_mapped.nc", "column"), field[:, :, 0, [0, 5]].sum(1))
    assert_close(values("small_s.nc", "T"), [[50.004, np.nan]])


def test_what_cannot_be_regridded_is_refused_before_the_first_window_ends(lab):
    field = {"T": Field("time lat lon", np.ones((9, 4, 6)))}
    plain = global_axes(4, 6)
    source = np.meshgrid(plain["lat"].values, plain["lon"].values, indexing="ij")
    write_map("small.nc", [each[:3] for each in source], ([0], [0]), [(0, 0, 1)])
    write_map("flipped.nc", [each[::-1] for each in source], ([0], [0]), [(0, 0, 1)])
    write_map("damaged.nc", source, ([0], [0]), [(0, 24, 1)])
    netCDF4.Dataset("empty.nc", "w").close()
    lat, lon, *_ = rotated_grid(4, 6)

    def case(grid, *words, more="", **changes):
        return {
            "yaml": f"grids: {{g: {{{grid}}}}}\nstreams: {{s: {{every: 8 h, grid: g{more}}}}}",
            **changes,
        }, words

    regular = "lat: 2, lon: 2"
    outcomes = refusals(
        lab,
        Job("", plain | field, HOUR * np.arange(1, 10)),
        [
            case(regular, "streams.s", "'T' lacks a latitude or a longitude", fields=field),
            case(
                regular,
                "needs the cells' bounds",
                fields=curvilinear(lat, lon, T=np.ones((9, 4, 6))),
                divided="y x",
            ),
            case(regular, "'lat'", "no latitude", fields=axes([0, 50, 100, 150], range(6)) | field),
            case(regular, "'lon' neither rise nor fall", fields=axes(range(4), [0, 2, 1, 3, 4, 5]) | field),
            case(regular, "give the grid a 'region'", more=", select: {lat: 0}"),
            case(
                "points: {far: [-60, 100]}", "no target cell lies on", fields=axes(range(4), range(6)) | field
            ),
            case("weights: small.nc", "small.nc' is for another grid", "3 by 6"),
            case("weights: flipped.nc", "flipped.nc", "for another grid: cell 0 lies at -67.5 N"),
            case("weights: damaged.nc", "damaged.nc", "names a cell that its grids lack"),
            case("weights: empty.nc", "grids.g", "empty.nc", "is no map file"),
            case("weights: absent.nc", "grids.g", "absent.nc"),
        ],
    )
    assert max(each.step for each in outcomes) <= 1


def nemo_fields(data):
    with netCDF4.Dataset(data / CLIMATE[1]) as file:
        grid = [np.array(file[name][:], "f8") for name in ("nav_lat", "nav_lon", "bounds_lat", "bounds_lon")]
        return curvilinear(*grid, tos=np.ma.filled(file["tos"][:].astype("f8"), np.nan))


@NEEDS_CDO
def test_nemo_s_tripolar_grid_agrees_with_cdo(lab, data):
    Path("grid.txt").write_text(
        "gridtype=lonlat\nxsize=180\nysize=90\nxfirst=1\nxinc=2\nyfirst=-89\nyinc=2\n"
    )
    source = ["-selname,tos", data / CLIMATE[1]]
    for operator in ("remapcon", "remapbil", "remapnn", "gencon"):
        lab.command("cdo", "-s", "-b", "F64", f"{operator},grid.txt", *source, f"{operator}.nc")
    job = Job(to_each_method("lat: 90, lon: 180"), nemo_fields(data), divided="y x")
    launch(
        lab, [job, job.but(name="mapped", yaml="grids: {g: {weights: gencon.nc}}\nstreams: {s: {grid: g}}")]
    )
    assert_close(values("mapped_s.nc", "tos"), values("remapcon.nc", "tos"), 0, 1e-5)
    assert_close(values("model_conservative.nc", "tos"), values("remapcon.nc", "tos"), 0, 1e-5)
    # CDO gives no value next to a missing cell, or looks on for one that is not missing.
    theirs, ours = values("remapbil.nc", "tos"), values("model_bilinear.nc", "tos")
    assert np.nanquantile(np.abs(ours - theirs), 0.99) < 1e-3 and not np.any(
        np.isnan(ours) & ~np.isnan(theirs)
    )
    theirs, ours = values("remapnn.nc", "tos"), values("model_nearest.nc", "tos")
    assert np.mean((ours == theirs)[~np.isnan(ours)]) > 0.999


def test_nemo_s_tripolar_grid_keeps_the_integral(lab, data):
    fields = nemo_fields(data)
    ocean = ~np.isnan(fields["tos"].values)
    fields["tos"].values = np.nan_to_num(fields["tos"].values)
    launch(lab, [Job(to_each_method("lat: 180, lon: 360", ["conservative"]), fields, divided="y x")])
    path = "model_conservative.nc"
    areas = cell_areas(fields["lat_bounds"].values, fields["lon_bounds"].values)
    north = values(path, "lat") > -60
    assert not np.isnan(values(path, "tos")[0, north]).any()
    assert_close(
        np.nansum(values(path, "tos") * band_areas(path)), (fields["tos"].values * areas)[ocean].sum(), 1e-12
    )
