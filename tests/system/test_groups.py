"""Forming groups, their fences, events and the directory."""

import os
import time
from pathlib import Path

from harness import (
    ATTACHED,
    EABORTED,
    EABSENT,
    EBADID,
    EEXIST,
    EINVAL,
    ELIMIT,
    ELOST,
    EORDER,
    ESTOPPED,
    ETIMEOUT,
    assert_all_errors,
    assert_error,
    until,
)
from jobs import start_members


def test_members_answer_before_and_after_the_invitation_or_connect_later(lab):
    def model(io, me):
        events = []
        io.on("any", lambda *event: events.append(event[:4]))
        if me == "a":
            io.lookup("early has joined", wait_for="1 min")
            io.lookup("no has declined", wait_for="1 min")
            group, ticket = io.invite("early a no late")
            assert not io.test(ticket)
            Path("../invited").touch()
        elif me == "late":
            joined = []
            io.poll_until(lambda: events)
            if io.rank == 0:  # Its answer counts, whatever the others say and whenever they do.
                joined.append(io.join())
            io.poll_until(lambda: len(events) > 1)
            group, ticket = joined[0] if joined else io.join(accept=False)
        else:
            group, ticket = io.join(accept=me != "no")
            io.publish("no has declined" if me == "no" else "early has joined")
        io.wait(ticket)
        if me == "no":
            return s.await_file("../invited")
        members, size, index = c.c_char_p(), c.c_int(), c.c_int()
        io.call("group_members", group, c.byref(members), c.byref(size), c.byref(index))
        io.fence(group)
        return members.value, size.value, index.value, [each for each in events if each[2] != "no"][:2]

    daemon = lab.daemon()
    early, inviter, decliner = start_members(lab, model, ["early", "a", "no"])
    until(Path("../invited").exists, "the invitation")
    (group,) = until(lambda: lab.status()["groups"], "the group")
    assert [member["state"] for member in group["members"]] == ["member", "member", "declined", "invited"]
    assert "group 'g' in service 'default': not formed" in lab.command("sluice", "status")
    (late,) = start_members(lab, model, ["late"], ranks=[2])
    invited, formed = ("invited", "g", "a", "early a no late"), ("formed", "g", "", "")
    assert early.results() == [(b"early a no late", 4, 0, [invited, formed])]
    assert [(*result[:3], result[3][0]) for result in inviter.results()] == [
        (b"early a no late", 4, 1, formed)
    ] * 2
    assert late.results() == [(b"early a no late", 4, 3, [invited, formed])] * 2
    decliner.finish()
    until(lambda: not lab.status()["groups"], "the group to go with its members")
    lab.stop(daemon)


def test_forming_fails_at_the_deadline_and_can_be_tried_again(lab):
    def model(io):
        silent = s.error_of(io.wait, io.invite("model b c")[1])
        uninvited = s.error_of(io.wait, io.join(group="other")[1])
        group, ticket = io.invite("model")
        io.wait(ticket)
        io.fence(group)
        return silent, uninvited

    silent, uninvited = zip(*lab.run(model, hints={"timeout": "1 s"}), strict=True)
    assert_all_errors(silent, ETIMEOUT, "group 'g'", "'b', 'c' did not answer within 1 s")
    assert_all_errors(uninvited, ETIMEOUT, "no invitation to the group 'other'")


def test_a_fence_waits_for_all_and_for_their_frames_and_not_for_those_that_left(lab):
    def model(io, me):
        group, _ = io.gather("a b c")
        if me == "c":
            return io.call("group_leave", group), s.error_of(io.fence, group)
        if me == "b":
            s.await_file("../go")
            out = s.Series(io, length=1 << 20)
            out.write(0)
            io.close(out.collection)
        io.fence(group)
        assert os.path.exists("out.nc")
        if me == "a":
            io.call("group_dissolve", group)
            return None, s.error_of(io.fence, group)
        return None, s.error_of(io.fence, group)

    daemon = lab.daemon()
    a, b, c = start_members(lab, model, "abc")
    assert_error(c.results()[0][1], EORDER, "group 'g'")
    until(lambda: lab.status()["groups"][0]["fence_waiting_for"] == ["b"], "a's fence")
    Path("../go").touch()
    assert_error(a.results()[0][1], EORDER, "there is no group 'g'")
    assert {error[0] for _, error in b.results()} in ({EABORTED}, {EORDER})
    lab.stop(daemon)


def test_a_fence_fails_for_a_member_that_is_late_or_lost_and_the_context_lives_on(lab):
    def model(io, me):
        lost = []
        io.on("lost", lambda *event: lost.append(event[:4]))
        group, _ = io.gather("a b")
        if me == "b":
            time.sleep(600)
        late = s.error_of(io.fence, group)
        Path("../late").touch()
        io.poll_until(lambda: lost)
        never = s.error_of(io.fence, group)
        io.wait(s.Series(io).write(0))
        return late, lost[0], never

    daemon = lab.daemon()
    (b,) = start_members(lab, model, "b")
    until(lambda: lab.context("b"), "b to connect")
    (a,) = start_members(lab, model, "a", ranks=[2], hints={"timeout": "2 s"})
    until(Path("../late").exists, "the first fence")
    b.kill()
    late, lost, never = zip(*a.results(), strict=True)
    assert_all_errors(late, ETIMEOUT, "fence 1 of the group 'g' for 'b'")
    assert lost[0][:3] == ("lost", "g", "b") and "has died" in lost[0][3]
    assert_all_errors(never, ELOST, "fence 2", "'b'")
    lab.stop(daemon)


def test_handlers_run_inside_calls_and_can_be_removed(lab):
    def model(io, me):
        import threading

        if me == "talker":
            io.lookup("listening", wait_for="1 min")
            io.raise_event("news", "listener", b"a\0b" if io.rank == 0 else b"")
            Path("../raised").touch()
            io.lookup("deaf", wait_for="1 min")
            io.raise_event("more")
            io.publish("done")
            return s.error_of(io.raise_event, "news", "nobody"), io.lookup("bye", wait_for="1 min")
        heard, refusals = [], []

        def hear(*event):
            heard.append((*event, threading.current_thread() is threading.main_thread()))
            refusals.extend(
                [s.error_of(io.publish, "k"), s.error_of(io.call, "disconnect"), s.error_of(io.log, "heard")]
            )

        handler = io.on("raised", hear)
        io.on("write failed", lambda *event: heard.append(event[3]))
        io.publish("listening")
        before = len(heard)
        s.await_file("../raised")
        time.sleep(0.2)
        assert len(heard) == before
        io.poll_until(lambda: heard)
        io.call("remove_handler", handler)
        assert s.error_of(io.call, "remove_handler", handler)
        io.publish("deaf")
        io.lookup("done", wait_for="1 min")
        failure = s.error_of(io.wait, s.Series(io, "/proc/no/out.nc").write(0))
        io.publish("bye")
        stopping = []
        io.on("stopping", lambda *event: stopping.append(event[3]))
        Path(f"../ready{io.rank}").touch()
        stopped = s.error_of(io.poll_until, lambda: False)
        s.error_of(io.disconnect)
        return heard[:2], failure, refusals, stopping, stopped

    daemon = lab.daemon()
    talker, listener = start_members(lab, model, ["talker", "listener"], ranks=[2])
    assert_error(talker.results()[0][0], EABSENT, "'nobody'")
    until(lambda: Path("../ready0").exists() and Path("../ready1").exists(), "the listener")
    lab.stop(daemon)
    for heard, failure, refusals, stopping, stopped in listener.results():
        assert heard == [("raised", "news", "talker", "", b"a\0b", True), failure[1]]
        assert [error and error[0] for error in refusals] == [EORDER, EORDER, None]
        assert "the daemon is stopping" in stopping[0] and stopped[0] == ESTOPPED


def test_a_context_that_makes_no_call_is_sent_only_so_many_events(lab):
    def model(io, me):
        if me == "busy":
            heard = []
            io.on("raised", lambda *event: heard.append(event[1]))
            io.publish("here")
            Path("../away").touch()
            s.await_file("../full")
            io.poll_until(lambda: len(heard) == 256)
            io.publish("back")
            io.poll_until(lambda: len(heard) == 257)
            return heard
        s.await_file("../away")
        errors = [s.error_of(io.raise_event, str(i)) for i in range(257)]
        Path("../full").touch()
        io.lookup("back", wait_for="1 min")
        io.raise_event("again")
        return errors

    lab.daemon()
    busy, noisy = start_members(lab, model, ["busy", "noisy"], ranks=[1])
    (errors,) = noisy.results()
    assert not any(errors[:256])
    assert_error(errors[256], ELIMIT, "'busy'")
    assert busy.results() == [[*map(str, range(256)), "again"]]


def test_one_answer_serves_all_who_wait_and_keys_go_with_their_context(lab):
    def model(io, me):
        if me == "owner":
            io.publish("port", b"old")
            io.publish("port", b"\0\xff" * 1000)
            io.publish("gone", b"x")
            io.call("withdraw", "gone")
            io.publish("ready", b"yes" if io.rank == 0 else b"ignored")
            time.sleep(600)
        if me == "doomed":
            io.lookup("never", wait_for="1 h")
        found = [io.lookup("ready", wait_for="1 h"), io.lookup("port")]
        errors = [s.error_of(io.lookup, "gone"), s.error_of(io.lookup, "gone", wait_for="0.1 s")]
        return found, *errors, s.error_of(io.publish, "port"), s.error_of(io.call, "withdraw", "port")

    def keys():
        return {key["key"]: (key["owner"], sorted(key["waiters"])) for key in lab.status()["keys"]}

    daemon = lab.daemon(settings={"server.timeout": "2 s"})
    *waiters, doomed = start_members(lab, model, ["w1", "w2", "doomed"])
    until(lambda: keys() == {"ready": (None, ["w1", "w2"]), "never": (None, ["doomed"])}, "the look-ups")
    time.sleep(2.5)  # A look-up's own deadline outlasts the timeout.
    (owner,) = start_members(lab, model, ["owner"], ranks=[2])
    for found, absent, late, taken, kept in [result for job in waiters for result in job.results()]:
        assert found == [b"yes", b"\0\xff" * 1000]
        assert_error(absent, EABSENT, "no key 'gone'")
        assert_error(late, ETIMEOUT, "'gone'", "100 ms")
        assert_error(taken, EEXIST, "'port'", "'owner'")
        assert_error(kept, EEXIST, "'port'", "'owner'")
    assert "key 'port': 1.95 KiB from 'owner'" in lab.command("sluice", "status")
    owner.kill()
    doomed.kill()
    until(lambda: not keys(), "the keys to go")
    lab.stop(daemon)


def test_bad_calls_on_groups(lab):
    def model(io):
        group, ticket = io.invite("model")
        io.wait(ticket)
        layout, _ = io.rows("member", [4])
        shared = io.collection(group="g")
        stray = s.Series(io, group="other")
        for i in range(15):
            io.publish(f"k{i}", bytes(65536))
        return [
            s.error_of(io.invite, "a,model"),
            s.error_of(io.invite, "model a a", "h"),
            s.error_of(io.wait, io.invite("model b")[1]),
            s.error_of(io.call, "group_invite", None, "model", None, None),
            s.error_of(io.fence, shared),
            s.error_of(io.call, "free", group),
            s.error_of(io.var, shared, "T", "f4", "member time"),
            s.error_of(io.var, shared, "T", "f4", "time member", layout),
            s.error_of(io.collection, group="g", scope="rank"),
            s.error_of(io.wait, stray.write(0)),
            s.error_of(io.publish, ""),
            s.error_of(io.publish, "big", bytes(65537)),
            s.error_of(io.publish, "one too many", bytes(65536)),
            s.error_of(io.lookup, "k", wait="1 s"),
            s.error_of(io.call, "add_handler", 9, None, None, None),
            s.error_of(io.call, "poll", c.c_double(float("nan"))),
        ]

    expected = [
        (EINVAL, "separated by spaces"), (EINVAL, "'a' is listed twice"), (EEXIST, "already a group 'g'"),
        (EINVAL, "name is NULL"), (EBADID, "it is a collection"), (EBADID, "it is a group"),
        (EINVAL, "before 'member'"), (EINVAL, "not in a layout"), (EINVAL, "scope=rank"),
        (EORDER, "there is no group 'other'"), (EINVAL, "empty"), (ELIMIT, "64 KiB"), (ELIMIT, "1 MiB"),
        (EINVAL, "'wait_for'"), (EINVAL, "kind 9"), (EINVAL, "nan"),
    ]  # fmt: skip
    for errors, (code, words) in zip(zip(*lab.run(model), strict=True), expected, strict=True):
        assert_all_errors(errors, code, words)


def test_an_attached_context_has_no_groups(lab):
    def model(io):
        return (
            s.error_of(io.invite, "model"),
            s.error_of(io.collection, group="g"),
            s.error_of(io.publish, "k"),
        )

    for error in lab.job(model, 1, env=ATTACHED)[0]:
        assert_error(error, EINVAL, "attached")
