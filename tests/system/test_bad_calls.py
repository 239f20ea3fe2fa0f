"""Mistakes in a model get a clear error, and cost no more than they must."""

import numpy as np
import pytest
from harness import (
    EBADID,
    EINVAL,
    ELIMIT,
    EMISMATCH,
    EORDER,
    TRANSPORTS,
    assert_all_errors,
    assert_equal,
    assert_error,
    files,
    read,
    series,
)


def test_each_bad_call_names_its_cause_and_the_context_lives_on(lab):
    def model(io):
        out = s.Series(io)
        h, i64, ints = out.collection, c.c_int64, s.integers
        old = io.collection("old", format="cdf2")
        io.dim(old, "big", 1 << 30)
        io.dim(h, "z", 2)
        freed = io.var(h, "freed", "f4", "")
        io.call("free", freed)
        plane = io.rows("y x", [4, 12])[0]
        gone = s.Context(io.comm, "gone")
        gone.disconnect()
        calls = {
            "null context": lambda: s.call("commit", None, h, None),
            "stale context": gone.collection,
            "second disconnect": gone.disconnect,
            "second init": lambda: s.call("init", c.byref(s.Handle())),
            "null result": lambda: io.call("def_collection", "x", s.info({}), None),
            "null name": lambda: io.call("def_dim", h, None, i64(1)),
            "null path": lambda: io.begin(h, None),
            "null shape": lambda: io.make("layout_indices", "n", None, i64(0), None),
            "null starts": lambda: io.make("layout_blocks", "n", ints([4]), i64(1), None, ints([1]), None),
            "null values": lambda: io.call("put_att", h, "a", 4, i64(2), None),
            "null done": lambda: io.call("test", i64(1), None),
            "freed id": lambda: io.att(freed, "units", "K"),
            "unknown id": lambda: io.call("free", 999),
            "wrong kind": lambda: io.begin(out.var, "x.nc"),
            "unknown ticket": lambda: io.wait(999),
            "bad type": lambda: io.make("def_var", h, "v", 99, "", s.NONE),
            "bad name": lambda: io.var(h, "a/b", "f4", ""),
            "long name": lambda: io.var(h, "n" * 257, "f4", ""),
            "twice": lambda: io.var(h, "T", "f4", ""),
            "unknown dimension": lambda: io.var(h, "v", "f4", "tme x", out.layout),
            "unlimited not first": lambda: io.var(h, "v", "f4", "z time"),
            "second unlimited": lambda: io.dim(h, "step", 0),
            "changed length": lambda: io.dim(h, "x", 13),
            "negative length": lambda: io.dim(h, "w", -4),
            "split layout": lambda: io.var(h, "v", "f4", "y z x", plane),
            "view lacks": lambda: io.view(plane, "x z"),
            "view misfits": lambda: io.var(h, "v", "f4", "time y x", io.view(plane, "y z x")),
            "outside": lambda: io.blocks("n", [4], [([3 * io.rank], [2])]),
            "negative halo": lambda: io.blocks("n", [4], [], [-1]),
            "bad index": lambda: io.indices("n", [4], [4 * io.rank]),
            "overflow": lambda: io.blocks("a b c", [1 << 30] * 3, []),
            "variable overflow": lambda: io.var(old, "v", "f4", "big big big"),
            "cdf2 size": lambda: io.var(old, "huge", "f8", "big"),
            "cdf2 type": lambda: io.var(old, "wide", "i8", ""),
            "fill count": lambda: io.att(out.var, "_FillValue", [1.0, 2.0]),
            "huge attribute": lambda: io.call("put_att", h, "a", 6, i64(1 << 60), ints([1])),
            "unknown hint": lambda: io.collection("x", exsting="append"),
            "bad hint": lambda: io.collection("x", format="hdf"),
            "bad record": lambda: io.begin(h, "x.nc", -7),
            "put outside": lambda: io.put(out.var, out.x),
            "commit outside": lambda: io.commit(h),
            "close nothing": lambda: io.close(h),
        }
        errors = {name: s.error_of(call) for name, call in calls.items()}
        out.begin_and_put(0)
        inside = {
            "begin inside": lambda: io.begin(h, "x.nc"),
            "define inside": lambda: io.dim(h, "w", 1),
            "close inside": lambda: io.close(h),
            "free inside": lambda: io.call("free", h),
        }
        errors |= {name: s.error_of(call) for name, call in inside.items()}
        io.commit(h)
        return errors

    expected = {
        "null context": (EINVAL, "context is NULL"),
        "stale context": (EBADID, "disconnected"),
        "second disconnect": (EBADID, "disconnected"),
        "second init": (EORDER, "already"),
        "null result": (EINVAL, "collection is NULL"),
        "null name": (EINVAL, "name is NULL"),
        "null path": (EINVAL, "path is NULL"),
        "null shape": (EINVAL, "shape is NULL"),
        "null starts": (EINVAL, "starts is NULL"),
        "null values": (EINVAL, "values is NULL"),
        "null done": (EINVAL, "done is NULL"),
        "freed id": (EBADID, "freed"),
        "unknown id": (EBADID, "999", "never made"),
        "wrong kind": (EBADID, "not a collection", "it is a variable"),
        "unknown ticket": (EBADID, "999 is not a ticket"),
        "bad type": (EINVAL, "99 is not a type"),
        "bad name": (EINVAL, "'a/b'"),
        "long name": (ELIMIT, "256"),
        "twice": (EINVAL, "'T' is already defined"),
        "unknown dimension": (EINVAL, "'tme'", "did you mean 'time'"),
        "unlimited not first": (EINVAL, "must come first"),
        "second unlimited": (EINVAL, "'step'", "'time'"),
        "changed length": (EINVAL, "12", "13"),
        "negative length": (EINVAL, "-4"),
        "split layout": (EINVAL, "together"),
        "view lacks": (EINVAL, "lacks", "'y'"),
        "view misfits": (EINVAL, "'y z x'", "(y=4, x=12)"),
        "outside": (EINVAL, "rank 1", "start 3 and count 2"),
        "negative halo": (EINVAL, "-1"),
        "bad index": (EINVAL, "rank 1", "indices[0] is 4"),
        "overflow": (ELIMIT, "overflows"),
        "variable overflow": (ELIMIT, "'v'", "overflows"),
        "cdf2 size": (ELIMIT, "'huge'", "8 GiB", "cdf5"),
        "cdf2 type": (EINVAL, "'wide'", "int64", "cdf5"),
        "fill count": (EINVAL, "one value"),
        "huge attribute": (ELIMIT, "4 MiB"),
        "unknown hint": (EINVAL, "'exsting'", "did you mean 'existing'"),
        "bad hint": (EINVAL, "'hdf'", "cdf5"),
        "bad record": (EINVAL, "-7"),
        "put outside": (EORDER, "sluice_begin"),
        "commit outside": (EORDER, "sluice_begin"),
        "close nothing": (EORDER, "no open file"),
        "begin inside": (EORDER, "sluice_commit"),
        "define inside": (EORDER, "open frame"),
        "close inside": (EORDER, "sluice_commit"),
        "free inside": (EORDER, "open frame"),
    }
    for errors in lab.run(model):
        assert errors.keys() == expected.keys()
        for name, error in errors.items():
            assert_error(error, *expected[name])
    assert files() == ["out.nc"]
    assert_equal(read("out.nc"), series(0))


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_bad_put_on_one_rank_fails_one_frame_on_all(lab, transport):
    def model(io):
        out = s.Series(io, length=3000)
        count = c.c_int64(len(out.x))
        mistakes = [
            lambda: io.put(out.var, out.x[1:]),
            lambda: io.call("put", out.var, 6, None, count),
            lambda: io.call("put", out.var, 99, s.pointer(out.x), count),
            lambda: io.call("put", out.var, 2, s.pointer(out.x), count),
            lambda: io.put(777, out.x),
            lambda: [io.put(out.var, out.x) for _ in range(2)],
            lambda: io.put_reserved(out.var, out.x.astype("f4")),
        ]
        errors = []
        for step, mistake in enumerate(mistakes):
            io.begin(out.collection, "out.nc")
            if io.rank == step % io.size:
                assert s.error_of(mistake)
            else:
                io.put(out.var, out.x)
            errors.append(s.error_of(io.wait, io.commit(out.collection)))
            out.write(step)
        return errors

    expected = [
        (EINVAL, "count is 999"),
        (EINVAL, "data is NULL"),
        (EINVAL, "99 is not a type"),
        (EINVAL, "char to float"),
        (EBADID, "777"),
        (EORDER, "already been put"),
        (ELIMIT, "half of the 4 KiB"),
    ]
    results = lab.run(model, 3, 4, settings={"client.buffer": "4 KiB", "client.transport": transport})
    for step, errors in enumerate(zip(*results, strict=True)):
        assert_all_errors(errors, *expected[step], f"rank {step % 3}", f"record {2 * step}")
    assert_equal(read("out.nc"), series(*(each for step in range(7) for each in (None, step)), length=3000))


def test_two_ranks_that_claim_one_cell_are_named(lab):
    def model(io):
        collection = io.collection()
        blocks = io.blocks("y x", [4, 9], [([0, [0, 3, 5, 8][io.rank]], [4, [3, 3, 3, 1][io.rank]])])
        listed = io.indices("n", [9], [[0], [1], [2], [4, 3, 4]][io.rank])
        return [
            s.error_of(io.var, collection, "T", "f4", dims, layout)
            for dims, layout in [("y x", blocks), ("n", listed)]
        ]

    blocks, listed = zip(*lab.run(model, 4, 4), strict=True)
    assert_all_errors(blocks, EINVAL, "'T'", "rank 1 and rank 2", "(y=0, x=5)")
    assert_all_errors(listed, EINVAL, "rank 3", "(n=4) twice")


@pytest.mark.parametrize("servers", [2, 6], ids=["within-a-front", "between-fronts"])
def test_a_rank_that_differs_is_named_with_the_item(lab, servers):
    def model(comm, items):
        def attempt(io, item):
            odd = item if io.rank == 2 else None
            io.wait(s.Series(io, f"{item}-before.nc", name="earlier").write(1))
            layout, own = io.rows("x", [13 if odd == "shape" else 12])
            collection = io.collection()
            ids = [
                io.var(collection, name, "f8" if odd == "type" else "f4", "time x", layout) for name in "AB"
            ]
            io.att(ids[1], "units", "km" if odd == "attribute" else "m")
            io.begin(collection, "there.nc" if odd == "path" else "here.nc", 3 if odd == "record" else s.NEXT)
            for var in {"order": ids[::-1], "skipped": ids[:1], "nothing": []}.get(odd, ids):
                io.put(var, np.zeros(own.stop - own.start))
            io.wait(io.commit(collection))

        errors = []
        for item in items:
            io = s.Context(comm)
            errors.append(s.error_of(attempt, io, item))
            assert s.error_of(io.disconnect) == errors[-1]
        return errors

    items = {
        "shape": ["x=13", "x=12"],
        "type": ["'A' of type double"],
        "attribute": ["'units' of variable 'B' = 'km'"],
        "path": ["there.nc", "here.nc"],
        "record": ["record 3"],
        "order": ["variable 'B'", "variable 'A'"],
        "skipped": ["no further variable", "'B'"],
        "nothing": ["commit frame 0", "'A'"],
    }
    for words, errors in zip(
        items.values(), zip(*lab.run(model, 3, servers, items=list(items)), strict=True), strict=True
    ):
        assert_all_errors(errors, EMISMATCH, ": rank 2 ", *words)
    assert files() == sorted(f"{item}-before.nc" for item in items)
    assert_equal(read("order-before.nc"), series(1))
