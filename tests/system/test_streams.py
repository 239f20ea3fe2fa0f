"""What streams write: missing cells, selections and CF attributes, with numpy and xarray as the judges."""

import platform

import numpy as np
import pytest
import xarray
from harness import (
    FILL,
    assert_equal,
    dataset,
    files,
    read,
    streams,
)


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
