"""After kill -9 at any moment, `sluice recover` has every acknowledged record and no half record."""

import itertools
import os
import shutil
import signal
import time
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import (
    EEXIST,
    FILL,
    KILLS_AT_ONCE,
    MPICH_ONLY,
    assert_all_errors,
    assert_equal,
    dataset,
    faulty,
    files,
    read,
    series,
    until,
)

LENGTH = 5000


def crash(lab, moment, existing, servers=2, **options):
    """Kills the daemon at this change to a file. Gives the steps acknowledged, or None if it survived."""

    def model(io, existing, length, options):
        out = s.Series(io, length=length, existing=existing, **options)
        other = io.var(out.collection, "U", "f4", "time x", out.layout)
        area = io.var(out.collection, "area", "f4", "x", out.layout)
        first = 2 if existing == "append" else 0
        for step, record in [(10, first), (11, first + 1), (12, first), (13, first + 2)]:
            # The second change outgrows the header's room.
            io.att(out.collection, "history", str(step) * (100_000 if step == 13 else 9000))
            values = {out.var: out.x + 1000 * step, other: out.x + 1000 * step}
            io.wait(
                io.frame(out.collection, "out.nc", values | ({area: out.x} if step == 10 else {}), record)
            )
            Path(f"../acknowledged/{step}").touch()

    shutil.rmtree("../acknowledged", ignore_errors=True)
    Path("../acknowledged").mkdir()
    launch = lab.start(
        model,
        1,
        servers,
        env=faulty(f"crash={moment}", servers) | KILLS_AT_ONCE,
        existing=existing,
        length=LENGTH,
        options=options,
    ).finish(None)
    return (
        None
        if launch.popen.returncode == 0
        else sorted(int(path.name) for path in Path("../acknowledged").iterdir())
    )


def start_afresh(existing, options):
    for name in files():
        Path(name).unlink()
    if existing == "refuse":
        return
    with netCDF4.Dataset("out.nc", "w", format="NETCDF4" if options else "NETCDF3_64BIT_OFFSET") as file:
        file.createDimension("time", None)
        file.createDimension("x", LENGTH)
        file.createVariable("area", "f4", ["x"])[:] = np.arange(LENGTH)
        for name in "TU":
            file.createVariable(name, "f4", ["time", "x"], zlib="compression" in options)[:] = series(
                0, 1, length=LENGTH
            )


FORMATS = {
    "cdf": {},
    "netcdf4": {"format": "netcdf4"},
    "deflate": {"format": "netcdf4", "compression": "deflate"},
}


@pytest.mark.parametrize("is_thorough", [pytest.param(True, marks=pytest.mark.long), False])
@pytest.mark.parametrize("existing", ["refuse", "append", "overwrite"])
@pytest.mark.parametrize("form", FORMATS)
def test_a_crash_at_every_moment(lab, form, existing, is_thorough):
    stride = 1 if is_thorough else 7 if form == "cdf" else 17
    # What the new records may be after so many tickets: that state or, if the frame got through, the next.
    states = [[], [10], [10, 11], [12, 11], [12, 11, 13]]
    recoveries = 0
    for moment in itertools.count(1, stride):
        start_afresh(existing, FORMATS[form])
        acknowledged = crash(lab, moment, existing, **FORMATS[form])
        if acknowledged is None:
            break
        if Path("out.nc.partial").exists():
            log = lab.command("sluice", "recover", "out.nc.partial", succeeds=None)
            recoveries += "recovered" in log
            assert (
                files() == ["out.nc"] if "recovered" in log else (existing, acknowledged) == ("overwrite", [])
            ), log
        if not Path("out.nc").exists():
            assert (existing, acknowledged) == ("refuse", [])
            continue
        allowed = states[len(acknowledged) :][:2] + ([[None, 11]] if len(acknowledged) == 2 else [])
        allowed = [
            ([0, 1] if existing == "append" or (existing == "overwrite" and not state) else []) + state
            for state in allowed
        ]
        with dataset("out.nc") as file:
            found = file["T"][:]
            assert any(np.array_equal(found, series(*state, length=LENGTH)) for state in allowed), (
                moment,
                found[:, 0],
            )
            assert_equal(file["U"][:], found)
            assert_equal(file["area"][:], np.arange(LENGTH) if len(found) else np.full(LENGTH, FILL))
            history = getattr(file, "history", "")
            assert history == history[:2] * (len(history) // 2)
    assert recoveries >= 20 // stride


def test_what_a_crash_left_is_not_overwritten_unasked(lab):
    def model(io, existing):
        return s.error_of(io.wait, s.Series(io, existing=existing).write(5))

    assert crash(lab, 14, "refuse")
    before = {name: Path(name).read_bytes() for name in files()}
    for existing in ("refuse", "append"):
        assert_all_errors(lab.run(model, existing=existing), EEXIST, "out.nc.partial", "sluice recover")
        assert {name: Path(name).read_bytes() for name in files()} == before
    assert lab.run(model, existing="overwrite") == [None, None]
    assert files() == ["out.nc"]
    assert_equal(read("out.nc"), series(5))


@MPICH_ONLY
def test_the_survivors_of_a_dead_back_give_no_name_to_a_file_without_a_frame(lab):
    def model(io):
        whole, empty = (s.Series(io, f"{name}.nc", name=name) for name in ("whole", "empty"))
        empty.begin_and_put(0)
        io.wait(whole.write(0))
        Path("../written").touch()
        time.sleep(60)

    # The shell hides the death from mpiexec, which then spares the other ranks as srun does.
    Path("../sluice").write_text(f'#!/bin/sh\n"{shutil.which("sluice")}" "$@"\nexec sleep 60\n')
    Path("../sluice").chmod(0o755)
    launch = lab.start(model, 1, 2, env={"PATH": f"{Path.cwd().parent}:{os.environ['PATH']}"})
    until(Path("../written").exists, "the first frame")
    assert Path("empty.nc.partial").exists()
    os.kill(launch.ranks()[2], signal.SIGKILL)
    until(lambda: files() == ["whole.nc"], "the files to be salvaged", 20)
    assert_equal(read("whole.nc"), series(0))


def test_recover_refuses_what_it_cannot_vouch_for(lab):
    def refusal(name="out.nc.partial"):
        return lab.command("sluice", "recover", name, succeeds=False)

    assert crash(lab, 14, "refuse")
    assert "does not end in .partial" in refusal("out.nc")
    assert "no such file" in refusal("absent.nc.partial")
    shutil.copy("out.nc.partial", "copy.nc.partial")
    assert "journal" in refusal("copy.nc.partial")
    shutil.copy("out.nc.partial.journal", "copy.nc.partial.journal")
    with Path("copy.nc.partial").open("r+b") as file:
        file.truncate(100_000)
    assert "it has 100000 bytes, too few" in refusal("copy.nc.partial")
    Path("out.nc").write_text("newer")
    assert "already exists" in refusal()
    assert Path("out.nc").read_text() == "newer"


def test_recover_keeps_off_a_file_that_is_being_written(lab):
    def model(io):
        out = s.Series(io)
        io.wait(out.write(0))
        Path("../written").touch()
        s.await_file("../tried")
        out.write(1)

    job = lab.start(model, 1, 2)
    until(Path("../written").exists, "the first frame")
    assert "already writing" in lab.command("sluice", "recover", "out.nc.partial", succeeds=False)
    Path("../tried").touch()
    job.finish()
    assert_equal(read("out.nc"), series(0, 1))


@pytest.mark.parametrize("kills", [pytest.param(150, marks=pytest.mark.long), 3])
@pytest.mark.parametrize("version", ["v108", "latest"])
def test_kills_at_random_times_lose_no_compressed_record(lab, kills, version):
    """Each job appends to what the last one left. The file's index grows to several levels."""

    def model(io, first, length):
        out = s.Series(io, length=length, existing="append")
        for step in range(first, 10**6):
            io.wait(out.write(step % 1000))
            Path("../next").write_text(str(step + 1))
            Path("../next").rename("../acknowledged")

    with netCDF4.Dataset("out.nc", "w") as file:
        file.createDimension("time", None)
        file.createDimension("x", LENGTH)
        file.createVariable("T", "f4", ["time", "x"], zlib=True, complevel=1)
    if version == "latest":  # It marks a file that is open for writing.
        lab.command("h5repack", "--latest", "out.nc", "latest.nc")
        Path("latest.nc").rename("out.nc")
    records, acknowledged = 0, Path("../acknowledged")
    for pause in np.random.default_rng(1).uniform(0, 0.02, kills):
        launch = lab.start(model, 1, 2, first=records, length=LENGTH)
        until(acknowledged.exists, "the first frame")
        time.sleep(pause)
        launch.kill()
        lab.command("sluice", "recover", "out.nc.partial")
        found = read("out.nc")
        assert len(found) - int(acknowledged.read_text()) in (0, 1)
        assert_equal(found, series(*np.arange(len(found)) % 1000, length=LENGTH))
        records = len(found)
        acknowledged.unlink()
