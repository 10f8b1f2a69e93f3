"""Trajectories, cut into the steps of a model in continuous time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boltzdyn.energy.integrator import steps_within
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

MOST_STEPS, MOST_STEPS_A_ROW = 10**6, 100  # a trajectory may pass one of these, but not both


@dataclass(frozen=True)
class Steps:
    """Trajectories end to end. Each begins with a step of no length, which ends in its first row.

    Attributes:
        lengths: of the steps, (steps,).
        inputs: during each step, (steps, inputs).
        observations: at the end of each, (steps, visible); NaN also between rows.
        rows: for each trajectory, the steps that end in its rows.
    """

    lengths: Array
    inputs: Array
    observations: Array
    rows: list[Array]

    @classmethod
    def of(
        cls,
        states: Sequence[Array],
        inputs: Sequence[Array],
        intervals: Sequence[Array],
        longest: float,
    ) -> Self:
        """`intervals` are the times between rows, and no step is longer than `longest`."""
        parts, rows, start = [], [], 0
        for seen, pushes, gaps in zip(states, inputs, intervals, strict=True):
            if gaps.sum() > max(MOST_STEPS * longest, MOST_STEPS_A_ROW * len(seen)):
                raise InputError(
                    f"The time before row {gaps.argmax() + 1} of a trajectory is {gaps.max():.3g} "
                    "times the usual step of the training data. Check the unit of time, or split "
                    "the trajectory there."
                )
            steps = np.append(1, steps_within(gaps, longest))
            ends = steps.cumsum() - 1
            observations = np.full((ends[-1] + 1, seen.shape[1]), np.nan)
            observations[ends] = seen
            lengths = np.repeat(np.append(0, gaps) / steps, steps)
            parts.append((lengths, np.repeat(pushes, steps, axis=0), observations))
            rows.append(start + ends)
            start += len(lengths)
        lengths, pushes, observations = map(np.concatenate, zip(*parts, strict=True))
        return cls(lengths, pushes, observations, rows)

    @property
    def bounds(self) -> Array:
        """Each trajectory's first step, and the one after its last."""
        return np.array([(rows[0], rows[-1] + 1) for rows in self.rows])

    @property
    def observed(self) -> Array:
        """Whether anything is seen at the end of each step."""
        return np.asarray(~np.isnan(self.observations).all(axis=1))

    @property
    def informed(self) -> Array:
        """Whether a step comes after its trajectory's first observation."""
        seen = self.observed
        return np.concatenate([seen[a:b].cumsum() > seen[a:b] for a, b in self.bounds])

    @property
    def scored(self) -> Array:
        """The steps whose observations count in a likelihood."""
        return np.asarray(self.observed & self.informed)

    def goals(self, longest: float = np.inf) -> tuple[Array, Array]:
        """For each step, the next observed one within a wait, or else itself; and that wait."""
        steps, stops = np.arange(len(self.lengths)), self.bounds[:, 1]
        ahead = np.minimum.accumulate(np.where(self.observed, steps, len(steps))[::-1])[::-1]
        within = ahead < stops[np.searchsorted(stops, steps, side="right")]
        goals, times = np.where(within & (self.lengths > 0), ahead, steps), self.lengths.cumsum()
        goals = np.where(times[goals] - times <= longest, goals, steps)
        return goals, times[goals] - times

    def by_row(self, values: Any) -> list[Any]:
        return [values[rows] for rows in self.rows]
