"""Groups and events."""

import ctypes
import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._library import decoded
from ._session import Session, Ticket


class Group:
    def __init__(self, session: Session, name: str, *arguments: object) -> None:
        group, ticket = ctypes.c_int32(), ctypes.c_int64()
        session.call(name, *arguments, ctypes.byref(group), ctypes.byref(ticket))
        self._session, self._id = session, group.value
        self.formed = Ticket(session, ticket.value)
        """It is done when all members have answered."""

    @property
    def members(self) -> list[str]:
        """Once the group has formed, as is `index`."""
        names = ctypes.c_char_p()
        self._session.call("sluice_group_members", self._id, ctypes.byref(names), None, None)
        return decoded(names.value).split(" ")

    @property
    def index(self) -> int:
        return int(self._session.make(ctypes.c_int, "sluice_group_members", self._id, None, None))

    def fence(self) -> Ticket:
        return self._session.new_ticket("sluice_group_fence", self._id)

    def leave(self) -> None:
        self._session.call("sluice_group_leave", self._id)

    def dissolve(self) -> None:
        self._session.call("sluice_group_dissolve", self._id)


class EventKind(enum.IntEnum):
    ANY = 0
    INVITED = 1
    FORMED = 2
    MEMBER_LEFT = 3
    MEMBER_LOST = 4
    DISSOLVED = 5
    WRITE_FAILED = 6
    STOPPING = 7
    RAISED = 8


@dataclass(frozen=True)
class Event:
    kind: EventKind
    name: str
    source: str
    message: str
    value: bytes


class CEvent(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_int),
        ("name", ctypes.c_char_p),
        ("source", ctypes.c_char_p),
        ("message", ctypes.c_char_p),
        ("value", ctypes.c_void_p),
        ("size", ctypes.c_int64),
    )


CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(CEvent), ctypes.c_void_p)


class Handler:
    """What the function raises comes out of the call that ran it. A `with` block removes it at its end."""

    def __init__(self, session: Session, kind: EventKind, function: Callable[[Event], object]) -> None:
        def run(_context: int, event: Any, _argument: int) -> None:
            own = event.contents
            texts = decoded(own.name), decoded(own.source), decoded(own.message)
            earlier, session.raised = session.raised, None
            session.is_in_handler = True
            try:
                function(Event(EventKind(own.kind), *texts, ctypes.string_at(own.value, own.size)))
            except BaseException as error:
                earlier = earlier or error
            session.raised, session.is_in_handler = earlier, False

        if not callable(function):
            raise TypeError("a handler must be callable")
        # It is kept even once it is removed, which it may be while it runs.
        session.callbacks.append(CALLBACK(run))
        self._session = session
        self._id = session.new_id("sluice_add_handler", int(kind), session.callbacks[-1], None)

    def remove(self) -> None:
        self._session.call("sluice_remove_handler", self._id)

    def __enter__(self) -> "Handler":
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._session.is_connected:
            self.remove()
