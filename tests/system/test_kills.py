"""kill -9 at random times, over every transport, while data is on its way."""

import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from harness import MPICH_ONLY, OFI, assert_equal, files, read, series, until
from jobs import still_serves

pytestmark = MPICH_ONLY
LENGTH = 1 << 19
ROUTES = {
    "shm": ("shm", {}),
    "tcp": ("tcp", {}),
    "push-ucx": ("push", {}),
    "push-ofi": ("push", OFI),
    "pull-ucx": ("pull", {}),
}


def start_writer(lab, network, form):
    def model(io, length, form):
        out = s.Series(io, length=length, format=form)
        tickets = [out.write(0), out.write(1)]
        for step in range(2, 10**6):
            tickets.append(out.write(step))
            io.wait(tickets.pop(0))
            Path(f"../next{io.rank}").write_text(str(step - 1))
            Path(f"../next{io.rank}").rename(f"../acknowledged{io.rank}")

    job = lab.start(model, env=network, length=LENGTH, form=form)
    until(lambda: len(list(Path("..").glob("acknowledged*"))) == 2, "the first frame")
    return job


def assert_keeps_what_was_acknowledged():
    found = read("out.nc")
    assert_equal(found, series(*range(len(found)), length=LENGTH))
    for count in Path("..").glob("acknowledged*"):
        assert len(found) >= int(count.read_text())
        count.unlink()
    assert files() == ["out.nc"]
    Path("out.nc").unlink()


@pytest.mark.parametrize(
    ("route", "kills"),
    [*(pytest.param(each, 75, marks=pytest.mark.long) for each in ROUTES), ("push-ucx", 2)],
)
def test_the_daemon_outlives_its_clients(lab, route, kills):
    transport, network = ROUTES[route]
    random = np.random.default_rng(1)
    daemon = None
    for kill in range(kills):
        daemon = daemon or lab.daemon(3, {"client.transport": transport}, network)
        job = start_writer(lab, network, ["cdf5", "netcdf4"][kill % 2])
        victim = random.choice(job.ranks())
        time.sleep(random.uniform(0, 0.03))
        os.kill(victim, signal.SIGKILL)
        job.finish(succeeds=False, timeout=30)
        until(lambda: files() == ["out.nc"], f"file {kill} to be closed", 30)
        assert_keeps_what_was_acknowledged()
        # After such a death on its own host, a daemon serves later jobs without MPI.
        if transport in ("push", "pull") or kill == kills - 1:
            still_serves(lab, daemon, env=network)
            assert re.findall(r"with transport (\w+)", daemon.log)[-1] == ("tcp" if route == "tcp" else "shm")
            Path("next.nc").unlink()
            daemon = None


@pytest.mark.long
@pytest.mark.parametrize("route", ROUTES)
def test_clients_end_and_records_are_recovered_when_a_daemon_rank_dies(lab, route):
    transport, network = ROUTES[route]
    random = np.random.default_rng(2)
    for kill in range(25):
        daemon = lab.daemon(3, {"client.transport": transport}, network)
        job = start_writer(lab, network, ["cdf5", "netcdf4"][kill % 2])
        victim = random.choice(daemon.ranks())
        time.sleep(random.uniform(0, 0.03))
        os.kill(victim, signal.SIGKILL)
        job.finish(succeeds=False, timeout=90)
        daemon.finish(succeeds=False)
        lab.command("sluice", "recover", "out.nc.partial")
        assert_keeps_what_was_acknowledged()
