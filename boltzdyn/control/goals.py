"""A user's target, and how to measure the way to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boltzdyn.control.costs import Distance, move_costs
from boltzdyn.control.response import StepResponse
from boltzdyn.core.slow_features import SlowFeatures
from boltzdyn.data.arrays import numbers
from boltzdyn.data.schema import Schema
from boltzdyn.errors import InputError, unknown
from boltzdyn_kernels.portable import Array

SLOW_FEATURES = 16


def as_state(schema: Schema, name: str, given: Any, is_partial: bool = False) -> Array:
    """One row in the model's order and the user's units. If partial, names may leave some out."""
    known, width = schema.states, schema.states.scaler.width
    is_plain = type(given) is np.ndarray and given.dtype.kind == "f" and given.size == width
    if is_plain and not np.isinf(given).any():  # the usual case, in a tenth of the time
        return np.array(given, float).ravel()
    keys = list(given.keys()) if isinstance(given, Mapping) or hasattr(given, "iloc") else []
    if keys and all(isinstance(key, str) for key in keys) and known.names:
        values = numbers(name, [given[key] for key in keys]).ravel()
        if len(values) != len(keys):
            raise InputError(f"{name} must have one value for each name.")
        if not is_partial:
            places = known.places(keys, f"The values of {name}")
            return values[:width] if places is None else values[places]
        for key in set(keys).difference(known.names):
            raise unknown(f"state in {name}", key, known.names)
        return np.array([dict(zip(keys, values, strict=True)).get(n, np.nan) for n in known.names])
    if isinstance(given, Mapping):
        raise InputError(f"The keys of {name} are no names of states. List its {width} values.")
    values = numbers(name, given)
    if values.size != width:
        wanted = (
            f"be a frame of the shape {schema.shape}" if schema.is_image else f"have {width} values"
        )
        raise InputError(f"{name} must {wanted}, as in training, not the shape {values.shape}.")
    return values.ravel()


def checked_target(schema: Schema, given: Any) -> Array:
    state = as_state(schema, "target", given, is_partial=True)
    free = np.isnan(state[schema.states.scaler.kept])
    if schema.is_image and free.any():
        raise InputError("A target frame must have all its pixels, and this one holds NaN.")
    if free.all():
        raise InputError("target must give a value for a state that changed in training.")
    return state


def state_distance(goal: Array, std: Array, response: StepResponse | None) -> Distance:
    """Each state counts in its training deviations, and not at all if its goal is NaN."""
    counts = ~np.isnan(goal)
    metric, goal = np.diag(1 / std)[:, counts], np.nan_to_num(goal)
    moves = None if response is None else move_costs(response.sizes, 1.0 * counts)
    return Distance(goal.astype(np.float32), metric.astype(np.float32), moves)


def frame_distance(goal: Array, before: Array, after: Array) -> Distance:
    """From the features before and after some steps.

    Frames that do not overlap are all equally far apart, and so are their codes. Slow features,
    each weighted by its time scale, tell about how many steps lie between two frames: this is the
    commute distance of Noé, Banisch and Clementi (2016).
    """
    slow = SlowFeatures.fit(before, after, SLOW_FEATURES)
    return Distance(goal.astype(np.float32), slow.weights / np.sqrt(slow.changes))
