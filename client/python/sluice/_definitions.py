"""Layouts, collections and variables."""

import contextlib
import ctypes
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._arrays import (
    DTYPES,
    Array,
    Dims,
    Hyperslab,
    address,
    as_values,
    code_of,
    for_each,
    joined,
    length,
    selections,
)
from ._errors import Error, Invalid
from ._library import NEXT, NONE, Hint, PathLike, info, text
from ._session import Session, Ticket

# netCDF's, in the order of the types' codes.
DEFAULT_FILLS = [
    -127,
    b"",
    -32767,
    -2147483647,
    9.969209968386869e36,
    9.969209968386869e36,
    255,
    65535,
    2**32 - 1,
    -(2**63) + 2,
    2**64 - 2,
]


class Item:
    def __init__(self, session: Session, number: int) -> None:
        self._session, self._id = session, number

    def free(self) -> None:
        """Collective, so it is never left to the garbage collector. Disconnecting frees all."""
        self._session.call("sluice_free", self._id)


class Layout(Item):
    """Which cells of some named dimensions this rank holds."""

    def view(
        self, order: Dims, pad_low: Sequence[int] | None = None, pad_high: Sequence[int] | None = None
    ) -> "Layout":
        """The same cells, with the dimensions in this order in memory, slowest first."""
        pads = for_each(order, pad_low, "pad_low"), for_each(order, pad_high, "pad_high")
        return Layout(
            self._session, self._session.new_id("sluice_layout_view", self._id, joined(order), *pads)
        )


def id_of(layout: Layout | None, session: Session) -> int:
    if layout is None:
        return NONE
    if not isinstance(layout, Layout):
        raise TypeError(f"expected a Layout or None, not {type(layout).__name__}")
    if layout._session is not session:
        raise Invalid("the layout belongs to another context")
    return layout._id


class Attributed(Item):
    def set_attribute(self, name: str, value: ArrayLike | None) -> None:
        """None removes it. Strings are joined by spaces, and Python's integers become ints where they fit."""
        if value is None:
            self._session.call("sluice_put_att", self._id, text(name), code_of("S1"), length(0), None)
            return
        is_words = np.asarray(value).dtype.kind == "U" and np.ndim(value) > 0
        array = as_values(" ".join(np.ravel(value)) if is_words else value)
        if (
            not isinstance(value, np.ndarray | np.generic)
            and array.dtype == "i8"
            and np.all(abs(array) < 2**31)
        ):
            array = array.astype("i4")
        self._session.call(
            "sluice_put_att", self._id, text(name), code_of(array.dtype), length(array.size), address(array)
        )

    def set_attributes(self, **attributes: ArrayLike | None) -> None:
        for name, value in attributes.items():
            self.set_attribute(name, value)


class Variable(Attributed):
    """A collection's variable, or a field."""

    def __init__(self, session: Session, number: int, dtype: DTypeLike) -> None:
        super().__init__(session, number)
        self.dtype = DTYPES[code_of(dtype) - 1]
        self._fill: ArrayLike | None = None

    def set_attribute(self, name: str, value: ArrayLike | None) -> None:
        super().set_attribute(name, value)
        if name == "_FillValue":
            self._fill = value

    def set_hints(self, **hints: Hint | None) -> None:
        """compression, compression_level, significant_digits"""
        with info(hints) as handle:
            self._session.call("sluice_set_var_hints", self._id, handle)

    def put(self, values: ArrayLike | None, hyperslab: Hyperslab | None = None) -> None:
        """`values` may be reused at once. Masked ones become fill. A rank that is ignored may pass None."""
        try:
            array = self._unmasked(np.empty(0, self.dtype) if values is None else values)
            part = selections(hyperslab) if hyperslab else ()
        except (TypeError, ValueError):
            # The frame must fail on the other ranks too.
            with contextlib.suppress(Error):
                self._session.call("sluice_put", self._id, 0, None, length(0))
            raise
        name = "sluice_put_hyperslab" if part else "sluice_put"
        self._session.call(name, self._id, *part, code_of(array.dtype), address(array), length(array.size))

    def _unmasked(self, values: ArrayLike) -> Array:
        if not isinstance(values, np.ma.MaskedArray) or not np.any(values.mask):
            return as_values(values)
        is_integer = self.dtype.kind in "iu"
        if is_integer and values.dtype.kind == "f":
            return as_values(values.filled(np.nan))  # The library makes the fill of that.
        present = values.compressed()
        if is_integer and not np.array_equal(present, present.astype(self.dtype)):
            return as_values(values.filled(0))  # The library names the value that is out of range.
        fill = np.asarray(DEFAULT_FILLS[code_of(self.dtype) - 1] if self._fill is None else self._fill)
        fill = (np.rint(fill) if is_integer and fill.dtype.kind == "f" else fill).astype(self.dtype)
        common = self.dtype if is_integer else np.promote_types(values.dtype, self.dtype)
        return as_values(np.where(values.mask, fill.astype(common), values.data.astype(common)))

    def reserve(self, shape: int | Sequence[int]) -> Array:
        """Instead of put: room to fill before the next call on this context, and not to touch afterwards."""
        count = math.prod(shape) if isinstance(shape, Sequence) else shape
        room = self._session.make(ctypes.c_void_p, "sluice_reserve", self._id, length(count))
        memory = (ctypes.c_char * (count * self.dtype.itemsize)).from_address(room)
        self._session.lent = np.frombuffer(memoryview(memory), self.dtype).reshape(shape)
        return self._session.lent

    def is_due(self) -> bool:
        """Of a field: whether any stream wants it in this step."""
        return bool(self._session.make(ctypes.c_int, "sluice_is_due", self._id))


class Definitions(Attributed):
    """Dimensions, variables and global attributes: those of a collection, or a context's fields."""

    def define_dimension(self, name: str, size: int | None) -> None:
        """None is unlimited."""
        self._session.call("sluice_def_dim", self._id, text(name), length(size or 0))

    def define_variable(
        self,
        name: str,
        dtype: DTypeLike,
        dims: Dims = (),
        layout: Layout | None = None,
        **attributes: ArrayLike,
    ) -> Variable:
        """Without a layout, rank 0's data is written."""
        arguments = text(name), code_of(dtype), joined(dims), id_of(layout, self._session)
        variable = Variable(
            self._session, self._session.new_id("sluice_def_var", self._id, *arguments), dtype
        )
        variable.set_attributes(**attributes)
        return variable


class Collection(Definitions):
    ticket: Ticket | None = None
    """That of the last frame."""

    def begin(self, path: PathLike, record: int | None = None) -> None:
        """None is the next record."""
        if record is not None and record < 0:
            raise Invalid(f"the record must be None or at least 0, not {record}")
        self._session.call("sluice_begin", self._id, text(path), length(NEXT if record is None else record))

    def commit(self) -> Ticket:
        self.ticket = self._session.new_ticket("sluice_commit", self._id)
        return self.ticket

    @contextlib.contextmanager
    def frame(self, path: PathLike, record: int | None = None) -> Iterator[None]:
        """Begins and commits. If an exception leaves the block, the frame fails on all ranks."""
        self.begin(path, record)
        try:
            yield
        except BaseException:
            with contextlib.suppress(Error):
                self._session.call("sluice_fail_frame", self._id, b"an exception left its block")
                self.commit()
            raise
        self.commit()

    def close_file(self) -> Ticket:
        return self._session.new_ticket("sluice_close_file", self._id)
