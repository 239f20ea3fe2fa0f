"""Names, and what happens to files that are already there."""

import os
import subprocess
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import (
    EEXIST,
    EINVAL,
    EIO,
    EMISMATCH,
    EORDER,
    assert_all_errors,
    assert_equal,
    assert_error,
    dataset,
    files,
    read,
    series,
)


def foreign_file(path="out.nc", dtype="f4", length=12, form="NETCDF3_CLASSIC"):
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.createDimension("time", None)
        file.createDimension("x", length)
        file.source = "another program"
        file.createVariable("x", "f8", ["x"])[:] = np.arange(length)
        file.createVariable("T", dtype, ["time", "x"])[:] = series(0, 1, length=length)
    return Path(path).read_bytes()


@pytest.mark.parametrize("form", ["cdf5", "netcdf4"])
def test_odd_paths_appear_under_exactly_their_names(lab, form):
    def model(io, names, form):
        out = s.Series(io, format=form, existing="append")
        for step, name in enumerate(names):
            out.write(step, path=name)
        for name in names:
            out.write(9, path=name)
        out.close()
        found = [io.read(name, "T", 1, out.layout, len(out.x)) - out.x for name in names]
        os.chdir("new")
        out.write(0, path="moved.nc")
        return np.unique(found).tolist()

    names = [
        "out_06:00:00.nc",
        "ufs_06:00.nc",
        "ufs:x.nc",
        "nfs:/a.nc",
        "with space/été ☂.nc",
        "new/deep/{a}%s$(b).nc",
        "-rf",
    ]
    Path("06:00.nc").write_text("a neighbour")
    assert lab.run(model, 2, 4, names=names, form=form) == [[9000], [9000]]
    assert files() == sorted([*names, "06:00.nc", "new/moved.nc"])
    assert Path("06:00.nc").read_text() == "a neighbour"
    for step, name in enumerate(names):
        assert_equal(read(name), series(step, 9))


def test_a_file_is_partial_until_it_is_closed(lab):
    def model(io):
        out = s.Series(io)
        io.wait(out.write(0))
        during = sorted(map(str, Path().glob("out*")))
        io.comm.Barrier()
        out.close()
        return during, list(map(str, Path().glob("out*")))

    assert lab.run(model) == [(["out.nc.partial", "out.nc.partial.journal"], ["out.nc"])] * 2


def test_an_existing_file_is_refused_and_the_context_lives_on(lab):
    def model(io):
        out = s.Series(io)
        error = s.error_of(io.wait, out.write(0))
        io.wait(out.write(5, path="other.nc"))
        return error

    before = foreign_file()
    assert_all_errors(lab.run(model), EEXIST, "out.nc", "already exists", "overwrite")
    assert Path("out.nc").read_bytes() == before
    assert files() == ["other.nc", "out.nc"]
    assert_equal(read("other.nc"), series(5))


def test_a_failure_that_nobody_waited_for_comes_from_disconnect(lab):
    def model(io):
        s.Series(io).write(0)
        return s.error_of(io.disconnect)

    foreign_file()
    assert_all_errors(lab.run(model), EEXIST, "out.nc")


def test_overwrite_keeps_the_old_file_until_the_new_one_is_complete(lab):
    def model(io):
        out = s.Series(io, existing="overwrite")
        io.wait(out.write(7))
        during = Path("out.nc").read_bytes()
        io.comm.Barrier()
        return during

    before = foreign_file()
    assert lab.run(model) == [before] * 2
    assert_equal(read("out.nc"), series(7))


@pytest.mark.parametrize("ending", ["failed", "uncommitted"])
def test_overwrite_never_replaces_a_file_with_nothing(lab, ending):
    def model(io, ending):
        out = s.Series(io, existing="overwrite")
        io.begin(out.collection, "out.nc")
        if ending == "failed":
            s.error_of(io.put, out.var, [1.0])
            io.commit(out.collection)
        return s.error_of(io.disconnect)

    before = foreign_file()
    assert_all_errors(lab.run(model, ending=ending), EINVAL if ending == "failed" else EORDER, "out.nc")
    assert (files(), Path("out.nc").read_bytes()) == (["out.nc"], before)


def test_an_uncommitted_frame_is_discarded_and_reported(lab):
    def model(io):
        out = s.Series(io, length=3000)
        out.write(0)
        out.begin_and_put(1)
        return s.error_of(io.disconnect)

    assert_all_errors(
        lab.run(model, settings={"client.buffer": "4 KiB"}), EORDER, "never committed", "'history'"
    )
    assert_equal(read("out.nc"), series(0, length=3000))


@pytest.mark.parametrize("servers", [1, 4])
def test_append_continues_our_own_and_foreign_files(lab, servers):
    def model(io, steps, note):
        out = s.Series(io, existing="append")
        io.att(out.collection, "history", note)
        for step in steps:
            out.write(step)
            out.write(step, path="new.nc")

    foreign_file()
    lab.run(model, 2, servers, steps=[2, 3], note="a foreign header has no room for this " * 9)
    lab.run(model, 3, servers, steps=[4], note="short")
    with dataset("out.nc") as file:
        assert (file.data_model, file.source, file.history) == ("NETCDF3_CLASSIC", "another program", "short")
        assert_equal(file["x"][:], np.arange(12))
        assert_equal(file["T"][:], series(0, 1, 2, 3, 4))
    assert_equal(read("new.nc"), series(2, 3, 4))
    assert files() == ["new.nc", "out.nc"]


def test_append_refuses_what_does_not_fit_and_harms_nothing(lab):
    def model(io, names):
        out = s.Series(io, existing="append")
        return [s.error_of(io.wait, out.write(0, path=name)) for name in names]

    foreign_file("type.nc", dtype="f8")
    foreign_file("shape.nc", length=13)
    foreign_file("hdf5.nc", form="NETCDF4", length=14)
    Path("cut.nc").write_bytes(foreign_file("cut.nc")[:-20])
    whole = foreign_file("count.nc")
    Path("count.nc").write_bytes(whole[:12] + b"\x7f" + whole[13:])
    Path("text.nc").write_text("not a netCDF file at all, but long enough to have a signature")
    words = {
        "type.nc": "double(time, x=12) in the file",
        "shape.nc": "x=13",
        "hdf5.nc": "x=14",
        "cut.nc": "header promises",
        "text.nc": "not a CDF",
        "count.nc": "header is damaged",
    }
    before = {name: Path(name).read_bytes() for name in files()}
    for (name, word), errors in zip(
        words.items(), zip(*lab.run(model, 2, 4, names=list(words)), strict=True), strict=True
    ):
        assert_all_errors(errors, EMISMATCH, name, word)
    assert {name: Path(name).read_bytes() for name in files()} == before


def test_two_writers_of_one_path_are_refused(lab):
    def model(io):
        first = s.Series(io, name="first", existing="overwrite")
        second = s.Series(io, "link/out.nc", name="second", existing="overwrite")
        io.wait(first.write(1))
        other = s.Context(io.comm, "other")
        errors = [
            s.error_of(io.wait, second.write(2)),
            s.error_of(other.wait, s.Series(other, existing="append").write(3)),
        ]
        other.disconnect()
        first.write(4)
        return errors

    os.symlink(".", "link")
    for errors in zip(*lab.run(model), strict=True):
        assert_all_errors(errors, EEXIST, "out.nc", "already writing")
    assert_equal(read("out.nc"), series(1, 4))


def test_paths_that_cannot_be_files(lab):
    def model(io):
        out = s.Series(io, existing="overwrite")
        late = [
            s.error_of(io.wait, out.write(0, path=path)) for path in ("folder", "plain/out.nc", "x" * 300)
        ]
        return late + [s.error_of(out.write, 0, path=path) for path in ("folder/", "a/..")]

    Path("folder").mkdir()
    Path("plain").write_text("kept")
    folder, below_file, too_long, slash, dots = lab.run(model, 1)[0]
    assert_error(folder, EEXIST, "not a regular file")
    assert_error(below_file, EIO, "cannot create the folder", "plain")
    assert_error(too_long, EIO, "too long")
    assert_error(slash, EINVAL, "names no file")
    assert_error(dots, EINVAL, "names no file")
    assert files() == ["plain"]


def test_lengthening_an_attribute_moves_no_data(lab):
    def model(io):
        def fingerprint():
            io.comm.Barrier()
            data = Path("out.nc.partial").read_bytes()
            io.comm.Barrier()
            return os.stat("out.nc.partial").st_ino, data.find(np.arange(1, 99, dtype=">f4").tobytes())

        out = s.Series(io, length=2_000_000)
        places = []
        for step, length in enumerate([1, 50_000, 300_000]):
            io.att(out.collection, "history", "h" * length)
            io.wait(out.write(step))
            places.append(fingerprint())
        return places

    before, within_room, beyond_room = lab.run(model, 2, 4)[0]
    assert before == within_room
    assert before[1] > 0
    assert beyond_room[0] != before[0], "data that must move is moved in a copy"
    with dataset("out.nc") as file:
        assert len(file.history) == 300_000
        assert_equal(file["T"][:], series(0, 1, 2, length=2_000_000))


@pytest.mark.parametrize("source", ["settings", "environment"])
def test_alignment_hints_shape_new_files_and_move_no_data_in_old_ones(lab, source):
    def model(io, step):
        out = s.Series(io, existing="append")
        io.att(out.collection, "history", f"step {step}")
        out.write(step)
        out.write(step, path=f"new{step}.nc")

    def start_of_data(path, step):
        return Path(path).read_bytes().rindex(series(step).astype(">f4").tobytes())

    hints = {f"nc_{part}_align_size": 1 << 20 for part in ("header", "var", "record")}
    ways = {
        "settings": {"settings": {f"files.hints.{key}": value for key, value in hints.items()}},
        "environment": {"env": {"PNETCDF_HINTS": ";".join(f"{key}={value}" for key, value in hints.items())}},
    }
    lab.run(model, step=1)
    before = start_of_data("out.nc", 1)
    lab.run(model, step=2, **ways[source])
    assert start_of_data("out.nc", 1) == before < 1 << 20
    assert start_of_data("new2.nc", 2) == 1 << 20
    with dataset("out.nc") as file:
        assert file.history == "step 2"
        assert_equal(file["T"][:], series(1, 2))


def test_the_configuration_wins_for_a_named_collection_and_hints_for_the_rest(lab):
    def model(io):
        s.Series(io, "named.nc", name="named", format="cdf5").write(0)
        s.Series(io, "hinted.nc", name="hinted", format="CDF-5", sync="yes").write(0)
        s.Series(io, "plain.nc", name="plain").write(0)

    lab.run(
        model,
        settings={
            "files.format": "cdf2",
            "collections.named.format": "cdf1",
            "files.hints.nc_header_align_size": 1 << 20,
        },
    )
    assert [Path(name).read_bytes()[:4] for name in ("named.nc", "hinted.nc", "plain.nc")] == [
        b"CDF\1",
        b"CDF\5",
        b"CDF\2",
    ]
    assert Path("plain.nc").stat().st_size > 1 << 20, "the hint reached PnetCDF"
    for name in files():
        subprocess.run(["ncvalidator", "-q", name], check=True, timeout=60)
