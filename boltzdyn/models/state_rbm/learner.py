"""One network as it is trained: its linear start, its hidden units, and runs of any length."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boltzdyn.models.state_rbm.levenberg import (
    LevenbergMarquardt,
    Prior,
    fitted_starts,
    root_mean_squares,
)
from boltzdyn.models.state_rbm.network import Network
from boltzdyn.models.state_rbm.records import Records, Segments
from boltzdyn.models.state_rbm.subspace import Subspace, stabilised
from boltzdyn_kernels.portable import Array

LINEAR_COST, LINEAR_STEPS = 0.3, 15
SHORT_RUN = 160  # rows; a fit to these is less often caught in a poor minimum
GUESSES = 8
SLOWEST_LAG = 0.995  # the largest pole beside an integrator, lest there be two


@dataclass(frozen=True)
class Objective:
    """What a network is trained for.

    Attributes:
        horizon: the rows of a free run; 0 for whole recordings, and 1 for one-step predictions.
        weight_cost: the precision of the prior on the hidden units' weights.
        integrators: how many of the first states are fixed to sum an input.
        stable: whether the linear part's poles must stay within the unit circle.
        bends: where the hidden units act: `anywhere`, or only on the `inputs` as in a Hammerstein
            model, or only on the `outputs` as in a Wiener model.
    """

    horizon: int = 0
    weight_cost: float = 1.0
    integrators: int = 0
    stable: bool = True
    bends: str = "anywhere"


@dataclass(frozen=True)
class Learner:
    """Every method gives a new one.

    Attributes:
        starts, states: of the `segments`, and of all their rows.
        damping: where Levenberg-Marquardt left off, or 0.
    """

    network: Network
    objective: Objective
    segments: Segments
    starts: Array
    states: Array
    damping: float = 0.0

    @classmethod
    def of(
        cls,
        network: Network,
        objective: Objective,
        segments: Segments,
        guesses: Array | None = None,
    ) -> Self:
        guesses = np.zeros((1, network.order)) if guesses is None else guesses
        starts = fitted_starts(network, segments, guesses)
        return cls(network, objective, segments, starts, network.run(segments, starts).states)

    @classmethod
    def linear(
        cls, subspace: Subspace, order: int, objective: Objective, most_rows: int
    ) -> "Learner":
        """From the subspace estimate, through ever longer runs."""
        records, network = subspace.segments.records, subspace.network(order)
        if objective.horizon == 1:
            network = network.with_stable_poles() if objective.stable else network
            learner = cls.of(network, objective, records.segments(0, most_rows))
            return learner.trained(LINEAR_STEPS).whitened()
        short = min(objective.horizon or most_rows, SHORT_RUN)
        learner = cls.of(stabilised(network), objective, records.segments(short, most_rows))
        return learner.trained(LINEAR_STEPS).on(records, most_rows).trained(LINEAR_STEPS).whitened()

    @classmethod
    def integrating(
        cls,
        records: Records,
        zeros: Mapping[int, float],
        order: int,
        objective: Objective,
        most_rows: int,
    ) -> "Learner":
        """With states that sum some inputs, each from the value that stands for none of it.

        The other states begin as lags of the inputs. Hidden units will only bend the way from the
        sums to the outputs, as a battery's voltage is a curve over its charge.
        """
        columns, levels = np.array(list(zeros)), np.array(list(zeros.values()))
        sums = [np.cumsum(own[:, columns] - levels, axis=0) for own in records.inputs]
        centre, size = np.concatenate(sums).mean(axis=0), np.concatenate(sums).std(axis=0) + 1e-9
        (inputs, outputs), count = records.widths, len(columns)
        total, rates = count + order, np.geomspace(0.02, 0.5, order)
        weights = np.zeros((total + outputs, total + inputs + 1))
        weights[range(total), range(total)] = np.append(np.ones(count), 1 - rates)
        weights[range(count), total + columns], weights[:count, -1] = 1 / size, -levels / size
        weights[range(count, total), total + np.arange(order) % inputs] = rates
        network = Network.linear(weights, np.zeros((total, outputs)))
        segments = records.segments(0, most_rows, bridged=True)
        starts = np.array(
            [(sums[owner][first] - centre) / size for owner, first, _ in segments.spans]
        )
        starts = np.pad(starts, ((0, 0), (0, order)))
        objective, states = (
            replace(objective, integrators=count),
            network.run(segments, starts).states,
        )
        return cls(network, objective, segments, starts, states).trained(3)

    @property
    def guesses(self) -> Array:
        """States that lie all over those of the training data."""
        some = self.states[:: max(len(self.states) // 500, 1)].clip(-1e3, 1e3)
        centres = some[np.linspace(0, len(some) - 1, GUESSES).astype(int)]
        for _ in range(5):  # of k-means
            nearest = ((some[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
            shares = nearest == np.arange(GUESSES)[:, None]
            centres = (shares @ some + 1e-3 * centres) / (shares.sum(axis=1, keepdims=True) + 1e-3)
        return np.asarray(centres)

    def on(self, records: Records, most_rows: int, horizon: int | None = None) -> Self:
        """Over other rows of the same trajectories, or in runs of another length."""
        horizon = self.objective.horizon if horizon is None else horizon
        bridged = bool(self.objective.integrators and not horizon)
        segments = records.segments(horizon * (horizon > 1), most_rows, bridged)
        known = np.full((len(segments.spans), self.network.order), np.nan)
        owners, firsts = np.array(segments.spans)[:, :2].T
        for (owner, first, stop), at in zip(
            self.segments.spans, self.segments.bounds, strict=False
        ):
            inside = (owners == owner) & (first <= firsts) & (firsts < stop)
            known[inside] = self.states[at + firsts[inside] - first]
        if len(new := np.flatnonzero(np.isnan(known[:, 0]))):
            others = Segments(records, [segments.spans[index] for index in new])
            known[new] = fitted_starts(self.network, others, self.guesses)
        states = self.network.run(segments, known).states
        same = segments.spans == self.segments.spans
        damping = self.damping * same
        return replace(self, segments=segments, starts=known, states=states, damping=damping)

    def whitened(self) -> Self:
        """In states that are uncorrelated, and so are their changes. The slowest come first."""
        if self.objective.integrators:  # its states have their meanings
            return self
        states, order = self.states, self.network.order
        centre = states.mean(axis=0)
        covariance = (states - centre).T @ (states - centre) / len(states)
        lift = 1e-9 * np.trace(covariance) + 1e-6
        basis = np.linalg.inv(np.linalg.cholesky(covariance + lift * np.eye(order)))
        changes = self._changes() @ basis.T
        basis = np.linalg.eigh(changes.T @ changes)[1].T @ basis
        moved = {"starts": (self.starts - centre) @ basis.T, "states": (states - centre) @ basis.T}
        return replace(self, network=self.network.in_basis(basis, centre), damping=0.0, **moved)

    def grown(self, units: int, random: np.random.Generator, rectified: bool = False) -> Self:
        """With more hidden units, each of which bends somewhere within the data."""
        given, rows = self.network.given - 1, random.integers(len(self.states), size=units)
        weights = random.normal(size=(units, given)) * random.exponential(size=(units, given))
        weights *= random.uniform(0.4, 1.2, (units, 1)) / np.linalg.norm(weights, axis=1)[:, None]
        if (bends := self.objective.bends) != "anywhere":
            network = self.network
            lines = network.weights[network.order :, :given]
            lines = lines if bends == "outputs" else np.eye(given)[network.order :]
            weights = lines[np.arange(units) % len(lines)]
            table = np.hstack([self.states, self.segments.inputs]) @ weights.T
            weights = 2 * weights / (table.std(axis=0)[:, None] + 1e-3)
            shares = (np.arange(units) + random.random(units)) / units
            rows = table.argsort(axis=0)[(shares * len(table)).astype(int), range(units)]
        if sums := self.objective.integrators:
            weights = np.pad(random.uniform(1, 4, (units, sums)), ((0, 0), (0, given - sums)))
            rows = self.states[:, 0].argsort()[
                np.linspace(0, len(self.states) - 1, units).astype(int)
            ]
        points = np.hstack([self.states[rows], self.segments.inputs[rows]])
        new = np.column_stack([weights, -np.sum(weights * points, axis=1)])
        return replace(self, network=self.network.grown(new, rectified), damping=0.0)

    def prior(self) -> Prior:
        """A state's weights are as small as its changes. Its linear decay is held where it is."""
        network, order, given = self.network, self.network.order, self.network.given
        rates = np.sqrt(np.mean(self._changes() ** 2, axis=0)).clip(1e-4, 1)
        rates[: self.objective.integrators] = 0
        rows = np.append(rates, np.ones(network.outputs))[:, None]
        ones, zeros = (network.from_flat(np.full(network.flat.shape, v)) for v in (1.0, 0.0))
        zeros.weights[:order, :order] = network.weights[:order, :order]
        scale = replace(ones, weights=ones.weights * rows, gain=ones.gain * (rates > 0)[:, None])
        cost = network.from_flat(np.full(network.flat.shape, self.objective.weight_cost))
        cost.weights[:, :given] = cost.gain[:] = LINEAR_COST
        if sums := self.objective.integrators:
            scale.hidden_weights[:, sums:-1] = 0
            scale.weights[:order, :sums] = scale.weights[:order, given - 1 :] = 0
        if self.objective.bends == "inputs":
            scale.hidden_weights[:, :order] = 0
        elif self.objective.bends == "outputs":
            scale.weights[:order, given:] = 0
        count = len(network.flat) - network.gain.size * (self.objective.horizon != 1)
        poles = (sums, SLOWEST_LAG if sums else 1.0) if self.objective.stable else None
        return Prior(zeros.flat[:count], scale.flat[:count], cost.flat[:count], poles)

    def optimiser(self) -> LevenbergMarquardt:
        return LevenbergMarquardt(
            self.network, self.starts, self.segments, self.prior(), self.damping
        )

    def after(self, done: LevenbergMarquardt) -> Self:
        reached = done.network, self.objective, self.segments, done.starts, done.run.states
        return type(self)(*reached, done.damping)

    def trained(self, steps: int) -> Self:
        optimiser = self.optimiser()
        optimiser.converge(steps)
        return self.after(optimiser)

    @property
    def error(self) -> float:
        """On its training rows."""
        errors = self.network.run(self.segments, self.starts).errors
        return float(root_mean_squares(errors, self.segments).mean())

    def _changes(self) -> Array:
        changes = np.delete(np.diff(self.states, axis=0), self.segments.bounds[1:-1] - 1, axis=0)
        return changes if len(changes) else np.ones((1, self.network.order))


def cost(order: int, outputs: int, weights: int, rows: int) -> float:
    """Of one step, in units that take about a second on one slow core. It is a count, no timing."""
    by_row = 1500 + weights * (order * (order + outputs) / 3 + outputs * (weights / 8 + 4) + 6)
    return 1e-9 * (2e6 + weights**3 / 8 + 0.75 * rows * by_row)
