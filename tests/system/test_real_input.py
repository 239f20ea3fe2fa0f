"""Real climate files, and the headers and decompositions of real models."""

import os
import pty
import re
import subprocess
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import CLIMATE, ENVIRONMENT, TIMEOUT, assert_equal, dataset, files


def attributes_of(item):
    return [
        (name, np.asarray(value).dtype.str, np.asarray(value).tobytes())
        for name, value in item.__dict__.items()
    ]


def assert_same_header(found, expected):
    def shapes(file):
        return {name: None if each.isunlimited() else each.size for name, each in file.dimensions.items()}

    assert shapes(found) == shapes(expected)
    assert attributes_of(found) == attributes_of(expected)
    assert list(found.variables) == list(expected.variables)
    for name, variable in expected.variables.items():
        assert (found[name].dtype, found[name].dimensions) == (variable.dtype, variable.dimensions)
        assert attributes_of(found[name]) == attributes_of(variable)


def assert_same_file(found_path, expected_path):
    with dataset(found_path) as found, dataset(expected_path) as expected:
        assert_same_header(found, expected)
        for name, variable in expected.variables.items():
            assert_equal(found[name][...], variable[...])


def header_from(cdl_path, **lengths):
    """An empty file with a real model's header, and that header as plain data."""
    text = cdl_path.read_text()
    for name, length in lengths.items():
        text, count = re.subn(rf"(?m)^(\s*{name} = )\d+ ;", rf"\g<1>{length} ;", text)
        assert count == 1
    Path("header.cdl").write_text(text)
    subprocess.run(["ncgen", "-k", "nc4", "-o", "header.nc", "header.cdl"], check=True, timeout=TIMEOUT)
    with dataset("header.nc") as file:
        return {
            "dimensions": {
                name: 0 if each.isunlimited() else each.size for name, each in file.dimensions.items()
            },
            "attributes": file.__dict__,
            "variables": [
                (name, each.dtype.str, each.dimensions, each.__dict__)
                for name, each in file.variables.items()
            ],
        }


def known_values(header):
    """Two records of each variable, or the whole of a fixed one."""
    values = {}
    for number, (name, dtype, dimensions, _) in enumerate(header["variables"]):
        shape = [header["dimensions"][each] or 2 for each in dimensions]
        flat = np.arange(np.prod(shape, dtype=int)) * 3 + number
        values[name] = (
            (flat % 26 + 97).astype("u1").view("S1") if "S" in dtype else flat.astype(dtype)
        ).reshape(shape)
    return values


def write_header(lab, header, parts, clients):
    """`parts` gives, for a variable's dimensions, how each rank holds it: ("indices", dims, lists), or
    ("view", dims, blocks, order, lows, highs)."""

    def model(io, header, values, parts):
        def prepare(kind, dims, *rest):
            shape = [header["dimensions"][each] for each in dims]
            own = [each if isinstance(each, str) else each[io.rank] for each in rest]
            if kind == "indices":
                return io.indices(" ".join(dims), shape, own[0]), own
            return io.view(io.blocks(" ".join(dims), shape, [own[0]]), *own[1:]), own

        def local(whole, names, kind, dims, own):
            first = names.index(dims[0])
            if kind == "indices":
                flat = whole.reshape(*whole.shape[:first], -1, *whole.shape[first + len(dims) :])
                return np.take(flat, own[0], axis=first)
            block = whole[(..., *(slice(start, start + count) for start, count in zip(*own[0], strict=True)))]
            turned = block.transpose([names.index(each) for each in own[1].split()])
            return np.pad(turned, list(zip(own[2], own[3], strict=True)), constant_values=-1)

        layouts = {key: prepare(*part) for key, part in parts.items()}
        collection = io.collection()
        for name, length in header["dimensions"].items():
            io.dim(collection, name, length)
        for name, value in header["attributes"].items():
            io.att(collection, name, value)
        ids = {}
        for name, dtype, dimensions, attributes in header["variables"]:
            ids[name] = io.var(
                collection, name, dtype, " ".join(dimensions), layouts.get(dimensions, [s.NONE])[0]
            )
            for key, value in attributes.items():
                io.att(ids[name], key, value)
        for record in range(2):
            io.begin(collection, "out.nc")
            for name, _, dimensions, _ in header["variables"]:
                has_records = bool(dimensions) and header["dimensions"][dimensions[0]] == 0
                if has_records or record == 0:
                    whole = values[name][record] if has_records else values[name]
                    if dimensions in parts:
                        whole = local(
                            whole,
                            list(dimensions[has_records:]),
                            *parts[dimensions][:2],
                            layouts[dimensions][1],
                        )
                    io.put(ids[name], whole)
            io.commit(collection)

    values = known_values(header)
    lab.run(model, clients, 4, header=header, values=values, parts=parts)
    with dataset("out.nc") as found, dataset("header.nc") as expected:
        assert_same_header(found, expected)
        for name, value in values.items():
            assert_equal(found[name][...], value)


def read_map(path, number):
    with dataset(path) as file:
        runs, offsets, lengths = (file[f"D{number}.{name}"][:] for name in ("nreqs", "offsets", "lengths"))
        shape = np.atleast_1d(file.getncattr(f"D{number}.dims")).tolist()
    cells = [np.arange(offset, offset + length) for offset, length in zip(offsets, lengths, strict=True)]
    ends = np.cumsum(runs)
    return shape, [np.concatenate(cells[end - count : end]) for count, end in zip(runs, ends, strict=True)]


@pytest.mark.parametrize("layout", ["blocks", "rows", "scattered"])
@pytest.mark.parametrize("name", CLIMATE)
def test_replay_reproduces_real_files(lab, data, name, layout):
    log = lab.command(
        "sluice", "run", "-n", 4, "--", "sluice-replay", data / name, "out.nc", "--layout", layout
    )
    assert "Replayed" in log
    assert_same_file("out.nc", data / name)


@pytest.mark.parametrize(("name", "count"), [("f_case_h0.txt", 414), ("f_case_h1.txt", 51)])
def test_the_e3sm_atmosphere_on_its_real_map(lab, data, name, count):
    header = header_from(data / "e3sm" / name)
    fixed, flat, deep = (read_map(data / "e3sm/map_f_case_16p.nc", number)[1] for number in (1, 2, 3))
    parts = {
        ("ncol",): ("indices", ["ncol"], fixed),
        ("time", "ncol"): ("indices", ["ncol"], flat),
        ("time", "lev", "ncol"): ("indices", ["lev", "ncol"], deep),
    }
    assert len(header["variables"]) == count
    write_header(lab, header, parts, 16)


def test_the_e3sm_ocean_on_its_real_maps(lab, data):
    header = header_from(data / "e3sm/g_case_hist.txt", nCells=285, nEdges=879, nVertices=593)
    maps = [read_map(data / "e3sm/map_g_case_16p.nc", number) for number in range(1, 7)]
    parts = {}
    for _, _, dimensions, _ in header["variables"]:
        dims = [each for each in dimensions if each != "Time"]
        for shape, lists in maps:
            if shape == [header["dimensions"][each] for each in dims]:
                parts[dimensions] = ("indices", dims, lists)
    assert len({tuple(part[1]) for part in parts.values()}) == 6
    write_header(lab, header, parts, 16)


def test_wrf_from_ikj_arrays_with_uneven_halos(lab, data):
    header = header_from(
        data / "wrf/wrf_header.txt", west_east=19, south_north=13, west_east_stag=20, south_north_stag=14
    )
    parts = {}
    for _, _, dimensions, _ in header["variables"]:
        if dimensions[-1].startswith("west_east"):
            ny, nx = (header["dimensions"][each] for each in dimensions[-2:])
            blocks = [
                ([y, x], [y_end - y, x_end - x])
                for y, y_end in [(0, 6), (6, ny)]
                for x, x_end in [(0, 5), (5, 12), (12, nx)]
            ]
            order = [dimensions[-2], *dimensions[1:-2], dimensions[-1]]
            lows = [[rank % 3, *[0] * (len(order) - 2), 5 - rank] for rank in range(6)]
            highs = [[2, *[1] * (len(order) - 2), rank] for rank in range(6)]
            parts[dimensions] = ("view", dimensions[-2:], blocks, " ".join(order), lows, highs)
    assert (len(header["variables"]), len(header["attributes"])) == (202, 134)
    write_header(lab, header, parts, 6)


def test_replay_follows_a_map(lab, data):
    header = header_from(data / "e3sm/f_case_h1.txt")
    with netCDF4.Dataset("header.nc", "a") as file:
        for name, values in known_values(header).items():
            file[name][...] = values
    replay = ["sluice", "run", "-n", 5, "--", "sluice-replay", "header.nc", "out.nc", "--map"]
    assert "has the shape of a map" in lab.command(*replay, data / "e3sm/map_g_case_16p.nc", succeeds=False)
    lab.command(*replay, data / "e3sm/map_f_case_16p.nc")
    assert_same_file("out.nc", "header.nc")


def small_file(path):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("x", 9)
        file.setncattr_string("title", "a netCDF-4 string")
        file.createVariable("T", "u8", ["x", "x"])[:] = np.arange(81).reshape(9, 9)


def test_replay_says_once_what_is_wrong(lab):
    small_file("in.nc")
    with netCDF4.Dataset("groups.nc", "w") as file:
        file.createGroup("inner")
    before = Path("in.nc").read_bytes()
    for words, message in [
        (["absent.nc", "out.nc"], "cannot read 'absent.nc'"),
        (["groups.nc", "out.nc"], "has groups"),
        (["in.nc", "in.nc"], "already exists"),
        (["in.nc", "out.nc", "--layout", "spiral"], "spiral"),
        (["in.nc", "out.nc", "--map", "in.nc"], "not a decomposition map"),
    ]:
        log = lab.command(
            "sluice", "run", "-n", 2, "--set", "log.level=off", "--", "sluice-replay", *words, succeeds=False
        )
        assert log.count(message) == 1, log
    assert (files(), Path("in.nc").read_bytes()) == (["groups.nc", "in.nc"], before)


def test_replay_draws_a_bar_on_a_terminal_only(lab):
    small_file("in.nc")
    replay = ["sluice", "run", "-n", "2", "--", "sluice-replay", "in.nc"]
    assert "] 100%" not in lab.command(*replay, "quiet.nc")
    screen, terminal = pty.openpty()
    subprocess.run(
        [*replay, "out.nc"],
        stdin=subprocess.DEVNULL,
        stdout=terminal,
        stderr=terminal,
        env={**os.environ, **ENVIRONMENT},
        check=True,
        timeout=TIMEOUT,
    )
    assert "[" + "#" * 40 + "] 100%" in os.read(screen, 1 << 16).decode()
    assert_same_file("out.nc", "in.nc")
