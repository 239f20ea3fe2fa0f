"""sluice-replay on what real files hold beyond the classic model."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import assert_equal, dataset, decoded

NAMES = ["Oslo", "", "São Paulo", "ends in blank "]
# netCDF4-python has no use for a missing_value that is a whole string.
pytestmark = pytest.mark.filterwarnings("ignore:WARNING. missing_value not used")


def replay(lab, form, source="in.nc", target="out.nc", **keywords):
    run = ["sluice", "run", "-n", 3, "--set", f"files.format={form}"]
    return lab.command(*run, "--", "sluice-replay", source, target, **keywords)


def as_lists(path):
    """Each variable as netCDF4-python decodes it, with None for a missing cell."""
    with netCDF4.Dataset(path) as file:
        return {name: np.ma.asarray(decoded(each)).tolist() for name, each in file.variables.items()}


@pytest.mark.parametrize("form", ["netcdf4", "cdf5", "cdf1"])
def test_the_enhanced_model_is_replayed_in_every_format(lab, form):
    with netCDF4.Dataset("in.nc", "w") as file:
        for name, length in [("time", None), ("station", 4), ("level", None), ("cohort", None)]:
            file.createDimension(name, length)
        file.setncattr_string("authors", ["Ås", "B"])
        file.checksum, file.count = np.uint64(2**64 - 5), np.int64(7)
        file.createVariable("station", str, "station")[:] = np.array(NAMES)
        file.createVariable("title", str)[0] = "a scalar"
        file.createVariable("state", str, ("time", "station"), fill_value="NA")[0] = np.array(NAMES)
        file.createVariable("time", "i8", "time")[:] = [0, 2**40, 1_600_000_000 * 10**9]
        file.createVariable("count", "i8", ("time", "station"))[:2] = np.arange(8).reshape(2, 4)
        file.createVariable("level", "u4", "level")[:] = [1, 2, 2**31]
        file.createVariable("flow", "u2", ("station", "level"))[:, :2] = np.arange(8).reshape(4, 2) + 65000
        file["flow"].setncatts({"valid_max": np.uint16(65006), "missing_value": np.uint16(65001)})
        file.createVariable("default", "i8", "station", fill_value=-(2**63))[:2] = [-2147483647, 5]
        sky = file.createEnumType("u1", "sky_t", {"clear": 0, "cloudy": 200, "unknown": 255})
        file.createVariable("sky", sky, "station", fill_value=255)[:2] = [200, 0]
        file.createVariable("empty", "f4", ("time", "cohort"))
    assert "left out 'empty'" in replay(lab, form)
    nothing = [None] * 4
    assert as_lists("out.nc") == {
        "station": NAMES,
        "title": "a scalar",
        "state": [NAMES, ["NA"] * 4, ["NA"] * 4],
        "time": [0, 2**40, 1_600_000_000 * 10**9],
        "count": [[0, 1, 2, 3], [4, 5, 6, 7], nothing],
        "level": [1, 2, 2**31],
        "flow": [[65000, None, None], [65002, 65003, None], [65004, 65005, None], [65006, None, None]],
        "default": [-2147483647, 5, None, None],
        "sky": [200, 0, None, None],
    }
    with dataset("out.nc") as file:
        assert (file.authors, int(file.checksum), file.count) == ("Ås\nB", 2**64 - 5, 7)
        assert file.dimensions["time"].isunlimited() and file["state"].missing_value == "NA"
        assert list(file["sky"].flag_values) == [0, 200, 255]
        assert file["count"].dtype == ("i4" if form == "cdf1" else "i8")
        if form == "netcdf4":
            assert list(file.dimensions) == ["time", "station", "level"]
            assert (file["station"].dtype, file["station"].ncattrs()) == (str, [])


def test_a_value_that_the_format_cannot_hold_is_refused(lab):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createVariable("id", "i8")[...] = 2**60 + 1
    assert "variable 'id' has values that no type" in replay(lab, "cdf2", succeeds=False)
    assert not Path("out.nc").exists()


def test_a_fill_value_of_another_type_marks_the_same_cells(lab):
    cases = {
        "nan": ("i2", np.float32(np.nan), [-32767, 0, -32766]),
        "unused": ("i2", np.float32(np.nan), [1, 2, 3]),
        "every": ("i2", np.float32(np.nan), np.arange(-32768, 32768)),
        "fraction": ("i4", 2.5, [2, 3, -2147483647]),
        "double": ("f4", 1e20, [1e20, 1, np.inf]),
        "text": ("f4", "-999.", [-999, 1, 2]),
    }
    with netCDF4.Dataset("in.nc", "w", format="NETCDF3_CLASSIC") as file:
        for name, (dtype, fill, values) in cases.items():
            file.createDimension(name + "_x", len(values))
            file.createVariable(name, dtype, name + "_x")[:] = values
            file[name].setncattr("_FillValuX", fill)
    # netCDF-C refuses to write such an attribute, but older writers did.
    Path("in.nc").write_bytes(Path("in.nc").read_bytes().replace(b"_FillValuX", b"_FillValue"))
    replay(lab, "cdf5")
    expected = {name: list(values) for name, (_, _, values) in cases.items()}
    expected["double"][0] = expected["text"][0] = None
    assert as_lists("out.nc") == expected


@pytest.mark.parametrize("form", ["netcdf4", "cdf5"])
def test_a_file_without_records_gets_none(lab, form):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("time", None)
        file.createDimension("x", 3)
        file.createVariable("T", "f4", ("time", "x")).units = "K"
        file.createVariable("x", "f4", "x")[:] = [1, 2, 3]
    replay(lab, form)
    with dataset("out.nc") as file:
        assert (file["T"].shape, file["T"].units) == ((0, 3), "K")
        assert_equal(file["x"][:], [1, 2, 3])
