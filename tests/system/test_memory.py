"""The caps are hard, and nothing grows with use."""

import os
from pathlib import Path

import numpy as np
import pytest
from harness import (
    ELIMIT,
    MPICH_ONLY,
    assert_all_errors,
    assert_equal,
    dataset,
    faulty,
    memory_mib,
    read,
    series,
    until,
)

pytestmark = pytest.mark.uninstrumented


def assert_planes(path, name, planes, cells):
    """Plane k holds its cells' indices plus k."""
    with dataset(path) as file:
        assert file[name].shape[-2:] == (planes, cells)
        for k in range(planes):
            assert np.array_equal(file[name][..., k, :].ravel(), np.arange(k, k + cells).astype("f4")), k


@pytest.mark.parametrize(("transport", "nodes"), [("shm", 1), ("push", 2), ("pull", 1), ("tcp", 1)])
@pytest.mark.parametrize(
    ("kind", "planes", "cells"), [("blocks", 2, 30_000_000), ("list", 600, 100_000), ("list", 150, 400_000)]
)
def test_a_variable_many_times_the_caps_streams_through(lab, transport, nodes, kind, planes, cells):
    def model(io, kind, planes, cells):
        def shared_mib():
            return int(Path("/proc/self/status").read_text().split("RssShmem:")[1].split()[0]) / 1024

        before = shared_mib()
        own = io.share(cells)
        indices = (
            np.arange(cells)[own] if kind == "blocks" else np.random.default_rng(0).permutation(cells)[own]
        )
        layout = io.rows("n", [cells])[0] if kind == "blocks" else io.indices("n", [cells], indices)
        collection = io.collection()
        io.dim(collection, "k", planes)
        var = io.var(collection, "T", "f4", "k n", layout)
        io.wait(io.frame(collection, "out.nc", {var: (indices + np.arange(planes)[:, None]).astype("f4")}))
        return shared_mib() - before

    settings = {"server.memory": "24 MiB", "client.buffer": "4 MiB", "client.transport": transport}
    daemon = lab.daemon(4, settings, {"MPIR_CVAR_NUM_CLIQUES": str(nodes)})
    staging_mib = lab.job(model, kind=kind, planes=planes, cells=cells)
    assert max(memory_mib(pid, "VmHWM") for pid in daemon.ranks()) <= 24 + 128
    assert transport != "shm" or max(staging_mib) <= 4 + 1
    assert_planes("out.nc", "T", planes, cells)


def test_a_cap_too_small_for_the_tables_is_refused_with_the_size_that_does(lab):
    def model(io):
        cells = np.random.default_rng(0).permutation(200_000)[io.share(200_000)]
        error = s.error_of(io.indices, "n", [200_000], cells)
        s.Series(io, existing="overwrite").write(0)
        return error

    errors = lab.run(model, settings={"server.memory": "2 MiB"})
    assert_all_errors(errors, ELIMIT, "server.memory is 2 MiB", "at least")
    assert_equal(read("out.nc"), series(0))
    assert lab.run(model, settings={"server.memory": errors[0][1].split("at least ")[1]}) == [None, None]


@pytest.mark.parametrize("transport", ["shm", "push"])
@pytest.mark.parametrize("steps", [pytest.param(128, marks=pytest.mark.long), 12])
def test_a_slow_disk_makes_clients_wait_and_memory_stays_flat(lab, transport, steps):
    def model(io, steps):
        out = s.Series(io, length=1 << 22)
        for step in range(steps):
            out.write(step)

    settings = {"server.memory": "64 MiB", "client.buffer": "64 MiB", "client.transport": transport}
    daemon = lab.daemon(2, settings, faulty("slow"))
    lab.job(model, 2, steps=steps)
    assert max(memory_mib(pid, "VmHWM") for pid in daemon.ranks()) <= 64 + 128
    assert "limited by  the file system" in lab.stop(daemon)
    with dataset("out.nc") as file:
        assert len(file["T"]) == steps
        for step in range(steps):
            assert np.array_equal(file["T"][step], series(step, length=1 << 22)[0])


@pytest.mark.long
def test_a_variable_is_right_on_both_sides_of_byte_two_to_the_31(lab):
    def model(io):
        layout, own = io.rows("k n", [640, 1 << 20])
        collection = io.collection()
        values = np.arange(1 << 20, dtype="f4") + np.arange(own.start, own.stop, dtype="f4")[:, None]
        io.frame(collection, "out.nc", {io.var(collection, "T", "f4", "time k n", layout): values})

    lab.run(model, 1, 3)
    assert os.path.getsize("out.nc") > 2.5 * 2**30
    assert_planes("out.nc", "T", 640, 1 << 20)


@pytest.mark.parametrize("transport", ["shm", "push", "pull", "tcp"])
@pytest.mark.parametrize(("contexts", "files_each"), [pytest.param(200, 15, marks=pytest.mark.long), (20, 5)])
def test_memory_and_descriptors_level_off(lab, transport, contexts, files_each):
    def model(comm, tag, contexts, files_each):
        descriptors = []
        for context in range(contexts):
            io = s.Context(comm)
            out = s.Series(io, length=5000)
            for step in range(files_each):
                out.write(step, path=f"{tag}/{context}_{step}.nc")
            out.close()
            for step in range(files_each):
                found = io.read(f"{tag}/{context}_{step}.nc", "T", 0, out.layout, len(out.x))
                assert np.array_equal(found, out.x + 1000 * step)
            io.disconnect()
            descriptors.append(len(os.listdir("/proc/self/fd")))
        return descriptors[-1] - descriptors[1]

    def footprint():
        pids = daemon.ranks()
        # Each rank keeps both doorbells, and its buffer for assembling.
        until(
            lambda: all(Path(f"/proc/{pid}/maps").read_text().count("memfd:sluice") == 3 for pid in pids),
            "buffers to be unmapped",
        )
        return np.array([(memory_mib(pid, "RssAnon"), len(os.listdir(f"/proc/{pid}/fd"))) for pid in pids])

    daemon = lab.daemon(2, {"client.transport": transport, "server.input.cache": "8 MiB"})
    lab.job(model, tag="warm-up", contexts=10, files_each=files_each)
    before = footprint()
    assert lab.job(model, tag="run", contexts=contexts, files_each=files_each) == [0, 0]
    growth = footprint() - before
    assert growth[:, 0].max() < 16 and growth[:, 1].max() <= 6, growth
    assert len(os.listdir("run")) == contexts * files_each
    assert_equal(read(f"run/{contexts - 1}_3.nc"), series(3, length=5000))


@MPICH_ONLY
def test_frames_leave_nothing_behind_wherever_the_heap_lies(lab):
    """See move_heap in serving.cpp."""

    def model(io, pid):
        out = s.Series(io, length=1000)
        others = [io.var(out.collection, name, "f4", "time x", out.layout) for name in "UVW"]
        private_kib = []
        for frames in (500, 3000):
            for _ in range(frames):
                ticket = io.frame(out.collection, out.path, dict.fromkeys([out.var, *others], out.x))
            io.wait(ticket)
            private_kib.append(int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]))
        return private_kib[1] - private_kib[0]

    for _ in range(30):
        daemon = lab.daemon(2)
        back = daemon.ranks()[1]
        heap_start = int(Path(f"/proc/{back}/stat").read_text().rpartition(")")[2].split()[44])
        if heap_start & 2**31:
            break
        lab.stop(daemon)
    else:
        pytest.skip("the system does not place heaps at random")
    assert lab.job(model, 1, pid=back)[0] < 200
    assert_equal(read("out.nc", "W")[3499], np.arange(1000))


@pytest.mark.long
def test_communicators_are_given_back(lab):
    def model(comm):
        for _ in range(2100):  # MPICH has 2,048.
            s.Context(comm).disconnect()
        io = s.Context(comm)
        s.Series(io).write(0)
        io.disconnect()

    lab.start(model, 1, 1, {"log.level": "error", "server.poll.control": "1 ms"}).finish(timeout=600)
    assert_equal(read("out.nc"), series(0))
