"""Any number of outputs can be open at once, within the daemon's memory, address space and descriptors."""

from pathlib import Path

import numpy as np
import pytest
from harness import ELIMIT, assert_all_errors, assert_equal, files, memory_mib, read, series

pytestmark = pytest.mark.uninstrumented


def many_files(io, count, form):
    layout, own = io.rows("x", [12])
    x = np.arange(12.0)[own]
    outputs = [io.collection(f"c{i}", format=form) for i in range(count)]
    outputs = [(out, io.var(out, "T", "f4", "time x", layout)) for out in outputs]
    for i, (out, var) in enumerate(outputs):
        io.frame(out, f"{i}.nc", {var: x + 1000 * i})
    # The second frames are all open at once.
    for i, (out, var) in enumerate(outputs):
        io.begin(out, f"{i}.nc")
        io.put(var, x)
    for out, _ in outputs:
        io.commit(out)


def assert_all_written(count):
    assert len(files()) == count
    for i in range(count):
        assert_equal(read(f"{i}.nc"), series(i, 0))


def test_open_netcdf4_files_stay_within_the_cap(lab):
    daemon = lab.daemon(1, {"server.memory": "8 MiB"})
    lab.job(many_files, 1, count=200, form="netcdf4")
    assert memory_mib(daemon.ranks()[0], "VmHWM") <= 8 + 128
    assert_all_written(200)


@pytest.mark.parametrize(("form", "servers"), [("cdf5", 1), ("cdf5", 3), ("netcdf4", 3)])
def test_more_files_are_open_than_there_are_descriptors(lab, form, servers):
    lab.daemon(servers, mpiexec=("prlimit", "--nofile=128", "mpiexec"))
    lab.job(many_files, 1, count=50, form=form)
    assert_all_written(50)


def test_an_open_file_takes_little_address_space(lab):
    daemon = lab.daemon(1)
    (pid,) = daemon.ranks()
    before = memory_mib(pid, "VmPeak")
    lab.job(many_files, 1, count=100, form="cdf5", hints={"buffer": "1 MiB"})
    assert memory_mib(pid, "VmPeak") - before < 256
    assert_all_written(100)


def wide_file(io, variables, cells):
    layout, own = io.rows("x", [cells])
    out = io.collection(format="netcdf4")
    values = {io.var(out, f"v{i}", "f4", "time x", layout): np.ones(own.stop, "f4") for i in range(variables)}
    return [s.error_of(io.wait, io.frame(out, "out.nc", values)) for _ in range(4)][-1]


def test_the_variables_of_a_netcdf4_file_keep_no_chunks_in_memory(lab):
    daemon = lab.daemon(1, {"server.memory": "16 MiB", "client.buffer": "4 MiB"})
    assert lab.job(wide_file, 1, variables=150, cells=60_000) == [None]
    assert memory_mib(daemon.ranks()[0], "VmHWM") <= 16 + 128
    assert read("out.nc", "v149").sum() == 4 * 60_000


def test_a_netcdf4_file_too_wide_for_the_cap_is_refused_with_the_remedy(lab):
    errors = lab.run(wide_file, 1, 1, settings={"server.memory": "16 MiB"}, variables=3000, cells=1)
    assert_all_errors(errors, ELIMIT, "out.nc", "server.memory", "raise that by")
    assert files() == []


def test_definitions_count_against_the_cap(lab):
    def model(io):
        for i in range(100):
            out = s.Series(io, f"{i}.nc", name=f"c{i}")
            io.att(out.collection, "notes", "n" * 1_000_000)
            if error := s.error_of(lambda out=out, i=i: io.wait(out.write(i))):
                s.error_of(io.disconnect)
                return i, error

    daemon = lab.daemon(1, {"server.memory": "32 MiB"})
    ((written, error),) = lab.job(model, 1)
    assert_all_errors([error], ELIMIT, "server.memory is 32 MiB", f"collection 'c{written}'", "at least")
    assert memory_mib(daemon.ranks()[0], "VmHWM") <= 32 + 128
    lab.stop(daemon)
    assert written > 2 and not list(Path().glob("*.partial"))
    assert_equal(read(f"{written - 1}.nc"), series(written - 1))
