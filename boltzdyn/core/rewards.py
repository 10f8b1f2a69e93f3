"""The reward of a step and the probability that it ends the task, learned beside the motion."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from boltzdyn.core.calibration import thinned
from boltzdyn.core.dynamics import History
from boltzdyn.core.readout import Readout
from boltzdyn.core.signals import Signals
from boltzdyn.core.simulators import Simulator
from boltzdyn.core.slow_features import SlowFeatures, steps_of
from boltzdyn.storage import Groups, check_shapes
from boltzdyn_kernels.portable import Array

MOST_CASES, BEST_CASES = 2000, 500  # from all over the data, and of the highest rewards
WIDEST, SLOW_FEATURES = 100, 24  # more features than the first are reduced to the second
IMAGINED_ROWS = 8  # of each run whose latent features stand in for the frames'
JITTER = 0.05  # of standardised inputs
BEST_SHARE = 0.02  # of the rewards; predictions may pass the best by as much as these differ


@dataclass(frozen=True)
class RewardModel:
    """A function of the features before a step, the action, and the features after it.

    Attributes:
        scaling: the centre and the scale of those three, side by side.
        limits: the lowest and the highest reward.
        ending: the logit of termination, if the data had any.
        reduction: of the features, if they are many.
    """

    scaling: Array
    limits: Array
    reward: Readout
    ending: Readout | None
    reduction: SlowFeatures | None

    def __call__(self, latest: Array, features: Array, actions: Array) -> Array:
        """The expected reward at each step of some (runs, rows, …), from the `latest` features."""
        if self.reduction:
            latest, features = self.reduction(latest), self.reduction(features)
        (runs, rows, size), (centre, scale) = features.shape, self.scaling
        # Each column is contiguous, as NumPy is slow along short rows.
        columns = np.ones((len(centre) + 1, rows, runs), np.float32)
        columns[-size - 1 : -1], columns[size : -size - 1] = features.T, actions.T
        columns[:size, 0], columns[:size, 1:] = latest[:, None], columns[-size - 1 : -1, :-1]
        inputs, (low, high) = columns.reshape(len(columns), -1), self.limits
        inputs[:-1] -= centre[:, None]
        inputs[:-1] /= scale[:, None]
        rewards = np.minimum(np.maximum(self.reward(inputs), low), high).reshape(rows, runs)
        if self.ending:
            going_on = special.expit(-self.ending(inputs)).reshape(rows, runs)
            rewards[1:] *= going_on[:-1].cumprod(axis=0)
        return rewards.T

    def stored(self) -> Groups:
        parts = {"value": self.reward, "ending": self.ending, "reduction": self.reduction}
        groups = {f"reward_{name}": vars(part) for name, part in parts.items() if part}
        return groups | {"reward": {"scaling": self.scaling, "limits": self.limits}}

    @classmethod
    def restore(cls, groups: Groups, features: int, actions: int) -> Self:
        reduction = None
        if arrays := groups.get("reward_reduction"):
            shape = features, len(arrays["changes"])
            check_shapes(arrays, {"centre": shape[:1], "weights": shape, "changes": shape[1:]})
            reduction, features = SlowFeatures(**arrays), shape[1]
        width, ending = 2 * features + actions, groups.get("reward_ending")
        check_shapes(groups["reward"], {"scaling": (2, width), "limits": (2,)})
        return cls(
            **groups["reward"],
            reward=Readout.restore(groups["reward_value"], width),
            ending=Readout.restore(ending, width) if ending else None,
            reduction=reduction,
        )


@dataclass
class RewardCases:
    """Steps to learn from. The fit waits until it is needed, as a search discards most models."""

    inputs: Array
    rewards: Array
    ends: Array
    reduction: SlowFeatures | None

    @classmethod
    def of(cls, signals: Signals, latent: Simulator | None, lead: int) -> Self | None:
        """None if no steps differ in their rewards. `lead` rows start a latent run."""
        data, reduction, parts = signals.data, None, []
        encode = latent.encode if latent else np.asarray
        features = [encode(np.asarray(piece, np.float32)) for piece in signals.states]
        if features[0].shape[1] > WIDEST and len((steps := steps_of(features, 10_000))[0]):
            reduction = SlowFeatures.fit(*steps, SLOW_FEATURES)
            features = [*map(reduction, features)]
        # Without a delay, an action and its reward stand in the row of the state that follows.
        rows = slice(None, -1) if signals.delay else slice(1, None)
        for index, (own, rewards) in enumerate(zip(features, data.rewards or (), strict=True)):
            ends = np.zeros(len(own))
            ends[-1] = bool(data.terminated and data.terminated[index])
            pairs = own[:-1], own[1:]
            if latent:
                pairs = _imagined(latent, own, signals.inputs(index), lead, index)
            step = pairs[0], signals.actions[index][rows], pairs[1], rewards[rows], ends[1:]
            parts.append(np.column_stack(step))
        table = np.concatenate(parts)
        if not len(table := table[~np.isnan(table).any(axis=1)]):
            return None
        if not (np.ptp(table[:, -2]) or table[:, -1].any()):
            return None
        best = np.argsort(table[:, -2], kind="stable")[-BEST_CASES:]
        usual, ended = np.arange(len(table)), np.flatnonzero(table[:, -1])
        chosen = thinned(usual, MOST_CASES), best, thinned(ended, BEST_CASES)
        table = table[np.unique(np.concatenate(chosen))]
        return cls(table[:, :-2], table[:, -2], table[:, -1], reduction)

    @cached_property
    def fitted(self) -> RewardModel:
        rewards, ending, std = self.rewards, None, self.inputs.std(axis=0)
        scaling = np.stack([self.inputs.mean(axis=0), np.where(std > 1e-6, std, 1)], dtype="f4")
        inputs = (self.inputs - scaling[0]) / scaling[1]
        # Forecasts are never exact, so the fit must not lean on fine differences between inputs.
        jitter = JITTER * np.random.default_rng(0).standard_normal(inputs.shape)
        inputs, rewards = np.concatenate([inputs + jitter, inputs - jitter]), np.tile(rewards, 2)
        if self.ends.any():
            ending = Readout.fit(
                inputs, np.tile(self.ends, 2), np.ones(len(inputs)), is_binary=True
            )
        # A controller spends its time where the reward is high, so precision counts most there.
        higher = 1 - np.searchsorted(np.sort(rewards), rewards, side="right") / len(rewards)
        weights = (0.05 + higher) ** -1.5
        # A planner would otherwise seek out runs that go astray, where any reward may be predicted.
        ceiling = 2 * rewards.max() - np.quantile(rewards, 1 - BEST_SHARE)
        limits = np.array([2 * rewards.min() - rewards.max(), ceiling], np.float32)
        reward = Readout.fit(inputs, rewards, weights)
        return RewardModel(scaling, limits, reward, ending, self.reduction)


def _imagined(
    simulator: Simulator, features: Array, inputs: Array, lead: int, phase: int
) -> tuple[Array, Array]:
    """The features before and after each step, from short free runs.

    Forecasts of latent features are smoother than any frame's, and a planner will score those.
    """
    before, after = features[:-1].copy(), features[1:].copy()
    starts = range(lead + phase % IMAGINED_ROWS, len(features), IMAGINED_ROWS)
    for start in starts:
        past, stop = slice(start - lead, start), start + IMAGINED_ROWS
        history = History(features[None, past], inputs[None, past], *np.ones((2, 1, lead)))
        (run,) = simulator.run(simulator.start(history), inputs[None, start:stop])
        after[start - 1 : stop - 1], before[start : start + len(run) - 1] = run, run[:-1]
    return before, after
