"""Whether two sides did the same work. Every comparison is written so that NaN fails it."""

from collections.abc import Mapping

import numpy as np

from benchmarks.harness import BenchmarkError, Report

MOST_DISAGREEMENT = 0.01
MOST_STANDARD_ERRORS = 5.0

Arrays = Mapping[str, np.ndarray]


def disagreement(start: Arrays, ours: Arrays, theirs: Arrays) -> float:
    """The largest distance between two sides' arrays, as a share of how far that array moved.

    One rounding of the array is not counted: a normalised column of one weight moves by no more.
    """
    shares = []
    for name, end in ours.items():
        rounding = np.finfo(np.float32).eps * np.linalg.norm(end) + np.finfo(np.float32).tiny
        apart = np.linalg.norm(end - theirs[name]) - rounding
        shares.append(apart / max(np.linalg.norm(end - start[name]), rounding))
    return float(np.max([0.0, *shares]))


def require_agreement(apart: float) -> float:
    if not apart < MOST_DISAGREEMENT:
        raise BenchmarkError(f"Given the same inputs, the two sides end {apart:.1%} apart.")
    return apart


def require_same_error(sides: Mapping[str, Report], tolerance: float) -> None:
    """All sides have learned, and their errors lie within a share of the least."""
    _require_learning(sides)
    errors = {name: side["error"] for name, side in sides.items()}
    if not max(errors.values()) <= (1 + tolerance) * min(errors.values()):
        raise BenchmarkError(f"The sides reached different errors: {errors}.")


def require_no_worse(sides: Mapping[str, Report], tolerance: float) -> None:
    """For sides whose methods differ: all have learned, and the first about as much as any."""
    _require_learning(sides)
    errors = {name: side["error"] for name, side in sides.items()}
    if not next(iter(errors.values())) <= (1 + tolerance) * min(errors.values()):
        raise BenchmarkError(f"The first side's error is too large: {errors}.")


def require_same_moments(one: Report, other: Report) -> float:
    """How many standard errors lie between two samples' moments, at most."""
    distances = np.abs(np.subtract(one["moments"], other["moments"]))
    apart = float(np.max(distances / np.hypot(one["standard_errors"], other["standard_errors"])))
    if not apart < MOST_STANDARD_ERRORS:
        raise BenchmarkError(f"The two sides' moments are {apart:.1f} standard errors apart.")
    return apart


def _require_learning(sides: Mapping[str, Report]) -> None:
    for name, side in sides.items():
        if not side["error"] < side["untrained_error"]:
            raise BenchmarkError(
                f"The side {name!r} has learned nothing: its error is {side['error']:.4g}, and "
                f"{side['untrained_error']:.4g} without training."
            )
