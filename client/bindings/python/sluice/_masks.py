"""Turns the masked cells of an array into missing values for the library."""

from typing import Any

import numpy as np

from ._arrays import Array, as_array, as_values

EXACT_IN_A_DOUBLE = 2**53


def without_mask(array: Array, missing: Array, width: int | None = None) -> Array:
    """Replaces the masked cells. `missing` is the value that marks a missing cell, in the variable's type."""
    mask, data = np.ma.getmaskarray(array), np.ma.getdata(array)
    if missing.dtype.kind == "S":
        letters = as_values(np.zeros(mask.shape, "S1") if array is np.ma.masked else data, width)
        return np.where(mask[..., np.newaxis], missing, letters) if letters.dtype.kind == "S" else letters
    data = as_values(data)
    if data.dtype.kind == "S":
        return data  # The library will report that text cannot be converted to numbers.
    if missing.dtype.kind == "f":
        common = np.promote_types(data.dtype, missing.dtype)
        return as_values(np.where(mask, missing.astype(common), data.astype(common)))
    # For an integer variable NaN is best, since it is missing even for bytes, which may have no marker.
    if data.dtype.kind != "f" and (present := data[~mask]).size > 0:
        least, most, limits = int(present.min()), int(present.max()), np.iinfo(missing.dtype)
        if max(-least, most) > EXACT_IN_A_DOUBLE and limits.min <= least and most <= limits.max:
            return as_values(np.where(mask, missing, data.astype(missing.dtype)))
    return as_values(np.where(mask, np.nan, data.astype("f8")))


class ReservedArray(np.ndarray[Any, Any]):
    """The array that `reserve` returns. Unlike a plain array, it stores masked values as missing."""

    missing: Array | None

    def __array_finalize__(self, parent: object) -> None:
        self.missing = getattr(parent, "missing", None)

    def __setitem__(self, key: Any, values: Any) -> None:
        given = as_array(values)
        if self.missing is None or self.missing.dtype != self.dtype or self.dtype.kind == "S":
            super().__setitem__(key, values)
            return
        is_missing = np.ma.getmaskarray(given) if np.ma.is_masked(given) else np.False_
        if self.dtype.kind in "iu" and given.dtype.kind == "f":
            is_missing = is_missing | np.isnan(np.ma.getdata(given))
        if is_missing.any():
            values = np.where(is_missing, 0, np.ma.getdata(given)).astype(self.dtype)
            values[is_missing] = self.missing
        super().__setitem__(key, values)
