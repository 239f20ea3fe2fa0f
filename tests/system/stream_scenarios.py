"""Draws a model's run and its streams from a seed."""

import copy
from dataclasses import dataclass, field

import numpy as np

CELLS, LEVELS, SEGMENTS = 7, 2, 3
HOUR, DAY = 3600, 86400
CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
# The attributes of a field, and values that they make missing.
MARKINGS = [
    ({}, [np.nan]),
    ({"_FillValue": -999}, [-999, np.nan]),
    ({"missing_value": -999}, [-999]),
    ({"missing_value": "-999"}, [-999]),
    ({"_FillValue": -999, "missing_value": [-99, 999]}, [-999, -99, 999]),
    ({"valid_range": [0, 400]}, [-999, 401]),
    ({"_FillValue": 999, "valid_min": 0}, [-1, 999]),
]


@dataclass
class Field:
    dtype: str
    attributes: dict
    values: np.ndarray  # By step, from 0 for the initial state, with NaN where a cell is missing.
    marked: np.ndarray  # The same as the model puts them.
    is_put: np.ndarray


@dataclass
class Scenario:
    name: str
    calendar: str
    start: tuple
    times: list  # Of each step, with 0 for the initial state.
    states_start: bool  # The model calls set_time(0).
    fields: dict
    last_steps: list  # Of each segment. All but the last end with a checkpoint.
    overruns: list  # How many steps each segment runs beyond its checkpoint, only to be run again.
    held: list  # For each segment, the cells that some rank holds.
    layouts: list
    streams: list = field(default_factory=list)  # For each segment.


def draw_field(random, dtype, shape, steps, put_rate):
    attributes, markers = MARKINGS[random.integers(len(MARKINGS))]
    values = random.integers(4, 1200, (steps + 1, *shape)) / 4
    values = np.floor(values) if dtype == "i2" else values
    is_missing = random.random(values.shape) < random.choice([0, 0.1, 0.6])
    marked = np.where(is_missing, random.choice(markers, values.shape), values)
    is_put = random.random(steps + 1) < put_rate
    return Field(dtype, attributes, np.where(is_missing, np.nan, values), marked, is_put)


def draw_period(random, seconds):
    """About so long, in a unit that suits it."""
    unit, length = next(
        each for each in [("month", 30 * DAY), ("day", DAY), ("h", HOUR), ("min", 60)] if seconds >= each[1]
    )
    count = int(seconds // length)
    if unit == "day" and random.random() < 0.2 and count > 10:
        return 1, "month"
    return count, unit


def draw_variable(random, name, is_reduced):
    source = str(random.choice(["A", "B", "C"])) if is_reduced else "B"
    operation = str(random.choice(["mean", "sum", "min", "max"])) if is_reduced else "instant"
    return {"field": source, "as": name, "operation": operation}


def draw_stream(random, step, span):
    has_reductions = random.random() < 0.8
    stream = {"fields": [draw_variable(random, "v0", has_reductions)]}
    for number in range(1, random.integers(1, 4)):
        stream["fields"].append(draw_variable(random, f"v{number}", has_reductions and random.random() < 0.7))
    if random.random() < 0.25:
        stream["every"] = int(random.integers(1, 6)), "steps"
    else:
        stream["every"] = draw_period(random, step * random.choice([0.4, 1, 2.5, 6, 24]))
        if random.random() < 0.25:
            stream["offset"] = int(random.integers(1, 4)), "h"
    if random.random() < 0.5:
        stream["split"] = draw_period(random, step * random.choice([4, 12, 31]))
    if random.random() < 0.2:
        stream["start"] = int(span * random.random() * 0.4) // 60 * 60
    if random.random() < 0.2:
        stream["end"] = int(span * (0.5 + random.random() * 0.6)) // 60 * 60 + 60
    stream["stamp"] = str(random.choice(["start", "middle", "end"]))
    stream["cells"] = (
        slice(int(random.integers(3)), None, int(random.integers(1, 4))) if random.random() < 0.3 else None
    )
    stream["is_apart"] = random.random() < 0.25
    return stream


def change(random, streams, segment, step, span):
    """What a user might do to the YAML between two jobs. A stream's first variable stays."""
    streams = copy.deepcopy(streams)
    for stream in streams.values():
        variables = stream["fields"]
        has_reductions = any(each["operation"] != "instant" for each in variables)
        if random.random() < 0.4 and len(variables) > 1:
            variables.remove(next(each for each in variables if each["as"] != "v0"))
        if random.random() < 0.4:
            variables.append(draw_variable(random, f"new{segment}", has_reductions and random.random() < 0.7))
        random.shuffle(variables)
    if random.random() < 0.3 and len(streams) > 1:
        del streams[next(iter(streams))]
    if random.random() < 0.4:
        streams[f"added{segment}"] = draw_stream(random, step, span)
    return dict(reversed(streams.items()))


def draw(seed):
    random = np.random.default_rng(seed)
    step = int(random.choice([600, HOUR, 6 * HOUR, DAY, 5 * DAY]))
    steps = int(random.integers(2, 50))
    is_uneven = random.random() < 0.4
    lengths = step * (random.choice([0.5, 1, 1.5, 4], steps) if is_uneven else np.ones(steps))
    times = [0, *np.cumsum(lengths).astype(int).tolist()]
    year = random.choice([1, 1582, 1900, 2000, 2023])
    start = (
        int(year),
        int(random.choice([1, 2, 9, 12])),
        int(random.choice([1, 27])),
        int(random.choice([0, 0, 21])),
    )
    fields = {
        "A": draw_field(random, "f4", (LEVELS, CELLS), steps, 0.8),
        "B": draw_field(random, "f8", (CELLS,), steps, 1),
        "C": draw_field(random, "i2", (CELLS,), steps, 0.9),
    }
    if random.random() < 0.5:
        for each in fields.values():
            each.is_put[0] = False
    last_steps = [*sorted(random.integers(0, steps, SEGMENTS - 1).tolist()), steps]
    is_changed = random.random() < 0.5
    scenario = Scenario(
        name=f"seed{seed}",
        calendar=str(random.choice(CALENDARS)),
        start=start,
        times=times,
        states_start=is_uneven or random.random() < 0.2,
        fields=fields,
        last_steps=last_steps,
        overruns=[0 if is_changed else int(random.integers(steps - last + 1)) for last in last_steps],
        held=[random.random(CELLS) < random.choice([1, 1, 0.7]) for _ in last_steps],
        layouts=[str(random.choice(["blocks", "halo", "list"])) for _ in last_steps],
    )
    # A lone step over several windows looks like a late start, unless the model states where it starts.
    if 1 in (*last_steps, *np.add(last_steps, scenario.overruns)):
        scenario.states_start = True
    streams = {f"s{number}": draw_stream(random, step, times[-1]) for number in range(random.integers(1, 4))}
    for segment in range(SEGMENTS):
        streams = change(random, streams, segment, step, times[-1]) if is_changed and segment else streams
        scenario.streams.append(streams)
    return scenario


def as_yaml(scenario, segment):
    """The entries of `streams`."""
    entries = {}
    for name, stream in scenario.streams[segment].items():
        path = f"{scenario.name}/{name}/{'{field}' if stream['is_apart'] else 'all'}"
        entry = {
            "context": scenario.name,
            "path": path + ("_{start}.nc" if "split" in stream else "_.nc"),
            "stamp": stream["stamp"],
            "fields": stream["fields"],
            **{key: "{} {}".format(*stream[key]) for key in ("every", "split", "offset") if key in stream},
            **{key: f"{stream[key]} s" for key in ("start", "end") if key in stream},
        }
        if cells := stream["cells"]:
            entry["select"] = {"x": f"{cells.start}::{cells.step}"}
        entries[f"{scenario.name}_{name}"] = entry
    return entries
