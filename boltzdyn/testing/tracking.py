"""Checks that a tracker gives what `predict` and `simulate` give.

A tracker uses nothing but a model's `Dynamics`, so these also hold any batched code to that.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import numpy as np

from boltzdyn.core.forecast import Forecast, StepForecast
from boltzdyn.core.model import Model
from boltzdyn.core.tracker import Tracker
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.testing import examples
from boltzdyn.testing.assertions import SEEDS, require_same, require_same_on_average
from boltzdyn.testing.calls import GAP
from boltzdyn.testing.subject import Subject
from boltzdyn_kernels.portable import Array


def checks(subject: Subject) -> Iterator[Callable[[Subject], None]]:
    if not all(map(subject.can, ("track", "predict", "simulate"))):
        return
    yield from (check_track, check_track_with_missing_values, check_rollout_disturbs_nothing)
    if "input_delay" in subject.entry.options.names():
        yield from (check_track_without_delay, check_track_with_long_delay)
    if subject.values != "bits":
        yield check_track_of_images
        if "binary" in _limits(subject, "visible").get("choices", ()):
            yield check_track_of_bits
    if subject.entry.uneven_times:
        yield check_track_of_uneven_times


@dataclass(frozen=True)
class Replay:
    """The last trajectory of some data, given to a tracker row by row after its first `rows`."""

    model: Model
    data: Trajectories
    rows: int

    @property
    def plan(self) -> Array:
        """The argument of each step."""
        assert self.data.actions
        actions, delay = self.data.actions[-1], getattr(self.model.options, "input_delay", 1)
        return actions[self.rows - 1 : -1] if delay else actions[self.rows :]

    def tracker(self, seed: int) -> Tracker:
        history = self.data.excerpt([(len(self.data) - 1, 0, self.rows)])
        if getattr(self.model.options, "input_delay", 1):  # the first step replaces this action
            history = examples.assigned(history, "actions", -1, self.plan[-1])
        return self.model.track(history, seed=seed)

    def stepped(self, seed: int, observe: bool) -> Array:
        tracker, found, times = self.tracker(seed), [], self.data.times
        for row, action in enumerate(self.plan, self.rows):
            elapsed = times[-1][row] - times[-1][row - 1] if times else None
            found.append(_quantities(tracker.step(action, elapsed)))
            if observe:
                tracker.observe(self.data.states[-1][row])
        return np.stack(found, axis=1)

    def rolled_out(self, seed: int) -> Array:
        plans = np.stack([self.plan[::-1], self.plan])
        return _quantities(self.tracker(seed).rollout(plans))[:, 1]

    def require_predict(self) -> None:
        # `predict` takes no seed, but draws afresh for each copy of a trajectory if it can.
        last, length = len(self.data) - 1, len(self.data.states[-1])
        copies = self.data.excerpt([(0, 0, len(self.data.states[0]))] + [(last, 0, length)] * SEEDS)
        forecast = self.model.predict(copies)
        require_same_on_average(
            lambda seed: self.stepped(seed, observe=True),
            lambda seed: self._rows(forecast, 1 + seed),
            f"{self._start}, stepping and observing must give what predict gives",
        )

    def require_simulate(self) -> None:
        @cache
        def expected(seed: int) -> Array:
            return self._rows(self.model.simulate(self.data, self.rows, seed=seed))

        def stepped(seed: int) -> Array:
            found = self.stepped(seed, observe=False)
            if self.data.frame_shape:  # the first step is `predict`'s, whose pixels are not clipped
                found[:, 0] = expected(seed)[:, 0]
            return found

        claim = "must give what simulate gives"
        require_same_on_average(stepped, expected, f"{self._start}, stepping alone {claim}")
        if not self.data.times:  # a rollout has even steps
            require_same_on_average(self.rolled_out, expected, f"{self._start}, rollout {claim}")

    def require_both(self) -> None:
        self.require_predict()
        self.require_simulate()

    @property
    def _start(self) -> str:
        return f"In (mean, std and quantile; steps; columns) from {self.rows} rows on"

    def _rows(self, forecast: Forecast, index: int = -1) -> Array:
        parts = forecast.mean, forecast.std, forecast.quantile(0.9)
        return np.stack([part[index][self.rows :] for part in parts])


def check_track(subject: Subject) -> None:
    """From the shortest history and from a longer one, it agrees with `predict` and `simulate`."""
    model = subject.model
    for rows in (max(model.min_warmup, 1), model.min_warmup + 5):
        _briefly(model, subject.test, rows).require_both()


def check_track_with_missing_values(subject: Subject) -> None:
    """So it does if a state, part of one or an action is missing, also within the history."""
    model, data = subject.model, examples.assigned(subject.test, "actions", (GAP + 1, 0), np.nan)
    for where in (GAP - 2, (GAP - 1, 1)):
        data = examples.assigned(data, "states", where, np.nan)
    Replay(model, data, max(model.min_warmup, GAP - 3)).require_predict()
    data = examples.assigned(subject.test, "states", (1, 1), np.nan)
    data = examples.assigned(data, "actions", GAP - 2, np.nan)
    _briefly(model, data, max(model.min_warmup + 2, GAP), 2).require_both()


def check_rollout_disturbs_nothing(subject: Subject) -> None:
    """Later steps are exactly what they would have been without it, observed or not."""
    replay, found = Replay(subject.model, subject.test, GAP + 2), []
    for rolls_out in (True, False):
        tracker, steps = replay.tracker(0), []
        for row, action in enumerate(replay.plan, replay.rows):
            if rolls_out:
                tracker.rollout(replay.plan[None, ::-2])
            steps.append(_quantities(tracker.step(action)))
            if row % 2:
                tracker.observe(replay.data.states[-1][row])
        found.append(np.stack(steps))
    require_same(found[0], found[1], "rollout must neither advance nor disturb a tracker")


def check_track_without_delay(subject: Subject) -> None:
    """With `input_delay=0`, and the shortest `history` that it takes."""
    _check_variant(subject, 0, _limits(subject, "history").get("least"))


def check_track_with_long_delay(subject: Subject) -> None:
    """With `input_delay=2`, and a `history` of 3."""
    _check_variant(subject, 2, 3)


def check_track_of_images(subject: Subject) -> None:
    """Pixels share one scale, and free runs keep them within their range."""
    _check_values(subject, "images")


def check_track_of_bits(subject: Subject) -> None:
    """With binary units, whose means are probabilities."""
    _check_values(subject, "bits", visible="binary")


def check_track_of_uneven_times(subject: Subject) -> None:
    """Each step is told the time that has `elapsed`."""
    Replay(subject.model, examples.uneven(subject.test), GAP - 2).require_both()


def _check_variant(subject: Subject, delay: int, history: int | None) -> None:
    options = {"history": history} if _limits(subject, "history") else {}
    model = subject.fit(subject.create(input_delay=delay, **options))
    _briefly(model, subject.test, model.min_warmup + 1).require_both()
    data = examples.assigned(subject.test, "actions", (GAP, 0), np.nan)
    _briefly(model, data, GAP + 2, 2).require_predict()


def _check_values(subject: Subject, values: str, **options: Any) -> None:
    data, validation, test = (subject.example(split, values) for split in examples.LENGTHS)
    model = subject.fit(subject.create(**options), data=data, validation=validation)
    _briefly(model, test, model.min_warmup + 2, 2).require_both()


def _briefly(model: Model, data: Trajectories, rows: int, steps: int = 3) -> Replay:
    spans = [(index, 0, min(len(piece), rows + steps)) for index, piece in enumerate(data.states)]
    return Replay(model, data.excerpt(spans), rows)


def _limits(subject: Subject, option: str) -> dict[str, Any]:
    """Empty if the model has no such option."""
    return next(({**o.metadata} for o in fields(subject.entry.options) if o.name == option), {})


def _quantities(forecast: StepForecast) -> Array:
    return np.stack([forecast.mean, forecast.std, forecast.quantile(0.9)])
