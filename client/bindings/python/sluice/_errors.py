"""The exceptions for the C library's error codes. Each also derives from the matching built-in exception."""


class Error(Exception):
    """The base class of Sluice's exceptions. `code` is the SLUICE_E... code."""

    code = 0


class Invalid(Error, ValueError):
    """A bad argument, or an object that has been freed."""

    code = 1


class OutOfOrder(Error, RuntimeError):
    """A call was made out of order."""

    code = 3


class OutOfRange(Error, OverflowError):
    """A value does not fit the variable's type."""

    code = 4


class Mismatch(Error, ValueError):
    """Ranks disagree, or a file or a daemon is not what was expected."""

    code = 5


class Exists(Error, FileExistsError):
    """The file exists, or is being written."""

    code = 6


class FileError(Error, OSError):
    """The file system or a netCDF library failed."""

    code = 7


class ConnectionFailed(Error, ConnectionError):
    """No daemon was reached."""

    code = 8


class Timeout(Error, TimeoutError):
    """A wait made no progress within the timeout."""

    code = 9


class OverLimit(Error, ValueError):
    """A limit would be exceeded."""

    code = 10


class Aborted(Error, RuntimeError):
    """A rank has aborted the context or failed the frame."""

    code = 11


class Lost(Error, ConnectionError):
    """The daemon, another rank or a member of a group has died."""

    code = 12


class Stopped(Error, ConnectionError):
    """The daemon was told to stop."""

    code = 13


class OutOfMemory(Error, MemoryError):
    """Memory ran out."""

    code = 15


class Absent(Error, LookupError):
    """The key or the context does not exist."""

    code = 17


KINDS = {kind.code: kind for kind in Error.__subclasses__()} | {2: Invalid}


def error_of(code: int, message: str) -> Error:
    error = KINDS.get(code, Error)(message)
    error.code = code
    return error
