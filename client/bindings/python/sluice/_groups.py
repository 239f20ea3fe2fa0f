"""Groups and events."""

import ctypes
import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._library import decoded
from ._session import Session, Ticket


class Group:
    """Several contexts that write files together. `Context.invite` and `Context.join` return one."""

    def __init__(self, session: Session, name: str, *arguments: object) -> None:
        group, ticket = ctypes.c_int32(), ctypes.c_int64()
        session.call(name, *arguments, ctypes.byref(group), ctypes.byref(ticket))
        self._session, self._id = session, group.value
        self.formed = Ticket(session, ticket.value)
        """This ticket is done when all members have answered the invitation."""

    @property
    def members(self) -> list[str]:
        """The names of the members. They are known once the group has formed."""
        names = ctypes.c_char_p()
        self._session.call("sluice_group_members", self._id, ctypes.byref(names), None, None)
        return decoded(names.value).split(" ")

    @property
    def index(self) -> int:
        """This context's position among the members. It is known once the group has formed."""
        return int(self._session.make(ctypes.c_int, "sluice_group_members", self._id, None, None))

    def fence(self) -> Ticket:
        """Returns a ticket that is done when all members have made their fence.

        By then, what each member had committed before its fence is written.
        """
        return self._session.new_ticket("sluice_group_fence", self._id)

    def leave(self) -> None:
        """Closes this context's files of the group, and leaves the group."""
        self._session.call("sluice_group_leave", self._id)

    def dissolve(self) -> None:
        """Closes this context's files of the group, and ends the group for all members."""
        self._session.call("sluice_group_dissolve", self._id)


class EventKind(enum.IntEnum):
    """The kinds of events. A handler for ANY gets all of them."""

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
    """An event, as a handler receives it. docs/groups.md lists what each kind puts in these fields."""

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
    """A registered event handler. A `with` block removes it at its end.

    If the function raises an exception, the call that ran the handler raises it.
    """

    def __init__(self, session: Session, kind: EventKind, function: Callable[[Event], object]) -> None:
        def run(_context: int, event: Any, _argument: int) -> None:
            own = event.contents
            texts = decoded(own.name), decoded(own.source), decoded(own.message)
            earlier, session.raised = session.raised, None
            try:
                function(Event(EventKind(own.kind), *texts, ctypes.string_at(own.value, own.size)))
            except BaseException as error:
                earlier = earlier or error
            session.raised = earlier

        if not callable(function):
            raise TypeError("a handler must be callable")
        # The callback is kept even after the handler is removed, because that can happen while it runs.
        session.callbacks.append(CALLBACK(run))
        self._session = session
        self._id = session.new_id("sluice_add_handler", int(kind), session.callbacks[-1], None)

    def remove(self) -> None:
        """Unregisters the handler."""
        self._session.call("sluice_remove_handler", self._id)

    def __enter__(self) -> "Handler":
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._session.is_connected:
            self.remove()
