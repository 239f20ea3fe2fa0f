"""The C interface through ctypes, for the models that the tests launch.

It checks only that each call fits the header.
"""

import ctypes as c
import json
import os
import time

import c_header
import library
import numpy as np
from library import MPI, Failed

NONE, NEXT, FIELDS = -1, -2, 0
TYPES = {"i1": 1, "S1": 2, "i2": 3, "i4": 4, "f4": 5, "f8": 6, "u1": 7, "u2": 8, "u4": 9, "i8": 10, "u8": 11}

Handle = c.c_uint if MPI._sizeof(MPI.Comm) == c.sizeof(c.c_int) else c.c_void_p


def call(name, *arguments):
    c_header.check_arguments("sluice_" + name, arguments)
    library.call(name, *arguments)


def error_of(function, *arguments, **keywords):
    """(code, message), or None if it succeeds."""
    try:
        function(*arguments, **keywords)
    except Failed as failure:
        return failure.args
    return None


def pointer(array):
    return None if array is None else array.ctypes.data_as(c.c_void_p)


def integers(values):
    return None if values is None else pointer(np.ascontiguousarray(values, dtype="i8"))


def as_array(values):
    if isinstance(values, str):
        return np.frombuffer(values.encode(), dtype="S1")
    return np.ascontiguousarray(values)


def code_of(dtype):
    return TYPES[np.dtype(dtype).str[1:]]


def handle_of(thing):
    return Handle(MPI._handleof(thing))


def info(hints):
    if not hints:
        return handle_of(MPI.INFO_NULL)
    made = MPI.Info.Create()
    for key, value in hints.items():
        made.Set(key, str(value))
    return handle_of(made)


def await_file(path, timeout=60):
    deadline = time.monotonic() + timeout
    while not os.path.exists(path):
        assert time.monotonic() < deadline, f"{path} never appeared"
        time.sleep(0.005)


class Dim(c.Structure):
    _fields_ = (("name", c.c_char_p), ("length", c.c_int64), ("unlimited", c.c_int))

    def value(self):
        return self.length, bool(self.unlimited)


class Att(c.Structure):
    _fields_ = (("name", c.c_char_p), ("type", c.c_int), ("n", c.c_int64), ("values", c.c_void_p))

    def value(self):
        dtype = np.dtype(list(TYPES)[self.type - 1])
        raw = c.string_at(self.values, self.n * dtype.itemsize)
        return raw.decode() if self.type == 2 else np.frombuffer(raw, dtype)


def listing(name, kind):
    return ("n" + name, c.c_int64), (name, c.POINTER(kind))


def by_name(owner, name):
    return {each.name.decode(): each.value() for each in getattr(owner, name)[: getattr(owner, "n" + name)]}


class Var(c.Structure):
    _fields_ = (("name", c.c_char_p), ("type", c.c_int), *listing("dims", Dim), *listing("atts", Att))

    def value(self):
        return list(TYPES)[self.type - 1], tuple(by_name(self, "dims")), by_name(self, "atts")


class FileInfo(c.Structure):
    _fields_ = (*listing("dims", Dim), *listing("vars", Var), *listing("atts", Att))


class Event(c.Structure):
    _fields_ = (
        ("kind", c.c_int),
        ("name", c.c_char_p),
        ("source", c.c_char_p),
        ("message", c.c_char_p),
        ("value", c.c_void_p),
        ("size", c.c_int64),
    )


HANDLER = c.CFUNCTYPE(None, c.c_void_p, c.POINTER(Event), c.c_void_p)
EVENTS = ["any", "invited", "formed", "left", "lost", "dissolved", "write failed", "stopping", "raised"]


def hyperslab(selections):
    """From {dimension: (start, count)}."""
    ranges = selections.values()
    return " ".join(selections), integers([r[0] for r in ranges]), integers([r[1] for r in ranges])


class Context:
    def __init__(self, comm, name="model", **hints):
        self.comm, self.rank, self.size = comm, comm.rank, comm.size
        self.handle = c.c_void_p()
        call("connect", handle_of(comm), name, info(hints), c.byref(self.handle))
        self.connected = True
        self.handlers = []

    def call(self, name, *arguments):
        call(name, self.handle, *arguments)

    def make(self, name, *arguments, kind=c.c_int32):
        result = kind()
        self.call(name, *arguments, c.byref(result))
        return result.value

    def disconnect(self):
        self.connected = False
        self.call("disconnect")

    def query(self):
        return json.loads(self.make("query", kind=c.c_char_p))

    def log(self, text, level=1):
        self.call("log", level, text)

    def blocks(self, dims, shape, blocks, halo=None):
        starts, counts = integers([b[0] for b in blocks]), integers([b[1] for b in blocks])
        return self.make(
            "layout_blocks", dims, integers(shape), c.c_int64(len(blocks)), starts, counts, integers(halo)
        )

    def share(self, length):
        """This rank's slice of so many."""
        return slice(length * self.rank // self.size, length * (self.rank + 1) // self.size)

    def rows(self, dims, shape):
        """A layout that splits the first dimension, and this rank's slice of it."""
        own = self.share(shape[0])
        block = ([own.start] + [0] * (len(shape) - 1), [own.stop - own.start, *shape[1:]])
        return self.blocks(dims, shape, [block]), own

    def indices(self, dims, shape, indices):
        return self.make("layout_indices", dims, integers(shape), c.c_int64(len(indices)), integers(indices))

    def view(self, layout, order, low=None, high=None):
        return self.make("layout_view", layout, order, integers(low), integers(high))

    def collection(self, name="history", **hints):
        return self.make("def_collection", name, info(hints))

    def dim(self, collection, name, length):
        self.call("def_dim", collection, name, c.c_int64(length))

    def var(self, collection, name, dtype, dims, layout=NONE):
        return self.make("def_var", collection, name, code_of(dtype), dims, layout)

    def strings(self, collection, name, dims, layout=NONE):
        return self.make("def_var", collection, name, 12, dims, layout)

    def att(self, target, name, values):
        if values is None:
            return self.call("put_att", target, name, 2, c.c_int64(0), None)
        array = as_array(values)
        return self.call("put_att", target, name, code_of(array.dtype), c.c_int64(array.size), pointer(array))

    def begin(self, collection, path, record=NEXT):
        self.call("begin", collection, path, c.c_int64(record))

    def put(self, var, values):
        array = as_array(values)
        self.call("put", var, code_of(array.dtype), pointer(array), c.c_int64(array.size))

    def put_reserved(self, var, values):
        array = as_array(values)
        c.memmove(
            self.make("reserve", var, c.c_int64(array.size), kind=c.c_void_p), pointer(array), array.nbytes
        )

    def put_part(self, var, values, **selections):
        array = as_array(values)
        count = c.c_int64(array.size)
        self.call("put_hyperslab", var, *hyperslab(selections), code_of(array.dtype), pointer(array), count)

    def prefetch(self, path, var, record, layout, array, part=None, **hints):
        source = (str(path), var, c.c_int64(record), *(hyperslab(part) if part else ()))
        target = (layout, code_of(array.dtype), pointer(array), c.c_int64(array.size), info(hints))
        return self.make("prefetch_hyperslab" if part else "prefetch", *source, *target, kind=c.c_int64)

    def read(self, path, var, record, layout, shape, dtype="f4", **hints):
        """What is not read stays 77."""
        array = np.full(shape, 77, dtype)
        self.wait(self.prefetch(path, var, record, layout, array, **hints))
        return array

    def header(self, path, **hints):
        found = c.POINTER(FileInfo)()
        self.call("inq_file", str(path), info(hints), c.byref(found))
        lists = [by_name(found.contents, name) for name in ("dims", "vars", "atts")]
        call("free_info", found)
        return lists

    def commit(self, collection):
        return self.make("commit", collection, kind=c.c_int64)

    def close(self, collection):
        return self.make("close_file", collection, kind=c.c_int64)

    def wait(self, ticket):
        self.call("wait", c.c_int64(ticket))

    def test(self, ticket):
        return bool(self.make("test", c.c_int64(ticket), kind=c.c_int))

    def set_clock(self, calendar, start):
        self.call("set_clock", calendar, start)

    def set_time(self, seconds):
        self.call("set_time", c.c_double(seconds))

    def is_due(self, field):
        return self.make("is_due", field, kind=c.c_int)

    def checkpoint(self, path):
        return self.make("checkpoint", path, kind=c.c_int64)

    def restore(self, path):
        return self.make("restore", path, kind=c.c_double)

    def form(self, name, *arguments):
        """Gives the group and its ticket."""
        group, ticket = c.c_int32(), c.c_int64()
        self.call(name, *arguments, c.byref(group), c.byref(ticket))
        return group.value, ticket.value

    def invite(self, members, group="g"):
        return self.form("group_invite", group, members)

    def join(self, accept=True, group="g"):
        return self.form("group_join", group, int(accept))

    def gather(self, members):
        """Forms the group g, whose first member invites. Gives the group and this member's index."""
        group, ticket = (
            self.invite(members) if os.environ["SLUICE_CONTEXT"] == members.split()[0] else self.join()
        )
        self.wait(ticket)
        return group, self.make("group_members", group, None, None, kind=c.c_int)

    def fence(self, group):
        self.wait(self.make("group_fence", group, kind=c.c_int64))

    def on(self, kind, function):
        """The function gets the kind, the name, the source, the message and the value."""

        def run(_context, event, _argument):
            own = event.contents
            texts = (text.decode() for text in (own.name, own.source, own.message))
            function(EVENTS[own.kind], *texts, c.string_at(own.value, own.size))

        self.handlers.append(HANDLER(run))
        return self.make("add_handler", EVENTS.index(kind), self.handlers[-1], None)

    def poll_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "the event never came"
            self.call("poll", c.c_double(1))

    def publish(self, key, value=b""):
        self.call("publish", key, value, c.c_int64(len(value)))

    def lookup(self, key, **hints):
        value = c.c_void_p()
        size = self.make("lookup", key, info(hints), c.byref(value), kind=c.c_int64)
        return c.string_at(value, size)

    def raise_event(self, name, audience=None, value=b""):
        self.call("raise", name, audience, value, c.c_int64(len(value)))

    def line_field(self, length=12):
        """The usual small field, T(time, x), and this rank's x."""
        layout, own = self.rows("x", [length])
        return self.var(FIELDS, "T", "f4", "time x", layout), np.arange(length, dtype="f8")[own]

    def frame(self, collection, path, values, record=NEXT):
        self.begin(collection, path, record)
        for var, data in values.items():
            self.put(var, data)
        return self.commit(collection)


class Series:
    """The usual small output: T(time, x), with all of record r at 1000 r + x."""

    def __init__(self, io, path="out.nc", length=12, name="history", dims="time x", **hints):
        self.io, self.path = io, path
        self.layout, own = io.rows("x", [length])
        self.x = np.arange(own.start, own.stop, dtype="f8")
        self.collection = io.collection(name, **hints)
        io.dim(self.collection, "time", 0)
        self.var = io.var(self.collection, "T", "f4", dims, self.layout)

    def write(self, step, record=NEXT, path=None):
        return self.io.frame(self.collection, path or self.path, {self.var: self.x + 1000 * step}, record)

    def begin_and_put(self, step, record=NEXT):
        self.io.begin(self.collection, self.path, record)
        self.io.put(self.var, self.x + 1000 * step)

    def close(self):
        self.io.wait(self.io.close(self.collection))
