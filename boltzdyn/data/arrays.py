"""Plain arrays from users, outside `Trajectories`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array


def numbers(name: str, values: ArrayLike) -> Array:
    """A float64 copy with at least one axis, and NaN for what is masked."""
    try:
        array: Array = np.ma.array(values, float, copy=True, ndmin=1).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of real numbers: {error}.") from error
    if np.isinf(array).any():
        raise InputError(f"{name} is infinite in row {np.argwhere(np.isinf(array))[0, 0]}.")
    return np.asarray(array)


def table(name: str, values: ArrayLike, width: int | None, rows: int | None = None) -> Array:
    """A table of numbers. A flat array is a column if the table has only one, and else a row."""
    array = numbers(name, values)
    if array.ndim == 1:
        array = array[:, None] if width == 1 else array[None]
    if not array.size or array.shape != (rows or len(array), width or array.shape[1]):
        wanted = f"({rows or 'N'}, {width or 'columns'})"
        raise InputError(f"{name} must have the shape {wanted}, not {np.shape(values)}.")
    return array


def as_cases(data: Any, name: str, names: Iterable[object] = ()) -> Trajectories:
    """Independent cases as the rows of one trajectory. A data frame brings its columns' names."""
    headings = [str(heading) for heading in getattr(data, "columns", names)]
    try:
        is_frame = hasattr(data, "columns") and hasattr(data, "isna")  # whose gaps need not be NaN
        array = data.to_numpy(float, na_value=np.nan) if is_frame else np.asanyarray(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not one array of numbers: {error}") from error
    if not 1 <= array.ndim <= 4 or array.size == 0:
        raise InputError(
            f"{name} has the shape {array.shape}. Give (cases, columns), or images as "
            "(cases, rows, columns) with or without channels."
        )
    rows, shape = array.reshape(len(array), -1), array.shape[1:] if array.ndim > 2 else None
    try:
        return Trajectories([rows], names=headings or None, frame_shape=shape)
    except InputError as error:
        raise InputError(str(error).replace("states[0]", name)) from None
