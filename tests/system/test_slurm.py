"""The manual's batch scripts, under a real Slurm."""

import os
import shlex
import signal
import tempfile
from pathlib import Path

import pytest
from harness import (
    MPICH_ONLY,
    ROOT,
    TIMEOUT,
    Process,
    assert_equal,
    descendants,
    frozen,
    read,
    status_of,
    until,
)
from restarting import MODEL, YAML, assert_unbroken, await_pause, values_of

pytestmark = [pytest.mark.cluster, MPICH_ONLY]
EXAMPLES = ROOT / "docs/examples/slurm"
LAUNCHERS = ["srun", "mpiexec"]


class Slurm:
    def __init__(self, lab, state):
        self.lab = lab
        ready = lab.scratch / "slurm.conf"
        holder = ["sh", "-c", 'ln -s "$SLURM_CONF" "$0"; exec sleep infinity', ready]
        self.process = Process(lab, [ROOT / "scripts/slurm", *holder], {"TMPDIR": state})
        until(lambda: ready.exists() or self.process.popen.poll() is not None, "Slurm to start")
        if not ready.exists():
            pytest.skip(f"Slurm cannot start here: {self.process.log}")
        first = descendants(self.process.popen.pid)[0]
        self.enter = [
            "nsenter",
            "--all",
            f"--target={first}",
            f"--wd={Path.cwd()}",
            "env",
            f"SLURM_CONF={ready}",
        ]

    def __call__(self, *words):
        return self.lab.command(*self.enter, *words)

    def submit(self, script, *options):
        self(
            "sbatch", "--output=job.log", "--open-mode=append", *options, *[EXAMPLES / script] * bool(script)
        )

    def await_end(self, timeout=TIMEOUT):
        """The exit status of the first job."""
        wait = 'while [ -n "$(squeue --noheader)" ]; do sleep 0.3; done'
        Process(self.lab, [*self.enter, "sh", "-c", wait]).finish(timeout=timeout)
        words = dict(word.partition("=")[::2] for word in self("scontrol", "show", "job", 1).split())
        return words["ExitCode"]

    def tasks(self, word):
        """The process ids of the tasks with this word in their command, by rank."""
        found = {}
        for pid in descendants(self.process.popen.pid):
            try:
                words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
                environment = Path(f"/proc/{pid}/environ").read_text().split("\0")
            except OSError:
                continue
            ranks = [int(entry[9:]) for entry in environment if entry.startswith("PMI_RANK=")]
            if ranks and any(word in each for each in words) and status_of(pid)["Name"] != "sh":
                found[ranks[0]] = pid
        return [found[rank] for rank in sorted(found)]


@pytest.fixture
def slurm(lab):
    Path("model").write_text(f"#!/bin/sh\nexec {shlex.join(map(str, MODEL))}\n")
    Path("model").chmod(0o755)
    Path("io.yaml").write_text(YAML.format(format="cdf5"))
    # The paths of Slurm's sockets must be shorter than pytest's folders allow.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as state:
        slurm = Slurm(lab, state)
        yield slurm
        slurm.process.kill()


def log():
    return Path("job.log").read_text()


def start_and_pause(slurm, launcher, day, *options):
    Path("../pause_on").write_text(str(day))
    slurm.submit(f"{launcher}.sbatch", *options)
    await_pause()


def assert_closed_with(least_days):
    found = read("ocean_daily_01.nc", "sst")
    assert len(found) >= least_days, log()
    assert_equal(found, values_of(range(1, len(found) + 1)))
    assert not list(Path().glob("*.partial*")), log()


def await_written(slurm, days):
    until(
        lambda: f'"frames":{days},"written' in slurm("sluice", "status", "--json"), "the frames to be written"
    )


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_one_launch(slurm, launcher):
    slurm.submit(f"{launcher}.sbatch")
    assert slurm.await_end() == "0:0", log()
    assert_unbroken()


def test_a_daemon_and_a_job_array(slurm):
    slurm("sh", EXAMPLES / "campaign.sh")
    assert slurm.await_end(120) == "0:0"
    for member in range(3):
        assert_unbroken(context=f"ocean{member}")


def test_a_launch_of_separate_worlds_fails_and_names_the_flag(slurm):
    Path("bare.sbatch").write_text((EXAMPLES / "srun.sbatch").read_text().replace("--mpi=pmi2", ""))
    slurm.submit("", "bare.sbatch")
    assert slurm.await_end(30) == "1:0"
    assert log().count("each is an MPI world of one rank. Add --mpi=pmi2 to srun") == 6


def test_the_doctor_tells_the_truth_in_a_job(slurm):
    slurm.submit("", "--nodes=2", "--ntasks=2", "--wrap=sluice doctor")
    assert slurm.await_end(120) == "0:0", log()
    assert "FAILED" not in log() and "Give srun the flag --mpi=pmi2" in log()


@pytest.mark.parametrize(
    ("program", "index"),
    [("restarting_model", 1), ("serve", 0), ("serve", 1), ("serve", 3)],
    ids=["model", "lead", "other-front", "back"],
)
def test_when_a_task_is_killed_the_rest_close_the_files_and_fail(slurm, program, index):
    start_and_pause(slurm, "srun", 10)
    await_written(slurm, 9)
    os.kill(slurm.tasks(program)[index], signal.SIGKILL)
    assert slurm.await_end(40) != "0:0"
    assert "has died" in log()
    assert_closed_with(9)


def test_the_files_are_recovered_though_a_back_on_another_node_waits_for_the_dead_one(slurm):
    start_and_pause(slurm, "srun", 10)
    await_written(slurm, 9)
    _, _, first_back, last_back = slurm.tasks("serve")
    os.kill(first_back, signal.SIGSTOP)
    os.kill(last_back, signal.SIGKILL)
    assert slurm.await_end(40) != "0:0"
    assert_closed_with(9)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_scancel_keeps_every_committed_record_even_if_the_daemon_lags(slurm, launcher):
    start_and_pause(slurm, launcher, 10)
    with frozen(slurm.tasks("serve")[-1]):
        slurm("scancel", 1)
    slurm.await_end(25)
    assert_closed_with(9)


@pytest.mark.long
def test_the_time_limit_keeps_every_committed_record(slurm):
    start_and_pause(slurm, "srun", 10, "--time=1")
    slurm.await_end(150)
    assert "DUE TO TIME LIMIT" in log()
    assert_closed_with(9)


@pytest.mark.parametrize(
    ("form", "killed"), [("cdf5", "restarting_model"), ("netcdf4", "serve"), ("cdf5", "")]
)
def test_a_requeued_job_gives_the_files_of_an_unbroken_run(slurm, form, killed):
    Path("io.yaml").write_text(YAML.format(format=form))
    # The job requeues itself if its launch fails.
    script = (EXAMPLES / "srun.sbatch").read_text().rstrip() + ' || scontrol requeue "$SLURM_JOB_ID"\n'
    Path("again.sbatch").write_text(script)
    Path("../pause_on").write_text("40")
    slurm.submit("", "--requeue", "again.sbatch")
    await_pause()
    for pid in slurm.tasks(killed):
        os.kill(pid, signal.SIGKILL)
    Path("../pause_on").unlink()
    assert slurm.await_end(120) == "0:0", log()
    assert "Restarts=1" in slurm("scontrol", "show", "job", 1)
    assert_unbroken()
