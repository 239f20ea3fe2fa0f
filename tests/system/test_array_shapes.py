"""The shapes and masks of the arrays that Python hands over. fortran_calls.f90 has Fortran's shapes."""

from pathlib import Path

import netCDF4
import numpy as np
from harness import assert_equal, python, read, streams

PRELUDE = """
import numpy as np, pytest, sluice
from mpi4py import MPI
io = sluice.Context(None, "model")
rank = io.comm.rank
out = io.define_collection("out")
"""
NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def run(lab, ranks, model, configuration=()):
    Path("model.py").write_text(PRELUDE + model + "\nio.disconnect()")
    return lab.command(
        "sluice", "run", "-n", ranks, *configuration, "--", *python(), "-m", "mpi4py", "model.py"
    )


def test_only_shapes_that_keep_the_order_of_the_elements_are_taken(lab):
    run(
        lab,
        1,
        """
out.define_dimension("lev", 2)
whole = io.layout_blocks("y x", (3, 6), [((0, 0), (3, 6))])
halo = io.layout_blocks("y x", (3, 6), [((0, 0), (3, 6))], halo=(1, 2))
equal = io.layout_blocks("y x", (3, 6), [((0, 0), (0, 0)), *(((0, x), (3, 2)) for x in (0, 2, 4))])
unequal = io.layout_blocks("y x", (3, 6), [((0, 0), (1, 6)), ((1, 0), (2, 6))])
listed = io.layout_indices("y x", (3, 6), range(18))
cases = [  # A layout, sound shapes, and scrambled ones.
    (whole, [(2, 3, 6), (36,), (6, 6), (2, 18), (1, 2, 3, 1, 6)], [(6, 3, 2), (6, 2, 3), (3, 2, 6)]),
    (whole, [(2, 3, 2, 3)], [(2, 2, 3, 3)]),
    (halo, [(2, 5, 10)], [(2, 10, 5)]),
    (whole.view("y lev x", pad_high=(1, 0, 1)), [(4, 2, 7), (8, 7)], [(2, 4, 7)]),
    (equal, [(3, 2, 3, 2), (6, 3, 2), (3, 12)], [(2, 3, 6), (2, 9, 2)]),
    (unequal, [(36,), (6, 6)], [(2, 3, 6), (12, 3)]),
    (listed, [(2, 18), (2, 6, 3)], [(18, 2), (6, 2, 3)]),
]
variables = [out.define_variable(f"v{i}", "f4", "time lev y x", case[0]) for i, case in enumerate(cases)]
for variable, (layout, sound, scrambled) in zip(variables, cases):
    for shape in sound:
        for hand_over in (lambda: variable.put(np.ones(shape)), lambda: variable.reserve(shape).fill(1)):
            with out.frame("out.nc", 0):
                hand_over()
            out.ticket.wait()
        io.prefetch("out.nc", "v0", np.empty(shape), layout, 0).wait()
    for shape in scrambled:
        for hand_over in (lambda: variable.put(np.ones(shape)), lambda: variable.reserve(shape)):
            with out.frame("out.nc", 1), pytest.raises(ValueError, match="the array has the shape"):
                hand_over()
            with pytest.raises(ValueError, match="the array has the shape"):
                out.ticket.wait()
        with pytest.raises(ValueError, match="the array has the shape"):
            io.prefetch("out.nc", "v0", np.empty(shape), layout, 0).wait()
with out.frame("out.nc"):
    variables[0].put(np.ones((3, 6)), {"lev": 0})
    with pytest.raises(ValueError, match=r"shape .6, 3., but .* the shape .lev=1, y=3, x=6."):
        variables[0].put(np.ones((6, 3)), {"lev": 1})
with pytest.raises(ValueError):
    out.ticket.wait()
""",
    )


def test_every_rank_hears_why_one_rank_s_put_was_refused(lab):
    run(
        lab,
        2,
        """
grid = io.layout_blocks("y x", (4, 3), [((2 * rank, 0), (2, 3))])
variable = out.define_variable("T", "f4", "time y x", grid)
field = io.fields.define_variable("T", "f4", "time y x", grid)
good = np.ones((2, 3))
for bad, cause in [(good.T, "the array has the shape"), (good.astype(complex), "no type like complex128")]:
    with out.frame("out.nc"):
        try:
            variable.put(bad if rank == 1 else good)
        except (TypeError, ValueError):
            assert rank == 1
    with pytest.raises(ValueError, match="on rank 1: .*" + cause):
        out.ticket.wait()
with pytest.raises(ValueError, match="a start and a count"):
    io.layout_blocks("y x", (4, 3), [((0,) * (2 - rank), (2, 3))])
io.set_clock("noleap", "2000-01-01")
io.set_time(1)
try:
    field.put(good.T if rank == 1 else good)
except ValueError:
    assert rank == 1
with pytest.raises(ValueError, match="field 'T' on rank 1: the array has the shape"):
    io.disconnect()
raise SystemExit
""",
        streams("s: {every: 1 step, operation: mean}"),
    )


def test_a_masked_cell_is_missing_whatever_the_types_and_the_markers(lab):
    markers = {"none": {}, "fill": {"_FillValue": 99}, "missing": {"missing_value": 98}}
    markers["both"] = markers["fill"] | markers["missing"]
    arrays = ["i1", "i8", "u8", "f4", "f8"]
    run(
        lab,
        1,
        f"""
variables = []
for owner in (out, io.fields):
    owner.define_dimension("x", 2)
    for stored in {NUMBERS}:
        for given in {arrays}:
            for name, attributes in {markers}.items():
                attributes = {{key: np.dtype(stored).type(value) for key, value in attributes.items()}}
                title = f"{{stored}}_{{given}}_{{name}}"
                variables.append((owner.define_variable(title, stored, "time x", **attributes), given))
io.set_clock("noleap", "2000-01-01")
for step in (1, 2):
    io.set_time(step)
    with out.frame("out.nc"):
        for variable, given in variables:
            variable.put(np.ma.array([2 * step, 7], given, mask=[0, step == 1]))
""",
        streams(
            "i: {path: instants.nc, every: 1 step}\nm: {path: means.nc, every: 2 steps, operation: mean}"
        ),
    )
    for path, expected in {
        "out.nc": [[2, None], [4, 7]],
        "instants.nc": [[2, None], [4, 7]],
        "means.nc": [[3, 7]],
    }.items():
        with netCDF4.Dataset(path) as file:
            names = [f"{stored}_{given}_{name}" for stored in NUMBERS for given in arrays for name in markers]
            assert {name: file[name][:].tolist() for name in names} == dict.fromkeys(names, expected)


def test_other_ways_to_say_that_a_cell_is_missing(lab):
    run(
        lab,
        1,
        """
out.define_dimension("x", 2)
out.define_dimension("room", 3)
def define(name, dims, dtype="i2"):
    return out.define_variable(name, dtype, dims, missing_value=np.dtype(dtype).type(-9))
constant, nan = define("constant", ""), define("nan", "x")
listed, reserved = define("listed", "x x"), define("reserved", "x")
huge, words = define("huge", "x", "i8"), out.define_variable("words", str, "x room")
with out.frame("out.nc"):
    constant.put(np.ma.masked)
    nan.put([np.nan, 1])
    listed.put([np.ma.array([1, 2], mask=[0, 1]), [np.ma.masked, 4]])
    reserved.reserve(2)[:] = np.ma.array([1, 2], mask=[1, 0])
    huge.put(np.ma.array([2**62 + 1, 0], mask=[0, 1]))
    words.put(np.ma.array(["ab", "c"], mask=[0, 1]))
found = np.empty(2, "S3")
io.prefetch("out.nc", "words", found).wait()
assert list(found) == [b"ab", b""]
""",
    )
    expected = {"constant": -9, "nan": [-9, 1], "listed": [[1, -9], [-9, 4]], "reserved": [-9, 2]}
    for name, values in (expected | {"huge": [2**62 + 1, -9]}).items():
        assert_equal(read("out.nc", name), np.array(values))
