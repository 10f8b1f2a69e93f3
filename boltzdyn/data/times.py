"""The times that come with a user's arrays: as an argument, or as the index of a pandas frame."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from boltzdyn.data import clock
from boltzdyn.data.columns import is_time_name, unit_of_time
from boltzdyn.errors import InputError, ReadingWarning
from boltzdyn_kernels.portable import Array

DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}\b")
ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|[-+]\d\d(:?\d\d)?)$")


def in_seconds(given: Any) -> Array | None:
    """Durations, or dates from the first on. None for anything else."""
    if str(getattr(given, "dtype", "")).startswith("period"):
        given = getattr(given, "dt", given).to_timestamp()
    kind = getattr(getattr(given, "dtype", None), "kind", None)
    if kind not in ("M", "m") or np.ndim(given) != 1 or not len(given):
        return None
    if kind == "m":
        return np.asarray(np.asarray(given) / clock.SECOND)
    is_local = getattr(getattr(given, "dt", given), "tz", None) is None
    stamps = np.asarray(given if is_local else getattr(given, "dt", given).tz_convert(None))
    seconds = np.asarray((stamps - stamps[0]) / clock.SECOND)
    for row, shift in clock.clock_changes(stamps).items() if is_local else ():
        seconds[row:] += shift
        message = f"In row {row}, the clock is taken to change by an hour, for daylight saving."
        warnings.warn(message, ReadingWarning, stacklevel=4)
    return seconds


def of_index(frames: Sequence[Any]) -> tuple[list[Array], str | None]:
    """The times in each frame's index, and their unit. There are none unless all have them."""
    times: list[Array] = []
    unit = None
    for frame in frames:
        if not hasattr(frame, "iloc"):
            return [], None
        index = frame.index.astype("M8[s]") if frame.index.inferred_type == "date" else frame.index
        if index.inferred_type == "string" and len(index) and DATE.match(str(index[0])):
            index = _as_dates(index)
        if (seconds := in_seconds(index)) is not None:
            times, unit = [*times, seconds], "s"
        elif index.dtype.kind == "f" or (
            index.dtype.kind in "iu" and is_time_name(str(index.name))
        ):
            times, unit = [*times, index.to_numpy(float)], unit_of_time(str(index.name))
        else:
            return [], None
    return times, unit


def _as_dates(index: Any) -> Any:
    """Only ISO dates, as other spellings do not show which number is the month."""
    import pandas as pd

    has_zone = ZONE.search(str(index[0])) is not None
    try:
        return pd.to_datetime(index, format="ISO8601", utc=has_zone)
    except ValueError:
        message = (
            f"The index holds dates as text, such as {index[0]!r}, and not all are like 2024-03-31 "
            "12:00, so the rows are taken as equal steps. To use the dates, read the frame with "
            "boltzdyn.read, or convert its index with pandas.to_datetime."
        )
        warnings.warn(message, ReadingWarning, stacklevel=5)
        return index


def steps_of(times: Sequence[Array]) -> tuple[list[Array], float] | None:
    """The step of each row and the time between steps, if the times have equal steps and gaps."""
    for index, own in enumerate(times):
        if (wrong := ~(np.diff(own, prepend=-np.inf) > 0) | np.isinf(own)).any():
            raise InputError(
                f"The index of states[{index}] is missing or does not rise in row {wrong.argmax()}."
                " Sort it, or take the rows as equal steps with reset_index(drop=True)."
            )
    if (step := clock.usual_step(times)) is None:
        return None
    steps = [found for own in times if (found := clock.count_steps(own, step)) is not None]
    is_even = len(steps) == len(times) and sum(own[-1] for own in steps) < clock.MOST_STEPS
    if is_even and (missing := sum(own[-1] + 1 - len(own) for own in steps)):
        message = f"The index has gaps. Steps that are missing: {missing:,}. They are kept as NaN."
        warnings.warn(message, ReadingWarning, stacklevel=4)
    return (steps, step) if is_even else None


def with_gaps(piece: Array, steps: Array) -> Array:
    if steps[-1] + 1 == len(piece):
        return piece
    filled = np.full((steps[-1] + 1, piece.shape[1]), np.nan, piece.dtype)
    filled[steps] = piece
    return filled


def without_rounding(pieces: Sequence[Array], dt: float | None) -> tuple[list[Array], float | None]:
    """Times in double precision, and equally spaced if only single precision kept them from it."""
    times = [piece.astype(float, copy=False) for piece in pieces]
    is_single = all(piece.dtype == np.float32 for piece in pieces)
    if is_single and (step := dt or clock.usual_step(times)):
        is_rounded = (
            (abs(np.diff(own) - step) <= np.spacing(abs(piece).max()) + clock.EVEN * step).all()
            for own, piece in zip(times, pieces, strict=True)
        )
        if all(is_rounded):
            return [own[0] + step * np.arange(len(own)) for own in times], step
    return times, dt
