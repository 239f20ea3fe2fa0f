"""Several hosts on a real shared file system, each with its own mount and cache."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import MPICH_ONLY, ROOT, Process, assert_equal, read, series, until
from jobs import assert_whole_records, start_endless_writer
from network import Network
from restarting import MODEL, YAML, assert_unbroken, await_pause

pytestmark = [pytest.mark.cluster, MPICH_ONLY, pytest.mark.parametrize("form", ["cdf5", "netcdf4"])]


class SharedHosts(Network):
    """Each host has its own mount over the working directory."""

    def __init__(self, lab):
        self.lab = lab
        self.mounts = lab.scratch / "gluster"
        super().__init__(lab.scratch, f"mount --bind {self.mounts}/host$n {Path.cwd()}; cd {Path.cwd()};")

    def mount(self):
        ready = self.lab.scratch / "mounted"
        holder = ["sh", "-c", 'touch "$0"; exec sleep infinity', ready]
        self.gluster = Process(self.lab, [ROOT / "scripts/gluster", self.mounts, *holder])
        until(lambda: ready.exists() or self.gluster.popen.poll() is not None, "GlusterFS to start")
        if not ready.exists():
            pytest.skip(f"GlusterFS cannot start here: {self.gluster.log}")

    def on(self, host):
        return ["nsenter", "--mount", f"--target={self.gluster.popen.pid}", *super().on(host)]

    def folder(self, host):
        """The working directory as this host sees it."""
        return Path(f"/proc/{self.gluster.popen.pid}/root{self.mounts}/host{host}")


@pytest.fixture
def hosts(lab):
    hosts = SharedHosts(lab)
    try:
        try:
            hosts.build(3)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("network namespaces need iproute2 and privilege")
        hosts.mount()
        yield hosts
    finally:
        for process in reversed(lab.processes):
            process.kill()
        hosts.remove()


def start_daemon(lab, hosts, form, *where):
    settings = {"server.listen": "eth0", "files.format": form}
    return lab.daemon(2 * len(where), settings, mpiexec=hosts.mpiexec(*where))


def test_jobs_find_the_daemon_and_write_append_and_read_across_mounts(lab, hosts, form):
    def write(io, steps):
        out = s.Series(io, length=1 << 20, existing="append")
        for step in steps:
            out.write(step)

    def look(io):
        return io.read("out.nc", "T", 3, s.NONE, (1 << 20,))

    for where, steps in ((1, 2, 3), [0, 1]), ((3, 1), [2, 3]):
        daemon = start_daemon(lab, hosts, form, *where)
        lab.job(write, mpiexec=hosts.mpiexec(2, 3), steps=steps)
        if steps[0] > 0:
            assert_equal(lab.job(look, 1, mpiexec=hosts.mpiexec(2))[0], series(3, length=1 << 20)[0])
        lab.command(*hosts.on(2), "sluice", "stop")
        daemon.finish()
    for host in (1, 2, 3):
        assert_equal(read(hosts.folder(host) / "out.nc"), series(0, 1, 2, 3, length=1 << 20))


def test_another_host_recovers_every_acknowledged_record(lab, hosts, form):
    daemon = start_daemon(lab, hosts, form, 1, 2)
    job = start_endless_writer(lab, mpiexec=hosts.mpiexec(3))
    assert "cannot recover" in lab.command(
        *hosts.on(3), "sluice", "recover", "out.nc.partial", succeeds=False
    )
    daemon.kill()
    acknowledged = min(count for count, _ in job.results())
    lab.command(*hosts.on(3), "sluice", "recover", "out.nc.partial")
    assert_whole_records(hosts.folder(2) / "out.nc", acknowledged)


def test_a_killed_run_goes_on_from_its_checkpoint_on_other_hosts(lab, hosts, form):
    def launch(*where):
        daemon = ["-n", 4, "sluice", "serve", "-c", "../io.yaml"]
        return Process(lab, [*hosts.mpiexec(*where), "-n", 2, *MODEL, ":", *daemon])

    Path("../io.yaml").write_text(YAML.format(format=form))
    Path("../pause_on").write_text("40")
    first = launch(1, 2)
    await_pause()
    for pid in first.ranks():
        os.kill(pid, signal.SIGSTOP)
    first.kill()
    Path("../pause_on").unlink()
    launch(3, 2).finish()
    assert_unbroken(hosts.folder(1))
