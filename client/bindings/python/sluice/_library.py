"""The C library, through ctypes, which releases the GIL in every call."""

import contextlib
import ctypes
import functools
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mpi4py import MPI

from ._errors import Invalid, error_of

NAME = "libsluice-client.so.0"
NONE, NEXT, FIELDS = -1, -2, 0

PathLike = str | os.PathLike[str]
Hint = str | int | float | bool | os.PathLike[str]
# MPICH's handles are integers, and Open MPI's are pointers.
Handle: Any = ctypes.c_uint if MPI._sizeof(MPI.Comm) == ctypes.sizeof(ctypes.c_uint) else ctypes.c_void_p


def candidates() -> Iterator[str]:
    """Yields where the library may be: in this package's prefix, on the loader's path, or near `sluice`."""
    if chosen := os.environ.get("SLUICE_LIBRARY"):
        yield chosen
        return
    yield from (str(folder / NAME) for folder in Path(__file__).parents[2:4] if (folder / NAME).exists())
    yield NAME
    if program := shutil.which("sluice"):
        prefix = Path(program).resolve().parents[1]
        for pattern in ("lib*", "lib/*", "client"):
            yield from map(str, prefix.glob(f"{pattern}/{NAME}"))


@functools.cache
def library() -> ctypes.CDLL:
    failures = []
    for path in candidates():
        try:
            found = ctypes.CDLL(path)
        except OSError as error:
            failures.append(str(error))
            continue
        found.sluice_last_error.restype = ctypes.c_char_p
        return found
    raise ImportError(f"cannot load Sluice's client library; set SLUICE_LIBRARY to its path: {failures[-1]}")


def text(value: PathLike) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise Invalid(f"{value!r} holds a NUL")
    return encoded


def decoded(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")


def call(name: str, *arguments: object) -> None:
    if code := getattr(library(), name)(*arguments):
        raise error_of(code, decoded(library().sluice_last_error()))


def handle_of(thing: MPI.Comm | MPI.Info) -> Any:
    return Handle.from_address(MPI._addressof(thing))


@contextlib.contextmanager
def info(hints: Mapping[str, Hint | None]) -> Iterator[Any]:
    """Yields an MPI_Info handle with the hints. A hint that is None is left out."""
    items = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else str(value)
        for key, value in hints.items()
        if value is not None
    }
    for key, value in items.items():  # MPI would abort on these.
        if not (0 < len(text(key)) < MPI.MAX_INFO_KEY and 0 < len(text(value)) < MPI.MAX_INFO_VAL):
            raise Invalid(f"the hint {key!r} has a key or a value that is empty or too long")
    made = MPI.Info.Create() if items else MPI.INFO_NULL
    try:
        for key, value in items.items():
            made.Set(key, value)
        yield handle_of(made)
    finally:
        if items:
            made.Free()
