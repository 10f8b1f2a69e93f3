"""Checks of `predict`, `simulate` and `infer_actions`: causality, bands and missing actions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from boltzdyn.core.model import Model
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.testing import examples
from boltzdyn.testing.assertions import ROUNDING, difference, refused, require, require_same
from boltzdyn.testing.calls import GAP, answers, ask, brief_answers
from boltzdyn.testing.subject import Subject
from boltzdyn_kernels.portable import Array

FORECASTS = "predict", "simulate", "infer_actions"


def checks(subject: Subject) -> Iterator[Callable[[Subject], None]]:
    if subject.can("predict") and subject.can("simulate"):
        yield from (check_causality, check_bands, check_fit_without_validation)
        if subject.entry.actions:
            yield from (check_missing_actions, check_no_actions)


def check_causality(subject: Subject) -> None:
    """No forecast depends on its own state, on later rows, or on an action before its delay."""
    model, data = subject.model, subject.test
    unfelt = np.s_[GAP + 1 - getattr(model.options, "input_delay", 1) :]
    for call, arguments, read in (("predict", {}, GAP), ("simulate", {"warmup": GAP - 2}, GAP - 2)):
        other = examples.assigned(data, "states", np.s_[read:], lambda rows: rows[::-1])
        other = examples.assigned(other, "actions", unfelt, lambda rows: rows[::-1])
        found, expected = (
            _last(model, call, own, **arguments)[:, : GAP + 1] for own in (other, data)
        )
        require_same(found, expected, f"{call} must not look ahead", ROUNDING)
    if subject.can("transform"):
        other = examples.assigned(data, "states", np.s_[GAP + 1 :], lambda rows: rows[::-1])
        other = examples.assigned(other, "actions", unfelt, lambda rows: rows[::-1])
        found, expected = (model.transform(own)[-1][: GAP + 1] for own in (other, data))
        require_same(found, expected, "transform must not look ahead", ROUNDING)


def check_bands(subject: Subject) -> None:
    """Deviations are positive wherever there is a mean, and quantiles agree with both."""
    gaps = examples.assigned(subject.test, "states", (GAP, 0), np.nan)
    for data in (subject.test, examples.assigned(gaps, "actions", (GAP + 1, 0), np.nan)):
        _require_sound_bands(subject.model, data)


def check_fit_without_validation(subject: Subject) -> None:
    """However it then calibrates, its weights are those of all the data, and its bands sound."""
    model = subject.fit(validation=None, patience=0)
    _require_sound_bands(model, subject.test)
    if subject.iterates:  # a closed form may choose its penalty on validation data
        other, claim = subject.fit(patience=0), "Calibration must leave the model as it was trained"
        require_same(model.parameters, other.parameters, claim)
        require(len(model.curves) == len(other.curves), f"{claim}, with its curves.")


def check_missing_actions(subject: Subject) -> None:
    """`predict` holds the last action and widens, `simulate` ends, `infer_actions` needs none."""
    model, data = subject.model, subject.test
    row = GAP + getattr(model.options, "input_delay", 1)
    missing = examples.assigned(data, "actions", GAP, np.nan)
    held = examples.assigned(data, "actions", np.s_[GAP - 1 : GAP + 1], lambda rows: rows[0])
    found, expected, known = (
        _last(model, "predict", own, adaptive=False) for own in (missing, held, data)
    )
    require_same(found[0], expected[0], "predict must hold the last known action", ROUNDING)
    if difference(known[0, row], expected[0, row], ROUNDING):
        is_wider = (found[1, row] > expected[1, row]).all()
        require(is_wider, "predict must widen its band where a missing action takes effect.")
    ends = np.flatnonzero(~np.isnan(_last(model, "simulate", missing)[0, :, 0]))[-1:]
    require_same(ends, [row - 1], "simulate must end before a missing action takes effect")
    for call in ("predict", "simulate"):
        with refused(f"{call} without the actions", "no actions"):
            ask(model, call, data.replace(actions=None))
    if subject.can("infer_actions"):
        found, expected = (
            _last(model, "infer_actions", own) for own in (data.replace(actions=None), data)
        )
        claim = "infer_actions must answer for the same rows without any actions"
        require_same(np.isfinite(found), np.isfinite(expected), claim)


def check_no_actions(subject: Subject) -> None:
    """It learns a system without actions, and the same if they are all constant."""
    model = subject.fit(alter=lambda data: data.replace(actions=None))
    idle = subject.fit(alter=lambda data: examples.assigned(data, "actions", ..., 1))
    data = subject.test.replace(actions=None)
    found, expected = (brief_answers(own, data) for own in (idle, model))
    require_same(found, expected, "Constant actions must be as good as none", ROUNDING)
    for own in (model, idle):
        for name, values in answers(own, data, filter(subject.can, ("simulate", "track"))).items():
            require(np.isfinite(values[-1]).all(), f"Without actions, {name} is not finite.")
        if subject.can("infer_actions"):
            with refused("infer_actions of a model that has none", "without actions"):
                own.infer_actions(data)


def _last(model: Model, call: str, data: Trajectories, **arguments: Any) -> Array:
    """The mean and deviation for the last trajectory."""
    forecast = ask(model, call, data, **arguments)
    return np.stack([forecast.mean[-1], forecast.std[-1]])


def _require_sound_bands(model: Model, data: Trajectories) -> None:
    for call in (call for call in FORECASTS if call in model.entry.can):
        forecast = ask(model, call, data)
        mean, std = np.concatenate(forecast.mean), np.concatenate(forecast.std)
        known = ~np.isnan(mean)
        require(known.any(), f"{call} gives nothing but NaN.")
        require_same(np.isfinite(std), known, f"{call} must give a std exactly where it has a mean")
        require((std[known] > 0).all(), f"{call} gives a std that is not positive.")
        low, median, high = (
            ((np.concatenate(forecast.quantile(q)) - mean) / std)[known] for q in (0.05, 0.5, 0.95)
        )
        require(np.abs(median).max() < 1e-2, f"The median of {call} must be its mean.")
        require_same(-low, high, f"The quantiles of {call} must be symmetric", 1e-2)
        # By Chebyshev's inequality, no distribution has its 90 % interval beyond √10 deviations.
        is_plausible = 0.5 < high.min() <= high.max() < 10**0.5
        require(is_plausible, f"The 90 % interval of {call} reaches {high.max():.3g} deviations.")
