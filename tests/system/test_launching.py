"""The other ways to launch: without ports, in one executable, and attached."""

import os
import time
from pathlib import Path

import numpy as np
import pytest
from harness import (
    ATTACHED,
    BUILD,
    EABORTED,
    ECONNECT,
    EINVAL,
    EMISMATCH,
    ERANGE,
    ETIMEOUT,
    NO_PORTS,
    OPEN_MPI,
    ROOT,
    assert_all_errors,
    assert_equal,
    assert_error,
    files,
    read,
    series,
)

WORLD = {"server.connect": "world"}


def test_every_way_to_launch_gives_the_same_files(lab):
    def take_files():
        found = {name: Path(name).read_bytes() for name in files()}
        for name in found:
            Path(name).unlink()
        return found

    yaml, model = ROOT / "docs/examples/shallow_water.yaml", BUILD / "docs/examples/shallow_water"
    run = ["sluice", "run", "-n", 2, "-c", yaml]
    lab.command(*run, "--", model)
    expected = take_files()
    assert len(expected) == 3
    lab.command(*run, "--set=server.connect=world", "--set=client.transport=pull", "--", model, env=NO_PORTS)
    assert take_files() == expected
    lab.command(*run, "--servers=4", "--set=server.crew_size=1", "--set=client.transport=tcp", "--", model)
    assert take_files() == expected
    lab.command("mpiexec", "-n", 2, model, env={"SLUICE_CONTACT": f"attached:{yaml}"})
    assert take_files() == expected


def test_without_ports_a_separate_daemon_takes_shm_and_tcp(lab):
    def model(comm):
        for step, transport in enumerate(["auto", "tcp"]):
            io = s.Context(comm, transport=transport)
            s.Series(io, f"{step}.nc").write(step)
            io.disconnect()
        return s.error_of(s.Context, comm, transport="push")

    log = lab.command("mpiexec", "-n", 2, "sluice", "serve", env=NO_PORTS, succeeds=False)
    assert log.count("set server.connect to world") == 1
    daemon = lab.daemon(2, WORLD, NO_PORTS)
    assert_all_errors(lab.job(model), EINVAL, "needs an MPI port for transport push", "use auto or tcp")
    lab.stop(daemon)
    assert_equal([read("0.nc"), read("1.nc")], [series(0), series(1)])


def test_one_launch_needs_no_contact_file(lab):
    def model(io):
        s.Series(io).write(0)

    Path("precious").write_text("data")
    lab.run(model, settings={"server.contact": "precious"})
    assert_equal(read("out.nc"), series(0))
    assert Path("precious").read_text() == "data" and "'sluice status' cannot reach this daemon" in lab.log


def test_some_ranks_of_one_executable_become_the_daemon(lab):
    launch = ["mpiexec", "-n", 5, BUILD / "docs/examples/one_executable"]
    Path("../bad.yaml").write_text("files:\n  fromat: cdf1")
    log = lab.command(*launch, "../bad.yaml", succeeds=False)
    assert log.count("bad.yaml:2: files.fromat: unknown key") == 3 and files() == []
    Path("../io.yaml").write_text("files: {format: cdf1}")
    assert "done (3 times)" in lab.command(*launch, "../io.yaml")
    assert read("answer.nc", "answer") == 42 and Path("answer.nc").read_bytes()[:4] == b"CDF\1"


@pytest.mark.parametrize("env", [{}, {"MPIR_CVAR_NUM_CLIQUES": "2"}], ids=["one-node", "two-nodes"])
def test_attached_tickets_are_done_on_return_and_the_model_may_synchronise_anywhere(lab, env):
    def model(io):
        def meet():
            request = io.comm.Ibarrier()
            while not request.Test():
                time.sleep(0.001)

        out = s.Series(io, length=1 << 18)
        errors = []
        for step in range(3):
            io.begin(out.collection, "out.nc")
            meet()
            errors.append(
                s.error_of(io.put, out.var, out.x + (1e300 if (step, io.rank) == (1, 0) else 1000 * step))
            )
            meet()
            ticket = io.commit(out.collection)
            meet()
            errors.append(s.error_of(lambda ticket=ticket: io.test(ticket) or 1 / 0))
        array = np.zeros(len(out.x), "f4")
        io.prefetch("out.nc", "T", 2, out.layout, array)
        meet()
        assert np.array_equal(array, out.x + 2000)
        io.close(out.collection)
        assert os.path.exists("out.nc")
        status = io.query()
        assert status["attached"] and len(status["contexts"][0]["clients"]) == 3
        return errors

    errors = list(
        zip(*lab.job(model, 3, env=ATTACHED | env, threads=False, hints={"buffer": "64 KiB"}), strict=True)
    )
    assert_error(errors[2][0], ERANGE, "'T'")
    assert_all_errors(errors[3], ERANGE, "'T'", "record 1")
    assert errors[1] == errors[5] == (None,) * 3
    assert_equal(read("out.nc"), series(0, None, 2, length=1 << 18))


def test_attached_refuses_services_and_bad_configurations(lab):
    def model(comm):
        attempts = [
            {"service": "history"},
            *({"contact": f"attached:../{name}.yaml"} for name in ("services", "bad", "absent")),
        ]
        return [s.error_of(s.Context, comm, **hints) for hints in attempts]

    Path("../services.yaml").write_text("server: {services: {history: }}")
    Path("../bad.yaml").write_text("clinet: {}")
    errors = list(zip(*lab.job(model, env=ATTACHED), strict=True))
    assert_all_errors(errors[0], EINVAL, "services need a daemon")
    assert_all_errors(errors[1], EINVAL, "server.services needs a daemon")
    assert_all_errors(errors[2], EINVAL, "bad.yaml:1", "did you mean 'client'")
    assert "absent.yaml" in errors[3][1][1]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("abort", (EABORTED, "rank 1 aborted: it diverged")),
        ("disagree", (EMISMATCH, "rank 1 went on to close the file")),
        ("lag", (ETIMEOUT, "rank 1 has yet to begin frame 1")),
    ],
)
def test_attached_a_failed_context_keeps_its_complete_frames(lab, fault, expected):
    def model(comm, fault):
        io = s.Context(comm, timeout="2 s" if fault == "lag" else "1 min")
        out = s.Series(io)
        out.write(0)
        if io.rank != 1:
            assert s.error_of(out.write, 1)
        elif fault == "abort":
            io.call("abort", "it diverged")
        elif fault == "disagree":
            assert s.error_of(io.wait, io.close(out.collection))
        comm.Barrier()
        error = s.error_of(io.disconnect)
        io = s.Context(comm)
        s.Series(io, "next.nc").write(5)
        io.disconnect()
        return error

    assert_all_errors(lab.job(model, 3, env=ATTACHED, fault=fault), *expected)
    assert_equal([read("out.nc"), read("next.nc")], [series(0), series(5)])


def test_attached_the_others_do_not_wait_for_ever_for_rank_0(lab):
    def model(io):
        out = s.Series(io)
        out.write(0)
        error = s.error_of(out.write, 1) if io.rank else None
        io.comm.Barrier()
        assert s.error_of(io.disconnect)
        return error

    errors = lab.job(model, env=ATTACHED, hints={"timeout": "1 s"})
    assert_error(errors[1], ETIMEOUT, "rank 0, which leads an attached context, makes no call")
    assert_equal(read("out.nc"), series(0))


def test_the_engine_is_loaded_only_when_attached(lab):
    def model(comm):
        def is_loaded():
            return "libpnetcdf" in Path("/proc/self/maps").read_text()

        s.Context(comm).disconnect()
        before = is_loaded()
        s.Context(comm, contact="attached").disconnect()
        return before, is_loaded()

    assert np.array_equal(lab.run(model, 1), [[False, True]])


@pytest.mark.skipif(not OPEN_MPI, reason="MPICH needs none")
def test_open_mpi_without_its_name_server_is_told_what_to_start(lab):
    def model(comm):
        return s.error_of(s.Context, comm, transport="push")

    daemon = lab.daemon()
    assert_all_errors(lab.job(model), ECONNECT, "ompi-server")
    lab.stop(daemon)


@pytest.mark.uninstrumented
def test_a_model_and_a_daemon_on_different_mpi_libraries_name_both(lab):
    def model(comm):
        return s.error_of(s.Context, comm)

    daemon = lab.daemon(env={"LD_PRELOAD": str(BUILD / "tests/libother-mpi.so")})
    assert_all_errors(lab.job(model), EMISMATCH, "the daemon on", " 0.1", "one MPI library")
    lab.stop(daemon)
