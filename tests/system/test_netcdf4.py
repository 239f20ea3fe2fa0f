"""NetCDF-4 output."""

import os
import time
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import (
    ATTACHED,
    EINVAL,
    EORDER,
    FILL,
    READS_ZSTD,
    assert_all_errors,
    assert_equal,
    dataset,
    files,
    read,
    series,
    streams,
    until,
)

NETCDF4 = {"files.format": "netcdf4"}


def field(step):
    z, y, x = np.ogrid[:3, :700, :500]
    return (280 + step + z + 20 * np.sin(y / 90) * np.cos(x / 70)).astype("f4")


@pytest.mark.parametrize(
    ("compression", "servers", "hints"),
    [
        ("deflate", 4, {}),
        pytest.param("zstd", 6, {"buffer": "6 MiB", "transport": "push"}, marks=READS_ZSTD),
        ("none", 1, {"buffer": "256 KiB"}),
    ],
)
def test_every_kind_of_variable_is_written_with_its_own_filters(lab, compression, servers, hints):
    def model(io, steps):
        layout, own = io.rows("y x", [700, 500])
        out = io.collection()
        io.dim(out, "z", 3)
        names = {
            "T": "time z y x",
            "plain": "time z y x",
            "never": "time z",
            "map": "y x",
            "time": "time",
            "one": "",
        }
        v = {
            name: io.var(out, name, "f4", dims, layout if "y" in dims else s.NONE)
            for name, dims in names.items()
        }
        big = io.var(out, "big", "u8", "z")
        io.call("set_var_hints", v["plain"], s.info({"compression": "none"}))
        for step, values in enumerate(steps):
            io.att(out, "history", "x" * 100_000 * step)
            io.begin(out, "out.nc", record=2 * step)
            io.put(v["T"], values[:, own])
            io.put_part(v["plain"], values[1, own], z=(1, 1))
            io.put(v["time"], [float(step)])
            for var, data in (
                {v["map"]: values[0, own], v["one"]: [7.0], big: [1, 2, 2**62]}.items() if step == 0 else ()
            ):
                io.put(var, data)
            io.commit(out)
        io.begin(out, "out.nc")
        io.put(v["T"], steps[0][:, own])
        assert s.error_of(io.disconnect)

    settings = NETCDF4 | {
        "files.compression": compression,
        "collections.history.variables.map.compression": "deflate",
    }
    no_plugins = {"HDF5_PLUGIN_PATH": ""}
    lab.run(model, 3, servers, settings=settings, hints=hints, env=no_plugins, steps=[field(0), field(1)])
    fill = np.full_like(field(0), FILL)
    assert_equal(read("out.nc"), [field(0), fill, field(1)])
    assert_equal(read("out.nc", "plain")[2], [fill[0], field(1)[1], fill[0]])
    assert_equal(read("out.nc", "never"), np.full((3, 3), FILL))
    assert_equal(read("out.nc", "map"), field(0)[0])
    with dataset("out.nc") as file:
        assert file.data_model == "NETCDF4" and len(file.history) == 100_000
        assert (file["one"][...], file["big"][2], list(file["time"][:])) == (7, 2**62, [0, FILL, 1])
        assert file["T"].chunking() == [1, 1, 350, 500]
        filters = {
            name: [kind for kind in ("zlib", "zstd") if file[name].filters()[kind]]
            for name in ("T", "plain", "map")
        }
    assert filters == {
        "T": {"deflate": ["zlib"], "zstd": ["zstd"], "none": []}[compression],
        "plain": [],
        "map": ["zlib"],
    }
    # No chunk has been written twice, and no reserved space is left over.
    raw_bytes = 3 * field(0).nbytes
    assert os.stat("out.nc").st_blocks * 512 < (2.9 if compression == "none" else 1.8) * raw_bytes


def test_quantizing_spares_coordinates_markers_and_integers(lab):
    def model(io, values):
        out = io.collection(format="netcdf4", significant_digits=2, compression="deflate")
        io.dim(out, "x", len(values))
        names = ["T", "fine", "x", "lat", "edges", "marked", "exact"]
        v = {name: io.var(out, name, "f8", "time x" if name == "T" else "x") for name in names}
        io.att(v["T"], "coordinates", "lat")
        io.att(v["T"], "_FillValue", [values[0]])
        io.att(v["lat"], "bounds", "edges")
        io.att(v["marked"], "missing_value", [values[0]])
        io.call("set_var_hints", v["fine"], s.info({"significant_digits": 5}))
        io.call("set_var_hints", v["exact"], s.info({"significant_digits": "all"}))
        io.frame(
            out,
            "out.nc",
            {
                **dict.fromkeys(v.values(), values),
                io.var(out, "count", "i4", "x"): np.arange(len(values)) * 1001,
            },
        )

    values = np.random.default_rng(0).uniform(100, 999, 2000)
    values[:3] = -999.25, np.nan, np.inf
    for _ in range(2):
        lab.run(model, values=values, settings={"files.existing": "append"})
    for name in ("x", "lat", "edges", "exact"):
        assert_equal(read("out.nc", name), values)
    assert_equal(read("out.nc", "count"), np.arange(2000) * 1001)
    assert_equal(read("out.nc")[:, :3], [values[:3]] * 2)
    assert_equal(read("out.nc", "marked"), read("out.nc")[0])
    assert 1 < np.abs(read("out.nc")[:, 3:] - values[3:]).max(axis=1).min() <= 5
    assert 1e-3 < np.abs(read("out.nc", "fine")[3:] - values[3:]).max() <= 5e-3


def test_a_crash_in_an_append_loses_nothing(lab):
    def model(io, steps, hangs=False):
        out = s.Series(io, existing="append", compression="zstd")
        for step in steps:
            io.wait(out.write(step))
        if hangs:
            Path("../written").touch()
            time.sleep(600)
        return s.error_of(io.read, "out.nc", "T", 0, out.layout, len(out.x))

    daemon = lab.daemon(4, NETCDF4)
    assert_all_errors(lab.job(model, steps=[0, 1]), EORDER, "once it is closed")
    inode = Path("out.nc").stat().st_ino
    lab.job(model, 3, steps=[2])
    lab.start(model, steps=[3], hangs=True)
    until(Path("../written").exists, "the frame")
    daemon.kill()
    assert Path("out.nc.partial").stat().st_ino == inode, "it was copied"
    assert "with 4 records" in lab.command("sluice", "recover", "out.nc.partial")
    assert_equal(read("out.nc"), series(0, 1, 2, 3))


@pytest.mark.parametrize("is_compressed", [True, False])
def test_a_file_from_elsewhere_is_appended_to(lab, is_compressed):
    def model(io):
        s.Series(io, existing="append").write(1)

    with netCDF4.Dataset("out.nc", "w") as file:
        file.createDimension("time", None)
        file.createDimension("x", 12)
        file.createVariable("T", "f4", ("time", "x"), zlib=is_compressed)[:] = series(0)
        file.createVariable("title", str)[0] = "kept"
    lab.run(model, servers=4)
    assert_equal(read("out.nc"), series(0, 1))
    assert read("out.nc", "title") == "kept"


@READS_ZSTD
def test_a_stream_is_restored_after_a_crash(lab):
    def model(io, first, crashes=False):
        var, x = io.line_field(3000)
        io.set_clock("noleap", "2000-01-01")
        if first:
            io.restore("saved.nc")
        for step in range(first + 1, 11):
            io.set_time(step * 43200)
            io.put(var, x + 1000 * ((step - 1) // 2))
            if step == 5:
                io.wait(io.checkpoint("saved.nc"))
        if crashes:
            io.publish("done")
            time.sleep(600)

    serve = streams(
        "s: {path: out.nc, every: 1 day, operation: mean, "
        "format: netcdf4, fields: [{field: T, compression: zstd}]}"
    )
    daemon = lab.daemon(4, serve=serve)
    lab.start(model, first=0, crashes=True)
    until(lambda: lab.status()["keys"], "the run")
    daemon.kill()
    for _ in range(2):  # The first time the file is a .partial file, and the second time it is complete.
        lab.run(model, 3, serve=serve, first=5)
        assert_equal(read("out.nc"), series(0, 1, 2, 3, 4, length=3000))
        assert list(read("out.nc", "time") / 86400) == [0.5, 1.5, 2.5, 3.5, 4.5]
    with dataset("out.nc") as file:
        assert file["T"].filters()["zstd"] and files()[:2] == ["out.nc", "saved.nc"]


def test_zstd_is_read_back_without_a_plug_in(lab):
    def model(io):
        out = s.Series(io, length=3000, format="netcdf4", compression="zstd")
        out.write(1)
        out.close()
        return io.read("out.nc", "T", 0, out.layout, len(out.x))

    assert_equal(lab.run(model, 1, env={"HDF5_PLUGIN_PATH": ""}), series(1, length=3000))


def test_attached_ranks_compress_together(lab):
    def model(io):
        s.Series(io, length=1 << 20, format="netcdf4", compression="deflate").write(1)

    lab.job(model, 3, env=ATTACHED)
    assert_equal(read("out.nc"), series(1, length=1 << 20))


def test_compression_without_netcdf4_is_refused_unless_it_is_only_inherited(lab):
    def model(io):
        s.Series(io, format="cdf5").write(0)
        assert "reserved in NetCDF-4" in s.error_of(io.att, io.collection(), "NAME", "x")[1]
        return s.error_of(io.collection, "other", format="cdf2", significant_digits=3)

    errors = lab.run(model, settings=NETCDF4 | {"files.compression": "zstd"})
    assert_all_errors(errors, EINVAL, "significant_digits needs format: netcdf4")
    assert Path("out.nc").read_bytes()[:4] == b"CDF\x05"
    Path("io.yaml").write_text("streams:\n s:\n  fields:\n   - {field: T, compression: zstd}\n")
    assert "io.yaml:4: streams.s.fields: compression needs format" in lab.command(
        "sluice", "check", "io.yaml", succeeds=False
    )
