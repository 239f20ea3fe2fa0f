"""One application's connection to the daemon."""

import contextlib
import ctypes
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike

from . import _runtime
from ._arrays import (
    CODES,
    Array,
    Dims,
    Hyperslab,
    address,
    as_destination,
    for_each,
    integers,
    joined,
    length,
    names_of,
    selections,
    shape_of,
)
from ._definitions import Collection, Definitions, Layout, id_of
from ._errors import Error, Invalid
from ._files import CFile, FileInfo, file_info_of
from ._groups import Event, EventKind, Group, Handler
from ._library import FIELDS, NONE, Hint, PathLike, call, handle_of, info, text
from ._session import Session, Ticket

Block = tuple[Sequence[int], Sequence[int]]
LEVELS = ["debug", "info", "warning", "error"]


def as_bytes(value: str | bytes) -> tuple[bytes, ctypes.c_int64]:
    raw = value.encode() if isinstance(value, str) else bytes(memoryview(value))
    return raw, length(len(raw))


class Context:
    """One model's connection to the daemon.

    Every rank makes the same calls in the same order. Hints are keywords, as in `timeout="1 min"`.

    A `with` block disconnects at its end. If an exception ends the block, the context is aborted first, so
    that the other ranks do not wait for this one.
    """

    def __init__(self, comm: MPI.Comm | None, name: str, **hints: Hint | None) -> None:
        """Connects the ranks of `comm`, or all ranks of this program if it is None.

        Hints: contact, wait_for, timeout, service, buffer, transport.
        """
        self.comm = _runtime.init() if comm is None else comm
        if not isinstance(self.comm, MPI.Comm):
            raise TypeError(f"expected an mpi4py communicator or None, not {type(comm).__name__}")
        handle = ctypes.c_void_p()
        with info(hints) as chosen:
            call("sluice_connect", handle_of(self.comm), text(name), chosen, ctypes.byref(handle))
        self._session = Session(handle)
        _runtime.sessions.append(self._session)
        self.fields = Definitions(self._session, FIELDS)
        """The definitions of the fields that the model offers to the YAML's streams."""

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if not self._session.is_connected:
            return
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.disconnect()
            return
        if isinstance(error, SystemExit):
            _runtime.exit_request = error
        self.abort(repr(error))
        with contextlib.suppress(Error):
            self.disconnect()

    def disconnect(self) -> None:
        """Finishes all committed work, closes the files, and raises the first failure not yet raised."""
        _runtime.disconnect(self._session)

    def abort(self, reason: str) -> None:
        """Fails the context, and closes its files with their complete frames. Any one rank may call it."""
        self._session.call("sluice_abort", reason.encode(errors="replace"))

    def query(self) -> dict[str, Any]:
        """Returns the daemon's status, as `sluice status --json` prints it. Any one rank may call it."""
        return dict(json.loads(self._session.make(ctypes.c_char_p, "sluice_query")))

    def log(self, message: str, level: Literal["debug", "info", "warning", "error"] = "info") -> None:
        """Adds a line to the daemon's log. Any one rank may call it."""
        if level not in LEVELS:
            raise Invalid(f"the level {level!r} is none of {LEVELS}")
        self._session.call("sluice_log", LEVELS.index(level), text(message))

    def layout_blocks(
        self, dims: Dims, shape: Sequence[int], blocks: Sequence[Block], halo: Sequence[int] | None = None
    ) -> Layout:
        """Defines a layout in which this rank holds some rectangular blocks of the grid.

        Each block is a start and a count. In memory the blocks follow one another, each with its halo.
        """
        with self._refusing_layout():
            if any(len(part) != len(names_of(dims)) for block in blocks for part in block):
                raise Invalid(f"a block needs a start and a count for each of {dims!r}")
            starts, counts = (address(integers([block[part] for block in blocks])) for part in (0, 1))
            whole, widths = for_each(dims, shape, "shape"), for_each(dims, halo, "halo")
            arguments = joined(dims), whole, length(len(blocks)), starts, counts, widths
        made = self._session.new_id("sluice_layout_blocks", *arguments)
        return Layout(self._session, made)

    def layout_indices(self, dims: Dims, shape: Sequence[int], indices: ArrayLike) -> Layout:
        """Defines a layout in which this rank holds a list of cells.

        `indices` are flat indices into `shape`, in any order. -1 marks an element that is not written.
        """
        with self._refusing_layout():
            flat = integers(np.ma.filled(indices, -1))
            arguments = joined(dims), for_each(dims, shape, "shape"), length(flat.size), address(flat)
        return Layout(self._session, self._session.new_id("sluice_layout_indices", *arguments))

    @contextlib.contextmanager
    def _refusing_layout(self) -> Iterator[None]:
        """Defining a layout is collective, so an argument that fails here must fail the other ranks too."""
        try:
            yield
        except (TypeError, ValueError) as error:
            with contextlib.suppress(Error):
                self._session.call("sluice_binding_refuse_layout", str(error).encode(errors="replace"))
            raise

    def define_collection(self, name: str, **hints: Hint | None) -> Collection:
        """Makes an empty collection.

        Hints: format, existing, sync, compression, compression_level, significant_digits, scope, group.
        """
        with info(hints) as chosen:
            return Collection(
                self._session, self._session.new_id("sluice_def_collection", text(name), chosen)
            )

    def prefetch(
        self,
        path: PathLike,
        variable: str,
        out: Array | None,
        layout: Layout | None = None,
        record: int | None = None,
        hyperslab: Hyperslab | None = None,
        **hints: Hint | None,
    ) -> Ticket:
        """Starts to read a variable into `out`. Without a record, it reads all records.

        Do not use `out` until the ticket is done. Hints: dims, unpack, missing, wait_for, refresh, scope.
        """
        array = as_destination(out)
        if record is not None and record < 0:
            raise Invalid(f"the record must be None or at least 0, not {record}")
        source = (
            text(path),
            text(variable),
            length(NONE if record is None else record),
            *selections(hyperslab or {}),
        )
        target = CODES[array.dtype], None if out is None else address(array), *shape_of(array.shape)
        with info(hints) as chosen:
            number = ctypes.c_int64()
            try:
                self._session.call(
                    "sluice_binding_prefetch",
                    *source,
                    id_of(layout, self._session),
                    *target,
                    chosen,
                    ctypes.byref(number),
                )
            finally:
                self._session.reads[number.value] = array
        return Ticket(self._session, number.value)

    def inquire(self, path: PathLike, **hints: Hint | None) -> FileInfo:
        """Reads a file's header, and waits for it. Hints: wait_for, refresh, scope."""
        header = ctypes.POINTER(CFile)()
        with info(hints) as chosen:
            self._session.call("sluice_inq_file", text(path), chosen, ctypes.byref(header))
        try:
            return file_info_of(header.contents)
        finally:
            call("sluice_free_info", header)

    def set_clock(self, calendar: str, start: str) -> None:
        """Sets the CF calendar and the date at which the run starts, as in "1850-01-01 00:00:00"."""
        self._session.call("sluice_set_clock", text(calendar), text(start))

    def set_time(self, seconds: float) -> None:
        """Begins a step. `seconds` is the time at the end of the step, counted from the run's start."""
        self._session.call("sluice_set_time", ctypes.c_double(seconds))

    def checkpoint(self, path: PathLike) -> Ticket:
        """Saves the streams' open windows. Call it after a step's puts."""
        return self._session.new_ticket("sluice_checkpoint", text(path))

    def restore(self, path: PathLike) -> float:
        """Continues the streams from a checkpoint, and returns its time. Call it before the first step."""
        return float(self._session.make(ctypes.c_double, "sluice_restore", text(path)))

    def invite(self, group: str, members: Dims) -> Group:
        """Invites contexts to form a group. `members` are their names, and must include this context."""
        return Group(self._session, "sluice_group_invite", text(group), joined(members))

    def join(self, group: str, accept: bool = True) -> Group:
        """Accepts or declines an invitation, before or after it arrives. Only rank 0's answer is used."""
        return Group(self._session, "sluice_group_join", text(group), int(accept))

    def on(self, kind: EventKind, function: Callable[[Event], object]) -> Handler:
        """Registers `function` to be called on this rank for each event of this kind."""
        return Handler(self._session, kind, function)

    def poll(self, seconds: float = 0) -> None:
        """Runs the handlers. If no event has arrived for them, waits up to `seconds` for one."""
        self._session.call("sluice_poll", ctypes.c_double(seconds))

    def raise_event(self, name: str, audience: Dims = (), value: str | bytes = b"") -> None:
        """Sends an event to the contexts and groups in `audience`, or by default to all other contexts."""
        self._session.call("sluice_raise", text(name), joined(audience), *as_bytes(value))

    def publish(self, key: str, value: str | bytes) -> None:
        """Sets a key in the daemon's directory to rank 0's value."""
        self._session.call("sluice_publish", text(key), *as_bytes(value))

    def withdraw(self, key: str) -> None:
        """Removes one of this context's keys from the directory."""
        self._session.call("sluice_withdraw", text(key))

    def lookup(self, key: str, **hints: Hint | None) -> bytes:
        """Returns the value of a key in the directory, or raises Absent. Hints: wait_for."""
        value = ctypes.c_void_p()
        with info(hints) as chosen:
            size = self._session.make(ctypes.c_int64, "sluice_lookup", text(key), chosen, ctypes.byref(value))
        return ctypes.string_at(value, size)
