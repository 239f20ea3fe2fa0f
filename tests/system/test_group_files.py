"""Files that the members of a group write together."""

import os
import time
from pathlib import Path

import numpy as np
import pytest
import xarray
from harness import (
    BUILD,
    EEXIST,
    EINVAL,
    EMISMATCH,
    FILL,
    ROOT,
    TRANSPORTS,
    assert_all_errors,
    assert_equal,
    dataset,
    files,
    memory_mib,
    read,
    series,
    streams,
    until,
)
from jobs import start_members

FORMATS = ["cdf5", "netcdf4"]


def members(*steps_of_each, length=12):
    """T(time, member, x), with each member's steps as in `series`."""
    records = max(map(len, steps_of_each))
    return np.stack(
        [series(*steps, *[None] * (records - len(steps)), length=length) for steps in steps_of_each], 1
    )


def incomplete(path):
    with dataset(path) as file:
        return file.sluice_incomplete_members.split(), list(np.atleast_1d(file.sluice_member_records))


@pytest.mark.parametrize(("transport", "form"), [("shm", "cdf5"), ("tcp", "netcdf4"), ("push", "cdf2")])
def test_members_of_any_shape_and_service_fill_their_own_indices(lab, transport, form):
    def model(comm, me, transport):
        io = s.Context(comm, service="two" if me == "b" else "one", transport=transport, buffer="16 KiB")
        group, index = io.gather("a b c")
        cells = (
            np.random.default_rng(1).permutation(3000)[io.share(3000)]
            if me == "b"
            else np.arange(3000)[io.share(3000)]
        )
        layout = io.indices("x", [3000], cells) if me == "b" else io.rows("x", [3000])[0]
        out = io.collection(group="g")
        io.dim(out, "z", 2)
        names = {"T": "time member x", "inner": "time z x member", "seed": "member", "own" + me: "time x"}
        t, inner, seed, own = (
            io.var(out, name, "f4", dims, layout if "x" in dims else s.NONE) for name, dims in names.items()
        )
        io.att(out, "by_" + me, me)
        for step in range(3):
            values = cells + 1000.0 * (10 * index + step)
            io.frame(
                out,
                "link/../out.nc" if me == "c" else "out.nc",
                {t: values, inner: [values, -values], seed: [7.0 + index], own: values},
            )
        io.close(out)
        io.fence(group)
        assert os.path.exists("out.nc")
        io.disconnect()

    Path("link").mkdir()
    settings = {"server.services": "{one: {ranks: 3}, two: {}}", "files.format": form}
    daemon = lab.daemon(4, settings, env={"MPIR_CVAR_NUM_CLIQUES": "2"} if transport == "push" else None)
    for job in start_members(lab, model, "abc", ranks=[1, 2, 2], transport=transport):
        job.finish()
    lab.stop(daemon)
    expected = members([0, 1, 2], [10, 11, 12], [20, 21, 22], length=3000)
    assert_equal(read("out.nc"), expected)
    assert_equal(read("out.nc", "inner"), np.stack([expected, -expected], 1).transpose(0, 1, 3, 2))
    assert_equal(read("out.nc", "ownb"), expected[:, 1])
    with xarray.open_dataset("out.nc") as file:
        assert list(file.member) == [0, 1, 2] and list(file.seed) == [7, 8, 9]
        assert (file.sluice_members, file.by_a, file.by_c) == ("a b c", "a", "c")
    assert incomplete("out.nc") == ([], [3, 3, 3]) and files() == ["out.nc"]


@pytest.mark.parametrize("transport", TRANSPORTS[:1] + TRANSPORTS[3:])
def test_a_killed_member_spares_the_rest_and_reads_as_fill(lab, transport):
    def model(io, me):
        _, index = io.gather("a b c d")
        if me == "d":  # It is lost before it has defined anything.
            Path("../d").touch()
            time.sleep(600)
        out = s.Series(io, dims="time member x", group="g")
        for step in range(4):
            if me == "b" and step == 2:
                out.begin_and_put(99)
                io.lookup("half a frame", wait_for="1 h")
            io.wait(out.write(10 * index + step))

    daemon = lab.daemon()
    a, b, c, d = start_members(lab, model, "abcd", hints={"transport": transport})
    until(Path("../d").exists, "the group")
    until(
        lambda: [file["waiting_for"] for file in lab.status()["groups"][0]["files"]] == [["d"]], "the others"
    )
    assert lab.context("a")["waiting"][0]["for"] == "members"
    d.kill()
    a.finish()
    c.finish()
    until(lambda: lab.status()["keys"], "b's last frame")
    assert files() == ["out.nc.partial", "out.nc.partial.journal"]
    b.kill()
    until(Path("out.nc").exists, "the final name")
    assert_equal(read("out.nc"), members([0, 1, 2, 3], [10, 11], [20, 21, 22, 23], []))
    assert incomplete("out.nc") == (["b", "d"], [4, 2, 4, 0])
    lab.stop(daemon)


def test_the_member_that_disagrees_is_named_with_the_item_and_the_others_go_on(lab):
    def model(io, me):
        _, index = io.gather("odd b c")
        errors = []
        for kind in ("length", "type", "units", "fill", "members"):
            odd = kind if me == "odd" else None
            layout, own = io.rows("x", [13 if odd == "length" else 12])
            out = io.collection(kind, group="g")
            io.dim(out, "member", 2 if odd == "members" else 3)
            var = io.var(out, "T", "f8" if odd == "type" else "f4", "time member x", layout)
            io.att(var, "units", "degC" if odd == "units" else "K")
            if odd == "fill":
                io.att(var, "_FillValue", [-1.0])
            ticket = io.frame(out, kind + ".nc", {var: np.arange(own.start, own.stop) + 1000 * index})
            errors.append(s.error_of(io.wait, ticket))
        return errors

    lab.daemon()
    odd, *others = (job.results() for job in start_members(lab, model, ["odd", "b", "c"], ranks=[2, 1, 1]))
    assert others == [[[None] * 5]] * 2
    items = [
        "x=13",
        "variable 'T' as double",
        "'degC' as attribute 'units'",
        "_FillValue float -1",
        "'member' of length 2",
    ]
    for errors, item in zip(zip(*odd, strict=True), items, strict=True):
        assert_all_errors(errors, EMISMATCH, "'odd'", item)
    for path in files():
        assert_equal(read(path), members([], [1], [2]))
        assert incomplete(path)[0] == ["odd"]


@pytest.mark.parametrize("form", FORMATS)
def test_a_member_that_defines_after_the_deadline_still_gets_its_variables_in(lab, form):
    def model(io, me):
        io.gather("a b")
        if me == "b":
            s.await_file("../written")
        out = s.Series(io, dims="time member x", group="g")
        extra = io.var(out.collection, "extra_" + me, "f4", "time x", out.layout)
        for step in range(3 if me == "a" else 2):
            io.begin(out.collection, "out.nc")
            io.put(out.var, out.x + 1000 * step)
            io.put(extra, out.x + 5000)
            if (me, step) == ("a", 2):  # Its frame is open while the file grows.
                io.publish("open")
                Path("../written").touch()
                s.await_file("../extended")
            io.wait(io.commit(out.collection))
        Path("../extended").touch()

    daemon = lab.daemon(3, {"files.format": form})
    (b,) = start_members(lab, model, "b")
    until(lambda: lab.context("b"), "b to connect")
    (a,) = start_members(lab, model, "a", hints={"timeout": "2 s"})
    a.finish()
    b.finish()
    log = lab.stop(daemon)
    assert "has yet to be defined by 'b'" in log and "is begun without 'b'" in log
    assert_equal(read("out.nc"), members([0, 1, 2], [0, 1]))
    assert_equal(read("out.nc", "extra_a"), series(5, 5, 5))
    assert_equal(read("out.nc", "extra_b"), series(5, 5, None))


@pytest.mark.uninstrumented
def test_a_member_far_ahead_waits_for_nobody_and_costs_no_memory(lab):
    def model(io, me):
        _, index = io.gather("fast slow")
        out = s.Series(io, length=1 << 14, dims="time member x", group="g")
        for step in range(1200):
            if (me, step) == ("slow", 1):
                io.lookup("go on", wait_for="1 h")
            if me == "fast" and step in (200, 1199):
                Path(f"../at{step}").touch()
                s.await_file(f"../seen{step}")
            io.wait(out.write(step + index, path=f"{step // 2}.nc"))
        if me == "fast":
            io.publish("go on")

    daemon = lab.daemon()
    jobs = start_members(lab, model, ["fast", "slow"], ranks=[1])
    usage = []
    for step in (200, 1199):
        until(Path(f"../at{step}").exists, "the fast member")
        usage.append(
            [(memory_mib(pid, "RssAnon"), len(os.listdir(f"/proc/{pid}/fd"))) for pid in daemon.ranks()]
        )
        assert not any(name.endswith(".nc") for name in files())
        Path(f"../seen{step}").touch()
    assert np.all(np.diff(usage, axis=0) <= [2, 2]), usage
    for job in jobs:
        job.finish()
    assert len(files()) == 600
    assert_equal(read("599.nc"), members([1198, 1199], [1199, 1200], length=1 << 14))


def test_next_and_existing_act_for_each_member_alone(lab):
    def model(io, me, steps, existing):
        io.gather("a b")
        out = s.Series(io, dims="time member x", group="g", existing=existing)
        error = [s.error_of(io.wait, out.write(step)) for step in steps[me]][-1]
        s.error_of(io.disconnect)
        return error

    def run(existing, **steps):
        return [
            job.results()[0]
            for job in start_members(lab, model, "ab", ranks=[1], steps=steps, existing=existing)
        ]

    lab.daemon()
    assert run("refuse", a=[0, 1, 2], b=[5]) == [None, None]
    assert incomplete("out.nc") == (["b"], [3, 1])
    assert [error[0] for error in run("refuse", a=[9], b=[9])] == [EEXIST, EEXIST]
    assert run("append", a=[3], b=[6, 7, 8]) == [None, None]
    assert_equal(read("out.nc"), members([0, 1, 2, 3], [5, 6, 7, 8]))
    assert incomplete("out.nc") == ([], [4, 4])


@pytest.mark.parametrize("form", FORMATS)
def test_recover_gives_each_member_s_acknowledged_records(lab, form):
    def model(io, me):
        _, index = io.gather("a b")
        out = s.Series(io, dims="time member x", group="g")
        for step in range(4 if me == "a" else 2):
            io.wait(out.write(10 * index + step))
        out.begin_and_put(99, record=1 if me == "a" else s.NEXT)
        io.publish(me)
        time.sleep(600)

    daemon = lab.daemon(3, {"files.format": form})
    start_members(lab, model, "ab")
    until(lambda: len(lab.status()["keys"]) == 2, "the half frames")
    daemon.kill()
    assert "2 of its 2 members are incomplete" in lab.command("sluice", "recover", "out.nc.partial")
    assert_equal(read("out.nc"), members([0, None, 2, 3], [10, 11]))
    assert list(read("out.nc", "member")) == [0, 1] and files() == ["out.nc"]


def daily_model(io, me, first=0, last=8, stops_at=None):
    """It knows nothing of groups. Its steps are of half a day."""
    field, x = io.line_field()
    coordinate = io.var(s.FIELDS, "x", "f8", "x", io.rows("x", [12])[0])
    io.set_clock("noleap", "2000-01-01")
    io.put(coordinate, x)
    if first:
        assert io.restore(me + ".checkpoint") == first * 43200
    for step in range(first + 1, last + 1):
        io.set_time(step * 43200)
        io.put(field, x + 1000 * (10 * int(me[1:]) + (step - 1) // 2))
        if step == 3:
            io.wait(io.checkpoint(me + ".checkpoint"))
        if step == stops_at:
            io.publish("stopped")
            time.sleep(600)


ENSEMBLE = (
    "daily: {group: ens, every: 1 day, split: 2 days, operation: mean, path: '{context}_{start:%d}.nc'}"
)


@pytest.mark.parametrize("form", FORMATS)
def test_the_yaml_makes_an_ensemble_and_a_crashed_member_is_restored_alone(lab, form):
    daemon = lab.daemon(
        3, {"files.format": form}, serve=streams(ENSEMBLE, "groups: {ens: {members: 'm{0..2}'}}")
    )
    others = start_members(lab, daily_model, ["m0", "m2"])
    (crashing,) = start_members(lab, daily_model, ["m1"], stops_at=6)
    for job in others:
        job.finish()
    until(lambda: lab.status()["keys"], "m1 to stop")
    crashing.kill()
    until(Path("ens_03.nc").exists, "the last file")
    assert_equal(read("ens_03.nc"), members([2, 3], [], [22, 23]))
    assert incomplete("ens_03.nc")[0] == ["m1"]
    lab.stop(daemon)

    more = "groups: {ens: {members: [m0, m1, m2], wait_for: 0.2 s}}"
    daemon = lab.daemon(2, {"files.format": form}, serve=streams(ENSEMBLE, more))
    start_members(lab, daily_model, ["m1"], ranks=[3], first=3)[0].finish()
    assert "'m0', 'm2' did not connect" in lab.stop(daemon)
    assert_equal(read("ens_01.nc"), members([0, 1], [10, 11], [20, 21]))
    assert_equal(read("ens_03.nc"), members([2, 3], [12, 13], [22, 23]))
    with xarray.open_dataset("ens_03.nc", decode_times=False) as file:
        assert file["T"].dims == ("time", "member", "x") and file.x.dims == ("x",)
        assert list(file.time / 86400) == [2.5, 3.5] and file.sluice_incomplete_members == ""


@pytest.mark.parametrize("existing", ["refuse", "overwrite"])
def test_members_that_run_one_after_another_keep_each_other_s_parts(lab, existing):
    more = "groups: {ens: {members: m0 m1, wait_for: 0.1 s}}"
    lab.daemon(settings={"files.existing": existing}, serve=streams(ENSEMBLE, more))
    for name in ("m0", "m1"):
        start_members(lab, daily_model, [name], last=4)[0].finish()
    again = start_members(lab, daily_model, ["m1"], last=4)[0].finish(succeeds=existing == "overwrite")
    assert ("'m1' has written it before" in again.log) == (existing == "refuse")
    # A refused member dies of its error, and so does not wait until the file is closed again.
    until(Path("ens_01.nc").exists, "the file to be closed")
    assert_equal(read("ens_01.nc"), members([0, 1], [10, 11]))
    assert incomplete("ens_01.nc") == ([], [2, 2])


def test_of_two_members_that_disagree_one_is_told_the_item(lab):
    def model(io, me):
        field, x = io.line_field()
        io.att(field, "units", me)
        io.set_clock("noleap", "2000-01-01")
        io.set_time(86400)
        io.put(field, x)
        return s.error_of(io.disconnect)

    lab.daemon(serve=streams(ENSEMBLE, "groups: {ens: {members: K degC}}"))
    first, second = (job.results() for job in start_members(lab, model, ["K", "degC"], ranks=[1]))
    assert first == [None]
    assert_all_errors(second, EMISMATCH, "'degC' as attribute 'units' of variable 'T'")


def test_a_member_comes_back_while_the_others_run(lab):
    def idler(io, me):
        out = io.line_field()
        io.set_clock("noleap", "2000-01-01")
        for step in (1, 2, 3, 4, 5):
            io.set_time(step * 86400)
            io.put(out[0], out[1])
        io.publish("idle")
        s.await_file("../end")

    lab.daemon(serve=streams(ENSEMBLE, "groups: {ens: {members: m0 m1}}"))
    (running,) = start_members(lab, idler, ["m0"])
    (crashing,) = start_members(lab, daily_model, ["m1"], stops_at=4)
    until(lambda: len(lab.status()["keys"]) == 2, "both to stop")
    crashing.kill()
    until(Path("ens_03.nc").exists, "the files")
    start_members(lab, daily_model, ["m1"], first=3)[0].finish()
    assert_equal(read("ens_01.nc"), members([0, 0], [10, 11]))
    assert_equal(read("ens_03.nc"), members([0, 0], [12, 13]))
    assert incomplete("ens_03.nc")[0] == []
    Path("../end").touch()
    running.finish()


def test_the_parts_of_a_coupled_model_bring_their_own_fields(lab):
    def model(io, me):
        layout, own = io.rows(me + "_x", [12])
        field = io.var(s.FIELDS, {"air": "T", "sea": "SST"}[me], "f4", f"time {me}_x", layout)
        io.set_clock("noleap", "2000-01-01")
        for step in range(2 if me == "air" else 1):
            io.set_time((step + 1) * 86400)
            io.put(field, np.arange(12.0)[own] + 1000 * step)

    yaml = """
    both: {group: earth, every: 1 day, fields: [T, SST], path: both.nc}
    apart: {group: earth, every: 1 day, fields: [T, SST], path: "{field}.nc"}
    """
    lab.daemon(serve=streams(yaml, "groups: {earth: {members: [air, sea], kind: coupled}}"))
    for job in start_members(lab, model, ["air", "sea"]):
        job.finish()
    assert files() == ["SST.nc", "T.nc", "both.nc"]
    assert_equal(read("both.nc", "SST"), series(0, None))
    assert_equal(read("both.nc"), series(0, 1))
    assert_equal(read("SST.nc", "SST"), series(0))
    assert [incomplete(path)[0] for path in files()] == [[], [], ["sea"]]


def test_a_checkpoint_is_refused_for_a_group_s_stream_that_appends(lab):
    def model(io):
        io.line_field()
        io.set_clock("noleap", "2000-01-01")
        return s.error_of(io.checkpoint, "saved.nc")

    serve = streams("s: {group: g, existing: append}", "groups: {g: {members: model}}")
    assert_all_errors(lab.run(model, serve=serve), EINVAL, "io.yaml:2", "existing: append")


@pytest.mark.uninstrumented
def test_the_ensemble_demo(lab):
    log = lab.command(ROOT / "scripts/demo", "ensemble")
    with xarray.open_dataset(BUILD / "demo/ensemble/ensemble.nc") as file:
        assert file.sizes["member"] == 4 and file.sluice_incomplete_members == "m3", log
        written = file.height.notnull().all(["y", "x"]).sum("time").values
        assert (
            list(written) == list(file.sluice_member_records)
            and 0 < written[2] < written[0] == file.sizes["time"]
        )
        assert not file.height[-1, 0].equals(file.height[-1, 1]) and FILL not in file.height[-1, 0]
