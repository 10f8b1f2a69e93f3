"""Assertions that say what was expected, and that `python -O` does not remove."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from boltzdyn.errors import BoltzdynError
from boltzdyn_kernels.portable import Array

ROUNDING = 1e-4  # of float32 over a short run, relative to the largest value
SEEDS, STANDARD_ERRORS = 4, 6  # thousands of values are compared, and none may fail by chance


def require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def difference(found: Any, expected: Any, tolerance: float = 0.0) -> str:
    """How two arrays, or two mappings of them, differ. It is empty if they do not."""
    if isinstance(expected, Mapping):
        if found.keys() != expected.keys():
            return f"there are {sorted(found)}, and not {sorted(expected)}"
        each = ((name, difference(found[name], expected[name], tolerance)) for name in expected)
        return next((f"in {name}, {text}" for name, text in each if text), "")
    found, expected = np.asarray(found), np.asarray(expected)
    if found.shape != expected.shape:
        return f"the shape is {found.shape}, and not {expected.shape}"
    if expected.dtype.kind != "f":
        return _first(found != expected, found, expected)
    limit = tolerance * np.abs(expected[np.isfinite(expected)]).max(initial=1e-2)
    return _first(~np.isclose(found, expected, 0, limit, equal_nan=True), found, expected)


def require_same(found: Any, expected: Any, claim: str, tolerance: float = 0.0) -> None:
    text = difference(found, expected, tolerance)
    require(not text, f"{claim}, but {text}.")


def require_same_on_average(
    found: Callable[[int], Array], expected: Callable[[int], Array], claim: str
) -> None:
    """Compare two functions of a seed, whose results are (quantities, rows, columns).

    Values that depend on no seed must agree up to rounding, and others within their Monte Carlo
    error. Nothing is claimed where NaN is expected.
    """
    ours, theirs = [found(0)], [expected(0)]
    defined = ~np.isnan(theirs[0])
    require(defined.any(), f"{claim}, but there is nothing to compare with, as all is NaN.")
    require_same(ours[0].shape, theirs[0].shape, claim)
    rounding = ROUNDING * np.nanmax(np.abs(theirs[0]), axis=1, keepdims=True)
    if (np.abs(ours[0] - theirs[0]) <= rounding)[defined].all():
        return
    ours += map(found, range(1, SEEDS))
    theirs += map(expected, range(1, SEEDS))
    own, other = (_variance(draws, rounding) for draws in (ours, theirs))
    # A call that takes no seed may repeat one draw, which is then as uncertain as one of ours.
    variance = (own + other) / SEEDS + own * (other == 0)
    means = np.mean(ours, axis=0), np.mean(theirs, axis=0)
    near = np.abs(means[0] - means[1]) <= rounding + STANDARD_ERRORS * np.sqrt(variance)
    text = _first(defined & ~near, *means)
    require(not text, f"{claim}, but beyond rounding and Monte Carlo error {text}.")


@contextmanager
def refused(what: str, *words: str) -> Iterator[None]:
    """The block must raise an error that is meant for users, and that holds some words."""
    try:
        yield
    except BoltzdynError as error:
        _require_words(f"The error for {what}", [str(error)], words)
    else:
        raise AssertionError(f"There must be an error for {what}, and there was none.")


@contextmanager
def warned(what: str, category: type[Warning], *words: str) -> Iterator[None]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    messages = [str(own.message) for own in caught or () if issubclass(own.category, category)]
    _require_words(f"A {category.__name__} for {what}", messages, words)


def _require_words(what: str, messages: Sequence[str], words: Sequence[str]) -> None:
    is_said = any(all(word.lower() in message.lower() for word in words) for message in messages)
    require(is_said, f"{what} must mention {list(words)}, but what was said is {messages}.")


def _variance(draws: Sequence[Array], rounding: Array) -> Array:
    """Few draws may lie close by chance, so a value that varies gets at least its column's mean."""
    own = np.nan_to_num(np.var(draws, axis=0, ddof=1))
    varies = own > (rounding / 100) ** 2
    pooled = own.sum(axis=1, keepdims=True) / varies.sum(axis=1, keepdims=True).clip(1)
    return np.where(varies, np.maximum(own, pooled), 0)


def _first(wrong: Array, found: Array, expected: Array) -> str:
    if not wrong.any():
        return ""
    place = tuple(np.argwhere(wrong)[0].tolist())
    return (
        f"{wrong.sum()} of {wrong.size} values differ: at {place} it is {found[place]}, "
        f"and not {expected[place]}"
    )
