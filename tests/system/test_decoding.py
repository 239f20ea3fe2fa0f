"""What a read makes of real files and of those that bend the conventions, with xarray as the judge."""

import warnings

import netCDF4
import numpy as np
import pytest
import xarray
from harness import CLIMATE, EBADID, EMISMATCH, ERANGE, assert_all_errors, assert_equal, assert_error, dataset


def decoded(path, **options):
    with warnings.catch_warnings(action="ignore"):
        return xarray.load_dataset(path, decode_times=False, decode_timedelta=False, **options)


@pytest.mark.parametrize("name", CLIMATE)
def test_real_files_read_as_xarray_reads_them(lab, data, name):
    def model(io, path):
        dimensions, variables, attributes = io.header(path)
        found = {}
        for var, (dtype, names, _) in variables.items():
            shape = [dimensions[each][0] for each in names]
            layout, own = s.NONE, slice(None)
            if len(names) >= 2:
                layout, own = io.rows(" ".join(names[-2:]), shape[-2:])
                shape[-2] = own.stop - own.start
            raw = io.read(path, var, s.NONE, layout, shape, dtype, unpack=False)
            found[var] = own, raw, io.read(path, var, s.NONE, layout, shape, "f8")
        return (dimensions, variables, attributes), found

    path = data / name
    expected = decoded(path)
    with dataset(path) as file:
        for (dimensions, variables, attributes), found in lab.run(model, 3, 4, path=str(path)):
            assert dimensions == {
                key: (len(each), each.isunlimited()) for key, each in file.dimensions.items()
            }
            assert list(variables) == list(file.variables)
            for owner, given in [
                (file, attributes),
                *((file[key], each[2]) for key, each in variables.items()),
            ]:
                assert list(given) == owner.ncattrs()
                for key, value in given.items():
                    assert np.array_equal(np.ravel(value), np.ravel(owner.getncattr(key))), key
            for var, (own, raw, values) in found.items():
                assert variables[var][1] == file[var].dimensions
                part = (..., own, slice(None)) if file[var].ndim >= 2 else ...
                assert_equal(raw, file[var][...][part])
                # xarray does not know the default fill, which a variable that was never written is full of.
                is_unwritten = (
                    "_FillValue" not in variables[var][2]
                    and raw == netCDF4.default_fillvals[raw.dtype.str[1:]]
                )
                assert_equal(values, np.where(is_unwritten, np.nan, expected[var].values[part].astype("f8")))


BENT = {
    "negative_scale": (
        "i2",
        {"scale_factor": np.float32(-0.01), "add_offset": np.float32(3.7), "_FillValue": 5},
    ),
    "double_scale": ("i2", {"scale_factor": 0.1, "add_offset": 273.15, "missing_value": np.float32(5)}),
    "mixed_scale": ("i1", {"scale_factor": np.float32(0.1), "add_offset": 0.3}),
    "scale_alone": ("i4", {"scale_factor": np.float32(1e-3)}),
    "offset_alone": ("i2", {"add_offset": np.float32(0.1)}),
    "wide_packed": ("i4", {"scale_factor": np.float32(0.1), "add_offset": np.float32(0.7)}),
    "float_packed": ("f4", {"scale_factor": 0.3, "_FillValue": -3}),
    "several": ("f4", {"_FillValue": 1, "missing_value": np.array([2.0, -4.0])}),
    "other_type": ("f8", {"missing_value": np.int16(-2)}),
    "fraction": ("i2", {"missing_value": 2.5}),
    "too_wide": ("i1", {"missing_value": np.int32(257)}),
    "nan_for_integers": ("i2", {"missing_value": np.nan}),
    "unsigned": ("i1", {"_Unsigned": "true", "_FillValue": -1, "scale_factor": np.float32(0.5)}),
}


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.skipif(
    not "2024.03" <= xarray.__version__ < "3", reason="this xarray unpacks in other precisions"
)
def test_bent_conventions_read_as_xarray_reads_them(lab, form):
    def model(io, names):
        layout, _ = io.rows("x", [8])
        return {name: io.read("in.nc", name, 1, layout, 8, "f8") for name in names}

    with netCDF4.Dataset("in.nc", "w", format=form) as file:
        file.createDimension("time", 2)  # No dimension is unlimited.
        file.createDimension("x", 8)
        for name, (dtype, attributes) in BENT.items():
            fill = attributes.get("_FillValue")
            variable = file.createVariable(name, dtype, ("time", "x"), fill_value=fill, zlib=True)
            variable.set_auto_maskandscale(False)
            variable[...] = [np.zeros(8), [-4, -3, -2, -1, 1, 2, 5, 119]]
            with warnings.catch_warnings(action="ignore"):
                variable.setncatts({key: each for key, each in attributes.items() if key != "_FillValue"})
    expected = decoded("in.nc")
    for name, values in lab.run(model, 1, names=list(BENT))[0].items():
        np.testing.assert_array_equal(values, expected[name].values[1].astype("f8"), err_msg=name)


def test_missing_cells_and_types(lab):
    def model(io):
        def read(var, dtype, **hints):
            return io.read("in.nc", var, s.NONE, s.NONE, 4, dtype, **hints).tolist()

        found = [
            read("packed", "f4", missing=-1e30),
            read("packed", "i2", unpack="no"),
            read("packed", "i2", unpack="no", missing=0),
            read("packed", "i4"),
            read("counts", "i8"),
            read("counts", "u8", missing=2**64 - 1),
            read("floats", "i2", missing=-1),
            read("floats", "f8", missing="1.0d3"),
        ]
        return found, s.error_of(read, "counts", "i4")

    with netCDF4.Dataset("in.nc", "w", format="NETCDF3_64BIT_DATA") as file:
        file.createDimension("x", 4)
        file.createVariable("packed", "i2", "x", fill_value=-999)[:] = [1, -999, 3, 5]
        file["packed"].scale_factor = 0.5
        file.createVariable("counts", "i8", "x", fill_value=-5)[:] = [2**62 + 1, -5, 0, 1]
        file.createVariable("floats", "f4", "x")[:] = [1.5, np.nan, 1e20, -2.5]
        file["floats"].setncattr("missing_value", 1e20)  # A double, which no float equals.
    found, errors = zip(*lab.run(model), strict=True)
    assert found[0] == [
        [0.5, np.float32(-1e30), 1.5, 2.5],
        [1, -999, 3, 5],
        [1, 0, 3, 5],
        [0, netCDF4.default_fillvals["i4"], 2, 2],
        [2**62 + 1, -5, 0, 1],
        [2**62 + 1, 2**64 - 1, 0, 1],
        [2, -1, -1, -2],
        [1.5, 1000, 1000, -2.5],
    ]
    assert_all_errors(
        errors, ERANGE, "variable 'counts'", "in.nc", f"{2**62 + 1} is out of range for type int"
    )


def test_the_valid_range_text_markers_and_the_default_fill_mark_missing_cells(lab):
    def model(io, names):
        found = {name: io.read("in.nc", name, s.NONE, s.NONE, 3, "f8") for name in names}
        return found, io.read("in.nc", "range", s.NONE, s.NONE, 3, "f4", unpack="no").tolist()

    nan = np.nan
    cases = {
        "range": ("f4", {"valid_range": [0.0, 0.1]}, [-999, 0.0625, 1], [nan, 0.0625, nan]),
        "packed": ("i2", {"scale_factor": 0.5, "valid_max": np.int16(4)}, [1, 4, 5], [0.5, 2, nan]),
        "unpacked": ("i2", {"scale_factor": 0.5, "valid_max": 4.0}, [5, 8, 9], [2.5, 4, nan]),
        "text": ("i4", {"missing_value": "-9"}, [-9, 1, -2147483647], [nan, 1, nan]),
        "bytes": ("i1", {}, [-127, 0, 1], [-127, 0, 1]),
    }
    with netCDF4.Dataset("in.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("x", 3)
        for name, (dtype, attributes, stored, _) in cases.items():
            file.createVariable(name, dtype, "x")[:] = stored
            file[name].setncatts(attributes)
    found, stored = lab.run(model, 1, names=list(cases))[0]
    for name, case in cases.items():
        assert_equal(found[name], case[3])
    assert stored == cases["range"][2]


def test_an_unlimited_dimension_that_nothing_uses_is_ignored(lab):
    def model(io):
        return io.read("in.nc", "T", 1, s.NONE, 2).tolist()

    with netCDF4.Dataset("in.nc", "w", format="NETCDF3_CLASSIC") as file:
        for name, length in [("cohort", None), ("time", 3), ("x", 2)]:
            file.createDimension(name, length)
        file.createVariable("T", "f4", ("time", "x"))[:] = np.arange(6).reshape(3, 2)
    assert lab.run(model, 1) == [[2, 3]]


def test_netcdf4_with_compression_groups_and_other_types(lab):
    def model(io):
        layout, own = io.rows("y x", [300, 400])
        shape = (9, own.stop - own.start, 400)
        return (
            [io.read("in.nc", name, 1, layout, shape) for name in ("chunks", "one_chunk")],
            io.read("in.nc", "ocean/late", 2, s.NONE, 9, "i4"),
            io.header("in.nc")[2],
            s.error_of(io.read, "in.nc", "ragged", s.NONE, s.NONE, 9, "i4"),
        )

    values = np.random.default_rng(2).integers(0, 50, (3, 9, 300, 400)).astype("f4")
    with netCDF4.Dataset("in.nc", "w") as file:
        for name, length in [("time", None), ("z", 9), ("y", 300), ("x", 400)]:
            file.createDimension(name, length)
        for name, chunks in [("chunks", (2, 4, 128, 400)), ("one_chunk", (1, 9, 300, 400))]:
            file.createVariable(name, "f4", ("time", "z", "y", "x"), "zlib", chunksizes=chunks)[:] = values
        file.createGroup("ocean").createVariable("late", ">i4", ("z", "time"), endian="big")[:] = values[
            :, :, 0, 0
        ].T
        file.createVariable("ragged", file.createVLType("i4", "list"), "z")
        file.setncattr_string("authors", ["A", "B"])
    compressed, late, attributes, errors = zip(*lab.run(model, 2, 4), strict=True)
    assert_equal(np.concatenate(compressed, axis=2), [values[1]] * 2)
    assert_equal(late[0], values[2, :, 0, 0])
    assert attributes[0] == {"authors": "A\nB"}
    assert_all_errors(errors, EMISMATCH, "variable 'ragged'", "variable-length type")


def test_names_are_looked_up_in_a_header(lab):
    def model(io):
        info, dim, var, att = (c.POINTER(kind)() for kind in (s.FileInfo, s.Dim, s.Var, s.Att))
        io.call("inq_file", "in.nc", s.info({}), c.byref(info))
        s.call("inq_dim", info, "time", c.byref(dim))
        s.call("inq_var", info, "T", c.byref(var))
        s.call("inq_att", info, "T", "units", c.byref(att))
        found = dim[0].value(), var[0].value(), c.string_at(att[0].values)
        errors = [s.error_of(s.call, "inq_att", info, None, "units", c.byref(att))]
        errors.append(s.error_of(s.call, "inq_var", info, "Tt", c.byref(var)))
        s.call("free_info", info)
        errors.append(s.error_of(s.call, "inq_dim", info, "time", c.byref(dim)))
        return found, errors, s.error_of(io.header, "none.nc")

    with netCDF4.Dataset("in.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("time", None)
        file.createVariable("T", "f4", "time").units = "K"
    for found, errors, absent in lab.run(model):
        assert found == ((0, True), ("f4", ("time",), {"units": "K"}), b"K")
        assert_error(errors[0], EMISMATCH, "no global attribute 'units'")
        assert_error(errors[1], EMISMATCH, "did you mean 'T'")
        assert_error(errors[2], EBADID, "has been freed")
        assert "the header of file" in absent[1] and "no such file" in absent[1]
