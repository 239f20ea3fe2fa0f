"""What a killed daemon of the first release left, with journals of version 1, still recovers whole."""

import gzip
import shutil
from pathlib import Path

import netCDF4
import numpy as np
from harness import ROOT, assert_equal, dataset, files, read, series

RELEASED = ROOT / "tests/released"


def recover(lab, name):
    Path(f"{name}.partial").write_bytes(gzip.decompress((RELEASED / f"{name}.partial.gz").read_bytes()))
    assert (RELEASED / f"{name}.partial.journal").read_text().startswith("sluice-journal 1\n")
    shutil.copy(RELEASED / f"{name}.partial.journal", ".")
    lab.command("sluice", "recover", f"{name}.partial")
    assert files() == [name]


def test_a_file_of_one_context(lab):
    """Three frames were acknowledged, and a fourth was open."""
    recover(lab, "alone.nc")
    assert_equal(read("alone.nc"), series(0, 1, 2))
    assert_equal(read("alone.nc", "area"), np.arange(12))


def test_a_file_of_a_group(lab):
    """Member a had four frames and was rewriting its second. Member b had two, and a third was open."""
    recover(lab, "group.nc")
    assert_equal(read("group.nc"), np.stack([series(0, None, 2, 3), series(10, 11, None, None)], 1))
    with dataset("group.nc") as file:
        assert list(file["time"][:]) == [1, 2, 3, 4]
        assert (file.sluice_incomplete_members, list(file.sluice_member_records)) == ("a b", [4, 2])


def test_a_netcdf4_file_is_not_trusted(lab):
    """That release did not keep its metadata whole."""
    with netCDF4.Dataset("alone.nc.partial", "w") as file:
        file.createDimension("time", None)
    shutil.copy(RELEASED / "alone.nc.partial.journal", ".")
    assert "nothing can be trusted" in lab.command("sluice", "recover", "alone.nc.partial", succeeds=False)
