"""The daemon's life, its commands, and who gets in."""

import contextlib
import json
import os
import re
import socket
import struct
import time
from pathlib import Path

import pytest
from harness import (
    BUILD,
    ECONNECT,
    EINVAL,
    ELIMIT,
    EMISMATCH,
    MPICH_ONLY,
    OFI,
    ROOT,
    assert_all_errors,
    assert_equal,
    assert_error,
    files,
    read,
    series,
    until,
)

CONNECT_REQUEST = struct.pack("<BIi", 0, 0, 2)


def contact():
    return dict(line.split(" ", 1) for line in Path("sluice.contact").read_text().splitlines())


def dial():
    assert contact()["host"] == "127.0.0.1"
    return socket.create_connection(("127.0.0.1", int(contact()["port"])), timeout=30)


def ask(token, version, question):
    """The raw answer: a tag, and for a failure its code and text."""
    message = struct.pack("<I", len(token)) + token.encode() + struct.pack("<I", version) + question
    with dial() as line, line.makefile("rb") as stream:
        line.sendall(struct.pack("<I", len(message)) + message)
        return stream.read(struct.unpack("<I", stream.read(4))[0])


def write_one(lab, path, step=0, **keywords):
    def model(io, path, step):
        s.Series(io, path).write(step)

    lab.job(model, path=path, step=step, **keywords)
    assert_equal(read(path), series(step))


@pytest.mark.parametrize("network", [{}, OFI], ids=["ucx", "ofi"])
def test_a_daemon_serves_job_after_job_until_it_is_stopped(lab, network):
    daemon = lab.daemon(3, env=network)
    assert Path("sluice.contact").stat().st_mode & 0o777 == 0o600
    for step, transport in enumerate(["shm", "push", "shm"]):
        write_one(
            lab,
            f"{step}.nc",
            step,
            clients=step + 1,
            env=network,
            hints={"name": f"job {step}", "transport": transport},
        )
    log = lab.stop(daemon)
    assert not Path("sluice.contact").exists()
    assert re.search(
        r"\[sluice rank 0 front\] \[info\] context 'job 1': connecting 2 ranks, with transport push", log
    )
    for step in range(3):
        assert re.search(
            rf"report for context 'job {step}'\n  written     48 bytes .* 1 frames\n"
            r"  write rate  [\d.]+ MB/s.*\n"
            r"  clients     [\d.]+ s in the library, [\d.]+ s of it waiting for buffer space.*\n"
            r"  limited by  nothing",
            log,
        )
    assert "[error]" not in log and "WARN" not in log and "ERROR" not in log


def test_jobs_at_once_and_a_client_that_starts_first(lab):
    def model(io, step):
        out = s.Series(io, f"{step}.nc")
        for _ in range(20):
            out.write(step)

    jobs = [
        lab.start(model, step=step, hints={"wait_for": "1 min", "contact": "run/here"}) for step in range(3)
    ]
    daemon = lab.daemon(4, {"server.contact": "run/here"})
    for step, job in enumerate(jobs):
        job.finish()
        assert_equal(read(f"{step}.nc"), series(*[step] * 20))
    lab.command("sluice", "stop", env={"SLUICE_CONTACT": "run/here"})
    daemon.finish()


def test_a_missing_stale_or_broken_contact_file_is_an_error_once_wait_for_is_up(lab):
    def model(comm):
        start = time.monotonic()
        errors = [
            s.error_of(s.Context, comm, contact=name, wait_for="300 ms")
            for name in ("missing", "sluice.contact", "broken")
        ]
        return errors, time.monotonic() - start

    lab.daemon().kill()
    Path("broken").write_text("hello")
    errors, seconds = lab.job(model)[0]
    assert_error(errors[0], ECONNECT, "'missing'", "300 ms", "No such file", "sluice serve")
    assert_error(errors[1], ECONNECT, "'sluice.contact'", "stale")
    assert_error(errors[2], ECONNECT, "'broken'", "not a contact file")
    assert seconds >= 0.9
    assert "no daemon listens" in lab.command("sluice", "stop", succeeds=False)
    lab.daemon()
    write_one(lab, "out.nc")


def test_a_daemon_takes_no_file_that_is_not_its_to_take(lab):
    Path("precious.nc").write_text("data")
    log = lab.command(
        "mpiexec", "-n", 2, "sluice", "serve", "--set", "server.contact=precious.nc", succeeds=False
    )
    assert log.count("will not replace 'precious.nc'") == 1
    assert Path("precious.nc").read_text() == "data"
    lab.daemon()
    assert "another daemon is already serving" in lab.command(
        "mpiexec", "-n", 1, "sluice", "serve", succeeds=False
    )
    write_one(lab, "out.nc")


@MPICH_ONLY
def test_refused_clients_do_not_take_the_daemon_down(lab):
    def model(comm):
        attempts = [
            {"buffer": "0"},
            {"transport": "pigeon"},
            {"timeuot": "1 s"},
            {"timeout": "1 m"},
            {"name": ""},
            {"name": f"rank {comm.rank}"},
            {"contact": "forged", "wait_for": "0"},
            {"buffer": "0" if comm.rank else "1 MiB"},
        ]
        errors = [s.error_of(s.Context, comm, **hints) for hints in attempts]
        crowd = []
        while not (refusal := s.error_of(lambda: crowd.append(s.Context(comm, transport="push")))):
            pass
        for io in crowd:
            io.disconnect()
        return [*errors, refusal]

    daemon = lab.daemon(2, {"server.memory": "1 MiB"})
    Path("forged").write_text(Path("sluice.contact").read_text().replace(contact()["token"], "0" * 64))
    expected = [
        (EINVAL, "'buffer'", "4 KiB"),
        (EINVAL, "'pigeon'"),
        (EINVAL, "did you mean 'timeout'"),
        (EINVAL, "ambiguous"),
        (EINVAL, "empty"),
        (EMISMATCH, "rank 1 names"),
        (ECONNECT, "token"),
        (EINVAL, "'buffer'"),
        (ELIMIT, "refused", "server.memory", "at least 2 MiB"),
    ]
    for errors, wanted in zip(zip(*lab.job(model), strict=True), expected, strict=True):
        assert_all_errors(errors, *wanted)
    write_one(lab, "out.nc", hints={"transport": "push"})
    lab.stop(daemon)


def test_only_the_token_opens_the_door_and_versions_must_match(lab):
    daemon = lab.daemon()
    connect, stop = CONNECT_REQUEST, b"\3"
    assert ask(contact()["token"], 2, connect)[0] == 1
    for question in (connect, stop):
        for token in ("", "f" * 64, contact()["token"][:-1]):
            answer = ask(token, 2, question)
            assert answer[:2] == bytes([0, ECONNECT]) and b"token" in answer
    answer = ask(contact()["token"], 1, stop)
    assert answer[:2] == bytes([0, EMISMATCH]) and b"protocol version 1 and the daemon version 2" in answer
    write_one(lab, "out.nc")
    lab.stop(daemon)


def test_garbage_oversized_and_silent_connections_cost_nothing(lab):
    daemon = lab.daemon()
    descriptors = Path(f"/proc/{daemon.ranks()[0]}/fd")
    before = len(os.listdir(descriptors))
    with contextlib.ExitStack() as stack:
        for _ in range(400):
            stack.enter_context(dial())
        for junk in (b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 4, b"\5\0\0\0hello", b"\0\0\0\0"):
            line = stack.enter_context(dial())
            line.sendall(junk)
            with contextlib.suppress(ConnectionResetError):
                while line.recv(4096):
                    pass
        write_one(lab, "out.nc")
        assert len(os.listdir(descriptors)) < before + 300
    until(lambda: len(os.listdir(descriptors)) < before + 20, "the daemon to drop them")
    lab.stop(daemon)


@MPICH_ONLY
def test_a_client_that_never_comes_pauses_the_daemon_only_briefly(lab):
    daemon = lab.daemon(4)
    token = contact()["token"]
    context = ask(token, 2, CONNECT_REQUEST)[1:9]
    message = struct.pack(
        "<I64sIB8sI5sIii", 64, token.encode(), 2, 1, context, 5, b"ghost", 2, 1, 1
    ) + struct.pack("<IBq?i?", 1, 1, 1 << 20, True, -1, False)
    with dial() as line:
        line.sendall(struct.pack("<I", len(message)) + message)
        until(lambda: "'ghost': connecting" in daemon.log, "the accept")
        assert lab.context("ghost")["state"] == "running"
        until(lambda: "report for context 'ghost'" in daemon.log, "the accept to time out")
    assert "did not complete its connection" in daemon.log
    write_one(lab, "out.nc")
    lab.stop(daemon)


def test_run_passes_arguments_as_they_are(lab):
    Path("io config.yaml").write_text("files: {format: cdf1}")
    Path("model.sh").write_text(
        '[ "$PMI_RANK$PMIX_RANK" = 0 ] && printf "<%s>" "$@" > arguments; exec "$MODEL"'
    )
    words = [":", "", "two words", "-n", "[a,b]", "$HOME", "'"]
    env = {"MODEL": str(BUILD / "docs/examples/minimal")}
    lab.command(
        "sluice",
        "run",
        "-n",
        2,
        "--servers",
        3,
        "-c",
        "io config.yaml",
        "--",
        "sh",
        "model.sh",
        *words,
        env=env,
    )
    assert Path("arguments").read_text() == "".join(f"<{word}>" for word in words)
    assert Path("minimal.nc").read_bytes()[:4] == b"CDF\1"
    line = lab.command(
        "sluice", "run", "-n", 64, "--servers", 4, "--dry-run", "-c", "io config.yaml", "--", "true"
    )
    assert re.fullmatch(r"mpiexec -n 64 true : -n 4 \S+/sluice serve '--config=io config.yaml'\n", line)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--servers", 0, "--", "true"], "at least one daemon rank"),
        (["--set", "client.buffer=0", "--", "true"], "client.buffer: '0' is out of range"),
        (["-c", "absent.yaml", "--", "true"], "'absent.yaml': No such file"),
        (["--", "no-such-model"], "cannot find the program 'no-such-model'"),
    ],
)
def test_run_refuses_at_once(lab, words, message):
    assert message in lab.command("sluice", "run", "-n", 1, *words, succeeds=False)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"server.memry": 1}, "did you mean 'memory'"), ({"server.backs_per_node": 2}, "leaves no front")],
)
def test_a_bad_configuration_ends_the_whole_launch_with_one_message(lab, settings, message):
    def model(io):
        s.Series(io).write(0)

    assert lab.start(model, 2, 2, settings).finish(succeeds=False).log.count(message) == 1
    assert files() == []


def test_check_explains_the_examples_and_places_errors(lab):
    examples = ROOT / "config/examples"
    Path("empty.yaml").touch()
    meaning = {
        path.stem: lab.command("sluice", "check", path).split("\n", 1)[1]
        for path in [Path("empty.yaml"), *examples.iterdir()]
    }
    assert meaning["defaults"] == meaning["empty"]
    assert re.search(
        r"collections.restart.sync +true +an acknowledged frame outlives a power cut", meaning["production"]
    )
    Path("bad.yaml").write_text("client:\n  transport: shm\n  bufer: 1 GiB\n")
    assert "bad.yaml:3: client.bufer: unknown key; did you mean 'buffer'?" in lab.command(
        "sluice", "check", "bad.yaml", succeeds=False
    )


def test_a_model_that_forgets_to_disconnect_keeps_its_output(lab):
    def model(comm):
        s.Series(s.Context(comm)).write(3)

    lab.run(model)
    assert_equal(read("out.nc"), series(3))


def test_the_trace_shows_clients_fronts_and_backs(lab):
    def model(io):
        out = s.Series(io, length=100_000)
        for step in range(3):
            out.write(step)

    start = time.monotonic()
    lab.run(model, serve=["--trace", "trace.json"], hints={"name": 'say "hi"\\', "transport": "push"})
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    processes = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    bars = [event for event in events if event["ph"] == "X"]
    kinds = [(processes[bar["pid"]], bar["name"]) for bar in bars]
    assert kinds.count(('context say "hi"\\ #1', "sluice_put")) == 6
    assert (
        kinds.count(("fronts", "fetch"))
        == kinds.count(("backs", "write"))
        == kinds.count(("backs", "commit"))
        == 3
    )
    assert all(0 <= bar["ts"] <= bar["ts"] + bar["dur"] <= (time.monotonic() - start) * 1e6 for bar in bars)
