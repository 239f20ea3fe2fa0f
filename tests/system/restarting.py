"""The configuration of restarting_model.py, and what its files must hold."""

import sys
from pathlib import Path

import numpy as np
from harness import TIMEOUT, assert_equal, read, until

MODEL = [sys.executable, Path(__file__).with_name("restarting_model.py"), 59]
YAML = """
files: {{format: {format}}}
streams:
  daily:
    {{path: "{{context}}_daily_{{start:%m}}.nc", every: 1 day, split: 1 month, operation: mean,
     fields: [sst]}}
  monthly: {{path: "{{context}}_monthly.nc", every: 1 month, operation: mean, fields: [sst]}}
"""


def values_of(days):
    return np.add.outer(np.array(days, "f4"), np.arange(100_000, dtype="f4"))


def await_pause():
    until(lambda: Path("../paused0").exists() and Path("../paused1").exists(), "the model to pause", TIMEOUT)


def assert_unbroken(folder=Path(), context="ocean"):
    assert_equal(read(folder / f"{context}_daily_01.nc", "sst"), values_of(range(1, 32)))
    assert_equal(read(folder / f"{context}_daily_02.nc", "sst"), values_of(range(32, 60)))
    assert_equal(read(folder / f"{context}_monthly.nc", "sst"), values_of([16, 45.5]))
    assert not list(folder.glob("*.partial*"))
