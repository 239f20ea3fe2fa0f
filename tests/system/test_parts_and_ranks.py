"""Hyperslabs, and the work that one rank does on its own."""

from pathlib import Path

import numpy as np
import pytest
from harness import (
    ATTACHED,
    EINVAL,
    EIO,
    ERANGE,
    FILL,
    assert_equal,
    assert_error,
    files,
    make_input,
    read,
    series,
)

WAYS = {
    "shm": {},
    "attached": {"servers": 0, "env": ATTACHED},
    "push-two-nodes": {"settings": {"client.transport": "push"}, "env": {"MPIR_CVAR_NUM_CLIQUES": "2"}},
}


@pytest.mark.parametrize("form", ["NETCDF3_64BIT_OFFSET", "NETCDF4"])
def test_a_hyperslab_is_read(lab, form):
    def model(io):
        layout, own = io.rows("y x", [6, 8])
        region, part = io.rows("y x", [4, 3])
        window = {"y": (1, 4), "x": (5, 3), "time": (1, 2)}
        return (
            io.read("in.nc", "T", 2, layout, (own.stop - own.start, 8), part={"z": (3, 1)}),
            io.read("in.nc", "T", s.NONE, region, (2, 5, part.stop - part.start, 3), part=window),
            io.read("in.nc", "T", s.NONE, s.NONE, (3, 5), part={"y": (2, 1), "x": (7, 1)}),
        )

    values = make_input(form=form, time=3, z=5, y=6, x=8)
    level, region, point = zip(*lab.run(model, 2, 4), strict=True)
    assert_equal(np.concatenate(level), values[2, 3])
    assert_equal(np.concatenate(region, axis=2), values[1:, :, 1:5, 5:])
    assert_equal(point[1], values[:, :, 2, 7])


@pytest.mark.parametrize("way", WAYS)
def test_hyperslabs_are_written_and_the_rest_is_fill(lab, way):
    def model(io):
        layout, own = io.rows("x", [10])
        x = np.arange(10.0)[own]
        out = io.collection()
        io.dim(out, "z", 4)
        io.dim(out, "n", 3)
        deep = io.var(out, "T", "f4", "time z x n", layout)
        profile = io.var(out, "P", "f4", "z")
        for path in ("a.nc", "b.nc"):
            io.begin(out, path)
            io.put_part(deep, np.tile(x[:, None], (2, 1, 3)), z=(1, 2))
            io.put_part(deep, np.tile(-x, (2, 1)), z=(2, 2), n=(1, 1))
            if path == "a.nc":
                io.put_part(profile, [1.0, 2.0], z=(0, 2))
                io.put_part(profile, [3.0], z=(3, 1))
            io.commit(out)
        io.begin(out, "b.nc")
        error = s.error_of(io.put_part, deep, np.zeros(12), x=(0, 1))
        return error, s.error_of(io.wait, io.commit(out))

    for error, of_ticket in lab.run(model, 3, **{"servers": 4} | WAYS[way]):
        assert_error(error, EINVAL, "variable 'T'", "whole along the layout's dimensions (x=10)")
        assert_error(of_ticket, EINVAL, "record 1")
    expected = np.full((2, 4, 10, 3), FILL)
    expected[0, 1:3] = np.arange(10)[:, None]
    expected[0, 2:, :, 1] = -np.arange(10)
    assert_equal(read("a.nc"), expected[:1])
    assert_equal(read("b.nc"), expected)
    assert_equal([read("a.nc", "P"), read("b.nc", "P")], [[1, 2, FILL, 3]] * 2)


@pytest.mark.parametrize("way", WAYS)
def test_one_rank_works_on_its_own_files_while_the_others_make_no_call(lab, way):
    def model(io):
        shared = s.Series(io)
        shared.begin_and_put(0)
        found = None
        for turn in range(1, io.size):
            if turn == io.rank:
                own = io.collection("own", scope="rank")
                io.dim(own, "n", 2 + io.rank)
                mine = io.var(own, "mine", "i2", "time n")
                tile = io.var(own, "T", "f4", "time x", shared.layout)
                for step in range(io.rank):
                    io.frame(own, f"{io.rank}.nc", {mine: np.full(2 + io.rank, step), tile: shared.x})
                found = [
                    io.read(f"{io.rank}.nc", "mine", s.NONE, s.NONE, (io.rank, 2 + io.rank), scope="rank"),
                    io.read("in.nc", "T", io.rank, shared.layout, len(shared.x), scope="rank"),
                    io.header("in.nc", scope="rank")[0],
                    s.error_of(io.read, "none.nc", "T", 0, s.NONE, 1, scope="rank"),
                ]
                io.begin(own, f"{io.rank}.nc")
                found += [
                    s.error_of(io.put, mine, np.full(2 + io.rank, 1e6)),
                    s.error_of(io.wait, io.commit(own)),
                ]
                io.wait(io.close(own))
                Path(f"../{turn}").touch()
            s.await_file(f"../{turn}")
        io.commit(shared.collection)
        s.Series(io, "after.nc", name="after").write(1)
        return found

    values = make_input(time=3, x=12)
    results = lab.run(model, 3, **{"servers": 4} | WAYS[way])
    assert files() == ["1.nc", "2.nc", "after.nc", "in.nc", "out.nc"]
    assert_equal([read("out.nc"), read("after.nc")], [series(0), series(1)])
    for rank in (1, 2):
        mine, part, dimensions, absent, of_put, of_ticket = results[rank]
        own = slice(4 * rank, 4 * rank + 4)
        assert_equal(mine, np.tile(np.arange(rank)[:, None], 2 + rank))
        assert_equal(part, values[rank, own])
        assert dimensions == {"time": (3, True), "x": (12, False)}
        assert_error(absent, EIO, "none.nc")
        assert_error(of_put, ERANGE, "variable 'mine'")
        assert_error(of_ticket, ERANGE, f"{rank}.nc", f"record {rank}")
        expected = np.full((rank + 1, 12), FILL)
        expected[:rank, own] = np.arange(12)[own]
        assert_equal(read(f"{rank}.nc"), expected)
        assert_equal(read(f"{rank}.nc", "mine")[:rank], mine)


def test_every_rank_writes_a_file_of_its_own_at_once(lab):
    def model(io):
        own = io.collection("own", scope="rank")
        io.dim(own, "n", 30_000)
        var = io.var(own, "T", "f8", "time n")
        shared = s.Series(io, length=50_000)
        for step in range(4):
            shared.begin_and_put(step)
            io.frame(own, f"{io.rank}.nc", {var: np.arange(30_000.0) + io.rank})
            io.commit(shared.collection)

    lab.run(model, 5, 4, hints={"buffer": "32 KiB"})
    assert_equal(read("out.nc"), series(*range(4), length=50_000))
    for rank in range(5):
        assert_equal(read(f"{rank}.nc"), np.tile(np.arange(30_000.0) + rank, (4, 1)))
    assert not list(Path().glob("*.partial*"))
