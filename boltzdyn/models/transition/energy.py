"""The energy of a transition, Eq. 13 of the fRBM paper.

    E(a, s′, h | c) = ½‖a − action_bias‖² + ½‖s′ − state_bias‖²
                      − Σ (a · action_weights) ⊙ (c · C₁) ⊙ (h · action_hidden_weights)
                      − Σ (s′ · state_weights) ⊙ (c · C₂) ⊙ (h · state_hidden_weights)
                      − h · (hidden_bias + c · B)

c is the window of past states, and `context_weights` is [C₁ C₂ B], so that one product serves
both factors and the dynamic bias. a is the window of actions, all but the last clamped.
"""

from collections.abc import Mapping

import numpy as np

from boltzdyn.energy.parameters import Parameter
from boltzdyn.models.transition.coupling import Coupling, CouplingWeights, Point
from boltzdyn.models.transition.options import FactorTrainingOptions, FrbmOptions
from boltzdyn.models.transition.windows import Batch
from boltzdyn_kernels import elementwise, gibbs
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

# The lengths of the columns of (gate, visible and hidden weights) for the action and the state,
# and of B. Under SGD a matrix learns as fast as the other two of its factor are long.
NORMS = {
    "graded": ((2.0, 0.8, 0.2), (2.0, 0.5, 1.0), 3.0),
    "unit": ((1.0, 1.0, 1.0), (1.0, 1.0, 1.0), 0.1),
    "small": ((0.2, 0.5, 0.8), (0.2, 0.5, 0.6), 0.2),
}


def _glorot(rows: int, columns: int) -> float:
    """The expected length of a column under the rule of Glorot and Bengio (2010)."""
    return float(np.sqrt(2 * rows / (rows + columns)))


def _norms(
    options: FrbmOptions, training: FactorTrainingOptions, states: int, actions: int
) -> tuple[list[float], list[float], float]:
    """A row of `NORMS`, or Glorot's lengths for these sizes, times the options' scales."""
    context, hidden = options.history * states, options.hidden
    action, state, dynamic_bias = NORMS.get(training.norms) or (
        [_glorot(n, options.action_factors) for n in (context, options.history * actions, hidden)],
        [_glorot(n, options.state_factors) for n in (context, states, hidden)],
        _glorot(context, hidden),
    )
    return (
        [training.action_scale * norm for norm in action],
        [training.state_scale * norm for norm in state],
        training.bias_scale * dynamic_bias,
    )


def transition_parameters(
    options: FrbmOptions, training: FactorTrainingOptions, states: int, actions: int
) -> dict[str, Parameter]:
    hidden, history = options.hidden, options.history
    first, second = options.action_factors, options.state_factors
    action, state, dynamic_bias = _norms(options, training, states, actions)
    context_norms = np.repeat([action[0], state[0], dynamic_bias], [first, second, hidden])
    context_shape = history * states, first + second + hidden
    # SMcCD's error never reaches B or the weights of past actions. Random ones would stay noise.
    older = history - 1 if training.first_steps == "newest" else 0
    return {
        "context_weights": Parameter(
            context_shape, context_norms, first + second, 0.3 / history, silent=older * states
        ),
        "action_weights": Parameter(
            (history * actions, first), action[1], first, rate_scale=3.0, silent=older * actions
        ),
        "action_hidden_weights": Parameter((hidden, first), action[2], first),
        "action_bias": Parameter((1, actions)),
        "state_weights": Parameter((states, second), state[1], second, rate_scale=0.3),
        "state_hidden_weights": Parameter((hidden, second), state[2], second),
        "state_bias": Parameter((1, states)),
        "hidden_bias": Parameter((1, hidden)),
    }


class ConditionalRbm:
    """Given the past, a Gaussian RBM over the last action and the next state, for each case."""

    def __init__(self, weights: Mapping[str, Weights], cases: int) -> None:
        self.context_weights, self.hidden_bias = weights["context_weights"], weights["hidden_bias"]
        self.backend, self.cases = self.hidden_bias.backend, cases
        self.context = self.backend.zeros(cases, self.context_weights.shape[1])
        self.context_gradient = self.backend.zeros(*self.context.shape)

        def coupling(name: str, first_gate: int) -> Coupling:
            own = (weights[f"{name}_{part}"] for part in ("weights", "hidden_weights", "bias"))
            parts = CouplingWeights(*own, first_gate)  # type: ignore[call-arg, arg-type]
            return Coupling(parts, self.context, self.context_gradient)

        self.action = coupling("action", 0)
        self.state = coupling("state", self.action.factors)
        self.first_bias = self.action.factors + self.state.factors  # where B begins
        self._buffers: dict[tuple[str, tuple[int, ...]], Array] = {}
        self.dynamic_bias = self.buffer("dynamic bias")

    def clamp(self, batch: Batch) -> "ConditionalRbm":
        self.past = batch.past
        self.past.project(self.context_weights, self.context)
        elementwise.fill(self.backend, self.context_gradient)
        self.action.observe(batch.actions)
        self.state.observe(batch.target)
        arguments = self.dynamic_bias, self.context, self.first_bias, self.hidden_bias.values
        self.backend.run(gibbs.shift_columns, self.cases, *arguments)
        return self

    def buffer(self, name: str, *shape: int) -> Array:
        """An array that is kept from batch to batch; by default (cases, hidden units)."""
        key = name, shape
        if key not in self._buffers:
            shape = shape or (self.cases, self.hidden_bias.shape[1])
            self._buffers[key] = self.backend.zeros(*shape)
        return self._buffers[key]

    def other(self, layer: Coupling) -> Coupling:
        return self.state if layer is self.action else self.action

    def hidden(self, one: Point, other: Point, name: str = "hidden") -> Array:
        """p(h = 1 | a, s′), Eq. 14, for a point of each layer, in the buffer `name`."""
        out = self.buffer(name)
        self.backend.run(gibbs.activate, self.cases, out, self.dynamic_bias, one.input, other.input)
        return out

    def free_energy(self, one: Point, other: Point) -> Array:
        """F = ½‖a − action_bias‖² + ½‖s′ − state_bias‖² − Σ softplus(Eq. 14's argument)."""
        terms = self.buffer("free energy")
        self.backend.run(
            gibbs.hidden_free_energy, self.cases, terms, self.dynamic_bias, one.input, other.input
        )
        return terms.sum(axis=1) + one.coupling.own_energy(one) + other.coupling.own_energy(other)

    def add_hidden_statistic(self, hidden: Array, weight: float = 1.0) -> None:
        """Add weight · (−∂E/∂θ) for the dynamic bias."""
        elementwise.add(self.backend, self.context_gradient, hidden, weight, first=self.first_bias)

    def finish_gradient(self) -> None:
        """Pass what the statistics have gathered on to the context's weights and hidden bias."""
        self.hidden_bias.add_sums(self.context_gradient, self.first_bias)
        self.past.add_gradient(self.context_weights, self.context_gradient)
