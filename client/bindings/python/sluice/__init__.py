"""Sluice for mpi4py and numpy: hand a model's arrays to an I/O server. docs/python.md is the manual."""

from ._context import Context
from ._definitions import Collection, Definitions, Layout, Variable
from ._errors import (
    Aborted,
    Absent,
    ConnectionFailed,
    Error,
    Exists,
    FileError,
    Invalid,
    Lost,
    Mismatch,
    OutOfMemory,
    OutOfOrder,
    OutOfRange,
    OverLimit,
    Stopped,
    Timeout,
)
from ._files import FileInfo, VariableInfo
from ._groups import Event, EventKind, Group, Handler
from ._runtime import finalize, init, serve
from ._session import Ticket

__all__ = [
    "Aborted",
    "Absent",
    "Collection",
    "ConnectionFailed",
    "Context",
    "Definitions",
    "Error",
    "Event",
    "EventKind",
    "Exists",
    "FileError",
    "FileInfo",
    "Group",
    "Handler",
    "Invalid",
    "Layout",
    "Lost",
    "Mismatch",
    "OutOfMemory",
    "OutOfOrder",
    "OutOfRange",
    "OverLimit",
    "Stopped",
    "Ticket",
    "Timeout",
    "Variable",
    "VariableInfo",
    "finalize",
    "init",
    "serve",
]
