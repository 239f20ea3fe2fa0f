"""A file's header, and its conversion from the C structs."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import DTYPES, Array
from ._library import decoded

Attributes = dict[str, str | Array]


@dataclass(frozen=True)
class VariableInfo:
    """The definition of a variable in a file."""

    dtype: np.dtype[Any]
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    attributes: Attributes


@dataclass(frozen=True)
class FileInfo:
    """A file's header. `unlimited` has the names of its unlimited dimensions."""

    dimensions: dict[str, int]
    unlimited: tuple[str, ...]
    variables: dict[str, VariableInfo]
    attributes: Attributes


def listing(name: str, kind: type[ctypes.Structure]) -> list[tuple[str, Any]]:
    return [("n" + name, ctypes.c_int64), (name, ctypes.POINTER(kind))]


def entries(owner: ctypes.Structure, name: str) -> Any:
    return getattr(owner, name)[: getattr(owner, "n" + name)]


class CDim(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("length", ctypes.c_int64), ("unlimited", ctypes.c_int))


class CAtt(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        ("n", ctypes.c_int64),
        ("values", ctypes.c_void_p),
    )


class CVar(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        *listing("dims", CDim),
        *listing("atts", CAtt),
    )


class CFile(ctypes.Structure):
    _fields_ = (*listing("dims", CDim), *listing("vars", CVar), *listing("atts", CAtt))


def attributes_of(owner: ctypes.Structure) -> Attributes:
    found: Attributes = {}
    for each in entries(owner, "atts"):
        dtype = DTYPES[each.type - 1]
        raw = ctypes.string_at(each.values, each.n * dtype.itemsize)
        found[decoded(each.name)] = (
            decoded(raw.rstrip(b"\0")) if dtype.kind == "S" else np.frombuffer(raw, dtype)
        )
    return found


def file_info_of(header: CFile) -> FileInfo:
    def variable(each: CVar) -> VariableInfo:
        dims = entries(each, "dims")
        names, shape = tuple(decoded(dim.name) for dim in dims), tuple(dim.length for dim in dims)
        return VariableInfo(DTYPES[each.type - 1], names, shape, attributes_of(each))

    return FileInfo(
        {decoded(dim.name): dim.length for dim in entries(header, "dims")},
        tuple(decoded(dim.name) for dim in entries(header, "dims") if dim.unlimited),
        {decoded(each.name): variable(each) for each in entries(header, "vars")},
        attributes_of(header),
    )
