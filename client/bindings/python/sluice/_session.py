"""The state that a context shares with the objects that are made from it."""

import ctypes
from collections.abc import Callable
from typing import Any

from ._arrays import Array
from ._library import call


class Session:
    """Holds a context's C handle, and makes the C calls on it."""

    def __init__(self, handle: ctypes.c_void_p) -> None:
        self.handle = handle
        self.is_connected = True
        self.reads: dict[int, Array] = {}  # The library may write to these until their tickets are done.
        self.callbacks: list[object] = []
        self.raised: BaseException | None = None  # The exception that a handler has raised.
        self.calls: list[str] = []  # Those in progress. A handler or another thread may make a second one.
        self.reserved: Array | None = None

    def call(self, name: str, *arguments: object) -> None:
        if self.reserved is not None:
            self.reserved.flags.writeable = False
            self.reserved = None
        self.calls.append(name)
        try:
            call(name, self.handle, *arguments)
        finally:
            self.calls.remove(name)
            if (raised := self.raised) is not None:
                self.raised = None
                raise raised

    def make(self, kind: Callable[[], Any], name: str, *arguments: object) -> Any:
        """Makes a call whose last argument receives its result, and returns that result."""
        result = kind()
        self.call(name, *arguments, ctypes.byref(result))
        return result.value

    def new_id(self, name: str, *arguments: object) -> int:
        return int(self.make(ctypes.c_int32, name, *arguments))

    def new_ticket(self, name: str, *arguments: object) -> "Ticket":
        return Ticket(self, self.make(ctypes.c_int64, name, *arguments))


class Ticket:
    """A handle for work that goes on in the background."""

    def __init__(self, session: Session, number: int) -> None:
        self._session, self._number = session, number

    def wait(self) -> None:
        """Waits until the work is done. Raises its error if it has failed."""
        try:
            self._session.call("sluice_wait", ctypes.c_int64(self._number))
        finally:
            self._session.reads.pop(self._number, None)

    def test(self) -> bool:
        """Tells whether the work is done, without waiting. Raises its error if it has failed."""
        done = ctypes.c_int()
        try:
            self._session.call("sluice_test", ctypes.c_int64(self._number), ctypes.byref(done))
        finally:
            if done.value:
                self._session.reads.pop(self._number, None)
        return bool(done.value)
