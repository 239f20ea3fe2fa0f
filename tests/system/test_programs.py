"""The compiled tests, the manual's examples, the library as users link it, and the benchmark."""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import c_header
import netCDF4
import numpy as np
import pytest
import xarray
from harness import ATTACHED, BUILD, MPICH_ONLY, READS_ZSTD, ROOT, Process, assert_equal, make_input, read

CORPUS = ROOT / "tests/fuzz/corpus"


@pytest.mark.threaded
def test_unit(lab):
    assert "All tests passed" in lab.command(BUILD / "tests/sluice-unit")


@pytest.mark.parametrize(
    ("first", "count"),
    [
        (0, 400),
        (400, 400),
        (2988, 1),
        (136048, 1),
        (209191, 1),
        (277769, 1),
        (902385, 1),
        pytest.param(800, 5000, marks=pytest.mark.long),
    ],
)
def test_simulation(lab, first, count):
    assert (
        f"{count} seeds passed"
        in Process(lab, [BUILD / "tests/sluice-simulation", first, count]).finish(timeout=1200).log
    )


@pytest.mark.uninstrumented
@pytest.mark.parametrize("options", [["--quick"], pytest.param([], marks=pytest.mark.long)])
def test_scale(lab, options):
    log = Process(lab, [BUILD / "tests/sluice-scale", *options]).finish(timeout=1200).log
    assert "no client's cost grows" in log


@pytest.mark.parametrize("target", ["wire", "control", "contact", "units", "expression", "recover"])
def test_fuzz_corpus(lab, target):
    inputs = sorted((CORPUS / target).iterdir())
    # Each of thousands of recoveries syncs, which is slow on a disk, and waits to confirm that it owns its
    # file. So they run in memory, and for all inputs at once.
    batches = [[each] for each in inputs] if target == "recover" else [inputs]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        replay = [BUILD / "tests/sluice-fuzz-replay", target]
        processes = [Process(lab, [*replay, *batch], {"TMPDIR": folder}) for batch in batches]
        for batch, process in zip(batches, processes, strict=True):
            assert f"{len(batch)} files replayed" in process.finish().log


@pytest.mark.uninstrumented
def test_the_c_example_builds_with_pkg_config_and_runs_in_every_way(lab):
    lab.command(
        "sh",
        "-c",
        'cc -std=c99 -Wall -Werror "$1" -o minimal $(pkg-config --cflags --libs sluice)',
        "sh",
        ROOT / "docs/examples/minimal.c",
    )

    def check(ranks):
        assert_equal(
            read("minimal.nc"),
            273 + 10 * np.arange(3)[:, None, None] + np.arange(2 * ranks)[:, None] // 2 + np.zeros(5),
        )
        Path("minimal.nc").unlink()

    lab.command("sluice", "run", "-n", 3, "--", "./minimal")
    check(3)
    daemon = lab.daemon()
    lab.command("mpiexec", "-n", 2, "./minimal")
    check(2)
    lab.command("./minimal")
    check(1)
    lab.stop(daemon)
    lab.command("mpiexec", "-n", 3, "./minimal", env=ATTACHED)
    check(3)
    lab.command("./minimal", env=ATTACHED)
    check(1)


def test_the_demo_conserves_its_water_in_a_file_that_xarray_reads(lab):
    for ranks in (4, 3):
        yaml, model = ROOT / "docs/examples/shallow_water.yaml", BUILD / "docs/examples/shallow_water"
        log = lab.command("sluice", "run", "-n", ranks, "-c", yaml, "--", model)
        Path("shallow_water.nc").rename(f"{ranks}.nc")
        assert re.search(r"The output cost the model [\d.]+ ms", log)
    assert Path("3.nc").read_bytes() == Path("4.nc").read_bytes()
    with xarray.open_dataset("4.nc") as file:
        assert file.time[-1] == np.datetime64("2000-01-01T06:00")
        volume = file.height.sum(["x", "y"], dtype="f8").values
        np.testing.assert_allclose(volume, np.pi * 20**2, rtol=1e-5)
        assert 0 < file.height[-1].max() < 0.5 * file.height[0].max()
        assert_equal(read("shallow_water_gauge.nc", "height")[::15, 0, 0], file.height[:, 200, 300].values)
    np.testing.assert_allclose(
        read("shallow_water_hourly_mean.nc", "height").sum((1, 2), "f8"), volume[:6], rtol=1e-5
    )


def test_check_explains_streams_and_names_their_first_files(lab):
    yaml = ROOT / "config/examples/climate.yaml"
    log = lab.command("sluice", "check", yaml, "--start", "1850-01-01", "--calendar", "noleap")
    assert (
        "Stream 'daily', for the context atmosphere: a record every 1 day, in a new file every 1 month."
        in log
    )
    assert "Tmax: max of field 'T', as float" in log
    for path in (
        "atmosphere_daily_1850-01.nc",
        "atmosphere_daily_1850-03.nc",
        "station.nc",
        "thetao_1860.nc",
    ):
        assert f"    out/{path}\n" in log


def test_the_forcing_example_interpolates_between_its_records(lab):
    with netCDF4.Dataset("forcing.nc", "w") as file:
        for name, length in [("time", None), ("lat", 9), ("lon", 8)]:
            file.createDimension(name, length)
        sst = file.createVariable("sst", "i2", ("time", "lat", "lon"), zlib=True)
        sst.setncatts({"scale_factor": 0.25, "add_offset": 270.0})
        values = 270 + np.random.default_rng(0).integers(0, 100, (5, 9, 8)) / 4
        sst[:] = values
    lab.command("sluice", "run", "-n", 2, "--", BUILD / "docs/examples/forcing", "forcing.nc", "used.nc")
    weights = np.tile(np.arange(4) / 4, 4)[:, None, None]
    expected = (1 - weights) * values[:-1].repeat(4, 0) + weights * values[1:].repeat(4, 0)
    assert_equal(read("used.nc", "sst"), expected)


def test_the_members_example_writes_one_file_from_three_jobs(lab):
    lab.daemon()
    command = ["mpiexec", "-n", 2, BUILD / "docs/examples/members", *"abc"]
    for job in [Process(lab, command, {"SLUICE_CONTEXT": name}) for name in "cab"]:
        assert "Wrote scores.nc" in job.finish().log
    assert_equal(read("scores.nc", "score"), [[0, 0.5, 1]])


def test_the_manual_s_examples_are_quoted_from_programs_that_run_or_are_valid_yaml(lab):
    for page in (ROOT / "docs").glob("*.md"):
        for source, language, text in re.findall(
            r"(<!-- from \S+ -->\n)?```(\w+)\n(.*?)```", page.read_text(), re.S
        ):
            assert source or language in ("sh", "yaml", "mermaid"), (page, text)
            if language == "yaml":
                Path("example.yaml").write_text(text)
                assert "is valid" in lab.command("sluice", "check", "example.yaml")


def test_the_manual_quotes_its_examples_as_they_are():
    quotes = [
        match
        for page in (ROOT / "docs").glob("*.md")
        for match in re.findall(r"<!-- from (\S+) -->\n```\w+\n(.*?)```", page.read_text(), re.S)
    ]
    assert quotes
    for name, quote in quotes:
        assert " ".join(quote.split()) in " ".join((ROOT / name).read_text().split()), name


@pytest.mark.uninstrumented
def test_the_client_library_is_thin(lab):
    library = BUILD / "client/libsluice-client.so"
    needed = set(re.findall(r"NEEDED.*\[lib([^.]+)", lab.command("readelf", "-d", library)))
    assert "mpi" in needed and needed <= {"mpi", "hwy", "stdc++", "gcc_s", "m", "c", "pthread", "dl"}
    exported = {line.split()[-1] for line in lab.command("nm", "-D", "--defined-only", library).splitlines()}
    assert exported == set(c_header.FUNCTIONS)


def test_setup_says_what_to_install(lab):
    Path("scripts").mkdir()
    Path("bin").mkdir()
    Path("scripts/setup").write_text((ROOT / "scripts/setup").read_text())
    Path("environment.yml").touch()
    for tool in ("dirname", "cat"):
        Path("bin", tool).symlink_to(shutil.which(tool))
    log = lab.command(
        shutil.which("bash"), "scripts/setup", env={"PATH": str(Path("bin").absolute())}, succeeds=False
    )
    assert "needs micromamba, mamba or conda" in log
    # On Debian, as a user who may not install.
    for tool, script in {
        "apt-get": "exit 9",
        "dpkg-query": "exit 1",
        "sudo": "exit 1",
        "id": "echo 1000",
        "rm": "",
    }.items():
        Path("bin", tool).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", tool).chmod(0o755)
    log = lab.command(
        shutil.which("bash"), "scripts/setup", env={"PATH": str(Path("bin").absolute())}, succeeds=False
    )
    assert "sudo apt-get install" in log and "libpnetcdf-dev" in log


@pytest.mark.uninstrumented
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("growth", "| scattered cells"),
        ("derived", "| A get between"),
        ("idle", "| shm: idle daemon"),
        ("xios", "| Start-up"),
        pytest.param("soak", "every value was verified", marks=MPICH_ONLY),
    ],
)
def test_the_other_benchmarks_run_and_verify(lab, name, words):
    assert words in lab.command(sys.executable, ROOT / f"tests/bench/{name}.py", "--quick", "--folder", ".")


@pytest.mark.uninstrumented
@READS_ZSTD
def test_the_benchmark_runs_and_verifies(lab):
    command = [
        sys.executable,
        ROOT / "tests/bench/bench.py",
        "--quick",
        "--folder",
        ".",
        "--json",
        "out.json",
        "--plot",
        "out.svg",
    ]
    log = Process(lab, command).finish(timeout=600).log
    rows = json.loads(Path("out.json").read_text())["rows"]
    ours = [row for row in rows if row["backend"].startswith("sluice")]
    assert {(row["workload"], row["backend"]) for row in ours} == {
        (workload, backend)
        for workload in ("grid", "many", "scattered", "read")
        for backend in ("sluice", "sluice-push", "sluice-pull", "sluice-tcp", "sluice-reserve")
    } - {("read", "sluice-reserve"), ("read", "sluice-pull")} | {("mean", "sluice")} | {
        ("grid", "sluice-" + name) for name in ("fortran", "python", "xios", "zstd")
    }
    assert all(row["stall_ratio"][0] > 0 for row in ours)
    assert "pnetcdf" in log and "<svg" in Path("out.svg").read_text()


@pytest.mark.uninstrumented
@READS_ZSTD
def test_the_benchmark_of_compression_runs_and_verifies(lab):
    make_input(y=300, x=200)
    script = ROOT / "tests/bench/compression.py"
    log = lab.command(sys.executable, script, "in.nc", "T", "--quick", "--folder", ".")
    assert "| zstd with 3 digits: one back's rate over the bare codec's" in log
