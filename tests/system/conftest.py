import os
from pathlib import Path

import pytest
from harness import ROOT, SANITIZE, Lab
from xios_lab import BUILD_WITH_XIOS, XiosLab


def pytest_collection_modifyitems(items):
    for marker in "long", "cluster":
        if not os.environ.get(f"SLUICE_TEST_{marker.upper()}"):
            items[:] = [item for item in items if marker not in item.keywords]
    for item in items:
        if SANITIZE and "uninstrumented" in item.keywords:
            item.add_marker(pytest.mark.skip("not under a sanitizer"))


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


@pytest.fixture(scope="session")
def xios_model(tmp_path_factory):
    """xios_model.f90, built as a user would build it."""
    folder = tmp_path_factory.mktemp("xios_model")
    Lab(folder).command(
        "sh", "-c", BUILD_WITH_XIOS, "sh", ROOT / "tests/system/xios_model.f90", folder / "model"
    )
    return folder / "model"


@pytest.fixture
def xios(lab, xios_model):
    return XiosLab(lab, xios_model)
