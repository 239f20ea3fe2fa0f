"""Values, paths and names that netCDF-C, HDF5 or PnetCDF would change if they were left to."""

import unicodedata
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import EINVAL, ELIMIT, assert_equal, assert_error, dataset, files, read, series


def test_seven_digits_are_kept_in_a_new_file_and_in_an_append(lab):
    def model(io, values):
        for name in ("first", "second"):
            out = io.collection(name, format="netcdf4", existing="append", significant_digits=7)
            io.dim(out, "x", len(values))
            io.frame(out, "out.nc", {io.var(out, "T", "f4", "time x"): values})
            io.wait(io.close(out))

    values = np.array([1, 0.5, 8, 1024, 0.001, 1.2345678, np.inf, -np.inf, np.finfo("f4").max], "f4")
    lab.run(model, 1, values=values)
    np.testing.assert_allclose(read("out.nc"), [values] * 2, rtol=5e-7)
    with dataset("out.nc") as file:
        assert file["T"].quantization() == (7, "GranularBitRound")


def test_an_append_rounds_no_further_than_the_file_or_the_collection_allows(lab):
    def model(io):
        for digits in (1, 4, "all"):
            out = io.collection(f"h{digits}", format="netcdf4", existing="append", significant_digits=digits)
            io.dim(out, "x", 1)
            io.frame(out, "out.nc", {io.var(out, "T", "f8", "time x"): [123.456]})
            io.wait(io.close(out))

    with netCDF4.Dataset("out.nc", "w") as file:
        file.createDimension("time", None)
        file.createDimension("x", 1)
        rounding = {"significant_digits": 3, "quantize_mode": "GranularBitRound"}
        file.createVariable("T", "f8", ("time", "x"), **rounding)[0] = 123.456
    lab.run(model, 1, 3)
    assert read("out.nc").ravel().tolist() == [123, 123, 123.4375, 123.456]
    with dataset("out.nc") as file:
        assert file["T"].quantization() == (3, "GranularBitRound")


def test_a_variable_shorter_than_its_unlimited_dimensions_is_read_in_place(lab):
    def model(io, shapes):
        return {name: io.read("in.nc", name, s.NONE, s.NONE, shape, "f8") for name, shape in shapes.items()}

    lengths = {"time": 5, "level": 4, "station": 7, "pair": 2}
    written = {
        "station time": (7, 2),
        "pair time": (2, 4),
        "time level": (3, 2),
        "level pair time station": (3, 2, 4, 7),
        "station level": (7, 4),
        "pair level": (2, 0),
    }
    expected = {}
    with netCDF4.Dataset("in.nc", "w") as file:
        for name, length in lengths.items():
            file.createDimension(name, None if name in ("time", "level") else length)
        for name, shape in written.items():
            part = tuple(slice(length) for length in shape)
            values = np.arange(np.prod(shape)).reshape(shape)
            variable = file.createVariable(name, "i2", name.split())
            if values.size:
                variable[part] = values
            expected[name] = np.full([lengths[each] for each in name.split()], np.nan)
            expected[name][part] = values
        file.createVariable("time", "f8", "time")[:] = np.arange(5)
    found = lab.run(model, 1, shapes={name: each.shape for name, each in expected.items()})[0]
    for name, values in expected.items():
        assert_equal(found[name], values)


@pytest.mark.parametrize("form", ["netcdf4", "cdf5"])
def test_a_path_is_taken_as_it_is(lab, form):
    def model(io, paths, form):
        for number, path in enumerate(paths):
            for step in range(2):
                out = s.Series(io, name=f"h{number}{step}", path=path, format=form, existing="append")
                out.write(step)
                out.close()
            assert io.read(path, "T", 1, out.layout, len(out.x)).tolist() == (out.x + 1000).tolist()

    Path("a").mkdir()
    paths = ["a\\b.nc", "file:x.nc#mode=nczarr,file", "[log]c?d=%41.nc", " blanks ", "e\u0301.nc"]
    lab.run(model, 2, 3, paths=paths, form=form)
    assert files() == sorted(paths)
    lab.command("sluice", "run", "-n", 1, "--", "sluice-replay", paths[0], "copy.nc")
    for path in [*paths, "copy.nc"]:
        Path(path).rename("plain.nc")
        assert_equal(read("plain.nc"), series(0, 1))


@pytest.mark.parametrize("form", ["netcdf4", "cdf5"])
def test_a_name_is_stored_as_it_is_given_or_refused(lab, form):
    def model(io, cases, form):
        def write(number, variable="v", dimension="x", attribute="a"):
            out = io.collection(f"h{number}", format=form)
            io.dim(out, dimension, 1)
            var = io.var(out, variable, "f4", dimension)
            io.att(var, attribute, "text")
            io.wait(io.frame(out, f"{number}.nc", {var: [1.0]}))

        errors = [s.error_of(write, number, **case) for number, case in enumerate(cases)]
        s.error_of(io.disconnect)
        return errors

    names = ["é", "e\u0301", "n" * 255, "n" * 256, "_nc4_non_coord_n"]
    cases = [{kind: name} for name in names for kind in ("variable", "dimension", "attribute")]
    for number, error in enumerate(lab.run(model, 1, cases=cases, form=form)[0]):
        ((kind, name),) = cases[number].items()
        if not unicodedata.is_normalized("NFC", name):
            assert_error(error, EINVAL, kind, "NFC", "write it as 'é'")
        elif form == "netcdf4" and kind != "attribute" and name in names[3:]:
            assert_error(error, ELIMIT if len(name) == 256 else EINVAL, kind, "NetCDF-4")
        else:
            assert error is None
            with dataset(f"{number}.nc") as file:
                ((variable, content),) = file.variables.items()
                assert name in (variable, *content.dimensions, *content.ncattrs())
        assert Path(f"{number}.nc").exists() == (error is None)
