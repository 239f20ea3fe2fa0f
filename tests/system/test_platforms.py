"""Kernels, launchers, MPI libraries and compiler flags that differ from the usual ones."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from harness import (
    ATTACHED,
    BUILD,
    EIO,
    MPICH_ONLY,
    OPEN_MPI,
    ROOT,
    assert_all_errors,
    assert_equal,
    faulty,
    files,
    read,
    series,
    until,
)

pytestmark = pytest.mark.uninstrumented

NO_APPNUM = {"LD_PRELOAD": str(BUILD / "tests/libno-appnum.so")}
SAME_APPNUM = NO_APPNUM | {"FIXED_APPNUM": "1"}
DAEMON = ["-n", 1, "sluice", "serve"]
RANK_COUNTER = """
import os
import sluice

ranks = sluice.init()
with sluice.Context(ranks, f"model{ranks.size}"):
    os.write(1, f"<{ranks.size}>".encode())
"""


def program_sizes(lab, *programs, env):
    """The size of each model rank's communicator, in a launch of these programs."""
    for script in ("ocean.py", "ice.py"):
        Path(script).write_text(RANK_COUNTER)
    log = lab.command("mpiexec", *[word for program in programs for word in (":", *program)][1:], env=env)
    return sorted(size for size in (1, 2, 3) for _ in range(log.count(f"<{size}>")))


def python(ranks, *words, variable=()):
    return ["-n", ranks, "env", *variable, sys.executable, *words]


@pytest.mark.parametrize(
    ("env", "others"),
    [
        (NO_APPNUM, [python(1, "ice.py"), DAEMON]),
        (SAME_APPNUM, [python(1, "ocean.py", "member2"), DAEMON]),
        (SAME_APPNUM | ATTACHED, [python(1, "ice.py")]),
    ],
    ids=["absent", "other-arguments", "no-daemon"],
)
def test_programs_are_told_apart_when_the_launcher_does_not_number_them(lab, env, others):
    assert program_sizes(lab, python(2, "ocean.py"), *others, env=env) == [1, 2, 2]


def test_the_ranks_of_a_lone_program_may_have_different_arguments(lab):
    ranks = [python(1, "ocean.py", f"--gpu={rank}") for rank in range(2)]
    assert program_sizes(lab, *ranks, env=SAME_APPNUM | ATTACHED) == [2, 2]


def test_ranks_that_name_one_program_are_one(lab):
    ranks = [python(1, script, variable=["SLUICE_PROGRAM=coupled"]) for script in ("ocean.py", "ice.py")]
    assert program_sizes(lab, *ranks, DAEMON, env=NO_APPNUM) == [2, 2]


def test_shared_memory_works_where_the_kernel_seals_it_against_execution(lab):
    def model(io):
        s.Series(io).write(0)
        return Path("/proc/sys/vm/memfd_noexec").read_text().strip()

    # The setting belongs to the new namespace of process ids.
    strict = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c"]
    strict += ['echo 2 > /proc/sys/vm/memfd_noexec && "$@"', "sh"]
    if subprocess.run([*strict, "true"], capture_output=True, timeout=60).returncode != 0:
        pytest.skip("it needs Linux 6.3 and the right to make a namespace")
    assert lab.run(model, 1, mpiexec=[*strict, "mpiexec"], hints={"transport": "shm"}) == ["2"]
    assert_equal(read("out.nc"), series(0))


@pytest.mark.skipif(not OPEN_MPI, reason="MPICH always has ROMIO")
@pytest.mark.parametrize("is_attached", [False, True])
def test_open_mpi_without_romio_writes_and_reports_a_failed_write(lab, is_attached):
    def model(io):
        out = s.Series(io, length=1 << 18)
        errors = []
        for step in range(3):
            Path("../fault").touch() if step == 1 else Path("../fault").unlink(missing_ok=True)
            errors.append(s.error_of(io.wait, out.write(step)))
        out.close()
        s.Series(io, "hdf5.nc", name="other", format="netcdf4").write(0)
        return errors

    env = faulty("full", 0 if is_attached else 4) | {"OMPI_MCA_io": "ompio"}
    [errors] = lab.job(model, 1, env=env | ATTACHED) if is_attached else lab.run(model, 1, 4, env=env)
    assert errors[0] is errors[2] is None
    assert_all_errors([errors[1]], EIO, "'T'", "No space left on device")
    assert_equal(read("out.nc"), series(0, None, 2, length=1 << 18))
    assert_equal(read("hdf5.nc"), series(0))


@pytest.mark.skipif(not OPEN_MPI, reason="MPICH always has ROMIO")
def test_open_mpi_prefers_romio_and_keeps_its_own_mpi_io_in_reserve(lab):
    def model(io):
        s.Series(io).write(0)

    lab.run(model, 1, env={"OMPI_MCA_io_base_verbose": "100"})
    assert "component available: ompio" in lab.log and "Selected io module romio" in lab.log


@MPICH_ONLY
def test_an_attached_model_makes_no_datatype_that_mpich_could_leak_and_keeps_its_heap(lab):
    def model(io):
        out = s.Series(io, length=100)
        others = [io.var(out.collection, name, "f4", "time x", out.layout) for name in "UVW"]
        libc = c.CDLL(None)
        libc.sbrk.restype = c.c_size_t
        heap_end = libc.sbrk(c.c_long(0))
        for _ in range(5):
            io.frame(out.collection, out.path, dict.fromkeys([out.var, *others], out.x))
        out.close()
        io.read(out.path, "V", 3, out.layout, len(out.x))
        commits = c.c_long.in_dll(libc, "datatype_commits").value
        return commits, abs(libc.sbrk(c.c_long(0)) - heap_end) < 1 << 26

    env = ATTACHED | {"LD_PRELOAD": str(BUILD / "tests/libcounted-datatypes.so")}
    assert lab.job(model, env=env) == [(0, True)] * 2


@MPICH_ONLY
def test_unmapped_memory_is_forgotten_in_an_attached_model_that_started_mpi_itself(lab):
    def model(io):
        import mmap

        out = s.Series(io)
        private_kib = []
        for step in range(8):
            for _ in range(5000):  # UCX queues 140 bytes for each.
                mmap.mmap(-1, 4096).close()
            time.sleep(0.1)
            out.write(step)
            private_kib.append(int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]))
        return private_kib[-1] - private_kib[1]

    assert lab.job(model, 1, env=ATTACHED, threads=False)[0] < 1024


def test_a_model_that_flushes_subnormal_numbers_gets_them_written_and_keeps_its_mode(lab):
    def model(io):
        out = s.Series(io, length=2)
        values, tiny = np.array([1e-40, -1e-42]), np.float32(1e-40)
        c.CDLL("../flush.so").flush_to_zero()
        io.frame(out.collection, out.path, {out.var: values})
        return (tiny * np.float32(1)).tobytes()

    if os.uname().machine != "x86_64":
        pytest.skip("it sets an x86 register")
    Path("../flush.c").write_text("void flush_to_zero(void) { __builtin_ia32_ldmxcsr(0x9fc0); }")
    lab.command("cc", "-shared", "-fPIC", "../flush.c", "-o", "../flush.so")
    assert lab.run(model, 1, 1) == [bytes(4)]
    assert_equal(read("out.nc"), np.array([[1e-40, -1e-42]], "f4"))


def test_the_build_turns_fast_math_off_whatever_the_flags(lab):
    def lines_for(*targets):
        return [
            shlex.split(line)
            for line in lab.command("ninja", "-C", "build", "-t", "commands", *targets).splitlines()
        ]

    flags = {"CXXFLAGS": "-Ofast -ffast-math", "LDFLAGS": "-Ofast -funsafe-math-optimizations"}
    lab.command("meson", "setup", "build", ROOT, env=flags)
    all_targets = json.loads(Path("build/meson-info/intro-targets.json").read_text())
    targets = [
        str(Path(each["filename"][0]).relative_to(Path.cwd() / "build"))
        for each in all_targets
        if each["installed"]
    ]
    lines = [words for words in lines_for(*targets) if words[0] == os.environ["CXX"]]
    choices = {("-c" in words, *(word for word in words if word.startswith(("-O", "-f")))) for words in lines}
    assert {compiles for compiles, *_ in choices} == {True, False}
    for compiles, *options in choices:
        if compiles:
            macros = lab.command(os.environ["CXX"], *options, "-dM", "-E", "-x", "c++", "/dev/null")
            assert "__FAST_MATH__" not in macros and "__FINITE_MATH_ONLY__ 0" in macros, options
        else:
            assert "crtfastmath" not in lab.command(
                os.environ["CXX"], *options, "-###", "-x", "c++", "/dev/null"
            ), options


@MPICH_ONLY
@pytest.mark.uninstrumented
def test_mpi_io_itself_creates_each_file_so_that_lustre_would_stripe_it(lab):
    def model(io, formats):
        for path, form in formats.items():
            s.Series(io, path, name=form + str(len(path)), format=form).write(0)

    formats = {"a.nc": "cdf5", "b.nc": "netcdf4", "c_00:00.nc": "cdf5", "d_00:00.nc": "netcdf4"}
    env = {"LD_PRELOAD": str(BUILD / "tests/libstriped-files.so")}
    lab.run(model, 1, 4, env=env, settings={"files.hints.striping_factor": 8}, formats=formats)
    assert files() == list(formats)
    for path in formats:
        assert f"inode {Path(path).stat().st_ino} has 8 stripes" in lab.log, path


@MPICH_ONLY
@pytest.mark.uninstrumented
def test_pnetcdf_swaps_bytes_with_the_vector_loop(lab):
    log = lab.command(
        "sluice",
        "recover",
        "absent.partial",
        env={"LD_DEBUG": "bindings", "LD_BIND_NOW": "1"},
        succeeds=False,
    )
    (binding,) = {line for line in log.splitlines() if "`ncmpii_in_swapn'" in line}
    assert "libsluice-engine" in binding.partition(" to ")[2]


@pytest.mark.parametrize(
    ("how", "transport"),
    [
        ("alone", "shm"),
        ("with-the-daemon", "shm"),
        ("with-the-daemon", "push"),
        ("with-the-daemon", "pull"),
        ("daemon-and-model-aborts", "shm"),
    ],
)
@MPICH_ONLY
def test_sigterm_closes_the_files_before_mpiexec_kills_the_daemon(lab, how, transport):
    """The model has no progress thread, and is computing when the signal comes."""

    def model(io):
        out = s.Series(io, length=1 << 22)
        others = s.Series(io, "other.nc", name="other")
        for step in range(6):
            out.write(step)
        Path(f"../committed{io.rank}").touch()
        s.await_file("../signalled")
        while not s.error_of(others.write, 0, 0):
            time.sleep(0.01)
        io.comm.Abort(1)

    launch = lab.start(model, 2, 2, {"client.transport": transport}, faulty("slow"), threads=False)
    until(lambda: Path("../committed0").exists() and Path("../committed1").exists(), "the commits")
    for pid in launch.ranks()[{"alone": slice(1), "with-the-daemon": slice(4)}.get(how, slice(2, 4))]:
        os.kill(pid, signal.SIGTERM)
    Path("../signalled").touch()
    launch.finish(succeeds=False, timeout=24)
    assert_equal(read("out.nc"), series(*range(6), length=1 << 22))
