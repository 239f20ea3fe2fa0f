"""What a scenario's streams should write, worked out from the manual's rules with numpy and cftime."""

from dataclasses import dataclass
from datetime import timedelta

import cftime
import numpy as np

UNITS = {"day": 86400, "h": 3600, "min": 60}


@dataclass
class Record:
    path: str
    time: float
    bounds: tuple | None
    values: np.ndarray


class Clock:
    """Times are seconds since the run's start."""

    def __init__(self, scenario):
        self.start = cftime.datetime(*scenario.start, calendar=scenario.calendar, has_year_zero=True)
        self.last = scenario.times[-1]

    def date(self, seconds):
        return self.start + timedelta(seconds=seconds)

    def edges(self, period, start, offset):
        """From before `start` to beyond the run. They count from the unit's boundary at or before `start`."""
        count, unit = period
        date = self.date(start)
        found = []
        index = -3 - (offset // (count * UNITS[unit]) if unit != "month" else 0)
        while not found or found[-1] <= self.last:
            if unit == "month":
                year, month = divmod(12 * date.year + date.month - 1 + index * count, 12)
                edge = date.replace(year=year, month=month + 1, day=1, hour=0, minute=0)
                found.append(round((edge - self.start).total_seconds()) + offset)
            else:
                length = count * UNITS[unit]
                whole = next(each for each in UNITS.values() if length % each == 0)
                found.append(start - (date.hour * 3600 + date.minute * 60) % whole + index * length + offset)
            index += 1
        return found


def windows(scenario, stream, begin, has_reductions):
    """Each record's bounds, its last step, the edge that chooses its file, and whether it gets there."""
    clock, times = Clock(scenario), scenario.times
    end = stream.get("end", np.inf)
    count, unit = stream["every"]
    if unit == "steps":
        edges = [time for time in times if time > begin][count - 1 :: count]
    else:
        edges = clock.edges(stream["every"], stream.get("start", 0), stream.get("offset", [0])[0] * 3600)
    if not has_reductions:
        samples_begin = begin == stream.get("start", 0)
        edges = [0, *edges] if unit == "steps" and begin == 0 else edges
        last_edges = {}
        for edge in edges:
            if (begin < edge or (edge == begin and samples_begin)) and edge <= min(end, times[-1]):
                last_edges[int(np.searchsorted(times, edge))] = edge
        return [(times[step], times[step], step, edge, True) for step, edge in last_edges.items()]
    result, opened = [], begin
    for edge in [*(each for each in edges if each > begin), np.inf]:
        close = min(edge, end, times[-1])
        if close > opened:
            planned = min(edge, end) if edge < np.inf else close
            result.append((opened, close, int(np.searchsorted(times, close)), planned, close == edge))
        opened = edge
    return result


def reduce(scenario, field, operation, opened, close):
    times = np.array(scenario.times)
    overlaps = np.maximum(0, np.minimum(times[1:], close) - np.maximum(times[:-1], opened))
    values = np.where(field.is_put.reshape(-1, *[1] * (field.values.ndim - 1)), field.values, np.nan)[1:]
    # What a cell had gathered is lost in a segment in which no rank holds it.
    last = segment_of(scenario, int(np.searchsorted(times, close)))
    for segment in range(last + 1):
        values[: scenario.last_steps[segment], ..., ~scenario.held[segment]] = np.nan
    values = np.ma.masked_invalid(values[overlaps > 0])
    shape = (-1, *[1] * (values.ndim - 1))
    weights, shares = (
        overlaps[overlaps > 0].reshape(shape),
        (overlaps / np.diff(times))[overlaps > 0].reshape(shape),
    )
    if operation == "mean":
        return ((values * weights).sum(0) / (~values.mask * weights).sum(0)).filled(np.nan)
    return ((values * shares).sum(0) if operation == "sum" else getattr(values, operation)(0)).filled(np.nan)


def segment_of(scenario, step):
    return int(np.searchsorted(scenario.last_steps, step))


def lifetime(scenario, is_there):
    """The time from which a stream or a variable is in the YAML, and the segments in which it is."""
    segments = [number for number, streams in enumerate(scenario.streams) if is_there(streams)]
    return (scenario.times[scenario.last_steps[segments[0] - 1]] if segments[0] else 0), segments


def path_of(scenario, name, stream, variable, edge):
    path = f"{scenario.name}/{name}/{variable if stream['is_apart'] else 'all'}_"
    if "split" not in stream:
        return path + ".nc"
    clock = Clock(scenario)
    clock.last = max(clock.last, edge)
    splits = clock.edges(stream["split"], stream.get("start", 0), stream.get("offset", [0])[0] * 3600)
    return path + clock.date(max(each for each in splits if each < edge)).strftime("%Y%m%dT%H%M%S.nc")


def expected_records(scenario, name, variable):
    """Those of one variable, as long as it is in the YAML."""
    born, stream_segments = lifetime(scenario, lambda streams: name in streams)
    stream = scenario.streams[stream_segments[0]][name]
    since, segments = lifetime(
        scenario, lambda streams: name in streams and variable in streams[name]["fields"]
    )
    field, operation = scenario.fields[variable["field"]], variable["operation"]
    has_reductions = any(each["operation"] != "instant" for each in stream["fields"])
    has_bounds = has_reductions and not (stream["is_apart"] and operation == "instant")
    records = []
    for opened, close, step, edge, is_at_edge in windows(
        scenario, stream, max(born, stream.get("start", 0)), has_reductions
    ):
        segment = segment_of(scenario, step)
        if segment not in segments or (step == 0 and not field.is_put[0]):
            continue
        if operation == "instant":
            is_repeat = not has_bounds and records and records[-1].time == scenario.times[step]
            if is_repeat or not (is_at_edge or has_bounds):
                continue
            values = np.where(scenario.held[segment] & is_at_edge, field.values[step], np.nan)
        else:
            # A variable that is added in mid-window has that window only if it has a file to itself.
            opened = max(opened, since) if stream["is_apart"] else opened
            values = reduce(scenario, field, operation, opened, close) * (np.nan if opened < since else 1)
        stamps = {"start": opened, "middle": (opened + close) / 2, "end": close}
        records.append(
            Record(
                path_of(scenario, name, stream, variable["as"], edge),
                stamps[stream["stamp"]] if has_bounds else scenario.times[step],
                (opened, close) if has_bounds else None,
                values[..., stream["cells"] or slice(None)],
            )
        )
    return records
