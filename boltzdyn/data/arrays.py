"""Plain arrays from users, outside `Trajectories`."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boltzdyn.data.columns import locate
from boltzdyn.data.trajectories import Trajectories, frame_numbers
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array


def _plain(values: Any) -> Any:
    """A pandas frame or a sparse matrix as an array."""
    if hasattr(values, "iloc"):
        return frame_numbers(values)
    return values.toarray() if hasattr(values, "toarray") else values


def numbers(name: str, values: ArrayLike) -> Array:
    """A float64 copy with at least one axis, and NaN for what is masked."""
    try:
        array: Array = np.ma.array(_plain(values), float, copy=True, ndmin=1).filled(np.nan)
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
        array = np.asanyarray(_plain(data))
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


def is_pandas(data: Any) -> bool:
    """Whether this is a pandas frame or series, or a list of them."""
    several = data if isinstance(data, list | tuple) and data else [data]
    return all(hasattr(frame, "iloc") for frame in several)


def from_frames(data: Any, states: Sequence[str] = (), actions: Sequence[str] = ()) -> Trajectories:
    """Frames as `boltzdyn.read` reads them, with the named columns in the frames' own order."""
    first = data[0] if isinstance(data, list | tuple) else data
    headings = list(map(str, first.columns if first.ndim == 2 else [first.name]))

    def in_order(names: Sequence[str]) -> Sequence[str]:
        places = locate(names, headings)
        return names if None in places else [x for _, x in sorted(zip(places, names, strict=True))]

    # By name, as no job is given a frame, and so the readers' code decides no job's key.
    read = import_module("boltzdyn.data.readers.read").read
    is_unnamed = all(name.isdigit() or name == "None" for name in headings)
    found: Trajectories = (
        read(data)
        if is_unnamed and not actions
        else read(data, in_order(states), in_order(actions))
    )
    return found.replace(names=None) if is_unnamed else found
