import os
from pathlib import Path

import pytest
from harness import SANITIZE, Lab


def pytest_collection_modifyitems(items):
    if not os.environ.get("SLUICE_TEST_LONG"):
        items[:] = [item for item in items if "long" not in item.keywords]
    for item in items:
        if SANITIZE and "uninstrumented" in item.keywords:
            item.add_marker(pytest.mark.skip("not under a sanitizer"))


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        count = {kind: len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error")}
        print(f"{count['passed']} passed, {count['failed'] + count['error']} failed")


@pytest.fixture
def lab(tmp_path, monkeypatch):
    for folder in ("work", "scratch"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.delenv("SLUICE_CONTACT", raising=False)
    lab = Lab(tmp_path / "scratch")
    yield lab
    for process in lab.processes:
        process.kill()
    assert "Sanitizer" not in lab.log and "runtime error:" not in lab.log, lab.log


@pytest.fixture
def data():
    if not os.environ.get("SLUICE_TEST_DATA"):
        pytest.skip("SLUICE_TEST_DATA is not set")
    return Path(os.environ["SLUICE_TEST_DATA"])
