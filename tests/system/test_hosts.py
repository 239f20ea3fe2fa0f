"""Several hosts, in network namespaces."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from harness import (
    ECONNECT,
    ELOST,
    ETIMEOUT,
    MPICH_ONLY,
    assert_all_errors,
    assert_equal,
    read,
    series,
    until,
)
from jobs import assert_whole_records, start_endless_writer
from network import Network

pytestmark = MPICH_ONLY
LISTEN = {"server.listen": "eth0"}


@pytest.fixture
def net(lab):
    network = Network(lab.scratch)
    try:
        try:
            network.build(3)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("network namespaces need iproute2 and privilege")
        yield network
    finally:
        for process in lab.processes:
            process.kill()
        network.remove()


def stop(lab, net, daemon):
    lab.command(*net.on(1), "sluice", "stop")
    daemon.finish()


def test_any_mix_of_hosts_and_transports_gives_the_same_file(lab, net):
    def model(comm, path, transport):
        io = s.Context(comm, transport=transport, buffer="1 MiB")
        cells = np.random.default_rng(1).permutation(50021)[io.share(50021)]
        layout, collection = io.indices("n", [50021], cells), io.collection()
        io.dim(collection, "z", 9)
        var = io.var(collection, "T", "f4", "time z n", layout)
        values = np.arange(9)[:, None] * 50021 + cells
        for step in range(2):
            io.frame(collection, path, {var: values + step})
        assert np.array_equal(io.read(path, "T", 1, layout, values.shape), values + 1)
        (context,) = [each for each in io.query()["contexts"] if each["state"] == "running"]
        comm.Barrier()
        io.disconnect()
        return [(client["host"], client["transport"]) for client in context["clients"]]

    def job(path, hosts, transport="auto", **keywords):
        return lab.run(
            model, 2, mpiexec=net.mpiexec(*hosts), path=path, transport=transport, **{"servers": 0} | keywords
        )[0]

    assert job("one launch.nc", [1, 2, 2, 2], servers=2) == [("node1", "push"), ("node2", "shm")]
    daemon = lab.daemon(4, {"server.listen": "10.77.0.1"}, mpiexec=net.mpiexec(1, 2))
    assert job("far.nc", [3]) == [("node3", "tcp")] * 2
    assert job("mixed.nc", [2, 3]) == [("node2", "shm"), ("node3", "tcp")]
    assert job("push.nc", [3], "push") == [("node3", "push")] * 2
    assert job("pull.nc", [1, 3], "pull") == [("node1", "pull"), ("node3", "pull")]
    status = json.loads(lab.command(*net.on(3), "sluice", "status", "--json"))
    assert [rank["host"] for rank in status["services"][0]["ranks"]] == ["node1", "node2"] * 2
    stop(lab, net, daemon)
    assert len({path.read_bytes() for path in Path().glob("*.nc")}) == 1
    assert_equal(read("far.nc")[0], np.arange(9 * 50021).reshape(9, -1))


def test_a_remote_client_that_meets_a_local_daemon_is_told_what_to_set(lab, net):
    def model(comm):
        return s.error_of(s.Context, comm, wait_for="0")

    daemon = lab.daemon(2, mpiexec=net.mpiexec(1))
    for hosts in [2], [1, 2]:
        assert_all_errors(lab.job(model, mpiexec=net.mpiexec(*hosts)), ECONNECT, "'node1'", "server.listen")
    assert "server.listen" in lab.command(*net.on(2), "sluice", "status", succeeds=False)
    stop(lab, net, daemon)


@pytest.mark.parametrize("transport", ["tcp", pytest.param("push", marks=pytest.mark.long)])
def test_a_cut_link_ends_in_an_error_on_both_sides(lab, net, transport):
    def model(io):
        s.Series(io, "next.nc").write(1)

    lab.daemon(2, LISTEN | {"server.timeout": "3 s"}, mpiexec=net.mpiexec(1))
    job = start_endless_writer(lab, mpiexec=net.mpiexec(2), hints={"transport": transport})
    net.cut(2)
    until(Path("out.nc").exists, "the file to be closed", timeout=20)
    counts, errors = zip(
        *until(lambda: len(found := job.stored()) == 2 and found, "the errors", timeout=20), strict=True
    )
    assert all(code in (ELOST, ETIMEOUT) and "daemon" in message for code, message in errors), errors
    assert_whole_records("out.nc", max(counts))
    lab.job(model, mpiexec=net.mpiexec(3))
    assert_equal(read("next.nc"), series(1))


@pytest.mark.parametrize(
    ("transport", "times"),
    [*(pytest.param(each, 50, marks=pytest.mark.long) for each in ("tcp", "push", "pull")), ("tcp", 4)],
)
def test_remote_clients_killed_in_mid_transfer_spare_the_daemon(lab, net, transport, times):
    def model(io, path):
        out = s.Series(io, path, length=1 << 21)
        for step in range(10_000):
            ticket = out.write(step)
            if step == 1:
                io.wait(ticket)
                Path(f"../{path}").touch()

    daemon = lab.daemon(2, LISTEN | {"client.buffer": "32 MiB"}, mpiexec=net.mpiexec(1))
    descriptors = Path(f"/proc/{daemon.ranks()[0]}/fd")
    before, chance = len(os.listdir(descriptors)), random.Random(0)
    for run in range(times):
        path = f"{run}.nc"
        job = lab.start(model, mpiexec=net.mpiexec(2), hints={"transport": transport}, path=path)
        until(Path(f"../{path}").exists, "the first frames")
        victim = chance.choice(job.ranks())
        time.sleep(chance.random() / 20)
        os.kill(victim, signal.SIGKILL)
        job.finish(succeeds=False)
        until(Path(path).exists, "the file to be closed", timeout=20)
        found = read(path)
        assert len(found) >= 2
        assert_equal(found, series(*range(len(found)), length=1 << 21))
        Path(path).unlink()
    if transport == "tcp":
        until(lambda: len(os.listdir(descriptors)) <= before + 2, "the daemon to let go of them")
    assert daemon.log.count(f"with transport {transport}") == times
    stop(lab, net, daemon)
