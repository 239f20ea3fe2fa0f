"""Disks that fill up, fail or stop answering."""

import os
import subprocess
from pathlib import Path

import netCDF4
import pytest
from harness import (
    ATTACHED,
    EIO,
    ETIMEOUT,
    assert_all_errors,
    assert_equal,
    faulty,
    files,
    read,
    series,
)
from jobs import still_serves

# Open MPI then uses its own MPI-IO, which does not report a failed write. MPICH ignores the variable.
OMPIO = {"OMPI_MCA_io": "ompio"}


def test_a_lost_folder_reaches_every_rank_and_spares_closed_files(lab):
    def model(io):
        out = s.Series(io)
        out.write(0, path="first.nc")
        io.wait(out.write(1, path="out/second.nc"))
        io.comm.Barrier()
        if io.rank == 0:
            for path in Path("out").iterdir():
                path.unlink()
            os.rmdir("out")
            Path("out").touch()
        io.comm.Barrier()
        errors = [s.error_of(io.wait, out.write(2, path=path)) for path in ("out/second.nc", "out/third.nc")]
        s.error_of(io.disconnect)
        return errors

    daemon = lab.daemon(4)
    second, third = zip(*lab.job(model, 3), strict=True)
    assert_all_errors(second, EIO, "second.nc", "has been removed")
    assert_all_errors(third, EIO, "third.nc", "cannot create the folder")
    assert_equal(read("first.nc"), series(0))
    still_serves(lab, daemon)


@pytest.mark.parametrize(("form", "rank"), [("cdf5", 2), ("cdf5", 3), ("netcdf4", 2)])
def test_a_write_that_fails_on_one_back_reaches_every_rank(lab, form, rank):
    def model(io):
        out = s.Series(io, length=1 << 20)
        errors = []
        for step in range(4):
            io.comm.Barrier()
            if io.rank == 0:
                Path("../fault").touch() if step % 2 else Path("../fault").unlink(missing_ok=True)
            io.comm.Barrier()
            io.att(out.collection, "history", "later" if step > 1 else "first")
            errors.append(s.error_of(io.wait, out.write(step)))
        out.close()
        return errors

    daemon = lab.daemon(4, {"files.format": form}, env=faulty("full", rank))
    errors = list(zip(*lab.job(model, 3), strict=True))
    assert errors[0] == errors[2] == (None,) * 3
    for step in (1, 3):
        assert_all_errors(
            errors[step], EIO, "out.nc", f"record {step}", "variable 'T'", "No space left on device"
        )
    assert_equal(read("out.nc"), series(0, None, 2, length=1 << 20))
    Path("../fault").unlink()
    still_serves(lab, daemon)


@pytest.mark.parametrize("form", ["cdf5", "netcdf4"])
def test_a_disk_that_really_fills(lab, form):
    def model(io):
        out = s.Series(io, "small/out.nc", length=1 << 19)
        errors = [s.error_of(io.wait, out.write(step)) for step in range(4)]
        out.close()
        return errors

    Path("small").mkdir()
    mounted = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=5m none small && "$@" && cp small/* .',
        "sh",
    ]
    if subprocess.run([*mounted, "touch", "small/probe"], capture_output=True, timeout=60).returncode != 0:
        pytest.skip("mounting a small file system needs privilege")
    daemon = lab.daemon(4, {"files.format": form}, mpiexec=[*mounted, "mpiexec"])
    errors = list(zip(*lab.job(model), strict=True))
    still_serves(lab, daemon)
    assert errors[:2] == [(None, None)] * 2
    assert_all_errors(errors[2], EIO, "out.nc", "record 2", "'T'", "No space left on device")
    assert_equal(read("out.nc"), series(0, 1, length=1 << 19))


def test_a_failed_write_no_longer_than_the_record_count_is_reported(lab):
    def model(io):
        out = s.Series(io, length=2)
        io.wait(out.write(0))
        Path("../fault").touch()
        error = s.error_of(io.wait, out.write(1))
        Path("../fault").unlink()
        io.wait(out.write(2))
        return error

    errors = lab.run(model, 1, env=faulty("append") | OMPIO)
    assert_all_errors(errors, EIO, "'T'", "No space left on device")
    assert_equal(read("out.nc"), series(0, None, 2, length=2))


def test_a_file_whose_header_cannot_be_written_is_not_made(lab):
    def model(io):
        Path("../fault").touch()
        error = s.error_of(io.wait, s.Series(io).write(0))
        Path("../fault").unlink()
        return error

    errors = lab.run(model, 1, 4, env=faulty("append") | OMPIO)
    assert_all_errors(errors, EIO, "header", "No space left on device")
    assert files() == []


def change_an_attribute_while_the_disk_fails(io):
    out = s.Series(io, length=2)  # A full disk takes these eight bytes, and refuses only the header.
    io.wait(out.write(0))
    io.att(out.collection, "title", "new")
    Path("../fault").touch()
    error = s.error_of(io.wait, out.write(1))
    Path("../fault").unlink()
    s.error_of(io.wait, out.write(2))
    s.error_of(io.disconnect)
    return error


@pytest.mark.parametrize("is_attached", [False, pytest.param(True, marks=pytest.mark.uninstrumented)])
def test_a_file_goes_on_after_a_change_to_its_header_was_refused(lab, is_attached):
    model, env = change_an_attribute_while_the_disk_fails, faulty("full") | OMPIO
    errors = lab.job(model, 1, env=env | ATTACHED) if is_attached else lab.run(model, 1, 4, env=env)
    assert_all_errors(errors, EIO, "header", "No space left on device")
    assert_equal(read("out.nc"), series(0, None, 2, length=2))
    with netCDF4.Dataset("out.nc") as file:
        assert file.title == "new"


def test_a_header_that_is_half_written_is_left_for_recovery(lab):
    errors = lab.run(change_an_attribute_while_the_disk_fails, 1, env=faulty("halfway") | OMPIO)
    assert_all_errors(errors, EIO, "header", "Input/output error")
    assert not Path("out.nc").exists()
    lab.command("sluice", "recover", "out.nc.partial")
    assert_equal(read("out.nc"), series(0, length=2))


def test_a_failed_netcdf4_frame_leaves_fill_in_the_records_that_it_skipped(lab):
    def model(io):
        out, other = (
            s.Series(io, f"{name}.nc", 1 << 18, name, format="netcdf4") for name in ("out", "other")
        )
        io.wait(out.write(0))
        io.begin(out.collection, "out.nc", 2)
        io.wait(other.write(0))
        Path("../fault").touch()
        io.put(out.var, out.x)
        assert s.error_of(io.wait, other.write(1))
        Path("../fault").unlink()
        return s.error_of(io.wait, io.commit(out.collection))

    assert_all_errors(lab.run(model, 1, env=faulty("full")), EIO, "No space left on device")
    assert_equal(read("out.nc"), series(0, None, None, length=1 << 18))


def test_a_netcdf4_file_outlives_a_failed_write_when_it_is_closed_for_lack_of_memory(lab):
    def model(io):
        outputs = [s.Series(io, f"{i}.nc", 1 << 14, f"c{i}", format="netcdf4") for i in range(32)]
        out = outputs[0]
        io.wait(out.write(0))
        Path("../fault").touch()
        assert s.error_of(io.wait, out.write(1))
        Path("../fault").unlink()
        for each in outputs[1:]:
            each.write(0)
        io.wait(out.write(2))

    lab.run(model, 1, settings={"server.memory": "8 MiB"}, env=faulty("full"))
    assert_equal(read("0.nc"), series(0, None, 2, length=1 << 14))


def test_a_group_s_netcdf4_file_gets_its_name_after_a_failed_write(lab):
    def model(io):
        io.gather("a")
        out = s.Series(io, length=1 << 14, dims="time member x", group="g", format="netcdf4")
        io.wait(out.write(0))
        Path("../fault").touch()
        assert s.error_of(io.wait, out.write(1))
        Path("../fault").unlink()
        s.error_of(io.disconnect)

    lab.run(model, 1, env=faulty("full") | {"SLUICE_CONTEXT": "a"})
    assert files() == ["out.nc"]
    assert_equal(read("out.nc")[:, 0], series(0, length=1 << 14))


def test_a_netcdf4_commit_that_fails_halfway_is_left_for_recovery(lab):
    def model(io, step):
        out = s.Series(io, existing="append", format="netcdf4")
        io.att(out.collection, "history", f"step {step}" * 10 * step)
        error = s.error_of(io.wait, out.write(step))
        s.error_of(io.disconnect)
        return error

    assert lab.run(model, step=1) == [None, None]
    assert_all_errors(lab.run(model, env=faulty("torn"), step=2), EIO, "Input/output error")
    assert not Path("out.nc").exists()
    lab.command("sluice", "recover", "out.nc.partial")
    assert_equal(read("out.nc"), series(1))


def test_a_stuck_disk_is_a_timeout_that_says_so(lab):
    def model(io):
        out = s.Series(io)
        io.wait(out.write(0))
        io.comm.Barrier()
        Path("../fault").touch()
        error = s.error_of(io.wait, out.write(1))
        s.error_of(io.disconnect)
        return error

    daemon = lab.daemon(2, env=faulty("stuck"))
    assert_all_errors(lab.job(model, hints={"timeout": "2 s"}), ETIMEOUT, "the file system is stalled")
    Path("../fault").unlink()
    still_serves(lab, daemon)
    assert_equal(read("out.nc")[:1], series(0))


@pytest.mark.long
def test_the_watchdog_ends_a_daemon_that_mpi_io_does_not_return_to(lab):
    def model(io):
        s.Series(io).write(0)
        s.error_of(io.disconnect)

    Path("../fault").touch()
    daemon = lab.daemon(4, {"server.timeout": "2 s"}, faulty("stuck"))
    lab.job(model)
    assert "watchdog: gave up after 22 s of writing '" in daemon.finish(succeeds=False).log
