"""Prefetching: layouts, buffers, the cache, held reads and bad reads."""

import os
import re
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import (
    ATTACHED,
    EBADID,
    EINVAL,
    EIO,
    ELIMIT,
    EMISMATCH,
    ERANGE,
    OFI,
    assert_all_errors,
    assert_equal,
    assert_error,
    frozen,
    make_input,
    memory_mib,
    series,
    until,
    until_quiet,
)

TWO_NODES = {"MPIR_CVAR_NUM_CLIQUES": "2"}
WAYS = {
    "shm": {},
    "push": {"settings": {"client.transport": "push"}},
    "push-ofi-no-thread": {"settings": {"client.transport": "push"}, "env": OFI, "threads": False},
    "pull-no-thread": {"settings": {"client.transport": "pull"}, "threads": False},
    "tcp": {"settings": {"client.transport": "tcp"}},
    "crews": {"servers": 5, "env": TWO_NODES, "settings": {"server.crew_size": 2}},
    "attached": {"servers": 0, "env": ATTACHED},
    "exchange": {"servers": 4, "env": TWO_NODES},
    "by-node": {"servers": 4, "env": TWO_NODES, "settings": {"server.input.sharing": "node"}},
    "tiny": {"servers": 3, "settings": {"client.buffer": "4 KiB"}},
    "one-rank": {"servers": 1},
}


def bytes_read(log):
    """From the file system, for each context in the order of their ends."""
    return [int(number) for number in re.findall(r"read +(\d+) bytes", log)]


@pytest.mark.threaded
@pytest.mark.parametrize("way", WAYS)
def test_any_layout_is_filled_with_its_halos(lab, way):
    def model(io):
        own = io.share(11)
        blocks = [([own.start, 0], [own.stop - own.start, 5]), ([own.start, 5], [own.stop - own.start, 8])]
        halo = io.blocks("y x", [11, 13], blocks[io.rank % 2 :], [1, 2])
        view = io.view(io.blocks("j i", [11, 13], blocks[:1]), "j z i", [2, 1, 0], [0, 0, 1])
        listed = io.indices("y x", [11, 13], [5, -1, 142, 5, io.rank])
        rows = own.stop - own.start
        size = sum(7 * (rows + 2) * (count[1] + 4) for _, count in blocks[io.rank % 2 :])
        return (
            own,
            io.read("in.nc", "T", 2, halo, size),
            io.read("in.nc", "T", 1, view, (rows + 2, 8, 6), "f8", dims="y x"),
            io.read("in.nc", "T", s.NONE, listed, (3, 7, 5), "i4"),
            io.read("in.nc", "T", 0, s.NONE, (7, 11, 13)),
        )

    values = make_input(time=3, z=7, y=11, x=13)
    for rank, (own, halo, view, listed, whole) in enumerate(lab.run(model, 3, **WAYS[way])):
        padded = np.pad(values[2], ((0, 0), (1, 1), (2, 2)), constant_values=77)[:, own.start : own.stop + 2]
        parts = [padded[:, :, :9].ravel(), padded[:, :, 5:].ravel()]
        assert_equal(halo, np.concatenate(parts[rank % 2 :]))
        padded = np.pad(values[1], ((1, 0), (2, 0), (0, 0)), constant_values=77)
        assert_equal(view, padded[:, own.start : own.stop + 2, :6].transpose(1, 0, 2))
        expected = values.reshape(3, 7, -1)[..., [5, 0, 142, 5, rank]]
        expected[..., 1] = 77
        assert_equal(listed, expected)
        assert_equal(whole, values[0])


def test_a_restart_from_five_ranks_is_read_back_on_three(lab):
    def write(io):
        cells = np.random.default_rng(1).permutation(4000)[io.share(4000)]
        restart = io.collection("restart")
        io.dim(restart, "lev", 6)
        state = io.var(restart, "state", "f8", "ncol lev", io.indices("ncol", [4000], cells))
        step = io.var(restart, "step", "i8", "")
        values = {state: np.sin(cells[:, None] * 6 + np.arange(6)), step: np.int64(2**62 + 1)}
        io.frame(restart, "restart.nc", values)

    def model(io):
        layout, own = io.rows("ncol", [4000])
        state = io.read("restart.nc", "state", s.NONE, layout, (own.stop - own.start, 6), "f8")
        return state, int(io.read("restart.nc", "step", s.NONE, s.NONE, (), "i8"))

    lab.run(write, 5)
    states, steps = zip(*lab.run(model, 3), strict=True)
    assert_equal(np.concatenate(states), np.sin(np.arange(24000)).reshape(4000, 6))
    assert steps == (2**62 + 1,) * 3


@pytest.mark.parametrize("transport", ["shm", "push"])
def test_the_daemon_reads_while_the_model_makes_no_call(lab, transport):
    def model(io):
        layout, own = io.rows("x", [3_000_000])
        data = np.zeros(own.stop - own.start, "f4")
        ticket = io.prefetch("in.nc", "T", 1, layout, data)
        Path(f"../asked{io.rank}").touch()
        s.await_file("../frozen")
        io.wait(ticket)
        Path(f"../got{io.rank}").touch()
        return data

    values = make_input(time=2, x=3_000_000)
    daemon = lab.daemon(2, {"client.transport": transport})
    job = lab.start(model)
    until(lambda: Path("../asked0").exists() and Path("../asked1").exists(), "the calls to return")
    front, back = daemon.ranks()
    until(lambda: int(Path(f"/proc/{back}/io").read_text().split()[1]) > 12_000_000, "the back to read")
    until_quiet(front, back, *job.ranks())
    with frozen(front, back):
        Path("../frozen").touch()
        until(lambda: Path("../got0").exists() and Path("../got1").exists(), "the waits, without the daemon")
    assert_equal(np.concatenate(job.results()), values[1])


@pytest.mark.parametrize("way", ["shm", "push", "push-ofi-no-thread", "tcp"])
def test_a_rank_that_stays_away_holds_up_no_other(lab, way):
    def model(io):
        data = np.zeros(1_000_000, "f4")
        ticket = io.prefetch("in.nc", "T", 0, s.NONE, data)
        for turn in range(io.size):
            if turn == io.rank:
                io.wait(ticket)
                Path(f"../{turn}").touch()
            s.await_file(f"../{turn}")
        return data

    values = make_input(time=1, x=1_000_000)
    for data in lab.run(model, 3, hints={"buffer": "256 KiB"}, **WAYS[way]):
        assert_equal(data, values[0])


@pytest.mark.uninstrumented
@pytest.mark.parametrize(("transport", "nodes", "kind"), [("shm", 1, "list"), ("push", 2, "blocks")])
def test_a_variable_many_times_the_caps_streams_in(lab, transport, nodes, kind):
    def model(io, kind):
        cells = np.random.default_rng(0).permutation(100_000) if kind == "list" else np.arange(100_000)
        cells = cells[io.share(100_000)]
        layout = io.indices("x", [100_000], cells) if kind == "list" else io.rows("x", [100_000])[0]
        found = io.read("in.nc", "T", s.NONE, layout, (600, len(cells)))
        return np.array_equal(found, ((cells + 100_000 * np.arange(600)[:, None]) % 2**24).astype("f4"))

    make_input(time=600, x=100_000)
    settings = {"server.memory": "24 MiB", "client.buffer": "4 MiB", "client.transport": transport}
    daemon = lab.daemon(4, settings, {"MPIR_CVAR_NUM_CLIQUES": str(nodes)})
    assert lab.job(model, kind=kind) == [True, True]
    assert max(memory_mib(pid, "VmHWM") for pid in daemon.ranks()) <= 24 + 128


@pytest.mark.parametrize(("sharing", "times"), [("exchange", 1), ("node", 2)])
def test_each_byte_is_read_once_by_the_daemon_or_by_each_node(lab, sharing, times):
    def model(io):
        return io.read("in.nc", "T", 0, s.NONE, 5_000_000)[-1]

    values = make_input(time=1, x=5_000_000)
    daemon = lab.daemon(6, {"server.input.sharing": sharing}, TWO_NODES)

    def characters_read():
        return sum(int(Path(f"/proc/{pid}/io").read_text().split()[1]) for pid in daemon.ranks())

    before = characters_read()
    assert lab.job(model, 4, hints={"transport": "push"}) == [values[0, -1]] * 4
    assert times * 20e6 <= characters_read() - before < times * 20e6 + 3e6
    assert bytes_read(lab.stop(daemon)) == [times * 20_000_000]


@pytest.mark.parametrize("form", ["NETCDF3_64BIT_DATA", "NETCDF4"])
def test_the_cache_serves_other_contexts_and_notices_changes(lab, form):
    def model(io, times, refresh):
        layout, own = io.rows("x", [100_000])
        arrays = np.zeros((times, own.stop - own.start))
        for ticket in [io.prefetch("in.nc", "T", 1, layout, array, refresh=refresh) for array in arrays]:
            io.wait(ticket)
        return arrays

    def check(clients, expected, times=1, refresh=False):
        found = np.concatenate(lab.job(model, clients, times=times, refresh=refresh), axis=1)
        assert_equal(found, np.tile(expected, (times, 1)))

    values = make_input(form=form, time=2, x=100_000)[1]
    daemon = lab.daemon(4)
    check(2, values, times=3)
    check(3, values)
    check(1, values, refresh=True)
    times = os.stat("in.nc")
    with netCDF4.Dataset("in.nc", "a") as file:
        file["T"][1] = -values
    os.utime("in.nc", ns=(times.st_atime_ns, times.st_mtime_ns))
    check(2, -values)
    assert bytes_read(lab.stop(daemon)) == [400_000, 0, 400_000, 400_000]


def test_the_cache_is_bounded(lab):
    def model(io):
        for record in [*range(20), 19, 0]:
            assert io.read("in.nc", "T", record, s.NONE, 500_000)[0] == record * 500_000

    make_input(time=20, x=500_000)
    lab.run(model, 1, settings={"server.input.cache": "10 MiB"})
    assert bytes_read(lab.log) == [21 * 2_000_000]


def test_a_file_that_changes_between_two_reads_in_one_moment_is_seen_to(lab):
    def model(io):
        found = []
        with open("in.nc", "r+b", buffering=0) as file:
            for value in range(50):
                file.seek(-4, os.SEEK_END)
                file.write(np.array(value, ">f4").tobytes())
                found.append(io.read("in.nc", "T", 0, s.NONE, 3)[-1])
        return found

    make_input(time=1, x=3)
    assert lab.run(model, 1) == [list(range(50))]


@pytest.mark.parametrize("way", ["shm", "push", "tiny"])
def test_a_held_read_waits_for_its_file_and_delays_nothing_else(lab, way):
    def model(io):
        layout, own = io.rows("x", [5000])
        late, never = np.zeros((2, own.stop - own.start), "f4")
        tickets = [
            io.prefetch("out.nc", "T", 1, layout, late, wait_for="1 min"),
            io.prefetch("never.nc", "T", 0, layout, never, wait_for="3 s"),
        ]
        other = s.Series(io, "other.nc", length=5000, name="other")
        io.wait(other.write(7))
        own_frame = io.read("other.nc", "T", 0, layout, len(late))
        assert not any(io.test(ticket) for ticket in tickets)
        io.comm.Barrier()
        if io.rank == 0:
            os.rename("ready.nc", "out.nc")
        io.wait(tickets[0])
        return late, own_frame, s.error_of(io.wait, tickets[1])

    values = make_input("ready.nc", time=2, x=5000)
    late, own, errors = zip(*lab.run(model, hints={"timeout": "2 s"}, **WAYS[way]), strict=True)
    assert_equal(np.concatenate(late), values[1])
    assert_equal(np.concatenate(own), series(7, length=5000)[0])
    assert_all_errors(errors, EIO, "never.nc", "no such file, after waiting 3 s")


def test_a_context_sees_the_frames_that_it_has_committed(lab):
    def model(io):
        out = s.Series(io, existing="overwrite")
        found = [io.read("out.nc", "T", 0, s.NONE, 12)]
        for step in range(3):
            out.write(step + 5)
            found.append(io.read("out.nc", "T", s.NONE, s.NONE, (step + 1, 12)))
        out.begin_and_put(8)
        error = s.error_of(io.read, "out.nc", "T", 3, s.NONE, 12)
        io.commit(out.collection)
        out.write(9, record=0)
        found.append(io.read("./out.nc", "T", 0, s.NONE, 12))
        io.close(out.collection)
        return [*found, io.read("out.nc", "T", 3, s.NONE, 12)], error

    old = make_input("out.nc", time=1, x=12)
    for found, error in lab.run(model, servers=4):
        expected = [old[0], series(5), series(5, 6), series(5, 6, 7), series(9)[0], series(8)[0]]
        for each, wanted in zip(found, expected, strict=True):
            assert_equal(each, wanted)
        assert_error(error, EMISMATCH, "record 3", "the file has 3 records")


def test_a_missing_file_is_named_and_is_read_once_it_appears(lab):
    def model(io):
        error = s.error_of(io.read, "later/in.nc", "T", 1, s.NONE, 4)
        io.comm.Barrier()
        if io.rank == 0:
            os.rename("now", "later")
        return error, io.read("later/in.nc", "T", 1, s.NONE, 4)

    os.mkdir("now")
    values = make_input("now/in.nc", time=2, x=4)
    errors, found = zip(*lab.run(model), strict=True)
    assert_all_errors(errors, EIO, f"{os.getcwd()}/later/in.nc", "variable 'T'", "record 1", "no such file")
    assert_equal(found, [values[1]] * 2)


def test_a_damaged_file_is_an_error_with_both_sizes(lab):
    def model(io, paths):
        errors = [s.error_of(io.read, path, "T", 0, s.NONE, 1000) for path in paths]
        return errors, io.read("in.nc", "T", 0, s.NONE, 1000)

    values = make_input(time=4, x=1000)
    cases = {}
    for form in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"):
        make_input(form, form=form, time=4, x=1000)
        size = os.path.getsize(form)
        os.truncate(form, size // 2)
        cases[form] = (EMISMATCH, f"it has {size // 2} bytes", f"promises {size}")
    Path("empty").touch()
    Path("header").write_bytes(Path("in.nc").read_bytes()[:50])
    Path("text").write_text("not netCDF\n" * 100)
    os.mkfifo("pipe")
    cases["empty"] = (EMISMATCH, "it is empty: it has 0 bytes", "at least 32")
    cases["header"] = (EMISMATCH, "it has 50 bytes", "needs at least")
    cases["text"] = (EMISMATCH, "not a netCDF file")
    cases["pipe"] = (EIO, "not a regular file")
    for errors, found in lab.run(model, servers=4, paths=list(cases)):
        for error, (path, expected) in zip(errors, cases.items(), strict=True):
            assert_error(error, *expected, path)
        assert_equal(found, values[0])


def test_a_read_that_does_not_fit_is_refused_on_every_rank(lab):
    def model(io):
        layout = io.rows("y x", [4, 6])[0]

        def attempt(var="T", record=0, layout=layout, size=12, dtype="f4", **hints):
            data = np.full(size, 77).astype(dtype)
            error = s.error_of(lambda: io.wait(io.prefetch("in.nc", var, record, layout, data, **hints)))
            assert (data == np.array(77).astype(dtype)).all()
            return error

        def without_data():
            data = None if io.rank == 1 else s.pointer(np.zeros(12, "f4"))
            call = ("in.nc", "T", c.c_int64(0), layout, 5, data, c.c_int64(12), s.info({}))
            io.wait(io.make("prefetch", *call, kind=c.c_int64))

        errors = {
            "size": attempt(layout=io.rows("y x", [4, 5])[0], size=10),
            "swapped": attempt(layout=io.rows("x y", [6, 4])[0]),
            "names": attempt(layout=io.rows("lat lon", [4, 6])[0]),
            "record": attempt(record=3),
            "negative": attempt(record=-2),
            "count": attempt(size=12 + io.rank),
            "variable": attempt(var="t"),
            "text": attempt(dtype="S1"),
            "hyperslab": attempt(record=s.NONE, part={"time": (2, 2)}),
            "view": attempt(layout=io.view(layout, "y lev x")),
            "hint": attempt(wait="1 s"),
            "dims": attempt(dims="y"),
            "missing": attempt(dtype="i2", missing=1e9),
            "id": attempt(layout=999),
        }
        return errors, s.error_of(without_data), io.read("in.nc", "T", 2, layout, (2, 6))

    values = make_input(time=3, y=4, x=6)
    errors, without_data, found = zip(*lab.run(model, servers=4), strict=True)
    expected = {
        "size": (EMISMATCH, "expected the layout's dimensions (y=4, x=5)", "found (time=3, y=4, x=6)"),
        "swapped": (EMISMATCH, "(x=6, y=4), together and in order", "found (time=3, y=4, x=6)"),
        "names": (EMISMATCH, "(lat=4, lon=6)", "the hint 'dims'"),
        "record": (EMISMATCH, "record 3", "3 records along 'time', from 0 to 2"),
        "negative": (EMISMATCH, "record -2", "out of range"),
        "count": (EINVAL, "count is 13 on rank 1", "has 12 elements"),
        "variable": (EMISMATCH, "no such variable; did you mean 'T'"),
        "text": (EINVAL, "text and numbers do not mix"),
        "hyperslab": (EINVAL, "start 2 and count 2 along 'time'", "length of 3"),
        "view": (EINVAL, "'y lev x' must name exactly the dimensions (y=4, x=6)"),
        "hint": (EINVAL, "did you mean 'wait_for'"),
        "dims": (EINVAL, "1 names for the layout's dimensions (y=4, x=6)"),
        "missing": (ERANGE, "hint 'missing'", "out of range for type short"),
        "id": (EBADID, "999 is not a layout"),
    }
    for case, wanted in expected.items():
        assert_all_errors([each[case] for each in errors], *wanted)
    for error in without_data:
        assert_error(error, EINVAL, "on rank 1: data is NULL")
    assert_equal(np.concatenate(found), values[2])


def test_a_failed_read_that_nobody_waited_for_is_reported_at_the_end(lab):
    def model(io):
        data = np.zeros(3, "f4")
        io.prefetch("none.nc", "T", 0, s.NONE, data)
        s.Series(io).write(0)
        return s.error_of(io.disconnect)

    assert_all_errors(lab.run(model), EIO, "none.nc")
    assert Path("out.nc").exists()


def test_tables_for_reading_that_do_not_fit_fail_the_read_alone(lab):
    def model(io):
        cells = np.random.default_rng(0).permutation(35_000)[io.share(35_000)]
        layout = io.indices("x", [35_000], cells)
        error = s.error_of(io.read, "in.nc", "T", 0, layout, len(cells))
        io.call("free", layout)
        return error, io.read("in.nc", "T", 0, s.NONE, 35_000)

    values = make_input(time=1, x=35_000)
    errors, found = zip(*lab.run(model, settings={"server.memory": "2 MiB"}), strict=True)
    assert_all_errors(errors, ELIMIT, "server.memory", "at least")
    assert_equal(found, [values[0]] * 2)


def test_freeing_a_layout_waits_for_its_reads(lab):
    def model(io):
        layout, own = io.rows("x", [200_000])
        data = np.zeros(own.stop - own.start, "f4")
        ticket = io.prefetch("in.nc", "T", 0, layout, data)
        io.call("free", layout)
        assert io.test(ticket)
        return data

    values = make_input(time=1, x=200_000)
    assert_equal(np.concatenate(lab.run(model, hints={"buffer": "64 KiB"})), values[0])


def test_a_read_of_an_own_file_is_not_overtaken_by_a_rewrite(lab):
    def model(io):
        out = s.Series(io, length=1 << 21)
        out.write(0)
        found = np.zeros(len(out.x), "f4")  # It spans several blocks, and does not fit the buffer.
        ticket = io.prefetch("out.nc", "T", 0, out.layout, found)
        io.wait(out.write(1, record=0))
        io.wait(ticket)
        return np.array_equal(found, out.x)

    assert lab.run(model, hints={"buffer": "512 KiB"}) == [True, True]
