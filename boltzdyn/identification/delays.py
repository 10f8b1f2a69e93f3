"""Each action's dead time, from regressions of the states on their past and on the actions'."""

from dataclasses import dataclass

import numpy as np

from boltzdyn.core.signals import Signals
from boltzdyn.data.gaps import held
from boltzdyn_kernels.portable import Array

MOST_ROWS, MOST_LAGS, LONGEST, TAPS = 8000, 600, 400, 4
MOST_OUTPUTS = 8
SIGNIFICANT = 12.0  # twice the log of a likelihood ratio that chance hardly gives among many lags
SMOOTH = 0.01  # the share of an action's variance that its last values leave open
SHARP = 4 * SIGNIFICANT  # for the first lag alone
SLUGGISH = 12  # rows; a gradual onset within so many is left to the model's own states
IMMEDIATE = 0.03  # the fall in log variance that an effect within the same row must bring


def dead_times(signals: Signals, has_feedback: bool) -> list[int]:
    """For each action, the rows until it first shows. In doubt it is too short, which is harmless.

    Under feedback an action depends on the state of its own row, which must not pass for an effect.
    """
    count = signals.schema.action_size
    longest = min(max(signals.lengths) // 4, sum(signals.lengths) // 8, LONGEST)
    if not count or (longest := min(longest, MOST_LAGS // count)) < 1:
        return [1] * count
    taps = min(TAPS, max(sum(signals.lengths) // (25 * (count + signals.schema.size)), 1))
    if (table := _Table.of(signals, longest + 3 * taps, taps)) is None:
        return [1] * count
    delays = [1] * count
    for action in [*range(count)] * min(count, 2):  # again, once the others are known
        delays[action] = table.dead_time(action, delays, longest, has_feedback)
    # A smooth action's neighbouring lags stand in for each other, so a short delay cannot be told.
    smooth = [action for action in range(count) if table.is_smooth(action)]
    delays = [1 if a in smooth and d <= TAPS else d for a, d in enumerate(delays)]
    prompt = [action for action, delay in enumerate(delays) if delay == 1 and not has_feedback]
    usual, least = table.columns(delays), max(IMMEDIATE, (8 + 2 * table.outputs) / table.rows)
    is_immediate = any(
        table.misfit([*usual, action * table.lags]) < table.misfit(usual) - least
        for action in prompt
    )
    if is_immediate:
        return [0 if action in prompt else delay for action, delay in enumerate(delays)]
    return delays


@dataclass(frozen=True)
class _Table:
    """The Gram matrix of each action's lags and then the states, less what past states explain."""

    gram: Array
    rows: int
    lags: int
    taps: int
    outputs: int

    @classmethod
    def of(cls, signals: Signals, lags: int, taps: int) -> "_Table | None":
        blocks, share = [], min(MOST_ROWS / sum(signals.lengths), 1)
        for states, actions in zip(signals.states, signals.actions, strict=True):
            states, actions = states[:, :MOST_OUTPUTS], held(actions)
            rows = np.arange(taps, len(states))
            rows = rows[(rows * share).astype(int) > ((rows - 1) * share).astype(int)]
            past = held(states)[rows[:, None] - np.arange(1, taps + 1)]
            # Before a recording, its first action is the best guess.
            delayed = actions[(rows[:, None] - np.arange(lags)).clip(0)].transpose(0, 2, 1)
            flat = (a.reshape(len(rows), a.shape[1] * a.shape[2]) for a in (past, delayed))
            block = np.column_stack([np.ones(len(rows)), *flat, states[rows]]).astype(float)
            whole = ~np.isnan(states[rows] + states[rows - 1]).any(axis=1)
            blocks.append(block[whole])
        table, outputs = np.concatenate(blocks), states.shape[1]
        if len(table) < 4 * (own := 1 + taps * outputs) + 8:
            return None
        gram = table.T @ table + 1e-10 * len(table) * np.eye(table.shape[1])
        explained = gram[own:, :own] @ np.linalg.solve(gram[:own, :own], gram[:own, own:])
        return cls(gram[own:, own:] - explained, len(table), lags, taps, outputs)

    def columns(self, delays: list[int]) -> list[int]:
        return [
            action * self.lags + lag
            for action, delay in enumerate(delays)
            for lag in range(delay, min(delay + self.taps, self.lags))
        ]

    def misfit(self, columns: list[int]) -> float:
        """The sum of the logs of the states' residual variances."""
        mixed = self.gram[columns, -self.outputs :]
        explained = np.sum(mixed * np.linalg.solve(self.gram[np.ix_(columns, columns)], mixed), 0)
        left = self.gram.diagonal()[-self.outputs :] - explained
        return float(np.log(np.maximum(left, 0) + 1e-9 * self.rows).sum())

    def is_smooth(self, action: int) -> bool:
        first = action * self.lags
        own = self.gram[first : first + self.taps + 1, first : first + self.taps + 1]
        return bool(1 / np.linalg.inv(own)[0, 0] < SMOOTH * self.rows)

    def dead_time(self, action: int, delays: list[int], longest: int, has_feedback: bool) -> int:
        def columns(delay: int) -> list[int]:
            return self.columns([*delays[:action], delay, *delays[action + 1 :]])

        misfits = [self.misfit(columns(delay)) for delay in range(1, longest + 1)]
        best, first = 1 + int(np.argmin(misfits)), action * self.lags
        others = [c for c in columns(1) if not first <= c < first + self.lags]
        last = first + best + 3 * self.taps
        chance, rival = 2 * (SIGNIFICANT + self.taps * self.outputs), self.misfit(others)
        if self.rows * ((misfits[0] if best > self.taps else rival) - min(misfits)) < chance:
            return 1  # no lag clearly beats the first ones
        if not has_feedback and self.misfit(columns(0)) < min(misfits):
            return 1  # a far lag of a periodic action only mimics its immediate effect

        # The lags before the onset are those that can be left out at no loss.
        lags = range(1, best + 2 * self.taps + 1)
        fits = self.rows * np.array([self.misfit([*others, *range(first + n, last)]) for n in lags])
        onset = int((fits - 2.5 * self.outputs * np.arange(len(fits)))[: best + self.taps].argmin())
        for lag in range(onset, min(onset + self.taps, len(fits) - 1)):
            if (
                fits[lag] - fits[onset] < SIGNIFICANT
                and fits[lag + 1] - fits[lag] > SHARP + 2 * self.outputs
            ):
                return lag + 1
        return int(0.85 * onset) - 3 if onset >= SLUGGISH else 1
