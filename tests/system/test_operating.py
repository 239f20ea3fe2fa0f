"""Seeing into a daemon, steering its contexts, its log, and the doctor."""

import json
import os
import re
import socket
import time
from pathlib import Path

import numpy as np
import pytest
from harness import (
    EINVAL,
    ELIMIT,
    ESTOPPED,
    MPICH_ONLY,
    NO_PORTS,
    OPEN_MPI,
    Process,
    assert_all_errors,
    assert_equal,
    assert_error,
    faulty,
    files,
    frozen,
    read,
    series,
    until,
    until_quiet,
)
from jobs import assert_whole_records, start_endless_writer, still_serves


@pytest.mark.parametrize("launches", [1, pytest.param(2, marks=MPICH_ONLY)])
def test_status_shows_who_is_where_and_who_waits_for_whom(lab, launches):
    def model(comm):
        io = s.Context(comm, 'say "hi"\x7e', transport=["shm", "push", "shm"][comm.rank], buffer="1 MiB")
        out = s.Series(io, "a\nb.nc", length=3000, name="daily")
        io.wait(out.write(0))
        io.prefetch("absent.nc", "T", 0, out.layout, array := np.zeros(1000, "f4"), wait_for="1 h")
        if io.rank == 2:
            s.await_file("../seen")
        out.write(1)
        s.await_file("../seen")
        io.disconnect()
        return os.getpid(), array.any()

    daemon = lab.daemon(4) if launches == 2 else None
    job = lab.start(model, 3, 0 if daemon else 4)
    until(Path("sluice.contact").exists, "the contact file")

    def settled():
        found = lab.context('say "hi"~')
        is_there = [client["requests"] for client in found.get("clients", [])] == [3, 3, 0]
        return is_there and [wait["for"] for wait in found["waiting"]] == ["ranks", "file"] and found

    context = until(settled, "two ranks to be ahead")
    text, status = lab.command("sluice", "status"), lab.status()
    daemon_pids = (daemon or job).ranks()[-4:]
    Path("../seen").touch()
    pids = [pid for pid, _ in job.results()]
    here = socket.gethostname()
    assert [
        (
            each["rank"],
            each["host"],
            each["pid"],
            each["transport"],
            each["staged_bytes"],
            each["buffer_bytes"],
        )
        for each in context["clients"]
    ] == [
        (0, here, pids[0], "shm", 4000, 1 << 20),
        (1, here, pids[1], "push", 4000, 1 << 20),
        (2, here, pids[2], "shm", 0, 1 << 20),
    ]
    assert context["files"] == [
        {
            "path": str(Path("a\nb.nc").absolute()),
            "collection": "daily",
            "crew": 0,
            "frames": 1,
            "closing": False,
        }
    ]
    assert (context["state"], context["frames"], context["written_bytes"]) == ("running", 1, 12000)
    assert 0 < context["written_bytes_per_second"] <= 6000
    (service,) = status["services"]
    assert [(rank["role"], rank["pid"]) for rank in service["ranks"]] == list(
        zip(["front", "front", "back", "back"], daemon_pids, strict=True)
    )
    assert all(rank["resident_bytes"] > 1 << 20 for rank in service["ranks"])
    assert 0 < service["promised_bytes"] < service["memory_bytes"] == 1 << 30
    assert "waits    for rank 2 to begin frame 1 of collection 'daily'" in text
    assert "absent.nc' to appear" in text and "a\\x0ab.nc' at crew 0" in text
    assert f"ranks    1 on {here} by push, pids {pids[1]}\n" in text


@pytest.mark.threaded
@pytest.mark.parametrize("servers", [1, 2])
def test_status_answers_while_a_write_does_not_return(lab, servers):
    def model(io):
        s.Series(io).write(0)

    Path("../fault").touch()
    daemon = lab.daemon(servers, env=faulty("stuck"))
    job = lab.start(model)

    def stuck_job():
        job = lab.status()["services"][0]["crews"][0]["job"]
        return job and job["seconds"] > 0.5 and job

    assert until(stuck_job, "the write to stick")["activity"] == "write"
    # A lone daemon rank may have stuck before it heard the commits, and then lists those ranks too.
    assert lab.context("model")["waiting"][-1]["text"] == "crew 0"
    Path("../fault").unlink()
    job.finish()
    still_serves(lab, daemon)
    assert_equal(read("out.nc"), series(0))


def start_before_a_stuck_write(lab, servers, **keywords):
    """Gives a quiet daemon and a job with its second frame begun, so that the next work is the write.
    Touching ../fault has the job commit, and the write stick. The model gives its last two calls' errors."""

    def model(io):
        out = s.Series(io)
        io.wait(out.write(0))
        io.begin(out.collection, out.path)
        Path("../ready").touch()
        s.await_file("../fault")
        io.put(out.var, out.x + 1000)
        ticket = io.commit(out.collection)
        Path("../committed").touch()
        return s.error_of(io.wait, ticket), s.error_of(io.disconnect)

    daemon = lab.daemon(servers, env=faulty("stuck"))
    job = lab.start(model, clients=1, **keywords)
    until(Path("../ready").exists, "the first frame")
    until_quiet(*daemon.ranks())
    return daemon, job


@pytest.mark.threaded
def test_status_answers_a_query_that_came_together_with_the_write(lab):
    daemon, job = start_before_a_stuck_write(lab, servers=1)
    with frozen(*daemon.ranks()):
        Path("../fault").touch()
        until(Path("../committed").exists, "the second frame")
        query = Process(lab, ["sluice", "status", "--json"])
        until_quiet(query.popen.pid)
    assert json.loads(query.finish().log)["contexts"][0]["name"] == "model"
    Path("../fault").unlink()
    assert job.results() == [(None, None)]
    lab.stop(daemon)
    assert_equal(read("out.nc"), series(0, 1))


def test_watch_goes_on_until_the_daemon_ends(lab):
    assert "cannot get the status of the daemon of the contact file 'sluice.contact'" in lab.command(
        "sluice", "status", succeeds=False
    )
    daemon = lab.daemon()
    watcher = Process(lab, ["sluice", "status", "--watch", "--json"])
    until(lambda: watcher.log.count("\n") >= 2, "two reports")
    lab.stop(daemon)
    *reports, last = watcher.finish().log.splitlines()
    assert json.loads(reports[0])["uptime_seconds"] < json.loads(reports[1])["uptime_seconds"]
    assert last == "The daemon has ended."


def test_a_query_lists_the_hints_that_the_calls_take(lab):
    def model(io):
        status = io.query() if io.rank == 1 else None
        return status, s.error_of(io.collection, odd=1), s.error_of(io.call, "query", None)

    status, error, null = lab.run(model)[1]
    assert error[1].endswith(", ".join(status["hints"]["collection"]))
    assert "service" in status["hints"]["connect"] and "pull" in status["capabilities"]["transports"]
    assert [context["name"] for context in status["contexts"]] == ["model"]
    assert_error(null, EINVAL, "json is NULL")


def test_a_paused_context_waits_beyond_its_timeout_while_others_go_on(lab):
    def other(io):
        s.Series(io, "other.nc").write(1)

    daemon = lab.daemon(4, {"server.timeout": "2 s"})
    job = start_endless_writer(lab, hints={"name": "slow one"})
    assert "is paused" in lab.command("sluice", "pause", "slow one")
    start = time.monotonic()
    before = until(
        lambda: not (found := lab.context("slow one"))["running_jobs"] and found, "its jobs to end"
    )
    lab.job(other)
    time.sleep(max(0, start + 5 - time.monotonic()))
    after = lab.context("slow one")
    assert (after["state"], after["frames"], after["waiting"][-1]["for"]) == (
        "paused",
        before["frames"],
        "operator",
    )
    lab.command("sluice", "resume", after["id"])
    until(lambda: lab.context("slow one")["frames"] > before["frames"] + 2, "it to go on")
    lab.command("sluice", "pause", "slow one")
    lab.command("sluice", "end", "slow one")
    assert files() == ["other.nc", "out.nc"]
    counts, errors = zip(*job.results(), strict=True)
    assert_all_errors(errors, ESTOPPED, "'sluice end' was run")
    assert_whole_records("out.nc", max(counts))
    assert "[warning]" not in daemon.log
    still_serves(lab, daemon)


def test_the_time_spent_paused_does_not_count_once_resumed(lab):
    daemon, job = start_before_a_stuck_write(lab, servers=2, hints={"timeout": "3 s"})
    lab.command("sluice", "pause", "model")
    Path("../fault").touch()
    time.sleep(1)
    resumed_at = time.monotonic()
    lab.command("sluice", "resume", "model")
    until(lambda: "has waited" in daemon.log, "the first warning, at half the timeout")
    assert time.monotonic() - resumed_at >= 1.5
    Path("../fault").unlink()
    job.finish()
    still_serves(lab, daemon)


def test_commands_name_one_context_or_do_nothing(lab):
    def model(comm):
        contexts = [s.Context(comm, name) for name in ("twin", "twin", "ocean")]
        Path("../connected").touch()
        s.await_file("../done")
        return [s.error_of(io.disconnect) for io in contexts]

    job = lab.start(model, 1, 2)
    until(Path("../connected").exists, "the contexts")
    assert "could be any of the contexts '#1', '#2'" in lab.command("sluice", "end", "twin", succeeds=False)
    assert "did you mean 'ocean'" in lab.command("sluice", "pause", "ocaen", succeeds=False)
    lab.command("sluice", "end", "#2")
    assert [each["id"] for each in lab.status()["contexts"]] == [1, 3]
    lab.command("sluice", "stop")
    Path("../done").touch()
    (errors,) = job.results()
    for error, cause in zip(errors, ["stop", "end", "stop"], strict=True):
        assert_error(error, ESTOPPED, f"'sluice {cause}' was run")


def test_a_line_from_every_rank_is_logged_once_with_a_count(lab):
    def model(io):
        io.log("spin-up {done} %s")
        if io.rank == 3:
            io.log("CFL is 1.2\n[error] forged", 2)
        io.log("hidden", 0)
        for step in range(200):
            io.log(f"step {step}")
        return [s.error_of(io.log, *bad) for bad in [("x", 9), (None,), ("x" * 5000,)]]

    errors = lab.run(model, 4, 4)[0]
    lines = re.findall(r"\[(\w+)\] context 'model': (.*)", lab.log)[1:-1]
    assert lines.pop(0) == ("info", "spin-up {done} %s (4 times)")
    lines.remove(("warning", "rank 3: CFL is 1.2\\x0a[error] forged"))
    assert lines == [("info", f"step {step} (4 times)") for step in range(200)]
    for error, expected in zip(
        errors, [(EINVAL, "level 9"), (EINVAL, "NULL"), (ELIMIT, "4096")], strict=True
    ):
        assert_error(error, *expected)


@pytest.mark.uninstrumented
def test_the_doctor_finds_all_well_and_leaves_nothing(lab):
    log = lab.command("sluice", "doctor")
    for what in [
        "a write, attached",
        "file locks",
        *(
            f"{way}, in {launches}"
            for way in ("ports", "shm", "push", "pull", "tcp")
            for launches in ("one launch", "two launches")
            if launches == "one launch" or way in ("shm", "tcp") or (way != "ports" and not OPEN_MPI)
        ),
    ]:
        assert re.search(rf"^ok +{what} ", log, re.M), log
    assert ("ompi-server" in log) == OPEN_MPI
    assert "Everything works" in log and os.listdir() == []
    assert "cannot write in 'absent'" in lab.command("sluice", "doctor", "absent", succeeds=False)


@pytest.mark.uninstrumented
def test_the_doctor_says_what_to_set_for_an_mpi_without_ports(lab):
    log = lab.command("sluice", "doctor", env=NO_PORTS, succeeds=False)
    assert re.findall(r"^FAILED (.*?)  ", log, re.M) == ["ports, in one launch"], log
    assert "- Set server.connect to world" in log and re.search(r"^ok +tcp, in two launches", log, re.M)
