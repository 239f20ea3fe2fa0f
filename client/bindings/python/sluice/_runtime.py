"""This process's part in its launch."""

import atexit
import contextlib
import ctypes
import sys

from mpi4py import MPI

from ._errors import Aborted, Error
from ._library import PathLike, call, handle_of, library, text
from ._session import Session

sessions: list[Session] = []
program: MPI.Intracomm | None = None
exit_request: SystemExit | None = None  # One with a status other than 0, which has aborted a context.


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


def fail_at_exit(error: Error) -> None:
    """Python would print an exception from an exit handler, and then exit with the status 0."""
    library().sluice_fail_at_exit(error.code, str(error).encode(errors="replace"))


@atexit.register
def finalize_at_exit() -> None:
    """After a failure it leaves the launch to MPI_Finalize, which then does not wait long for other ranks."""
    if MPI.Is_finalized() or (program is None and not sessions):
        return
    error = None if hasattr(sys, "ps1") else getattr(sys, "last_value", exit_request)
    has_failed = error is not None
    while sessions:
        if error is not None:
            with contextlib.suppress(Error):
                sessions[-1].call("sluice_abort", repr(error).encode(errors="replace"))
        try:
            disconnect(sessions[-1])
        except Error as failure:
            has_failed = True
            if error is None:
                fail_at_exit(failure)
    if error is not None:
        fail_at_exit(Aborted(f"a rank has ended with the exception {type(error).__name__}"))
    elif not has_failed:
        finalize()
