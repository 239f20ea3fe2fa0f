"""Random runs, broken by restarts, against a reference. SLUICE_TEST_SEEDS=FIRST:END chooses other seeds."""

import os
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import yaml
from stream_reference import Record, expected_records
from stream_scenarios import as_yaml, draw

BATCH = 40
SEEDS = range(*map(int, os.environ.get("SLUICE_TEST_SEEDS", f"0:{BATCH}").split(":")))


def run_segment(comm, scenarios, segment):
    def lay_out(io, scenario):
        """The layout, and how a whole array becomes this rank's."""
        cells = np.flatnonzero(scenario.held[segment])
        kind = scenario.layouts[segment]
        if kind == "list":
            own = np.random.default_rng(segment).permutation(cells)[io.rank :: io.size]
            return io.indices("x", [7], own), lambda whole: whole[..., own]
        own, halo = cells[io.share(len(cells))], int(kind == "halo")

        def blocks(whole):
            padded = [
                np.repeat(whole[..., [cell]], 1 + 2 * halo, -1) + [5, 0, 5][1 - halo : 2 + halo]
                for cell in own
            ]
            return np.array(padded)

        return io.blocks("x", [7], [([cell], [1]) for cell in own], [halo]), blocks

    for scenario in scenarios:
        io = s.Context(comm, scenario.name)
        io.set_clock(scenario.calendar, "{:04}-{:02}-{:02} {:02}:00".format(*scenario.start))
        layout, mine = lay_out(io, scenario)
        io.dim(s.FIELDS, "lev", 2)
        ids = {}
        for name, field in scenario.fields.items():
            ids[name] = io.var(s.FIELDS, name, field.dtype, "time lev x" if name == "A" else "time x", layout)
            for key, value in field.attributes.items():
                io.att(ids[name], key, value if isinstance(value, str) else np.array(value, field.dtype))
        first, last = scenario.last_steps[segment - 1] if segment else 0, scenario.last_steps[segment]
        if segment:
            assert io.restore(f"{scenario.name}/checkpoint{segment - 1}") == scenario.times[first]
        if scenario.states_start:
            io.set_time(scenario.times[first])
        for step in range(first, last + scenario.overruns[segment] + 1):
            if step > first:
                io.set_time(scenario.times[step])
            for name, field in scenario.fields.items():
                if (
                    field.is_put[step]
                    and (step > first or segment == 0)
                    and (step % 2 or io.is_due(ids[name]))
                ):
                    io.put(ids[name], mine(field.marked[step]))
            if step == last and segment < 2:
                io.wait(io.checkpoint(f"{scenario.name}/checkpoint{segment}"))
        if scenario.overruns[segment]:
            io.wait(io.checkpoint(f"{scenario.name}/lost"))
        io.disconnect()


def written_records(folder, name):
    records = []
    for path in sorted(Path(folder).glob("*.nc")):
        with netCDF4.Dataset(path) as file:
            assert np.all(np.diff(file["time"][:]) > 0), path
            for index in range(len(file["time"]) if name in file.variables else 0):
                bounds = tuple(file["time_bnds"][index]) if "time_bnds" in file.variables else None
                values = np.ma.filled(file[name][index].astype("f8"), np.nan)
                records.append(Record(str(path), float(file["time"][index]), bounds, values))
    return records


def check(scenario):
    variables = {
        (name, variable["as"]): variable
        for streams in scenario.streams
        for name, stream in streams.items()
        for variable in stream["fields"]
    }
    for (name, label), variable in variables.items():
        expected = expected_records(scenario, name, variable)
        found = written_records(f"{scenario.name}/{name}", label)
        if label != "v0":  # Its files may also have records of fill from before it came, or after it went.
            expected, found = (
                [each for each in side if np.isfinite(each.values).any()] for side in (expected, found)
            )
        where = f"{scenario.name}, stream {name}, {variable}"
        assert [(each.path, each.time, each.bounds) for each in found] == [
            (each.path, each.time, each.bounds) for each in expected
        ], where
        tolerance = 1e-7 if variable["field"] == "A" else 1e-13
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(
                ours.values, theirs.values, rtol=tolerance, err_msg=f"{where} at {ours.time}"
            )


@pytest.mark.filterwarnings("ignore::cftime.CFWarning")  # A file's period may begin in the year 0.
@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_streams_agree_with_the_reference(lab, first):
    scenarios = [draw(seed) for seed in range(first, min(first + BATCH, SEEDS.stop))]
    for segment, ranks in enumerate(np.random.default_rng(first).permutation([1, 2, 3])):
        entries = {name: entry for each in scenarios for name, entry in as_yaml(each, segment).items()}
        Path("../io.yaml").write_text(yaml.safe_dump({"streams": entries}, sort_keys=False))
        lab.run(run_segment, ranks, serve=["-c", "../io.yaml"], scenarios=scenarios, segment=segment)
    for scenario in scenarios:
        check(scenario)
