"""A daemon that is changed while it serves, and its metrics."""

import re
import shutil
from pathlib import Path

import pytest
import yaml
from harness import (
    EINVAL,
    MPICH_ONLY,
    OFI,
    ROOT,
    Process,
    assert_equal,
    assert_error,
    dataset,
    faulty,
    read,
    series,
    until,
)
from jobs import start_endless_writer
from prometheus_client.parser import text_string_to_metric_families


def writer(io, path, waits=False):
    out = s.Series(io, path)
    io.wait(out.write(0))
    if waits:
        s.await_file("../go")
    out.write(1)
    out.close()
    io.wait(out.write(2, path=f"later-{path}"))


def start_waiting(lab, name, **hints):
    job = lab.start(writer, 1, hints={"name": name, **hints}, path=f"{name}.nc", waits=True)
    until(lambda: lab.context(name).get("frames"), "the job to be under way")
    return job


def service(lab, words, succeeds=True):
    return lab.command("sluice", "service", *words.split(), succeeds=succeeds)


def ranks_by_service(lab):
    status = lab.status()
    ranks = {each["name"]: [rank["rank"] for rank in each["ranks"]] for each in status["services"]}
    return ranks | {"spare": status["spare_ranks"]}


def test_services_are_added_resized_and_removed_while_a_job_runs(lab):
    daemon = lab.daemon(5, {"server.spare": 4})
    running = start_waiting(lab, "long")
    service(lab, "add fast --ranks 2")
    assert ranks_by_service(lab) == {"default": [0], "fast": [1, 2], "spare": [3, 4]}
    assert "spare ranks: 3-4" in lab.command("sluice", "status")
    assert "needs 3 spare rank(s), but the daemon has 2" in service(lab, "add more --ranks 3", False)
    assert "already a service 'fast'" in service(lab, "add fast --ranks 1", False)
    assert "did you mean 'fast'" in service(lab, "remove fats", False)
    assert "at least one rank" in service(lab, "resize fast --ranks 0", False)
    assert "in use by context 'long' (#1)" in service(lab, "remove default", False)
    service(lab, "resize fast --ranks 4")
    lab.job(writer, hints={"service": "fast"}, path="four.nc")

    draining = Process(lab, ["sluice", "service", "remove", "default", "--drain"])
    until(lambda: "one change at a time" in service(lab, "add fast --ranks 1", False), "the drain to start")
    Path("../go").touch()
    running.finish()
    draining.finish()
    assert ranks_by_service(lab) == {"fast": [1, 2, 3, 4], "spare": [0]}
    assert "the only service" in service(lab, "remove fast", False)
    service(lab, "resize fast --ranks 5")
    lab.job(writer, path="five.nc")
    lab.stop(daemon)
    for name in "long", "four", "five":
        assert_equal(read(f"{name}.nc"), series(0, 1))


def test_an_interrupted_drain_changes_nothing(lab):
    daemon = lab.daemon(2, {"server.spare": 1})
    running = start_waiting(lab, "long")
    draining = Process(lab, ["sluice", "service", "resize", "default", "--ranks", 2, "--drain"])
    until(lambda: "one change at a time" in service(lab, "remove none", False), "the drain to start")
    draining.kill()
    until(lambda: "no service 'none'" in service(lab, "remove none", False), "the drain to be given up")
    Path("../go").touch()
    running.finish()
    assert ranks_by_service(lab) == {"default": [0], "spare": [1]}
    lab.stop(daemon)


def test_a_reload_applies_to_new_contexts_and_a_bad_one_to_none(lab):
    def reload(text, succeeds):
        Path("io.yaml").write_text(text)
        return lab.command("sluice", "reload", succeeds=succeeds)

    def format_of(path):
        with dataset(path) as file:
            return file.data_model

    Path("io.yaml").write_text("files: {format: cdf1}")
    daemon = lab.daemon(2, serve=["-c", "io.yaml"])
    running = start_waiting(lab, "old")
    reload("files: {format: cdf2}\nlog: {level: error}", True)
    assert "io.yaml:1: files.formt: unknown key" in reload("files: {formt: cdf5}", False)
    refusal = reload("files: {format: cdf5}\nserver: {memory: 2 GiB, spare: 1}", False)
    assert "server.spare and server.memory cannot change while the daemon serves" in refusal
    lab.job(writer, hints={"name": "new"}, path="new.nc")
    Path("../go").touch()
    running.finish()
    assert "context 'new'" not in lab.stop(daemon).replace("report for context 'new'", "")
    assert (format_of("later-old.nc"), format_of("new.nc")) == ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET")


def test_a_group_that_exists_cannot_be_changed_and_the_commands_need_the_token(lab):
    Path("io.yaml").write_text("groups: {pair: {members: [a, b]}}")
    lab.daemon(1, serve=["-c", "io.yaml"])
    start_waiting(lab, "a")
    Path("io.yaml").write_text("groups: {pair: {members: [a, c]}}")
    assert "groups.pair cannot change" in lab.command("sluice", "reload", succeeds=False)
    Path("forged").write_text(re.sub(r"token \w", "token x", Path("sluice.contact").read_text()))
    for words in ["reload"], ["service", "add", "x", "--ranks", 1], ["status", "--prometheus"]:
        assert "token" in lab.command("sluice", *words, "--contact", "forged", succeeds=False)


def test_prometheus_reads_the_metrics_that_the_example_alerts_use(lab):
    def model(io):
        out = s.Series(io, length=1 << 16)
        io.wait(out.write(0))
        Path("../fault").touch()
        assert s.error_of(io.wait, out.write(1))
        Path("../fault").unlink()
        Path("../failed").touch()
        s.await_file("../go")

    name = 'say "a\\b"'
    lab.daemon(2, env=faulty("full"))
    lab.start(model, 1, hints={"name": name})
    until(Path("../failed").exists, "a frame to fail")
    families = list(text_string_to_metric_families(lab.command("sluice", "status", "--prometheus")))
    samples = {}
    for sample in (sample for family in families for sample in family.samples):
        samples.setdefault(sample.name, []).append((sample.labels, sample.value))
    assert samples["sluice_failed_frames_total"] == [({"cause": "no_space"}, 1), ({"cause": "other"}, 0)]
    assert samples["sluice_context_clients"] == [({"context": name, "id": "1", "service": "default"}, 1)]
    rules = yaml.safe_load((ROOT / "docs/examples/alerts.rules.yml").read_text())["groups"][0]["rules"]
    used = {metric for rule in rules for metric in re.findall(r"sluice_\w+", rule["expr"])}
    assert len(used) == 5 and used <= samples.keys()
    manual = (ROOT / "docs/operating.md").read_text()
    assert not [metric for metric in samples if f"`{metric.removeprefix('sluice_')}`" not in manual]


@pytest.mark.skipif(not shutil.which("promtool"), reason="it needs Prometheus's promtool on the PATH")
def test_promtool_takes_the_metrics_and_fires_the_example_alerts(lab):
    lab.daemon(2)
    start_endless_writer(lab)
    Path("metrics").write_text(lab.command("sluice", "status", "--prometheus"))
    lab.command("sh", "-c", "promtool check metrics <metrics")
    lab.command("promtool", "test", "rules", ROOT / "tests/system/alerts_test.yml")


@MPICH_ONLY
def test_pull_over_ofi_is_refused_on_a_shared_daemon(lab):
    def model(comm):
        return s.error_of(s.Context, comm, transport="pull")

    daemon = lab.daemon(1, env=OFI)
    assert_error(lab.job(model, 1, env=OFI)[0], EINVAL, "over OFI", "use auto or push")
    lab.stop(daemon)


@pytest.mark.parametrize(
    ("variable", "advice"), [("SLURM_STEP_NUM_TASKS", "to srun"), ("OMPI_COMM_WORLD_SIZE", "mpiexec of")]
)
@MPICH_ONLY
def test_a_world_of_one_rank_among_several_tasks_is_refused(lab, variable, advice):
    log = lab.command("sluice", "serve", env={variable: "4"}, succeeds=False)
    assert "started 4 processes, but each is an MPI world of one rank" in log and advice in log
