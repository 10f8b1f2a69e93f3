"""Stepping a model of motion one sample at a time."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boltzdyn.core.bands import Bands, RunState, warn_if_held
from boltzdyn.core.dynamics import Belief, Dynamics, Prediction, repeated
from boltzdyn.core.flat import FlatTracker
from boltzdyn.core.forecast import StepForecast
from boltzdyn.core.position import Position
from boltzdyn.data import angles
from boltzdyn.data.arrays import numbers
from boltzdyn.data.choices import one_hot_choices
from boltzdyn.data.schema import Alignment, Columns
from boltzdyn.errors import InputError
from boltzdyn.options import checked
from boltzdyn_kernels.portable import Array

MOST_VALUES = 2**29  # in the forecasts of one rollout
RUNS_AT_ONCE = 256


class Tracker:
    """Follows a system as it runs. `model.track(history)` gives one.

    Stepping and observing in turn gives what `predict` gives, and stepping alone what `simulate`
    gives. Columns are in the order that the history had. A data frame's row is matched by name.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        bands: Bands,
        alignment: Alignment,
        position: Position,
        computing: Callable[[], AbstractContextManager[object]],
        *,
        uneven: bool,
        settling: int,
    ) -> None:
        self._dynamics, self._bands, self._schema = dynamics, bands, bands.schema
        self._alignment, self._position, self._computing = alignment, position, computing
        self._uneven, self._settling = uneven, settling
        # The whole turns between the user's latest angles and the model's.
        self._offset = alignment.offsets[0][-1] if alignment.offsets else np.zeros(1)
        with computing():
            model = None if alignment.offsets else dynamics.window_model()
        self._flat = model and FlatTracker(model, bands, alignment, position)

    def step(self, action: ArrayLike | None = None, elapsed: float | None = None) -> StepForecast:
        """Apply one action, and forecast the next state: `.mean` and `.std` have the shape (d,).

        Args:
            action: `actions[t]`, if the latest state is `states[t]`; with `input_delay=0` it is
                `actions[t + 1]`. NaN holds the action before. A model without actions needs none.
            elapsed: the time until the next state, for a model in continuous time.

        Returns:
            A `StepForecast`.

        Example:
            >>> pump = np.random.default_rng(0).normal(size=100)
            >>> data = bd.Trajectories([np.convolve(pump, [0, 1, 0.5])[:100]], [pump])
            >>> bd.create("arx").fit(data).track(data).step(0.3).mean.shape
            (1,)
        """
        flat = self._flat if elapsed is None else None
        if flat and (flat.is_loaded or flat.load(self._position)) and (found := flat.step(action)):
            return found
        position, found = self._stepped(self._current(), action, elapsed)
        self._move_to(position)
        return found

    def _stepped(
        self, at: Position, action: ArrayLike | None, elapsed: float | None
    ) -> tuple[Position, StepForecast]:
        bands = self._bands
        actions = self._scaled_actions(action, "action", ())[None, None]
        (queue,), inputs, unknown = _delayed(at.queue, actions)
        with self._computing():
            belief, prediction = self._dynamics.step(
                self._settled(at), inputs[:, 0], self._intervals(elapsed, 1)
            )
            free = self._dynamics.unobserved(belief, prediction)
        prediction, free = (Prediction.joined([own], axis=1) for own in (prediction, free))
        mean, variance, run = bands.free_run(free, inputs, unknown, at.run)
        plain = np.full(variance.shape, np.nan)
        if not at.run.steps:  # straight after an observation, this is `predict`'s forecast
            plain, distance = (
                bands.calibrated(prediction, unknown),
                bands.distance(at.measured, inputs[0, 0]),
            )
            mean, variance = prediction.mean, plain * (at.adaptation.factor + distance**2)
        bands.warn_if_far(at.measured[None][:0], actions[0])
        warn_if_held(run)
        expected = mean[0], plain[0]
        after = replace(at, belief=belief, queue=queue, run=run, expected=expected)
        return after, self._forecast(mean[0, 0], variance[0, 0])

    def observe(self, state: ArrayLike) -> None:
        """Tell what was measured after the last step. Without this, the run goes on freely.

        Args:
            state: d values, or an image. NaN is missing.

        Example:
            >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=100)])
            >>> tracker = bd.create("arx").fit(data).track(data)
            >>> forecast = tracker.step()
            >>> tracker.observe(0.4)
        """
        if (flat := self._flat) and flat.has_stepped and flat.observe(state):
            return
        at, schema = self._current(), self._schema
        if at.expected is None:
            raise InputError("observe tells what followed a step. Call step first.")
        given = numbers("state", state)
        if given.size != (width := schema.states.scaler.width):
            raise InputError(f"state must have {width} values, not the shape {given.shape}.")
        given = _in_order(
            given.reshape(1, width), state, schema.states, self._alignment.model_states
        )
        schema.check_values([given], "state")
        mean, variance = at.expected
        if schema.periods:
            added = angles.towards(given[0], schema.states.scaler.inverse(mean)[0], schema.periods)
            self._offset = np.where(np.isnan(added), self._offset, added)
            given = given + self._offset
        seen = schema.states.scaler.forward(given)
        self._bands.warn_if_far(seen, np.zeros((0, schema.action_size)), stacklevel=3)
        with self._computing():
            belief = self._dynamics.observe(at.belief, seen)
        adaptation = at.adaptation.after(seen - mean, variance * (not at.unsettled))[1]
        measured = np.where(np.isnan(seen[0]), at.measured, seen[0])
        missed = np.isnan(seen).any()
        unsettled = self._settling if missed else max(at.unsettled - 1, 0)
        run = RunState(adaptation.factor, measured)
        self._move_to(Position(belief, at.queue, measured, adaptation, run, unsettled))

    def rollout(self, plans: ArrayLike, elapsed: float | None = None) -> StepForecast:
        """Run freely under each of some plans, without advancing.

        All plans share their noise, unless the model is sampled.

        Args:
            plans: (n, horizon, actions), each row an argument of `step`. For a model without
                actions, the last axis is empty.
            elapsed: the time of each step, for a model in continuous time.

        Returns:
            `.mean` and `.std` of the shape (n, horizon, d).

        Example:
            >>> pump = np.random.default_rng(0).normal(size=100)
            >>> data = bd.Trajectories([np.convolve(pump, [0, 1, 0.5])[:100]], [pump])
            >>> bd.create("arx").fit(data).track(data).rollout(np.zeros((5, 20, 1))).mean.shape
            (5, 20, 1)
        """
        at, shape = self._current(), numbers("plans", plans).shape
        if len(shape) != 3 or not shape[0] * shape[1]:
            raise InputError(f"plans must have the shape (n, horizon, actions), not {shape}.")
        if (values := shape[0] * shape[1] * self._schema.states.scaler.width) > MOST_VALUES:
            raise InputError(
                f"These rollouts hold {values:,} values, and the limit is {MOST_VALUES:,}."
            )
        _, inputs, unknown = _delayed(at.queue, self._scaled_actions(plans, "plans", shape[:2]))
        parts, times = [], self._intervals(elapsed, shape[:2])
        with self._computing():
            belief = self._settled(at)
            for first in range(0, len(inputs), RUNS_AT_ONCE):
                some = slice(first, first + RUNS_AT_ONCE)
                start = repeated(belief, len(inputs[some]))
                parts.append(self._dynamics.free_run(start, inputs[some], times[some]))
        mean, variance, _ = self._bands.free_run(Prediction.joined(parts), inputs, unknown, at.run)
        return self._forecast(mean, variance)

    def _current(self) -> Position:
        """The position, from the flat kernels if they hold it."""
        if not ((flat := self._flat) and flat.is_loaded):
            return self._position
        at = flat.position(self._position)
        return self._stepped(at, flat.action, None)[0] if flat.has_stepped else at

    def _move_to(self, position: Position) -> None:
        self._position = position
        if self._flat:
            self._flat.release()

    def _settled(self, at: Position) -> Belief:
        """The belief to step from. After a step that was not observed, the run goes on freely."""
        if at.expected is None:
            return at.belief
        return self._dynamics.observe(at.belief, np.full((1, self._schema.size), np.nan))

    def _scaled_actions(self, given: ArrayLike | None, name: str, lead: tuple[int, ...]) -> Array:
        actions = self._schema.actions
        if not (actions and self._schema.action_size):
            return np.zeros((*lead, 0))
        if given is None:
            raise InputError("This model was trained with actions, so each step needs one.")
        values, wanted = numbers(name, given), (*lead, actions.scaler.width)
        if self._schema.discrete and values.shape in (lead, (*lead, 1)):
            chosen = one_hot_choices(values.reshape(*lead, 1), wanted[-1], name)
            return actions.scaler.forward(self._alignment.model_actions(chosen))
        if values.shape != wanted and (lead or values.size != wanted[-1]):
            raise InputError(f"{name} must have the shape {wanted}, not {np.shape(given)}.")
        ordered = _in_order(values.reshape(wanted), given, actions, self._alignment.model_actions)
        return actions.scaler.forward(ordered)

    def _intervals(self, elapsed: float | None, shape: int | tuple[int, ...]) -> Array:
        usual = self._schema.dt or 1.0
        if elapsed is None:
            return np.full(shape, (self._uneven and self._alignment.data.dt) or usual) / usual
        steps = checked("elapsed", float, {"least": 0, "most": np.inf, "positive": True}, elapsed)
        if not self._uneven and not np.isclose(steps, usual, rtol=1e-3, atol=0):
            raise InputError(f"This model moves in equal steps of {usual:g}, not {elapsed:g}.")
        return np.full(shape, steps / usual)

    def _forecast(self, mean: Array, variance: Array) -> StepForecast:
        scaler, ordered = self._schema.states.scaler, self._alignment.states
        means, std = scaler.inverse(mean), scaler.inverse_std(np.sqrt(variance))
        scores = self._bands.calibration.scores
        return StepForecast(
            ordered(means - self._offset if self._schema.periods else means), ordered(std), scores
        )


def _in_order(
    values: Array, given: Any, columns: Columns, by_place: Callable[[Array], Array]
) -> Array:
    """With the columns in the model's order. `given` may be a pandas row, which names them."""
    names = list(given.axes[-1]) if hasattr(given, "axes") else []
    if not (columns.names and names and all(isinstance(name, str) for name in names)):
        return by_place(values)
    places = columns.places(names, "These columns")
    return values if places is None else values[..., places]


def _delayed(queue: Array, actions: Array) -> tuple[Array, Array, Array]:
    """For (cases, steps, actions): the queues after them, the inputs, and which were missing."""
    cases, steps, _ = actions.shape
    line = np.concatenate([np.broadcast_to(queue, (cases, *queue.shape)), actions], axis=1)
    unknown = np.isnan(line[:, 1 : steps + 1]).any(axis=2)
    for row in 1 + np.flatnonzero(unknown.any(axis=0)):
        line[:, row] = np.where(np.isnan(line[:, row]), line[:, row - 1], line[:, row])
    return line[:, steps:], line[:, 1 : steps + 1], unknown
