"""Starts and ends this process's use of Sluice."""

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
exit_request: SystemExit | None = None  # A SystemExit with a status other than 0 that has aborted a context.


def init() -> MPI.Intracomm:
    """Starts Sluice, and returns this program's ranks, to use instead of MPI.COMM_WORLD.

    It may be called more than once.
    """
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
        # The call is refused while another one is in progress.
        if session in sessions and not session.calls:
            session.is_connected = False
            sessions.remove(session)
            session.reads.clear()


def finalize() -> None:
    """Disconnects the remaining contexts, and leaves the launch. Python's exit does this too."""
    global program
    try:
        while sessions:
            disconnect(sessions[-1])
    finally:
        if program is not None:
            program = None
            call("sluice_finalize")


def serve(configuration: PathLike | None = None) -> None:
    """Makes this rank a part of the daemon, until the other ranks have finalized.

    Call it instead of `init`. `configuration` is a YAML file.
    """
    call("sluice_serve", None if configuration is None else text(configuration))


def fail_at_exit(error: Error) -> None:
    """Prints the error, and makes the exit status 1.

    If an exit handler raised it instead, Python would print it and then exit with the status 0.
    """
    library().sluice_fail_at_exit(error.code, str(error).encode(errors="replace"))


@atexit.register
def finalize_at_exit() -> None:
    """Disconnects the remaining contexts when Python exits.

    After a failure, MPI_Finalize is left to leave the launch. It then does not wait long for other ranks.
    """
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
