"""Errors instead of hangs: ranks that lag, and processes that die."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from harness import (
    EABORTED,
    ELOST,
    ESTOPPED,
    ETIMEOUT,
    MPICH_ONLY,
    OFI,
    TRANSPORTS,
    Process,
    assert_all_errors,
    assert_equal,
    assert_error,
    faulty,
    files,
    make_input,
    read,
    series,
    until,
)
from jobs import assert_whole_records, start_endless_writer, still_serves


@pytest.mark.parametrize("servers", [1, 6])
def test_a_rank_that_never_commits_is_named_after_warnings(lab, servers):
    def model(io):
        out = s.Series(io, name="daily")
        out.write(0)
        out.begin_and_put(1)
        if io.rank == 2:
            s.await_file("../timed-out")
            return s.error_of(io.disconnect)
        error = s.error_of(io.wait, io.commit(out.collection))
        assert s.error_of(io.disconnect) == error
        Path("../timed-out").touch()
        return error

    errors = lab.run(model, 3, servers, settings={"server.timeout": "2 s"})
    assert_all_errors(
        errors, ETIMEOUT, "waited 2 s for a ticket", "rank 2 has yet to", "frame 1 of collection 'daily'"
    )
    assert lab.log.split("[error]")[0].count("[warning]") == 2
    assert_equal(read("out.nc"), series(0))


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_model_that_computes_for_many_timeouts_is_left_alone(lab, transport):
    def model(io):
        out = s.Series(io)
        out.write(0)
        out.begin_and_put(1)
        time.sleep(1 + 2 * io.rank)
        ticket = io.commit(out.collection)
        while not io.test(ticket):
            time.sleep(0.05)
        io.comm.Barrier()

    lab.run(model, settings={"server.timeout": "1 s", "client.transport": transport})
    assert_equal(read("out.nc"), series(0, 1))


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_abort_from_one_rank_closes_the_files_with_their_complete_frames(lab, transport):
    def model(io):
        out = s.Series(io, length=1 << 20)
        for step in range(3):
            out.write(step)
        io.comm.Barrier()
        if io.rank == 1:
            io.call("abort", "the solver diverged")
            assert s.error_of(out.write, 3)
        else:
            assert s.error_of(lambda: io.wait(out.write(3)))
        return s.error_of(io.disconnect)

    daemon = lab.daemon(4, {"client.transport": transport})
    assert_all_errors(lab.job(model, 3), EABORTED, "rank 1 aborted: the solver diverged")
    assert_equal(read("out.nc"), series(0, 1, 2, length=1 << 20))
    still_serves(lab, daemon)


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize(("times", "late_s"), [pytest.param(100, 2, marks=pytest.mark.long), (6, 0.2)])
def test_disconnecting_with_writes_queued_reads_unclaimed_and_a_late_rank(lab, transport, times, late_s):
    def model(comm, times, late_s):
        for run in range(times):
            io = s.Context(comm)
            out = s.Series(io, f"{run}.nc", length=100_000)
            for step in range(5):
                time.sleep(late_s if (step, io.rank) == (run % 5, run % 3) else 0)
                out.write(step)
            arrays = np.zeros((2, len(out.x)), "f4")
            io.prefetch(f"{run}.nc", "T", 2, out.layout, arrays[0])
            io.prefetch("never.nc", "T", 0, out.layout, arrays[1], wait_for="1 h")
            io.disconnect()
            assert not arrays.any()

    lab.start(model, 3, 4, {"client.transport": transport}, times=times, late_s=late_s).finish(
        timeout=120 + 2 * times * late_s
    )
    for run in range(times):
        assert_equal(read(f"{run}.nc"), series(*range(5), length=100_000))


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_disconnecting_needs_the_buffer_space_that_an_unclaimed_read_has_taken(lab, transport):
    def model(io):
        out = s.Series(io)
        io.dim(out.collection, "lev", 500)
        levels = io.var(out.collection, "lev", "f8", "lev")
        io.frame(out.collection, "out.nc", {levels: np.arange(500.0), out.var: out.x})
        io.wait(out.write(1))
        layout, _ = io.rows("x", [16_384])
        array = np.zeros(16_384, "f4")  # It is as large as the buffer.
        io.prefetch("in.nc", "T", 0, layout, array)
        io.disconnect()  # Closing the file sends the levels again.
        assert not array.any()

    make_input(time=1, x=16_384)
    settings = {"client.transport": transport, "client.buffer": "64 KiB", "server.timeout": "5 s"}
    lab.run(model, 1, settings=settings)
    assert_equal(read("out.nc"), series(0, 1))
    assert_equal(read("out.nc", "lev"), np.arange(500))


@pytest.mark.parametrize("network", [{}, OFI], ids=["ucx", "ofi"])
def test_the_daemon_survives_killed_clients_and_closes_their_files(lab, network):
    shared_before = set(os.listdir("/dev/shm"))
    daemon = lab.daemon(4, env=network)
    for rank in (0, 1, 1):
        path = f"{len(lab.processes)}.nc"
        job = start_endless_writer(lab, path, env=network)
        os.kill(job.ranks()[rank], signal.SIGKILL)
        until(Path(path).exists, "the dead client's file to be closed", timeout=20)
        job.finish(succeeds=False)
        assert_whole_records(path, 3)
    assert daemon.log.count("has died") == 3
    still_serves(lab, daemon, env=network)
    assert not [name for name in set(os.listdir("/dev/shm")) - shared_before if "sluice" in name]


@pytest.mark.parametrize(
    ("transport", "network"),
    [("push", {}), ("push", OFI), ("pull", {})],
    ids=["push-ucx", "push-ofi", "pull-ucx"],
)
def test_the_daemon_survives_a_client_of_mpi_that_dies_between_transfers(lab, network, transport):
    def model(io):
        out = s.Series(io, length=1 << 18)
        io.wait(out.write(0))
        io.begin(out.collection, "out.nc")
        io.comm.Barrier()
        os.kill(os.getpid(), 9)

    daemon = lab.daemon(2, {"client.transport": transport}, network)
    lab.start(model, env=network).finish(succeeds=False)
    until(Path("out.nc").exists, "the file to be closed", timeout=20)
    assert_whole_records("out.nc", 1)
    still_serves(lab, daemon, env=network)


def test_the_daemon_survives_a_client_whose_liveness_socket_outlasts_it(lab):
    """A dying process's sockets close one by one. Here another process holds the last one longer."""

    def model(io):
        import contextlib
        import socket
        import subprocess

        def is_liveness_socket(number):
            with contextlib.suppress(OSError), socket.fromfd(number, socket.AF_INET, 0) as copy:
                peer = copy.getpeername()
                return isinstance(peer, tuple) and str(peer[1]) in Path("sluice.contact").read_text().split()

        io.wait(s.Series(io).write(0))
        io.comm.Barrier()
        if io.rank == 1:
            numbers = sorted(map(int, os.listdir("/proc/self/fd")))
            liveness_sockets = list(filter(is_liveness_socket, numbers))
            assert liveness_sockets == numbers[-1:], "the highest descriptor is the first to close"
            silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            holder = ["timeout", "60", "sh", "-c", "until [ -e ../seen ]; do sleep 0.1; done; sleep 0.3"]
            subprocess.Popen(holder, pass_fds=liveness_sockets, start_new_session=True, **silent)
            os.kill(os.getpid(), 9)
        time.sleep(60)

    daemon = lab.daemon(2, {"client.transport": "push"}, OFI)
    lab.start(model, env=OFI).finish(succeeds=False)
    until(lambda: "rank 0 has died" in daemon.log, "the rank that mpiexec has killed to be missed")
    Path("../seen").touch()
    until(Path("out.nc").exists, "the file to be closed", timeout=20)
    assert_equal(read("out.nc"), series(0))
    still_serves(lab, daemon, env=OFI)


@pytest.mark.parametrize(
    ("transport", "network"),
    [("shm", {}), ("shm", OFI), ("push", {}), ("pull", {}), ("tcp", {})],
    ids=["shm-ucx", "shm-ofi", "push-ucx", "pull-ucx", "tcp"],
)
@MPICH_ONLY
def test_clients_learn_of_a_killed_daemon_and_recover_has_every_acknowledged_record(lab, transport, network):
    daemon = lab.daemon(4, {"client.transport": transport}, network)
    job = start_endless_writer(lab, env=network)
    os.kill(daemon.ranks()[3], signal.SIGKILL)
    results = job.results(timeout=30)
    for _, error in results:
        assert_error(error, ELOST, "daemon")
    daemon.finish(succeeds=False)
    assert "recovered" in lab.command("sluice", "recover", "out.nc.partial")
    assert_whole_records("out.nc", max(count for count, _ in results))
    assert files() == ["out.nc"]


def test_a_stopped_daemon_is_a_timeout_and_a_stopped_client_blocks_nobody(lab):
    daemon = lab.daemon(2)
    frozen = start_endless_writer(lab, "frozen.nc", clients=1)
    os.kill(frozen.ranks()[0], signal.SIGSTOP)
    job = start_endless_writer(lab, hints={"timeout": "2 s"})
    os.kill(daemon.ranks()[0], signal.SIGSTOP)
    for _, error in job.results():
        assert_error(error, ETIMEOUT, "the daemon does not answer")
    os.kill(daemon.ranks()[0], signal.SIGCONT)
    still_serves(lab, daemon)
    assert_whole_records("frozen.nc", 3)
    assert_whole_records("out.nc", 3)


@pytest.mark.parametrize(
    ("how", "transport"),
    [
        *(("stop", transport) for transport in ("shm", "push", "pull", "tcp")),
        pytest.param("sigterm-to-mpiexec", "shm", marks=MPICH_ONLY),
        ("sigterm-to-a-back", "push"),
    ],
)
def test_stopping_drains_what_is_committed_and_closes(lab, how, transport):
    def model(io):
        out = s.Series(io, length=1 << 21)
        for step in range(8):
            out.write(step)
        out.begin_and_put(8)
        io.comm.Barrier()
        Path("../staged").touch()
        s.await_file("../stopped")
        return s.error_of(io.disconnect)

    daemon = lab.daemon(2, {"client.transport": transport}, faulty("slow"))
    job = lab.start(model)
    until(Path("../staged").exists, "the frames to be staged")
    if how == "stop":
        Process(lab, ["sluice", "stop"]).finish()
        assert files() == ["out.nc"]
    else:
        os.kill(daemon.popen.pid if how == "sigterm-to-mpiexec" else daemon.ranks()[1], signal.SIGTERM)
    daemon.finish(succeeds=None if how == "sigterm-to-mpiexec" else True)
    Path("../stopped").touch()
    assert_all_errors(job.results(), ESTOPPED, "the daemon is stopping")
    assert_equal(read("out.nc"), series(*range(8), length=1 << 21))
    assert not Path("sluice.contact").exists()
