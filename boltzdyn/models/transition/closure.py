"""Latent dynamics that are closed: what they predict can be fed back without decoding a frame.

A code's many units turn on and off as a thin part of the picture passes, which makes them hard to
follow for long. So a small network maps the code to a few latent states z, and the mean of a
conditional RBM moves those:

    z′ = linear · [context, 1] + readout · sigmoid([context, 1] · gates)

The context is the window of z and of the actions. Both parts are trained together on free runs of
several steps, to make z as predictable as uncorrelated states of unit variance can be. The network
reads the code's slow features, and starts as the slowest of them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from boltzdyn.core.calibration import thinned
from boltzdyn.core.simulators import KernelSimulator
from boltzdyn.core.slow_features import SlowFeatures, steps_of
from boltzdyn.energy.parameters import Parameter
from boltzdyn.options import TrainingOptions
from boltzdyn.storage import check_shapes
from boltzdyn.training.gradient import GradientPhase
from boltzdyn.training.phases import Training
from boltzdyn.training.rule import Rule, TrainingState
from boltzdyn_kernels import free_runs
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

SLOW_FEATURES, ENCODER_UNITS, HIDDEN = 96, 96, 96
EXAMPLES, MOST_STEPS = 1000, 20_000
BATCH, EACH_EPOCH, RATE, WEIGHT_COST = 64, 6400, 0.02, 0.05
LONGER = 3  # times the main epochs, as these are cheap and an unstable system needs precision
RIDGE = 1e-3  # of the linear forecast from which training starts
SHRINKAGE, FINEST = 0.1, 1e-5  # added to the errors' covariance: a share of its mean, and a floor
WHITENING = 2.0
FARTHEST = 20.0  # that a run may go in training, where the states have unit variance
PLACE_FEATURES, NEAR = 10, 1.0  # rows are neighbours if so many slow features are within this
MOST_NEIGHBOURS, COPIES = 5000, 4
RAREST = 0.004  # share of neighbours, below which a segment gains no more weight
PHASE = 1  # its stream of first weights


def evened(steps: Array) -> Array:
    """Indices of some (cases, 2, features), each repeated as much as it has few neighbours.

    A corrupt frame has none, so the more usual of a step's two rows counts.
    """
    known = KDTree(thinned(steps[:, 1], MOST_NEIGHBOURS))
    shares = known.query_ball_point(steps, NEAR, return_length=True).max(axis=1) / known.n
    sums, count = np.cumsum(1 / np.maximum(shares, RAREST)), COPIES * len(steps)
    return np.asarray(np.searchsorted(sums, (np.arange(count) + 0.5) * sums[-1] / count))


class Segments:
    """Stretches of `history` + `horizon` rows of slow features and inputs, without a gap.

    Every place counts about alike, however long the data stays there. A controller holds one state
    for most of its episodes, with actions that cancel each deviation. Those rows would otherwise
    teach that the state stays there by itself.
    """

    def __init__(
        self, backend: Backend, pieces: Sequence[tuple[Array, Array]], history: int, horizon: int
    ) -> None:
        self.backend, self.history, firsts, rows = backend, history, [], 0
        known = [~np.isnan(np.hstack(piece)).any(axis=1) for piece in pieces]
        longest = max(np.diff(np.flatnonzero(np.r_[True, ~own, True])).max() - 1 for own in known)
        self.horizon = horizon = max(min(horizon, longest - history), 1)
        for own in known:
            sums = np.append(0, own.cumsum())
            whole = sums[history + horizon :] - sums[: -history - horizon] == history + horizon
            firsts.append(rows + np.flatnonzero(whole))
            rows += len(own)
        self.firsts = np.concatenate(firsts)
        self.each_epoch = min(len(self.firsts), EACH_EPOCH)
        parts = [np.nan_to_num(np.concatenate(own)) for own in zip(*pieces, strict=True)]
        if self.each_epoch:
            first_steps = self.firsts[:, None] + [history - 1, history]
            self.firsts = self.firsts[evened(parts[0][first_steps, :PLACE_FEATURES])]
        self.features, self.inputs = map(backend.upload, parts)
        self._rows = backend.upload(np.arange(history + horizon)[:, None], np.int64)

    def training_positions(self, steps_ahead: int) -> Array:
        return self.firsts

    def batch(self, positions: Array) -> tuple[Array, Array]:
        """(rows, cases, features), and each step's window of inputs as (steps, cases, …)."""
        rows = self._rows + positions
        inputs = self.inputs[rows]
        lags = [inputs[lag + 1 : lag + 1 + self.horizon] for lag in range(self.history)]
        return self.features[rows], np.concatenate(lags, axis=2)

    def linear_forecast(self, size: int) -> Array:
        """Of the first so many features, by ridge regression: (features, context + 1)."""
        positions = self.backend.upload(thinned(self.firsts, MOST_STEPS), np.int64)
        features, inputs = map(self.backend.download, self.batch(positions))
        *past, following = features[: self.history + 1, :, :size]
        given = np.hstack([*past, inputs[0], np.ones((len(positions), 1))])
        gram = given.T @ given + RIDGE * len(given) * np.eye(given.shape[1])
        return np.linalg.solve(gram, given.T @ following).T


def encode(backend: Backend, values: Mapping[str, Array], slow: Array) -> tuple[Array, Array]:
    """The latent states of (rows, slow features + 1), and the units between."""
    units = np.tanh(backend.product(slow, values["first"]))
    return backend.product(slow, values["direct"]) + backend.product(units, values["second"]), units


class PredictiveInformation(Rule):
    """Raises ½ log |covariance of the states| − ½ log |covariance of the free runs' errors|.

    No linear map of the states changes that, so a further term keeps their covariance near I.
    """

    def add_gradient(self, model: Any, batch: tuple[Array, Array], state: TrainingState) -> None:
        (slow, inputs), backend, weights = batch, state.data.backend, model.weights
        values, product = {name: own.values for name, own in weights.items()}, backend.product
        (steps, cases, _), history = inputs.shape, state.data.history
        (width, units), size = values["gates"].shape, len(values["linear"])
        window = [values[name] for name in free_runs.WindowWeights._fields]

        slow = slow.reshape((history + steps) * cases, -1)
        flat, between = encode(backend, values, slow)
        states = flat.reshape(-1, cases, size)
        frames = states.copy()
        frames[history:] = np.nan
        means, contexts, hidden, by_logits = (
            backend.empty(steps, cases, n) for n in (size, width - 1, units, units)
        )
        given = inputs, backend.zeros(1, 1, size), *model.bounds, *window
        backend.run(free_runs.run_freely, cases, means, frames, contexts, hidden, *given)

        errors, identity = states[history:] - means, np.eye(size)
        for step in range(steps):  # each has its own covariance, as errors grow along a run
            covariance = backend.download(product(errors[step].T, errors[step])) / cases
            covariance += (SHRINKAGE * covariance.trace() / size + FINEST) * identity
            errors[step] = product(errors[step], backend.upload(np.linalg.inv(covariance) / steps))
        covariance = backend.download(product(flat.T, flat)) / len(flat)
        pull = np.linalg.inv(covariance + FINEST * identity) - WHITENING * (covariance - identity)
        by_flat = product(flat, backend.upload(pull / len(states)))
        by_states = by_flat.reshape(states.shape)
        by_states[history:] -= errors

        is_fed = frames[history:] == means
        backend.run(free_runs.run_back, cases, errors, by_logits, is_fed, hidden, history, *window)
        for step in range(min(history, steps)):  # whose contexts begin with encoded states
            by_context = product(errors[step], window[0]) + product(by_logits[step], window[1].T)
            for row in range(step, history):
                by_states[row] += by_context[:, (row - step) * size :][:, :size]
        contexts = np.concatenate([contexts, 0 * contexts[..., :1] + 1], axis=2)
        errors, by_logits, contexts, hidden = (
            part.reshape(steps * cases, -1) for part in (errors, by_logits, contexts, hidden)
        )
        weights["linear"].add_product(errors.T, contexts)
        weights["gates"].add_product(contexts.T, by_logits)
        weights["readout"].add_product(errors.T, hidden)
        weights["direct"].add_product(slow.T, by_flat)
        weights["second"].add_product(between.T, by_flat)
        by_between = product(by_flat, values["second"].T) * (1 - between * between)
        weights["first"].add_product(slow.T, by_between)


def _parameters(linear: Array, slow: int) -> dict[str, Parameter]:
    """At first the states are the slowest features, and their forecast is linear."""
    size, context = linear.shape
    return {
        "direct": Parameter((slow + 1, size), start=np.eye(slow + 1, size), rate_scale=0.1),
        "first": Parameter((slow + 1, ENCODER_UNITS), 0.7, rate_scale=0.3),
        "second": Parameter((ENCODER_UNITS, size), rate_scale=0.2),
        "linear": Parameter(linear.shape, start=linear, rate_scale=0.1),
        "gates": Parameter((context, HIDDEN), 2.0),
        "readout": Parameter((size, HIDDEN), rate_scale=0.2),
    }


@dataclass(frozen=True)
class Closure:
    """The way from codes to latent states, and their motion.

    Attributes:
        bounds: (2, latent states), the least and the most that is fed back.
        examples: as a `Simulator` has them.
    """

    slow: SlowFeatures
    values: Mapping[str, Array]
    bounds: Array
    examples: Array

    @classmethod
    def fit(
        cls,
        backend: Backend,
        codes: Sequence[Array],
        inputs: Sequence[Array],
        options: Any,
        training: Training,
        earlier: tuple["Closure", Sequence[Array]] | None = None,
    ) -> Self | None:
        """From each trajectory's rows, with NaN where unknown. None if they hold no segment.

        A warm start goes on from an `earlier` one, given the codes that its encoder had for them.
        """
        before, after = steps_of(codes, MOST_STEPS)
        slow = SlowFeatures.fit(before, after, max(SLOW_FEATURES, options.latent_states))
        pieces = [(_with_ones(slow(own)), moves) for own, moves in zip(codes, inputs, strict=True)]
        data = Segments(backend, pieces, options.history, options.latent_horizon)
        if not len(data.firsts):
            return None
        size, random = min(options.latent_states, len(slow.changes)), training.random(PHASE)
        parameters = _parameters(data.linear_forecast(size), len(slow.changes))
        first = {name: own.initial(random) for name, own in parameters.items()}
        if earlier and len(earlier[0].values["linear"]) == size:
            first = earlier[0].moved(np.concatenate(earlier[1]), np.vstack([f for f, _ in pieces]))
        model = SimpleNamespace(
            weights={name: Weights(backend, values) for name, values in first.items()},
            bounds=[backend.upload(np.full((1, size), end)) for end in (-FARTHEST, FARTHEST)],
        )
        settings = TrainingOptions(
            epochs=LONGER * training.options.epochs,
            seed=training.options.seed,
            batch_size=BATCH,
            optimiser="adam",
            learning_rate=RATE,
            schedule="cosine",
            weight_cost=WEIGHT_COST,
        )
        phase = GradientPhase(model, parameters, PredictiveInformation(settings, model), data)
        closure = cls(slow, training.run(phase, "latent", preliminary=True).best, *np.zeros((2, 0)))
        steps = np.stack([closure.states(before), closure.states(after)], axis=1)
        low, high = steps.min(axis=(0, 1)), steps.max(axis=(0, 1))
        bounds = np.stack([low - (high - low) / 4, high + (high - low) / 4])
        return replace(closure, bounds=bounds, examples=thinned(steps, EXAMPLES))

    def moved(self, codes: Array, features: Array) -> dict[str, Array]:
        """Its weights, made to read other slow features of the rows that had these codes."""
        known = ~np.isnan(features).any(axis=1)
        change = np.linalg.lstsq(features[known], _with_ones(self.slow(codes[known])))[0]
        return {**self.values, **{name: change @ self.values[name] for name in ("direct", "first")}}

    def states(self, codes: Array) -> Array:
        """As `encode` gives them, on the host."""
        slow, values = _with_ones(self.slow(codes)), self.values
        return np.asarray(
            slow @ values["direct"] + np.tanh(slow @ values["first"]) @ values["second"]
        )

    def stored(self) -> dict[str, Array]:
        return {**vars(self.slow), **self.values, "bounds": self.bounds, "examples": self.examples}

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], codes: int, actions: int, history: int) -> Self:
        (size, hidden), (given, units) = arrays["readout"].shape, arrays["first"].shape
        context = history * (size + actions) + 1
        slow = {"centre": (codes,), "weights": (codes, given - 1), "changes": (given - 1,)}
        values = {"direct": (given, size), "first": (given, units), "second": (units, size)}
        values |= {"linear": (size, context), "gates": (context, hidden), "readout": (size, hidden)}
        rest = {"bounds": (2, size), "examples": (len(arrays["examples"]), 2, size)}
        check_shapes(arrays, {**slow, **values, **rest})
        features = SlowFeatures(*(arrays[name] for name in slow))
        return cls(features, {name: arrays[name] for name in values}, *(arrays[n] for n in rest))


class ClosedSimulator(KernelSimulator):
    """`codes_of` encodes frames."""

    trust = 0.7  # a single frame gives the latent states only roughly

    def __init__(
        self, backend: Backend, closure: Closure, codes_of: Callable[[Array], Array], history: int
    ) -> None:
        names = free_runs.WindowWeights._fields
        weights = free_runs.WindowWeights(*(closure.values[name] for name in names))
        (low, high), std = closure.bounds, closure.examples.std(axis=(0, 1)) + FINEST
        super().__init__(backend, weights, (low, high), std, history, history)
        self.codes_of, self.closure, self.examples = codes_of, closure, closure.examples

    def encode(self, states: Array) -> Array:
        return self.closure.states(self.codes_of(states))


def _with_ones(values: Array) -> Array:
    return np.concatenate([values, np.ones_like(values[..., :1])], axis=-1)
