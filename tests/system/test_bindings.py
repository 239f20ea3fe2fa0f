"""Fortran and Python."""

import re
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import BUILD, FILL, ROOT, assert_equal, dataset, python, read

HERE = Path(__file__).parent
EXAMPLES = ROOT / "docs/examples"


def launch(lab, ranks, *program, **keywords):
    no_output = "streams.none={context: [fortran, kinds, first], fields: []}"
    an_input = "inputs.ramp.path=../ramp.nc"
    with netCDF4.Dataset("../ramp.nc", "w") as file:
        file.createDimension("time", 2), file.createDimension("x", 3)
        file.createVariable("time", "i4", "time").units = "minutes since 2000-01-01"
        file["time"][:], file.createVariable("ramp", "i2", ("time", "x"))[:] = (
            [0, 4],
            [[0, 10, 20], [4, 14, 24]],
        )
    return lab.command(
        "sluice", "run", "-n", ranks, "--set", no_output, "--set", an_input, "--", *program, **keywords
    )


def test_both_bindings_have_every_call():
    calls = set(
        re.findall(r"SLUICE_API .*?sluice_(\w+)\(", (ROOT / "client/include/sluice/sluice.h").read_text())
    )
    # Arrays go through the calls of bindings.h, with their shapes.
    calls -= {
        "put",
        "put_hyperslab",
        "reserve",
        "get",
        "prefetch",
        "prefetch_hyperslab",
        "last_error",
        "fail_at_exit",
    }
    in_python = "".join(path.read_text() for path in (ROOT / "client/bindings/python/sluice").glob("*.py"))
    # Python looks names up in dictionaries.
    assert {call for call in calls if f'"sluice_{call}"' not in in_python} == {
        "inq_dim",
        "inq_var",
        "inq_att",
    }
    in_fortran = "".join(
        path.read_text()
        for path in (ROOT / "client/bindings/fortran").glob("*.f90*")
        if "c_calls" not in path.name
    )
    assert not {call for call in calls if f"c_{call}(" not in in_fortran}


def test_every_fortran_call(lab):
    log = launch(lab, 2, BUILD / "tests/sluice-fortran-calls")
    assert "heard news/fortran/good (2 times)" in log
    assert "[error] context 'fortran': reading variable 'reserved', record 13," in log
    wide = np.stack([np.arange(1, 49).reshape(2, 3, 8) + 100 * rank for rank in range(2)], 1).reshape(2, 6, 8)
    viewed = np.concatenate([np.arange(1, 49).reshape(3, 2, 8)[..., 1:5] + 100 * rank for rank in range(2)])
    with dataset("out.nc") as file:
        assert file["section"].dimensions == ("time", "lev", "y", "x") and file["section"].units == "K"
        assert file.__dict__ == {"number": -7, "empty": ""} and "gone" not in file.variables
        assert_equal(file["section"][:], [np.full((2, 6, 4), FILL), wide[..., ::2]])
        assert_equal(file["viewed"][1], viewed.transpose(1, 0, 2))
        assert_equal(file["level"][1], [np.full((6, 4), FILL), wide[0, :, :4]])
        assert_equal(file["reserved"][1], wide[0, :, :4])
        assert list(file["listed"][1].flat[[0, 1, 22, 23]]) == [20, 21, 11, 10]
        assert_equal(
            [file["pair"][1, :2, :2], file["pair"][1, 4:, 2:]], [[[1, 2], [11, 12]], [[3, 4], [13, 14]]]
        )
        assert (file["scalar"][...], file["words"][:].tobytes(), list(file["bytes"][:])) == (
            2**40,
            b"abcde ",
            [1, -1],
        )


@pytest.mark.uninstrumented
def test_fortran_kinds(lab):
    script = 'mpifort -fdefault-integer-8 -fdefault-real-8 "$1" $(pkg-config --cflags --libs sluice-fortran)'
    lab.command("sh", "-ec", script, "sh", HERE / "fortran_kinds.f90")
    assert "Its files are complete all the same" in launch(lab, 1, "./a.out", succeeds=False)
    with dataset("out.nc") as file:
        assert_equal(file["part"][0], [[[-1, -1], [-1, -1]], [[1, 2], [3, 4]]])
        assert_equal([file["viewed"][0], file["listed"][0]], [[[1, 2], [3, 4]]] * 2)
        assert file["scalar"][0] == 2.5


def test_a_fortran_error_without_stat_stops_the_program_with_its_message(lab):
    log = launch(lab, 2, BUILD / "tests/sluice-fortran-calls", "fail", succeeds=False)
    assert "sluice: id 999 is not a layout, a variable or a collection" in log


def test_the_demo_in_fortran_writes_identical_files(lab):
    written = []
    for ranks, model in [(2, "shallow_water"), (3, "shallow_water_f")]:
        lab.command(
            "sluice",
            "run",
            "-n",
            ranks,
            "-c",
            EXAMPLES / "shallow_water.yaml",
            "--",
            BUILD / "docs/examples" / model,
        )
        written.append({path.name: path.read_bytes() for path in Path().glob("*.nc")})
        for name in written[-1]:
            Path(name).unlink()
    assert (
        len(written[0]) == 3 and [name for name in written[0] if written[0][name] != written[1][name]] == []
    )


def test_every_python_call(lab):
    log = launch(lab, 2, *python(), HERE / "python_calls.py")
    assert "met (2 times)" in log and "aborted: KeyError('enough')" in log
    values = np.concatenate([np.arange(24).reshape(2, 3, 4) + 100 * rank for rank in range(2)], 1)
    with dataset("out.nc") as file:
        for name in ("plain", "strided", "swapped", "reserved", "viewed"):
            assert_equal(file[name][1], values)
        assert_equal(file["level"][1], [np.full((6, 4), FILL), values[1]])
        assert list(file["masked"][1].flat) == [-5] * 22 + [8, 7]
        assert (file["scalar"][...], file["words"][:].tobytes()) == (2**63 + 1, b"abcde\0")
        assert (file.title, file.number.dtype, file.huge, list(file.pair), file.empty) == (
            "é",
            "i4",
            2**40,
            [1.5, 2],
            "",
        )


def test_an_uncaught_exception_on_one_rank_ends_the_others_wait(lab):
    Path("model.py").write_text(
        "import sluice\n"
        "io = sluice.Context(None, 'model')\n"
        "assert io.comm.rank == 0, 'no good'\n"
        "io.publish('key', 'value')\n"
    )
    log = launch(lab, 2, *python(), "model.py", succeeds=False)
    assert "sluice._errors.Aborted: context 'model': rank 1 aborted: AssertionError('no good')" in log


@pytest.mark.parametrize(
    "program", [[BUILD / "docs/examples/minimal_f"], [*python(), EXAMPLES / "minimal.py"]]
)
def test_the_first_program_writes_the_same_file_in_each_language(lab, program):
    launch(lab, 3, BUILD / "docs/examples/minimal")
    Path("minimal.nc").rename("c.nc")
    launch(lab, 3, *program)
    assert Path("minimal.nc").read_bytes() == Path("c.nc").read_bytes() and read("c.nc")[2, 5, 0] == 295


def test_python_s_masks_and_strings(lab):
    Path("model.py").write_text("""
import netCDF4
import numpy as np, sluice
with sluice.Context(None, "model") as io:
    out = io.define_collection("out")
    out.define_dimension("x", 2)
    out.define_dimension("letters", 4)
    big = out.define_variable("big", "i8", "x", flag_meanings=["low", "high"])
    unsigned = out.define_variable("unsigned", "u8", "x")
    short = out.define_variable("short", "i2", "x", _FillValue=-9.7)
    words = out.define_variable("words", "S1", "x letters")
    with out.frame("out.nc"):
        big.put(np.ma.array([1.0, 2.0], mask=[0, 1]))
        unsigned.put(np.ma.array([1, -2], mask=[0, 1]))
        short.put(np.ma.array([1, 2], mask=[0, 1]))
        words.put(np.array(["abc", "d"], "U4"))
""")
    lab.command("sluice", "run", "-n", 1, "--", *python(), "model.py")
    with dataset("out.nc") as file:
        assert [list(file[name][:]) for name in ("big", "unsigned", "short")] == [
            [1, 2 - 2**63],
            [1, 2**64 - 2],
            [1, -10],
        ]
        assert (file["big"].flag_meanings, file["words"][:].tobytes()) == ("low high", b"abc\0d\0\0\0")


def test_mpi4py_can_end_a_job_in_which_one_rank_has_raised(lab):
    Path("model.py").write_text("""
import sluice
ranks = sluice.init()
with sluice.Context(ranks, "model"):
    1 / ranks.rank
    ranks.Barrier()
""")
    log = lab.command("sluice", "run", "-n", 2, "--", *python(), "-m", "mpi4py", "model.py", succeeds=False)
    assert "ZeroDivisionError" in log


def test_a_second_thread_s_call_on_a_context_is_refused(lab):
    Path("model.py").write_text("""
from concurrent.futures import ThreadPoolExecutor
import sluice
with sluice.Context(None, "model") as io, sluice.Context(None, "other") as other:
    refusals = []
    def call_from_another_thread(_event):
        refusals.extend(ThreadPoolExecutor().submit(call).exception() for call in (io.query, io.disconnect))
    with io.on(sluice.EventKind.RAISED, call_from_another_thread):
        other.raise_event("news")
        io.poll(60)
    assert all("another thread is in a call" in str(each) for each in refusals) and len(refusals) == 2
    io.query()
""")
    launch(lab, 1, *python(), "model.py")
