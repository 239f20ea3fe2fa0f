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
    as_array,
    as_destination,
    as_values,
    code_of,
    for_each,
    integers,
    joined,
    length,
    names_of,
    selections,
    shape_of,
)
from ._errors import Error, Invalid
from ._library import NEXT, NONE, Hint, PathLike, call, info, text
from ._masks import ReservedArray, without_mask
from ._session import Session, Ticket

STRING = 12


class Item:
    """Something in a context that has an id and can be freed."""

    def __init__(self, session: Session, number: int) -> None:
        self._session, self._id = session, number

    def free(self) -> None:
        """Frees the object. Disconnecting frees all objects.

        The call is collective, so the garbage collector never makes it.
        """
        self._session.call("sluice_free", self._id)


class Layout(Item):
    """Describes which cells of some named dimensions this rank holds."""

    def view(
        self, order: Dims, pad_low: Sequence[int] | None = None, pad_high: Sequence[int] | None = None
    ) -> "Layout":
        """Returns a layout of the same cells that has another arrangement in memory.

        `order` names the dimensions, slowest first. `pad_low` and `pad_high` give the extra cells before and
        after each dimension, and replace the halo.
        """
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
    """Something that can have attributes: a variable or a collection."""

    def set_attribute(self, name: str, value: ArrayLike | None) -> None:
        """Sets an attribute, or removes it if `value` is None.

        A list of strings is joined by spaces. Python's integers are stored in 32 bits if they fit.
        """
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
        """Sets one attribute for each keyword."""
        for name, value in attributes.items():
            self.set_attribute(name, value)


class Variable(Attributed):
    """A collection's variable, or a field."""

    def __init__(self, session: Session, number: int, dtype: DTypeLike, width: int | None = None) -> None:
        super().__init__(session, number)
        self.dtype = DTYPES[code_of(dtype) - 1]
        self._width = width  # The length of a string, for a variable of strings.

    def set_hints(self, **hints: Hint | None) -> None:
        """Sets the NetCDF-4 compression. Hints: compression, compression_level, significant_digits."""
        with info(hints) as handle:
            self._session.call("sluice_set_var_hints", self._id, handle)

    def put(self, values: ArrayLike | None, hyperslab: Hyperslab | None = None) -> None:
        """Copies the variable's values, or those of a hyperslab. `values` may be reused at once.

        Masked values are written as missing. A rank whose data is ignored may pass None.
        """
        with self._refusing_put():
            array = np.empty(0, self.dtype) if values is None else self._as_values(values)
            part = selections(hyperslab) if hyperslab else (None, None, None)
        self._session.call(
            "sluice_binding_put",
            self._id,
            *part,
            code_of(array.dtype),
            address(array),
            *shape_of(array.shape),
        )

    def get(self, out: Array | None) -> Array:
        """Fills `out` with the YAML's input of this field's name, at the time last set, and returns it.

        A rank without cells may pass None.
        """
        array = as_destination(out)
        self._session.call(
            "sluice_binding_get", self._id, code_of(array.dtype), address(array), *shape_of(array.shape)
        )
        if isinstance(out, np.ma.MaskedArray):
            marker = self._missing_value()
            out.mask = np.isnan(out.data) | (out.data == marker)
        return array if out is None else out

    def reserve(self, shape: int | Sequence[int]) -> Array:
        """Returns an array to fill, instead of calling `put`.

        Fill it before the next call on this context, and do not use it afterwards.
        """
        with self._refusing_put():
            lengths = integers(shape).ravel().tolist()
        pointer = self._session.make(
            ctypes.c_void_p, "sluice_binding_reserve", self._id, code_of(self.dtype), *shape_of(lengths)
        )
        memory = (ctypes.c_char * (math.prod(lengths) * self.dtype.itemsize)).from_address(pointer)
        self._session.reserved = reserved = (
            np.frombuffer(memoryview(memory), self.dtype).reshape(lengths).view(ReservedArray)
        )
        reserved.missing = self._missing_value()
        return reserved

    @contextlib.contextmanager
    def _refusing_put(self) -> Iterator[None]:
        """An argument that fails here must fail the frame or the window on the other ranks too."""
        try:
            yield
        except (TypeError, ValueError) as error:
            with contextlib.suppress(Error):
                self._session.call("sluice_binding_refuse_put", self._id, str(error).encode(errors="replace"))
            raise

    def _as_values(self, values: ArrayLike) -> Array:
        if isinstance(values, str | bytes):
            return as_values(values, self._width)
        array = as_array(values)
        # An array of single characters is padded already.
        width = None if array.dtype == "S1" and array.shape[-1:] == (self._width,) else self._width
        if np.ma.is_masked(array):
            return without_mask(array, self._missing_value(), width)
        return as_values(array, width)

    def _missing_value(self) -> Array:
        value = np.empty((), self.dtype)
        call("sluice_binding_missing_value", self._session.handle, self._id, address(value))
        return value

    def is_due(self) -> bool:
        """Tells whether any stream wants this field in this step."""
        return bool(self._session.make(ctypes.c_int, "sluice_is_due", self._id))


class Definitions(Attributed):
    """Dimensions, variables and global attributes: those of a collection, or a context's fields."""

    def __init__(self, session: Session, number: int) -> None:
        super().__init__(session, number)
        self._lengths: dict[str, int | None] = {}

    def define_dimension(self, name: str, size: int | None) -> None:
        """Defines a dimension. A size of None makes it unlimited."""
        self._session.call("sluice_def_dim", self._id, text(name), length(size or 0))
        self._lengths[name] = size

    def define_variable(
        self,
        name: str,
        dtype: DTypeLike,
        dims: Dims = (),
        layout: Layout | None = None,
        **attributes: ArrayLike,
    ) -> Variable:
        """Defines a variable. The keywords become its attributes.

        Without a layout, rank 0's data is written. With the dtype `str`, the last dimension holds the
        characters of one string.
        """
        code = STRING if dtype is str else code_of(dtype)
        arguments = text(name), code, joined(dims), id_of(layout, self._session)
        number = self._session.new_id("sluice_def_var", self._id, *arguments)
        width = self._lengths.get(names_of(dims)[-1]) if dtype is str and names_of(dims) else None
        variable = Variable(self._session, number, "S1" if dtype is str else dtype, width)
        variable.set_attributes(**attributes)
        return variable


class Collection(Definitions):
    """The definitions for a series of files, and the calls that write frames to them."""

    ticket: Ticket | None = None
    """The ticket of the last committed frame."""

    def begin(self, path: PathLike, record: int | None = None) -> None:
        """Opens a frame at a record, or by default at the end of the file.

        A new path closes the current file.
        """
        if record is not None and record < 0:
            raise Invalid(f"the record must be None or at least 0, not {record}")
        self._session.call("sluice_begin", self._id, text(path), length(NEXT if record is None else record))

    def commit(self) -> Ticket:
        """Ends the frame, and returns its ticket."""
        self.ticket = self._session.new_ticket("sluice_commit", self._id)
        return self.ticket

    @contextlib.contextmanager
    def frame(self, path: PathLike, record: int | None = None) -> Iterator[None]:
        """Begins a frame, and commits it at the end of the `with` block.

        If an exception ends the block, the frame fails on all ranks.
        """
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
        """Closes the current file. When the ticket succeeds, the file has its final name."""
        return self._session.new_ticket("sluice_close_file", self._id)
