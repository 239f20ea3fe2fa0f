"""A writer touches only the file that it made, and nobody else touches it while that writer lives."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import EEXIST, EIO, assert_all_errors, assert_equal, faulty, files, frozen, read, series, until
from jobs import start_members


@pytest.mark.parametrize("form", ["cdf5", "netcdf4"])
@pytest.mark.parametrize("last_call", ["close", "frame", "long header"])
def test_an_old_job_leaves_the_new_file_under_its_name_alone(lab, form, last_call):
    def model(io, form, last_call):
        import shutil

        old = s.Series(io, "out/a.nc", name="old", format=form)
        io.wait(old.write(7))
        shutil.rmtree("out")
        new = s.Series(io, "out/a.nc", name="new", format=form)
        for step in range(3):
            io.wait(new.write(step))
        if last_call == "long header":
            io.att(old.collection, "history", "h" * 200_000)
        errors = [s.error_of(io.wait, old.write(8))] if last_call != "close" else []
        errors.append(s.error_of(old.close))
        assert sorted(os.listdir("out")) == ["a.nc.partial", "a.nc.partial.journal"]
        io.wait(new.write(3))
        return errors

    for error in lab.run(model, 1, 3, form=form, last_call=last_call)[0]:
        assert_all_errors([error], EIO, "a.nc.partial", "removed")
    assert files() == ["out/a.nc"]
    assert_equal(read("out/a.nc"), series(0, 1, 2, 3))


def writer(io):
    out = s.Series(io)
    io.wait(out.write(0))
    Path("../written").touch()
    s.await_file("../tried")
    out.write(1)


def second_writer(io):
    return s.error_of(io.wait, s.Series(io, existing="overwrite").write(9))


def on_another_host():
    """To Sluice, a process in another network namespace is on another host."""
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode != 0:
        pytest.skip("it needs the privilege to make a network namespace")
    return ("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", "mpiexec")


@pytest.mark.uninstrumented
@pytest.mark.parametrize("host", ["same", "other"])
def test_a_live_file_is_left_alone_where_flock_always_succeeds(lab, host):
    env = faulty("local")
    job = lab.start(writer, 1, 1, env=env, mpiexec=on_another_host() if host == "other" else ["mpiexec"])
    until(Path("../written").exists, "the first frame")
    refusal = lab.command("sluice", "recover", "out.nc.partial", env=env, succeeds=False)
    assert re.search(r"process (\d+) .* already writing", refusal)[1] == str(job.ranks()[1])
    assert_all_errors(lab.run(second_writer, 1, 1, env=env), EEXIST, "already writing")
    if host == "same":
        with frozen(*job.ranks()):
            assert "already writing" in lab.command(
                "sluice", "recover", "out.nc.partial", env=env, succeeds=False
            )
    Path("../tried").touch()
    job.finish()
    assert files() == ["out.nc"]
    assert_equal(read("out.nc"), series(0, 1))


@pytest.mark.uninstrumented
def test_a_writer_on_another_host_that_falls_silent_loses_its_file_and_touches_it_no_more(lab):
    env = faulty("local")
    job = lab.start(writer, 1, 1, env=env, mpiexec=on_another_host())
    until(Path("../written").exists, "the first frame")
    with frozen(*job.ranks()):
        lab.command("sluice", "recover", "out.nc.partial", env=env)
    recovered = Path("out.nc").read_bytes()
    Path("../tried").touch()
    assert "taken it over" in job.finish(succeeds=False).log
    assert (files(), Path("out.nc").read_bytes()) == (["out.nc"], recovered)
    assert_equal(read("out.nc"), series(0))


@pytest.mark.uninstrumented
def test_two_collections_of_one_daemon_are_kept_apart_without_flock(lab):
    def model(io):
        first, second = (s.Series(io, name=name, existing="overwrite") for name in "ab")
        io.wait(first.write(1))
        error = s.error_of(io.wait, second.write(2))
        s.error_of(second.close)
        first.write(3)
        return error

    assert_all_errors(lab.run(model, 1, 1, env=faulty("local")), EEXIST, "already writing")
    assert_equal(read("out.nc"), series(1, 3))


def test_a_group_s_file_that_waits_for_a_slow_member_is_left_alone(lab):
    def model(io, me):
        io.gather("fast slow")
        out = s.Series(io, dims="time member x", group="g")
        for step in range(6):
            if (me, step) == ("slow", 1):
                s.await_file("../tried")
            io.wait(out.write(step, path=f"{step}.nc"))

    lab.daemon()
    fast, slow = start_members(lab, model, ["fast", "slow"], ranks=[1])
    fast.finish()
    assert "already writing" in lab.command("sluice", "recover", "1.nc.partial", succeeds=False)
    Path("../tried").touch()
    slow.finish()
    assert_equal(read("1.nc")[0], series(1, 1))


@pytest.mark.parametrize("existing", ["refuse", "append"])
def test_a_link_whose_target_is_not_there_yet_leads_to_the_new_file(lab, existing):
    def model(io, existing):
        out = s.Series(io, existing=existing)
        for step, path in enumerate(["direct.nc", "chain.nc", "folder/in.nc"]):
            io.wait(out.write(step, path=path))
        return s.error_of(io.wait, out.write(9, path="loop.nc"))

    links = {"direct.nc": "archive/a.nc", "chain.nc": "next", "next": "archive/b.nc", "folder": "scratch/run"}
    for name, target in (links | {"loop.nc": "loop.nc"}).items():
        os.symlink(target, name)
    assert_all_errors(lab.run(model, 1, 1, existing=existing), EIO, "loop.nc", "symbolic links")
    assert all(map(os.path.islink, links))
    for step, path in enumerate(["archive/a.nc", "archive/b.nc", "scratch/run/in.nc"]):
        assert_equal(read(path), series(step))
