"""An exception for each of the C library's codes. Each is also the built-in one that Python would raise."""


class Error(Exception):
    """`code` is the SLUICE_E... code."""

    code = 0


class Invalid(Error, ValueError):
    """A bad argument, or an object that has been freed."""

    code = 1


class OutOfOrder(Error, RuntimeError):
    code = 3


class OutOfRange(Error, OverflowError):
    code = 4


class Mismatch(Error, ValueError):
    code = 5


class Exists(Error, FileExistsError):
    code = 6


class FileError(Error, OSError):
    code = 7


class ConnectionFailed(Error, ConnectionError):
    code = 8


class Timeout(Error, TimeoutError):
    code = 9


class OverLimit(Error, ValueError):
    code = 10


class Aborted(Error, RuntimeError):
    code = 11


class Lost(Error, ConnectionError):
    code = 12


class Stopped(Error, ConnectionError):
    code = 13


class OutOfMemory(Error, MemoryError):
    code = 15


class Absent(Error, LookupError):
    code = 17


KINDS = {kind.code: kind for kind in Error.__subclasses__()} | {2: Invalid}


def error_of(code: int, message: str) -> Error:
    error = KINDS.get(code, Error)(message)
    error.code = code
    return error
