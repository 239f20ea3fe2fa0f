"""Converts numpy's arrays to the arguments of the C calls."""

import ctypes
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import Invalid
from ._library import text

Array = NDArray[Any]
Dims = str | Sequence[str]
# It maps each dimension to an index, or to a slice that has a stop and no step.
Hyperslab = Mapping[str, int | slice]

# The types are in the order of their SLUICE_ codes, which start at 1.
DTYPES = [np.dtype(name) for name in ("i1", "S1", "i2", "i4", "f4", "f8", "u1", "u2", "u4", "i8", "u8")]
CODES = {dtype: code for code, dtype in enumerate(DTYPES, 1)}


def code_of(dtype: DTypeLike) -> int:
    if (code := CODES.get(np.dtype(dtype).newbyteorder("="))) is None:
        raise TypeError(f"netCDF has no type like {np.dtype(dtype)}")
    return code


def as_array(values: ArrayLike) -> Array:
    """Converts like numpy.asarray, but keeps masks, including those of the arrays in a list."""
    if isinstance(values, list | tuple) and any(
        isinstance(each, list | tuple | np.ndarray) for each in values
    ):
        parts = [as_array(each) for each in values]
        if any(map(np.ma.is_masked, parts)):
            return np.ma.stack(parts)
    return np.asanyarray(values)


def as_letters(strings: Array) -> Array:
    """Returns a view in which the characters of each string are one more dimension."""
    return strings[..., np.newaxis].view("S1")


def as_values(values: ArrayLike, width: int | None = None) -> Array:
    """Returns an array that the C library can read, copying only if needed.

    Strings are padded to `width` bytes.
    """
    if isinstance(values, str | bytes) and width is None:
        return np.frombuffer(values.encode() if isinstance(values, str) else values, "S1")
    array = np.asarray(values)
    if array.dtype.kind == "O" and all(isinstance(each, str | bytes) for each in array.flat):
        array = np.array(array.tolist())
    if array.dtype.kind == "U":
        encoded = np.char.encode(array)
        array = encoded.astype(f"S{max(encoded.itemsize, array.itemsize // 4)}")
    if array.dtype.kind == "S":
        if width is not None:
            if (longest := np.char.str_len(array).max(initial=0)) > width:
                raise Invalid(f"a string has {longest} bytes, but the last dimension has room for {width}")
            array = array.astype(f"S{width}")
        return as_letters(np.require(array, requirements="C"))
    wider = {"?": "i1", "e": "f4"}.get(array.dtype.char, array.dtype)
    return np.require(array, DTYPES[code_of(wider) - 1], ["C", "A"])


def as_destination(out: Array | None) -> Array:
    """Returns an array that the C library can write to, and that shares its memory with `out`."""
    array = np.empty(0, "f4") if out is None else out
    if isinstance(array, np.ndarray) and array.dtype.kind == "S":
        array = as_letters(array)
    if not isinstance(array, np.ndarray) or array.dtype not in CODES:
        raise TypeError("out must be a numpy array of one of netCDF's types, in this machine's byte order")
    if not (array.flags.c_contiguous and array.flags.writeable and array.flags.aligned):
        raise Invalid("out must be writable and C-contiguous; a layout's view describes any other order")
    return array


def shape_of(lengths: Sequence[int]) -> tuple[int, "ctypes.Array[ctypes.c_int64]"]:
    return len(lengths), (ctypes.c_int64 * len(lengths))(*lengths)


def address(array: Array) -> ctypes.c_void_p:
    # The returned pointer keeps the array alive.
    return array.ctypes.data_as(ctypes.c_void_p)


def length(value: int) -> ctypes.c_int64:
    if not -(2**63) <= operator.index(value) < 2**63:
        raise Invalid(f"{value} does not fit 64 bits")
    return ctypes.c_int64(operator.index(value))


def integers(values: ArrayLike) -> Array:
    array = np.asarray(values)
    if array.size > 0 and array.dtype.kind not in "iu":
        raise TypeError(f"expected integers, not {array.dtype}")
    return np.ascontiguousarray(array, "i8")


def names_of(dims: Dims) -> list[str]:
    return dims.split() if isinstance(dims, str) else list(dims)


def joined(dims: Dims) -> bytes:
    if any(len(name.split()) != 1 for name in names_of(dims)):
        raise Invalid(f"one of the names {dims!r} is empty, or has a space in it")
    return text(" ".join(names_of(dims)))


def for_each(dims: Dims, values: ArrayLike | None, what: str) -> ctypes.c_void_p | None:
    """Checks that `values` has one integer for each dimension, and returns their address."""
    if values is None:
        return None
    if (array := integers(values)).shape != (len(names_of(dims)),):
        raise Invalid(f"{what} has {array.size} entries for {len(names_of(dims))} dimensions")
    return address(array)


def selections(hyperslab: Hyperslab) -> tuple[bytes, ctypes.c_void_p, ctypes.c_void_p]:
    parts = [part if isinstance(part, slice) else slice(part, part + 1) for part in hyperslab.values()]
    if any(part.stop is None or part.step not in (None, 1) for part in parts):
        raise Invalid("a slice of a hyperslab needs a stop, and cannot have a step")
    starts = integers([part.start or 0 for part in parts])
    return joined(list(hyperslab)), address(starts), address(integers([part.stop for part in parts]) - starts)
