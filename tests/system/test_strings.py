"""Variables of strings: strings in NetCDF-4 files, and characters everywhere else."""

import netCDF4
import numpy as np
import pytest
import xarray
from harness import EINVAL, assert_all_errors, assert_equal, decoded, files, streams

NAMES = ["Oslo", "", "São Paulo", "Ny-Ålesund II", "x"]
FORMATS = ["netcdf4", "cdf2"]


def strings_in(path, name):
    """As two independent readers give them."""
    with netCDF4.Dataset(path) as file:
        assert (file[name].dtype is str) == (file.data_model == "NETCDF4")
        found = np.asarray(decoded(file[name])).tolist()
    assert xarray.load_dataset(path, decode_times=False)[name].values.tolist() == found
    return found


def characters(strings, length):
    return np.char.encode(strings).astype(f"S{length}")[..., None].view("S1")


@pytest.mark.parametrize("form", FORMATS)
def test_a_collection_writes_appends_and_reads_back_strings(lab, form):
    def model(io, names, step):
        layout, own = io.rows("station", [5])
        out = io.collection(existing="append")
        io.dim(out, "length", 14)
        station = io.strings(out, "station", "station length", layout)
        state = io.strings(out, "state", "time station length")
        title = io.strings(out, "title", "length")
        io.strings(out, "never", "time length")
        io.begin(out, "out.nc")
        if step == 0:
            io.put(station, names[own])
            io.put(title, np.frombuffer(b"Fortran" + 7 * b" ", "S1"))
        io.put_part(state, names[2 + step, 4:], station=(step, 1), length=(4, 10))
        io.put_part(state, names[2 + step, :4], station=(step, 1), length=(0, 4))
        io.commit(out)
        io.wait(io.close(out))
        assert_same = np.testing.assert_array_equal
        assert_same(io.read("out.nc", "station", s.NONE, layout, names[own].shape, "S1"), names[own])
        io.begin(out, "out.nc")
        io.put(state, names)
        assert "never committed" in s.error_of(io.disconnect)[1]

    for step in range(2):
        lab.run(model, 2, 4, settings={"files.format": form}, names=characters(NAMES, 14), step=step)
    assert strings_in("out.nc", "station") == NAMES
    assert strings_in("out.nc", "state") == [[NAMES[2], "", "", "", ""], ["", NAMES[3], "", "", ""]]
    assert strings_in("out.nc", "never") == ["", ""]
    assert strings_in("out.nc", "title") == "Fortran" + ("" if form == "netcdf4" else 7 * " ")
    assert files() == ["out.nc"]


@pytest.mark.parametrize("form", FORMATS)
def test_a_stream_brings_the_names_of_its_stations(lab, form):
    def model(io, names):
        var, x = io.line_field(5)
        io.dim(s.FIELDS, "length", 16)
        name = io.strings(s.FIELDS, "name", "x length")
        io.att(var, "coordinates", "name")
        io.set_clock("noleap", "2000-01-01")
        io.put(name, names)
        for step in range(1, 5):
            io.set_time(step * 43200)
            io.put(var, x)
            if step == 3:
                io.wait(io.checkpoint("saved.nc"))

    serve = streams(f"s: {{path: out.nc, every: 1 day, operation: mean, format: {form}}}")
    lab.run(model, serve=serve, names=characters(NAMES, 16))
    assert strings_in("out.nc", "name") == NAMES


def test_the_members_of_a_group_write_strings(lab):
    def model(io, names, index):
        out = io.collection(group="g", format="netcdf4")
        io.dim(out, "length", 16)
        io.dim(out, "station", 5)
        station = io.strings(out, "station", "station length")
        label = io.strings(out, "label", "time member length")
        for step in range(2):
            io.frame(out, "out.nc", {station: names, label: names[2 * index + step]})

    with open("../io.yaml", "w") as file:
        file.write("groups: {g: {members: [a, b]}}")
    daemon = lab.daemon(3, serve=["-c", "../io.yaml"])
    jobs = [
        lab.start(model, 1, env={"SLUICE_CONTEXT": name}, names=characters(NAMES, 16), index=index)
        for index, name in enumerate("ab")
    ]
    for job in jobs:
        job.finish()
    lab.stop(daemon)
    assert strings_in("out.nc", "station") == NAMES
    assert strings_in("out.nc", "label") == [[NAMES[0], NAMES[2]], [NAMES[1], NAMES[3]]]


def test_strings_and_enums_from_elsewhere_are_read(lab):
    def model(io):
        layout, own = io.rows("station", [5])
        return (
            io.read("in.nc", "name", s.NONE, layout, (own.stop - own.start, 14), "S1"),
            io.read("in.nc", "title", 0, s.NONE, 3, "S1").tobytes(),
            io.read("in.nc", "stamp", 1, s.NONE, 2, "S1").tobytes(),
            io.read("in.nc", "sky", s.NONE, s.NONE, 5, "f4"),
            io.header("in.nc"),
        )

    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("station", 5)
        file.createDimension("time", None)
        file.createDimension("string2", 7)
        file.createVariable("name", str, "station")[:] = np.array(NAMES)
        file.createVariable("title", str)[0] = "a "
        file.createVariable("stamp", str, "time")[:] = np.array(["a", "bc"])
        sky = file.createEnumType("u1", "sky_t", {"clear": 0, "some cloud": 1, "unknown": 9})
        file.createVariable("sky", sky, "station", fill_value=9)[:3] = [1, 0, 1]
    names, title, stamp, sky, header = zip(*lab.run(model), strict=True)
    assert_equal(np.concatenate(names), characters(NAMES, 14))
    assert (title[0], stamp[0]) == (b"a \0", b"bc")
    assert_equal(sky[0], [1, 0, 1, np.nan, np.nan])
    dimensions, variables, _ = header[0]
    assert variables["name"][:2] == ("S1", ("station", "string14"))
    assert dimensions[variables["stamp"][1][1]] == (2, False)
    assert variables["sky"][2]["flag_meanings"] == "clear some_cloud unknown"


def test_strings_need_a_dimension_for_their_length(lab):
    def model(io):
        out = io.collection()
        io.strings(out, "name", "time")
        return s.error_of(io.begin, out, "out.nc")

    assert_all_errors(lab.run(model), EINVAL, "'name' holds strings, so its last dimension")
