"""Jobs that the tests of failures, sharing and hosts have in common."""

import time
from pathlib import Path

from harness import assert_equal, read, series, until


def still_serves(lab, daemon, **keywords):
    def model(io):
        s.Series(io, "next.nc", existing="overwrite").write(8)

    lab.job(model, **keywords)
    assert_equal(read("next.nc"), series(8))
    lab.command("sluice", "stop")
    daemon.finish()


def start_endless_writer(lab, path="out.nc", **keywords):
    """Returns once three frames are acknowledged. The model gives how many were in the end, and its error."""

    def model(io, path):
        out = s.Series(io, path, length=1 << 18)
        acknowledged = 0
        while not (error := s.error_of(lambda step=acknowledged: io.wait(out.write(step)))):
            acknowledged += 1
            if acknowledged == 3 and io.rank == 0:
                Path(f"../{path}.going").touch()
            time.sleep(0.002)
        assert s.error_of(io.disconnect)
        return acknowledged, error

    job = lab.start(model, path=path, **keywords)
    until(Path(f"../{path}.going").exists, "the first frames")
    return job


def start_members(lab, model, names, ranks=(1, 2), **keywords):
    """One job for each name. The model gets its own as `me`."""
    env = keywords.pop("env", {})
    return [
        lab.start(model, ranks[i % len(ranks)], env=env | {"SLUICE_CONTEXT": name}, me=name, **keywords)
        for i, name in enumerate(names)
    ]


def assert_whole_records(path, least):
    found = read(path)
    assert len(found) >= least
    assert_equal(found, series(*range(len(found)), length=1 << 18))
