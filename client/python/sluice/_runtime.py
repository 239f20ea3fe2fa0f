"""This process's part in its launch."""

import atexit
import contextlib
import ctypes
import sys

from mpi4py import MPI

from ._errors import Error
from ._library import PathLike, call, handle_of, text
from ._session import Session

sessions: list[Session] = []
program: MPI.Intracomm | None = None


def init() -> MPI.Intracomm:
    """Gives this program's ranks, to use in the place of MPI.COMM_WORLD. It may be called again."""
    global program
    if program is None:
        made = MPI.Intracomm()
        call("sluice_init", ctypes.byref(handle_of(made)))
        program = made
    return program


def disconnect(session: Session) -> None:
    try:
        session.call("sluice_disconnect")
    finally:
        # From a handler, the call is refused.
        if session in sessions and not session.is_in_handler:
            session.is_connected = False
            sessions.remove(session)
            session.reads.clear()


def finalize() -> None:
    """Disconnects what is left, and leaves the launch. Python's exit does this too."""
    global program
    try:
        while sessions:
            disconnect(sessions[-1])
    finally:
        if program is not None:
            program = None
            call("sluice_finalize")


def serve(configuration: PathLike | None = None) -> None:
    """In place of `init`: makes this rank one of the daemon's, until the other ranks have finalized."""
    call("sluice_serve", None if configuration is None else text(configuration))


@atexit.register
def finalize_at_exit() -> None:
    if MPI.Is_finalized():
        return
    if (error := getattr(sys, "last_value", None)) is None or hasattr(sys, "ps1"):
        finalize()
        return
    # An exception has ended this rank. Waiting for the others would keep `python -m mpi4py` from ending them.
    while sessions:
        with contextlib.suppress(Error):
            sessions[-1].call("sluice_abort", repr(error).encode(errors="replace"))
        with contextlib.suppress(Error):
            disconnect(sessions[-1])
