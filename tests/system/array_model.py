"""A model that puts and gets whole arrays, which it cuts up among its ranks in one of several ways.

A test describes each run as a Job. Several jobs share one launch, each as an attached context with its own
YAML, or one after another on the launch's daemon.
"""

import pickle
from dataclasses import dataclass, field, replace
from pathlib import Path

import netCDF4
import numpy as np

HOUR, DAY = 3600, 86400
HALO = 7777.0


@dataclass
class Field:
    """`values` has an entry for each step if `dims` starts with time. An entry of None is not put."""

    dims: str
    values: object
    dtype: str = "f8"
    attributes: dict = field(default_factory=dict)
    is_put: bool = True

    @property
    def is_fixed(self):
        return not self.dims.startswith("time")

    @property
    def shape(self):
        names = self.dims.split()[not self.is_fixed :]
        sample = self.values if self.is_fixed else next(each for each in self.values if each is not None)
        return dict(zip(names, np.shape(sample), strict=True))


@dataclass
class Job:
    yaml: str
    fields: dict
    times: object = (HOUR,)
    divided: str = "lat lon"
    layout: str = "blocks"
    name: str = "model"
    calendar: str = "noleap"
    start: str = "2000-01-01"
    steps: slice = field(default_factory=lambda: slice(None))
    restore: str | None = None
    checkpoint: str | None = None
    gets: dict = field(default_factory=dict)  # For each input, the array's type, or one for each step.
    hints: dict = field(default_factory=dict)

    def but(self, **changes):
        return replace(self, **changes)


@dataclass
class Outcome:
    error: str | None = None
    step: int | None = None  # In which the error came.
    got: dict = field(default_factory=dict)  # For each input, the whole array of each step.
    due: dict = field(default_factory=dict)


class Decomposition:
    """Gives each element of a rank's array the flat index of its cell, or -1."""

    def __init__(self, io, comm, dims, shape, kind):
        self.dims, self.shape = dims, shape
        numbers = np.arange(np.prod(shape)).reshape(shape)
        if kind == "list":
            own = np.random.default_rng(1).permutation(numbers.ravel())[comm.rank :: comm.size]
            self.layout = io.layout_indices(dims, shape, indices := np.insert(own, len(own) // 2, -1))
            self.blocks, self.own = [indices], [indices]
            return
        halo = int(kind == "halo")
        cuts = [np.array_split(np.arange(length), min(length, 2 + d)) for d, length in enumerate(shape)]
        tiles = [[cuts[d][i] for d, i in enumerate(at)] for at in np.ndindex(*map(len, cuts))]
        tiles = tiles[kind == "tiles left out" :][comm.rank :: comm.size]
        boxes = [([each[0] for each in tile], [len(each) for each in tile]) for tile in tiles]
        self.layout = io.layout_blocks(dims, shape, boxes, [halo] * len(dims))
        padded = np.pad(numbers, halo, constant_values=-1)
        self.blocks = [
            padded[tuple(slice(a, a + n + 2 * halo) for a, n in zip(*box, strict=True))] for box in boxes
        ]
        self.own = [np.pad(numbers[np.ix_(*tile)], halo, constant_values=-1) for tile in tiles]

    def indices(self, shape, with_halos=False):
        """For a whole array of that shape. Without halos, those are -1 too."""
        names, lengths = list(shape), list(shape.values())
        numbers = np.arange(int(np.prod(lengths)))
        if not self.holds(shape):
            return numbers
        outer = int(np.prod(lengths[: names.index(self.dims[0])]))
        numbers = numbers.reshape(outer, int(np.prod(self.shape)), -1)
        cells = [each.ravel() for each in (self.blocks if with_halos else self.own)]
        parts = [np.where(each[:, None] < 0, -1, numbers[:, each]).ravel() for each in cells]
        return np.concatenate([np.empty(0, int), *parts])

    def holds(self, shape):
        return all(name in shape for name in self.dims)


def run_job(comm, job, outcome, is_attached):
    import sluice

    contact = {"contact": f"attached:../{job.name}.yaml"} if is_attached else {}
    with sluice.Context(comm, job.name, **contact, **job.hints) as io:
        io.set_clock(job.calendar, job.start)
        lengths = {name: length for each in job.fields.values() for name, length in each.shape.items()}
        dims = job.divided.split()
        parts = Decomposition(io, comm, dims, [lengths[name] for name in dims], job.layout)
        for name, length in lengths.items():
            io.fields.define_dimension(name, length)
        variables = {
            name: io.fields.define_variable(
                name,
                each.dtype,
                each.dims,
                parts.layout if parts.holds(each.shape) else None,
                **each.attributes,
            )
            for name, each in job.fields.items()
        }

        def put(name, whole):
            indices = parts.indices(job.fields[name].shape)
            variables[name].put(np.where(indices < 0, HALO, np.ravel(whole)[indices]))

        def get(name, dtype):
            shape = job.fields[name].shape
            indices = parts.indices(shape, with_halos=True)
            if isinstance(dtype, list):  # Only the last rank changes its type.
                dtype = dtype[outcome.step if comm.rank == comm.size - 1 else 0]
            own = variables[name].get(np.full(len(indices), HALO, dtype))
            assert np.all(own[indices < 0] == HALO), "an element outside the array has changed"
            whole = np.full(list(shape.values()), HALO)
            every = comm.allgather((indices[indices >= 0], own[indices >= 0]))
            for places, values in every:
                whole.flat[places] = values
            assert all(np.array_equal(whole.flat[at], values, equal_nan=True) for at, values in every)
            outcome.got.setdefault(name, []).append(whole)

        if job.restore:
            io.restore(job.restore)
        fields = {name: each for name, each in job.fields.items() if each.is_put and name not in job.gets}
        for name, each in fields.items():
            if each.is_fixed:
                put(name, each.values)
        for outcome.step in range(len(job.times))[job.steps]:
            io.set_time(job.times[outcome.step])
            for name, dtype in job.gets.items():
                get(name, dtype)
            for name, each in fields.items():
                if not each.is_fixed and each.values[outcome.step] is not None:
                    outcome.due.setdefault(name, []).append(variables[name].is_due())
                    if outcome.due[name][-1]:
                        put(name, each.values[outcome.step])
        if job.checkpoint:
            io.checkpoint(job.checkpoint).wait()


def main(order, is_attached):
    import sluice
    from mpi4py import MPI

    comm = MPI.COMM_WORLD if is_attached else sluice.init()
    outcomes = []
    for job in pickle.loads(order.read_bytes()):
        outcomes.append(outcome := Outcome())
        try:
            run_job(comm, job, outcome, is_attached)
        except sluice.Error as error:
            outcome.error = str(error)
        assert len(set(comm.allgather(outcome.error is None))) == 1, "only some ranks have failed"
    if comm.rank == 0:
        order.with_suffix(".out").write_bytes(pickle.dumps(outcomes))


def launch(lab, jobs, ranks=2, servers=0, succeeds=True):
    """With servers, all jobs have the first one's YAML."""
    from harness import python

    order = lab.scratch / "jobs.in"
    order.write_bytes(pickle.dumps(jobs))
    for job in jobs:
        Path(f"../{job.name}.yaml").write_text(job.yaml)
    program = (
        "import array_model, pathlib, sys; array_model.main(pathlib.Path(sys.argv[1]), sys.argv[2] == '0')"
    )
    command = [
        "mpiexec",
        "-n",
        ranks,
        *python(),
        "-c",
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); {program}",
        order,
        servers,
    ]
    if servers:
        command += [":", "-n", servers, "sluice", "serve", "-c", f"../{jobs[0].name}.yaml"]
    lab.command(*command, succeeds=True if succeeds else None)
    outcomes = pickle.loads(order.with_suffix(".out").read_bytes())
    assert not succeeds or [each.error for each in outcomes] == [None] * len(jobs)
    return outcomes


def refusals(lab, base, cases):
    """Each case is some changes to the job, and the words that its error must have."""
    jobs = [base.but(name=f"case{number}", **changes) for number, (changes, _) in enumerate(cases)]
    outcomes = launch(lab, jobs, succeeds=False)
    for outcome, (changes, words) in zip(outcomes, cases, strict=True):
        assert all(word in (outcome.error or "") for word in words), (changes.get("yaml"), outcome.error)
    return outcomes


def values(path, name):
    """As doubles, with NaN where a reader sees a missing value."""
    with netCDF4.Dataset(Path(path).absolute()) as file:
        return np.ma.filled(file[name][...].astype("f8"), np.nan)


def attributes(path, name=None):
    with netCDF4.Dataset(Path(path).absolute()) as file:
        owner = file[name] if name else file
        return {key: owner.getncattr(key) for key in owner.ncattrs()}


def dimensions(path, name):
    with netCDF4.Dataset(Path(path).absolute()) as file:
        return " ".join(file[name].dimensions)


def assert_close(found, expected, rtol=1e-13, atol=0.0):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol)


def axes(latitudes, longitudes):
    return {
        "lat": Field("lat", np.array(latitudes, float), attributes={"units": "degrees_north"}),
        "lon": Field("lon", np.array(longitudes, float), attributes={"units": "degrees_east"}),
    }


def global_axes(rows, columns):
    return axes((np.arange(rows) + 0.5) * 180 / rows - 90, (np.arange(columns) + 0.5) * 360 / columns)
