"""Every back's part reaches the file, whichever PnetCDF there is and whatever hints it is given.

scripts/test-open-mpi runs these against PnetCDF 1.15, whose default driver opens a file by name at the first
write. By then Sluice has renamed it.
"""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, EIO, assert_all_errors, assert_equal, dataset, files, flags, read, series

LENGTH = 1 << 19
THREE_BACKS = {"server.backs_per_node": 3}
HINTS = {
    "none": {"settings": THREE_BACKS},
    "settings": {
        "settings": THREE_BACKS | {"files.hints.nc_driver": "gio", "files.hints.romio_no_indep_rw": "true"}
    },
    "environment": {
        "settings": THREE_BACKS,
        "env": {"PNETCDF_HINTS": "nc_driver=gio;nc_num_aggrs_per_node=2"},
    },
}


@pytest.mark.parametrize("hints", HINTS)
def test_a_file_is_created_appended_to_given_a_longer_header_and_read_across_renames(lab, hints):
    def model(io, length):
        def check(path, step):
            assert np.array_equal(io.read(path, "T", step, out.layout, len(out.x)), out.x + 1000 * step)

        out = s.Series(io, length=length, existing="append")
        out.write(0)
        check("out.nc", 0)  # It is opened as out.nc.partial.
        out.close()
        out.write(1)
        io.att(out.collection, "short", "fits into the header")
        out.write(2)
        io.att(out.collection, "long", "x" * 200_000)
        out.write(3)
        out.close()
        check("out.nc", 1)
        io.comm.Barrier()
        if io.rank == 0:
            os.rename("out.nc", "moved.nc")
        io.comm.Barrier()
        for step in range(4):
            check("moved.nc", step)

    lab.run(model, 1, 4, length=LENGTH, **HINTS[hints])
    assert_equal(read("moved.nc"), series(0, 1, 2, 3, length=LENGTH))
    assert files() == ["moved.nc"]
    with dataset("moved.nc") as file:
        assert len(file.long) == 200_000


@pytest.mark.parametrize("form", ["cdf5", "netcdf4"])
def test_members_fill_one_file(lab, form):
    def model(comm, length, form):
        index = comm.rank
        os.environ["SLUICE_CONTEXT"] = "ab"[index]
        io = s.Context(comm.Split(index))
        group, _ = io.gather("a b")
        out = s.Series(io, length=length, dims="time member x", group="g", format=form)
        for step in range(2):
            out.write(10 * index + step)
        io.close(out.collection)
        io.fence(group)
        io.disconnect()

    lab.run(model, 2, 4, settings=THREE_BACKS, length=LENGTH, form=form)
    assert_equal(read("out.nc"), np.stack([series(0, 1, length=LENGTH), series(10, 11, length=LENGTH)], 1))
    assert files() == ["out.nc"]


@pytest.mark.uninstrumented
def test_the_doctor_fails_if_one_of_two_backs_loses_its_values(lab):
    env = {"LD_PRELOAD": str(BUILD / "tests/liblost-writes.so"), "LOSING_RANK": "5"}
    log = lab.command("sluice", "doctor", env=env, succeeds=False)
    assert re.findall(r"^FAILED (.*?)  ", log, re.M) == ["a write through two backs"], log
    assert "the file does not hold the values that were written" in log


@pytest.mark.parametrize("path", ["local/out.nc", "local/out_06:00.nc"])
def test_backs_that_do_not_share_the_folder_fail_the_write(lab, path):
    def model(io, path):
        error = s.error_of(io.wait, s.Series(io, path, length=1 << 19).write(0))
        s.error_of(io.disconnect)
        return error

    Path("local").mkdir()
    apart = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none local && exec "$@"', "sh"]
    if subprocess.run([*apart, "true"], capture_output=True, timeout=60).returncode != 0:
        pytest.skip("it needs the right to mount")
    settings = {"server.backs_per_node": 2}
    last_back = [":", "-n", 1, *apart, "sluice", "serve", *flags(settings)]
    assert_all_errors(lab.run(model, 1, 2, settings=settings, serve=last_back, path=path), EIO, path)
    assert files() == []
