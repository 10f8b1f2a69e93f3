"""A factored three-way coupling of a visible layer, the context and the hidden layer.

    −E = Σ_f (v · visible_weights)_f · gate_f · (h · hidden_weights)_f

The gates are columns of the projected context. All arrays have the cases of a batch in their
rows, and are buffers that the next batch overwrites.
"""

from dataclasses import dataclass

from boltzdyn.models.transition.categorical import Categorical
from boltzdyn_kernels import elementwise, gibbs, statistics
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseRows, Rows
from boltzdyn_kernels.weights import Weights


@dataclass(frozen=True)
class CouplingWeights:
    visible: Weights  # (clamped + free units, factors)
    hidden: Weights  # (hidden units, factors)
    bias: Weights  # (1, free units)
    first_gate: int  # where its gates begin among the context's columns


class Point:
    """One value of the visible layer. What follows from it is computed once, when asked for."""

    def __init__(self, coupling: "Coupling") -> None:
        zeros, cases = coupling.backend.zeros, coupling.cases
        self.coupling = coupling
        self.buffer = zeros(cases, coupling.weights.visible.shape[0])
        self.rows: Rows = DenseRows(self.buffer)
        self.gradient = zeros(cases, coupling.factors)  # of its statistic, by its own factors
        self._factors = zeros(cases, coupling.factors)
        self._input = zeros(cases, coupling.weights.hidden.shape[0])
        self._has_factors = self._has_input = True  # zero, like the buffer

    def changed(self) -> "Point":
        self._has_factors = self._has_input = False
        return self

    def changed_factors(self) -> Array:
        """The factors, for the caller to overwrite. The visible values are then out of date."""
        self._has_factors, self._has_input = True, False
        return self._factors

    def changed_input(self) -> Array:
        """The input, for the caller to overwrite. Everything else is then out of date."""
        self._has_input = True
        return self._input

    @property
    def free(self) -> Array:
        """The values of the units that are not clamped."""
        return self.rows.dense()[:, self.coupling.clamped :]

    @property
    def factors(self) -> Array:
        """v · visible_weights."""
        if not self._has_factors:
            self.rows.project(self.coupling.weights.visible, self._factors)
            self._has_factors = True
        return self._factors

    @property
    def input(self) -> Array:
        """What it adds to the input of the hidden units, −∂E/∂h."""
        if not self._has_input:
            coupling = self.coupling
            hidden_weights = coupling.weights.hidden.values
            coupling.backend.multiply(coupling.gated(self.factors), hidden_weights.T, self._input)
            self._has_input = True
        return self._input


class Coupling:
    """The coupling for one batch. The first `clamped` visible units always keep their data."""

    def __init__(self, weights: CouplingWeights, context: Array, context_gradient: Array) -> None:
        self.weights, self.context, self.context_gradient = weights, context, context_gradient
        self.backend = weights.visible.backend
        self.cases, self.factors = len(context), weights.visible.shape[1]
        self.clamped = weights.visible.shape[0] - weights.bias.shape[1]
        self.categorical: Categorical | None = None  # otherwise the free units are Gaussian
        self.data, self.moved, self._blank = Point(self), Point(self), Point(self)
        self._hidden_factors = self.backend.zeros(self.cases, self.factors)
        self._gated = self.backend.zeros(self.cases, self.factors)
        self._no_bias = self.backend.zeros(*weights.bias.shape)

    def observe(self, rows: Rows) -> None:
        self.data.rows = rows
        self.data.changed()

    def gated(self, factors: Array) -> Array:
        out = self._gated
        self.backend.run(
            gibbs.gate, self.cases, out, factors, self.context, self.weights.first_gate
        )
        return out

    def feedback(self, hidden: Array) -> Array:
        """What the hidden units send to the visible layer's factors."""
        self.backend.multiply(hidden, self.weights.hidden.values, self._hidden_factors)
        return self.gated(self._hidden_factors)

    def blank(self) -> Point:
        """The data with its free units at zero."""
        if self.clamped:
            self._fill(self._blank.changed(), self._no_bias)
        return self._blank

    def effective_weights(self, out: Array) -> Array:
        """Each case's pairwise weights, as (free units, cases, hidden units)."""
        for unit, factors in enumerate(self.weights.visible.values[self.clamped :]):
            gated = self.gated(elementwise.copy(self.backend, self._hidden_factors, factors[None]))
            self.backend.multiply(gated, self.weights.hidden.values.T, out[unit])
        return out

    def mean(self, hidden: Array) -> Point:
        """E[v | h], Eq. 15 and 16, in the point `moved`."""
        self._fill(self.moved, self.weights.bias.values)
        free_weights = self.weights.visible.values[self.clamped :]
        self.backend.multiply(self.feedback(hidden), free_weights.T, self.moved.free, True)
        if self.categorical:
            self.categorical.mean(self.moved.buffer)
        return self.moved.changed()

    def draw(self, hidden: Array, clock: Array, stream: int) -> Point:
        """A sample of v | h in the point `moved`. Gaussian units have unit variance."""
        values = self.mean(hidden).buffer
        if self.categorical:
            self.categorical.draw(values, clock, stream)
        else:
            self.backend.run(gibbs.add_normal, self.cases, values, self._no_bias, clock, stream)
        return self.moved

    def own_energy(self, point: Point) -> Array:
        """The term of the free units alone, for each case."""
        if self.categorical:
            return self.categorical.free_energy(point.free, self.weights.bias.values)
        distance = point.free - self.weights.bias.values
        return (distance * distance).sum(axis=1) / 2

    def add_statistic(self, point: Point, hidden: Array, weight: float = 1.0) -> None:
        """Add weight · (−∂E/∂θ) at (point, hidden) to the gradients of the three factors.

        The term is linear in `hidden`, so one call serves any weighted sum of hidden states.
        """
        backend, weights = self.backend, self.weights
        backend.multiply(hidden, weights.hidden.values, self._hidden_factors)
        gradients = point.gradient, self._gated, self.context_gradient
        projections = point.factors, self._hidden_factors, self.context, weights.first_gate
        backend.run(
            statistics.three_way_gradients,
            self.cases,
            *gradients,
            *projections,
            backend.real(weight),
        )
        weights.hidden.add_product(hidden.T, self._gated)
        point.rows.add_gradient(weights.visible, point.gradient)

    def add_bias_statistic(self, point: Point, weight: float) -> None:
        self.weights.bias.add_sums(point.rows.dense(), self.clamped, weight)

    def _fill(self, point: Point, free: Array) -> None:
        source = self.data.rows.dense() if self.clamped else self._blank.buffer
        self.backend.run(gibbs.splice, self.cases, point.buffer, source, free)
