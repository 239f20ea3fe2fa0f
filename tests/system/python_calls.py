"""Every call of the Python binding, on two ranks. test_bindings.py checks what it writes."""

import gc
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import c_header
import numpy as np
import pytest
import sluice
from mpi4py import MPI


def write_arrays(io, grid, rank):
    values = np.arange(24.0).reshape(2, 3, 4) + 100 * rank
    out = io.define_collection("out", sync=True, format=None)
    out.define_dimension("time", None)
    out.define_dimension("lev", 2)
    out.define_dimension("letters", 3)
    listed = io.layout_indices(["y", "x"], (6, 4), [23 - rank, -1, rank])
    whole = {
        name: out.define_variable(name, "f4", "time lev y x", grid)
        for name in ("plain", "strided", "swapped", "level", "reserved")
    }
    masked = out.define_variable("masked", "i2", "time y x", listed, _FillValue=-5)
    viewed = out.define_variable("viewed", "f8", ("time", "lev", "y", "x"), grid.view("x y lev"))
    words, scalar = (
        out.define_variable("words", "S1", "lev letters"),
        out.define_variable("scalar", np.uint64),
    )
    out.define_variable("gone", "i1").free()
    whole["plain"].set_hints(compression="none")
    out.set_attributes(title="é", number=3, huge=2**40, pair=[1.5, 2], gone=1, empty="")
    out.set_attribute("gone", None)
    with out.frame(Path("out.nc"), record=1):
        whole["plain"].put(values)
        whole["strided"].put(np.repeat(values, 2, 2)[..., ::2])
        whole["swapped"].put(np.asfortranarray(values.astype(">f4")))
        whole["level"].put(values[1], {"lev": 1})
        room = whole["reserved"].reserve(values.shape)
        room[...] = values
        masked.put(np.ma.masked_equal([7 + rank, 0, 9], 9))
        assert not room.flags.writeable
        viewed.put(values.T)
        words.put(np.array(["abc", "de"]) if rank == 0 else None)
        scalar.put(np.uint64(2**63 + 1))
    out.ticket.wait()
    out.close_file().wait()
    return values


def read_arrays(io, grid, values):
    found = np.zeros((3, 4), "f4")
    ticket = io.prefetch("out.nc", "plain", found, grid, record=1, hyperslab={"lev": slice(1, 2)})
    while not ticket.test():
        pass
    assert np.array_equal(found, values[1])
    io.prefetch("out.nc", "plain", np.zeros((2, 2, 3, 4)), grid)  # Nobody else keeps this array alive.
    gc.collect()
    header = io.inquire("out.nc")
    assert (
        header.dimensions["time"] == 2 and header.unlimited == ("time",) and header.attributes["title"] == "é"
    )
    assert (
        header.variables["masked"].shape == (2, 6, 4)
        and header.variables["masked"].attributes["_FillValue"] == -5
    )
    with pytest.raises(OSError, match="no such file"):
        io.prefetch("absent.nc", "T", found, grid).wait()
    with pytest.raises(ValueError, match="C-contiguous"):
        io.prefetch("out.nc", "plain", found.T, grid)


def make_mistakes(io, grid, rank):
    with pytest.raises(ValueError, match="did you mean 'format'") as caught:
        io.define_collection("bad", fromat="cdf5")
    assert isinstance(caught.value, sluice.Error) and caught.value.code == 1
    out = io.define_collection("bad")
    with pytest.raises(TypeError, match="complex"):
        out.define_variable("T", complex)
    with pytest.raises(ValueError, match="NUL"):
        out.define_dimension("a\0b", 1)
    var = out.define_variable("T", "i2", "time y x", grid)
    with pytest.raises(RuntimeError, match="sluice_begin"):
        out.commit()
    bad = [
        (np.zeros(2), ValueError, "count is 2"),
        (np.full(12, 1e9), OverflowError, "'T'"),
        (np.zeros(12, complex), TypeError, "complex"),
    ]
    for values, kind, words in bad:
        out.begin("bad.nc")
        if rank == 1:
            with pytest.raises(kind, match=words):
                var.put(values)
        with pytest.raises(sluice.Error, match="rank 1"):
            out.commit().wait()
    with pytest.raises((ZeroDivisionError, sluice.Aborted)):
        with out.frame("bad.nc"):
            var.put(np.full(12, 1 // (1 - rank)))
        out.ticket.wait()
    with pytest.raises(sluice.Aborted, match="rank 1 has failed the frame"):
        out.ticket.wait()
    out.free()
    with pytest.raises(ValueError, match="has been freed"):
        var.put(np.zeros(12))


def copy_nothing_and_release_the_gil(io):
    out = io.define_collection("large")
    out.define_dimension("n", 1 << 21)
    var, values = out.define_variable("T", "f4", "n"), np.ones(1 << 21)
    tracemalloc.start()
    with out.frame("large.nc"):
        var.put(values)
    assert tracemalloc.get_traced_memory()[1] < values.nbytes / 100
    tracemalloc.stop()

    def make_input():
        time.sleep(0.1)
        Path("late.nc").symlink_to("out.nc")

    # The wait ends only if Python runs meanwhile.
    if io.comm.rank == 0:
        threading.Thread(target=make_input).start()
    assert "plain" in io.inquire("late.nc", wait_for="1 min").variables


def meet(io, other):
    joined, group = other.join("pair"), io.invite("pair", ["python", "second"])
    group.formed.wait()
    joined.formed.wait()
    assert (joined.members, joined.index) == (["python", "second"], 1)
    tickets = [group.fence(), joined.fence()]
    tickets[0].wait()
    heard = []
    with other.on(sluice.EventKind.RAISED, lambda event: heard.append(1 / len(event.value))):
        io.raise_event("news", "pair", "good")
        other.poll(60)
        io.raise_event("news")
        with pytest.raises(ZeroDivisionError):
            other.poll(60)
    assert heard == [0.25]
    io.publish("key", b"\0value")
    assert other.lookup("key") == b"\0value" and io.query()["keys"][0]["key"] == "key"
    io.withdraw("key")
    with pytest.raises(LookupError):
        other.lookup("key")
    with pytest.raises(TimeoutError):
        other.lookup("key", wait_for="10 ms")
    joined.leave()
    group.dissolve()
    io.log("met", "warning")


def use_streams(comm):
    with sluice.Context(comm, "first") as io:
        io.set_clock("noleap", "2000-01-01")
        io.set_time(60)
        assert not io.fields.define_variable("F", "f4", "time").is_due()
        io.fields.define_dimension("x", 3)
        assert list(io.fields.define_variable("ramp", "f4", "time x").get(np.ma.zeros(3))) == [1, 11, 21]
        io.checkpoint("saved.nc").wait()
    with pytest.raises(KeyError), sluice.Context(None, "first") as io:
        assert io.restore("saved.nc") == 60
        io.comm.Barrier()  # The abort would fail a rank that is still restoring.
        raise KeyError("enough")
    with pytest.raises(ValueError, match="disconnected"):
        io.set_time(120)


def check_every_call_against_the_header():
    library = sluice._library.library()
    for name in c_header.FUNCTIONS.keys() - {"sluice_last_error"}:

        def checked(*arguments, name=name, function=getattr(library, name)):  # noqa: B008
            c_header.check_arguments(name, arguments)
            return function(*arguments)

        setattr(library, name, checked)


def main():
    check_every_call_against_the_header()
    comm = sluice.init()
    assert comm.size == 2 < MPI.COMM_WORLD.size
    with sluice.Context(comm, "python", timeout="1 min") as io, sluice.Context(comm, "second") as other:
        grid = io.layout_blocks("y x", (6, 4), [((3 * comm.rank, 0), (3, 4))])
        read_arrays(io, grid, write_arrays(io, grid, comm.rank))
        make_mistakes(io, grid, comm.rank)
        copy_nothing_and_release_the_gil(io)
        meet(io, other)
    use_streams(comm)


try:
    main()
except BaseException:
    sys.excepthook(*sys.exc_info())
    MPI.COMM_WORLD.Abort(1)
