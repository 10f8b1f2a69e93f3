"""A small regression: a term in each input and in its square, beside a layer of tanh units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from boltzdyn.storage import check_shapes
from boltzdyn_kernels.portable import Array

UNITS, MOST_WEIGHTS = 16, 600  # fewer units, where their weights would be more
ITERATIONS, TRIES, MOST_WORK, SMALLEST_GAIN = 60, 10, 3e10, 1e-6
WEIGHT_COST = 0.3  # in nats of the whole data's likelihood
INPUT_COST = 4.0  # on the length of each input's weights, which silences those that tell nothing
BINARY_SHARE = 0.02  # of both costs, as the edge of a region takes large weights
FINEST = 1e-6  # squared error, as a share of the variance


@dataclass(frozen=True)
class Readout:
    """It is tanh([x, 1] · first[:, :-1]) · last + [x, 1] · first[:, -1] + x² · squares."""

    first: Array
    last: Array
    squares: Array

    @classmethod
    def fit(cls, inputs: Array, targets: Array, weights: Array, is_binary: bool = False) -> Self:
        """By penalised likelihood, for standardised inputs. A binary target gets its logit."""
        level, scale = (0.0, 1.0) if is_binary else (targets.mean(), targets.std())
        problem = _Problem(inputs, (targets - level) / (scale or 1), weights, is_binary)
        first, last, squares = problem.parts(problem.solved() if scale else problem.start())
        first[:, -1] *= scale
        first[-1, -1] += level
        return cls(first, last * np.float32(scale), squares * np.float32(scale))

    def __call__(self, columns: Array) -> Array:
        """For float32 (inputs + 1, cases), whose last row is 1."""
        totals = self.first.T @ columns
        units = np.tanh(totals[:-1], out=totals[:-1])
        return np.asarray(self.last @ units + totals[-1] + self.squares @ np.square(columns[:-1]))

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], width: int) -> Self:
        units = len(arrays["last"])
        check_shapes(
            arrays, {"first": (width + 1, units + 1), "last": (units,), "squares": (width,)}
        )
        return cls(**arrays)


class _Problem:
    """Levenberg–Marquardt, which comes ten times closer than a first-order method in this time."""

    def __init__(self, inputs: Array, targets: Array, weights: Array, is_binary: bool) -> None:
        self.given = np.column_stack([inputs, np.ones(len(inputs))]).astype(np.float32)
        self.squared, self.targets, self.is_binary = self.given[:, :-1] ** 2, targets, is_binary
        self.shares, self.width = weights / weights.sum(), inputs.shape[1]
        self.units = int(np.clip(MOST_WEIGHTS // self.width, 2, UNITS))
        self.per_case = np.sum(self.shares**2) * (BINARY_SHARE if is_binary else 1)

    def start(self) -> Array:
        first = np.random.default_rng(0).standard_normal((self.width + 1, self.units + 1))
        first[:, -1] = 0
        return np.append(first / np.sqrt(self.width + 1), np.zeros(self.units + self.width))

    def parts(self, flat: Array) -> tuple[Array, Array, Array]:
        cuts = [-self.units - self.width, -self.width]
        first, last, squares = np.split(flat.astype(np.float32), cuts)
        return first.reshape(self.width + 1, -1), last, squares

    def solved(self) -> Array:
        flat, damping = self.start(), 1.0
        for _ in range(int(np.clip(MOST_WORK / len(self.given) / len(flat) ** 2, 15, ITERATIONS))):
            loss, errors, curvatures, costs, units = self._state(flat)
            by_totals = np.column_stack([(1 - units**2) * self.parts(flat)[1], self.given[:, -1]])
            by_first = (self.given[:, :, None] * by_totals[:, None]).reshape(len(units), -1)
            jacobian = np.hstack([by_first, units, self.squared])
            downhill = errors.astype(np.float32) @ jacobian - costs * flat
            jacobian *= np.sqrt(curvatures, dtype=np.float32)[:, None]
            curvature = jacobian.T @ jacobian
            for _ in range(TRIES):
                moved = flat + np.linalg.solve(curvature + np.diag(costs + damping), downhill)
                if (gain := loss - self._state(moved)[0]) > 0:
                    flat, damping = moved, damping / 4
                    break
                damping *= 4
            if not gain > SMALLEST_GAIN:
                break
        return flat

    def _state(self, flat: Array) -> tuple[float, Array, Array, Array, Array]:
        """The loss, its slope and curvature by each output, each weight's cost, and the units."""
        first, last, squares = self.parts(flat)
        totals, shares = self.given @ first, self.shares
        units = np.tanh(totals[:, :-1])
        found = units @ last + totals[:, -1] + self.squared @ squares
        if self.is_binary:
            loss, means = shares @ (np.logaddexp(0, found) - self.targets * found), expit(found)
            errors, curvatures = shares * (self.targets - means), shares * means * (1 - means)
        else:  # the variance is fitted too, so that noisy targets get a smoother function
            variance = shares @ (self.targets - found) ** 2 + FINEST
            loss, curvatures = np.log(variance) / 2, shares / variance
            errors = curvatures * (self.targets - found)
        lengths = np.sqrt(np.sum(first[:-1] ** 2, axis=1, dtype=float) + squares**2 + 1e-4)
        loss += self.per_case * (WEIGHT_COST * flat @ flat / 2 + INPUT_COST * lengths.sum())
        each = np.append(INPUT_COST / lengths, 0)
        costs = np.concatenate([each.repeat(self.units + 1), np.zeros(self.units), each[:-1]])
        return float(loss), errors, curvatures, self.per_case * (costs + WEIGHT_COST), units
