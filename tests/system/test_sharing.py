"""One daemon for many jobs: fairness, services and crews."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from harness import (
    BUILD,
    EEXIST,
    EINVAL,
    assert_all_errors,
    assert_equal,
    faulty,
    files,
    read,
    series,
    until,
)
from jobs import assert_whole_records, start_endless_writer, still_serves

SERVICES = {"server.services": "{history: {ranks: 3}, input: }"}


def test_eight_jobs_at_once_with_one_killed_and_one_stopped(lab):
    def model(io, number):
        out = s.Series(io, f"{number}.nc", length=1 << 18)
        for step in range(12):
            ticket = out.write(step)
            if step == 2:
                io.wait(ticket)
                s.await_file("../go", 100)

    daemon = lab.daemon(4, {"server.crew_size": 1, "client.buffer": "4 MiB"})
    transports = ["shm", "push", "pull", "tcp", "shm", "tcp"]
    jobs = [
        lab.start(
            model, 1 + number % 2, hints={"name": f"job {number}", "transport": transport}, number=number
        )
        for number, transport in enumerate(transports)
    ]
    until(
        lambda: [each["frames"] for each in lab.status()["contexts"]] == [3] * 6, "six jobs to be under way"
    )
    killed = start_endless_writer(lab, "killed.nc")
    stopped = start_endless_writer(lab, "stopped.nc", hints={"transport": "tcp"})
    assert len(lab.status()["contexts"]) == 8
    Path("../go").touch()
    os.kill(stopped.ranks()[1], signal.SIGSTOP)
    os.kill(killed.ranks()[1], signal.SIGKILL)
    for number, job in enumerate(jobs):
        job.finish()
        assert_equal(read(f"{number}.nc"), series(*range(12), length=1 << 18))
    until(Path("killed.nc").exists, "the killed job's file")
    assert_whole_records("killed.nc", 3)
    (left,) = until(
        lambda: (found := lab.status()["contexts"])[1:] == [] and found, "the others to have gone"
    )
    assert [wait["ranks"] for wait in left["waiting"]] == [[1]]
    still_serves(lab, daemon)
    assert_whole_records("stopped.nc", 3)


def test_the_programs_of_one_launch_and_a_job_from_outside_share_a_daemon(lab):
    def member(comm):
        for run in range(3):
            io = s.Context(comm, f"run {run}")
            s.Series(io, f"{run}.nc").write(run)
            io.disconnect()
        s.await_file("outside.nc")

    def outsider(io):
        s.Series(io, "outside.nc").write(7)

    launch = lab.start(member, 2, 3, serve=[":", "-n", 2, BUILD / "docs/examples/minimal"])
    lab.job(outsider, hints={"wait_for": "1 min"})
    launch.finish()
    for name, step in [("0", 0), ("2", 2), ("outside", 7)]:
        assert_equal(read(f"{name}.nc"), series(step))
    assert read("minimal.nc").shape == (3, 4, 5)
    assert not Path("sluice.contact").exists()


@pytest.mark.parametrize("launches", [1, 2])
def test_a_context_picks_its_service_or_gets_the_least_loaded(lab, launches):
    def model(comm):
        error = s.error_of(s.Context, comm, service="histroy")
        contexts = [s.Context(comm, "a", service="input"), *(s.Context(comm, name) for name in "bcd")]
        for step, io in enumerate(contexts):
            s.Series(io, f"{step}.nc").write(step)
        status = contexts[0].query()
        comm.Barrier()
        for io in contexts:
            io.disconnect()
        return error, status

    settings = {"server.services": "{history: {ranks: 3}, input: {ranks: 2}}"}
    daemon = lab.daemon(5, settings) if launches == 2 else None
    errors, statuses = zip(*lab.run(model, 2, 0 if daemon else 5, settings=settings), strict=True)
    assert_all_errors(errors, EINVAL, "no service 'histroy'", "did you mean 'history'")
    for step in range(4):
        assert_equal(read(f"{step}.nc"), series(step))
    if daemon:
        lab.stop(daemon)
    chosen = {each["name"]: each["service"] for status in statuses for each in status["contexts"]}
    assert chosen == {"a": "input", "b": "history", "c": "history", "d": "history"}
    assert (
        "serving with 1 front(s) and 2 back(s) as 'history', 1 front(s) and 1 back(s) as 'input'" in lab.log
    )


def test_services_must_add_up_to_the_ranks(lab):
    log = lab.command(
        "mpiexec",
        "-n",
        3,
        "sluice",
        "serve",
        "--set",
        "server.services=" + SERVICES["server.services"],
        succeeds=False,
    )
    assert log.count("server.services needs at least 4 daemon ranks, but 3 were launched") == 1


def test_a_stuck_service_holds_up_no_other(lab):
    def model(io, path):
        s.Series(io, path).write(1)

    Path("../fault").touch()
    daemon = lab.daemon(4, SERVICES, faulty("stuck", 1))
    stuck = lab.start(model, hints={"name": "stuck", "service": "history"}, path="late.nc")
    until(lambda: lab.context("stuck").get("running_jobs"), "the write to stick")
    lab.job(model, hints={"service": "input"}, path="early.nc")
    assert not Path("late.nc").exists()
    Path("../fault").unlink()
    stuck.finish()
    lab.stop(daemon)
    assert_equal([read("early.nc"), read("late.nc")], [series(1)] * 2)


def test_crews_write_several_files_at_once(lab):
    def model(io):
        first, second = (s.Series(io, f"{name}.nc", length=5000, name=name) for name in ("first", "second"))
        for step in range(4):
            first.write(step)
            second.write(step)
        s.await_file("../seen")

    Path("../fault").touch()
    daemon = lab.daemon(4, {"server.backs_per_node": 3, "server.crew_size": 2}, faulty("stuck", 1))
    job = lab.start(model)
    context = until(lambda: (found := lab.context("model")).get("frames") == 4 and found, "one file's frames")
    assert [(Path(file["path"]).name, file["crew"]) for file in context["files"]] == [
        ("first.nc", 0),
        ("second.nc", 1),
    ]
    assert [wait["crew"] for wait in context["waiting"]] == [0]
    crews = lab.status()["services"][0]["crews"]
    assert [(crew["backs"], crew["open_files"], crew["job"] is None) for crew in crews] == [
        ([1, 3], 1, False),
        ([2], 1, True),
    ]
    Path("../fault").unlink()
    Path("../seen").touch()
    job.finish()
    lab.stop(daemon)
    assert_equal([read("first.nc"), read("second.nc")], [series(*range(4), length=5000)] * 2)


def test_crews_keep_the_order_that_a_model_can_see(lab):
    def model(io):
        os.makedirs("real", exist_ok=True)
        if io.rank == 0:
            os.symlink("real", "link")
        out = s.Series(io, length=1 << 18, existing="append")
        rival = s.Series(io, "real/0.nc", name="rival", existing="append")
        for step in range(12):
            out.write(step, path=f"{['real', 'link'][step % 2]}/{step % 3}.nc")
        open_one = io.read("real/2.nc", "T", 3, out.layout, len(out.x))
        closed_one = io.read("link/1.nc", "T", 3, out.layout, len(out.x))
        assert np.array_equal([open_one, closed_one], [out.x + 11000, out.x + 10000])
        error = s.error_of(io.wait, rival.write(0, path="real/2.nc"))
        s.error_of(io.disconnect)
        return error

    errors = lab.run(model, 2, 5, settings={"server.backs_per_node": 4, "server.crew_size": 1})
    assert_all_errors(errors, EEXIST, "2.nc")
    for first in range(3):
        assert_equal(read(f"real/{first}.nc"), series(*range(first, 12, 3), length=1 << 18))
    assert files() == ["real/0.nc", "real/1.nc", "real/2.nc"]
