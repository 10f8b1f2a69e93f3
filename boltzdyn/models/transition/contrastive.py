"""Contrastive divergence and its three variants for two visible layers.

All follow Δθ = ⟨−∂E/∂θ⟩ at positive states − ⟨−∂E/∂θ⟩ at negative states, which is Eq. 20 with
its sign corrected. Chains sample the hidden units; statistics use their probabilities.
"""

from abc import abstractmethod
from collections.abc import Container, Sequence
from typing import Any

from boltzdyn.models.transition.coupling import Coupling, Point
from boltzdyn.models.transition.energy import ConditionalRbm
from boltzdyn.models.transition.gibbs import Sampler
from boltzdyn.models.transition.mean_field import MeanField
from boltzdyn.models.transition.options import ContrastiveOptions, SequentialOptions
from boltzdyn.models.transition.predictor import TARGETS, TransitionNetwork
from boltzdyn.models.transition.windows import Batch
from boltzdyn.training.rule import LAYER_ORDER, Rule, TrainingState, host_random
from boltzdyn_kernels import elementwise, statistics
from boltzdyn_kernels.portable import Array


class Contrast:
    """A signed sum of −∂E/∂θ over states, whose signs add up to zero.

    A coupling's statistic is linear in h. So all states that share a layer's data are pooled,
    and cost one set of matrix products.
    """

    def __init__(self, machine: ConditionalRbm) -> None:
        self.machine, self.backend = machine, machine.backend
        self.layers = machine.action, machine.state
        self.pooled = machine.buffer("pooled", 2, *machine.dynamic_bias.shape)
        elementwise.fill(self.backend, self.pooled.reshape(2, -1))
        self.data_signs = dict.fromkeys(self.layers, 0.0)
        self.mean_hidden = machine.buffer("mean hidden", *machine.hidden_bias.shape)
        self.positives = 0

    def positive(self, hidden: Array, layers: Sequence[Coupling] = ()) -> None:
        """Add the data of these layers, or else of both, paired with hidden probabilities."""
        self._add(1.0, hidden, *(layer.data for layer in layers or self.layers))
        mean = hidden, 0, self.backend.real(1 / len(hidden)), self.positives > 0
        blocks = statistics.strips(hidden.shape[1])
        self.backend.run(statistics.sum_columns, blocks, self.mean_hidden, *mean)
        self.positives += 1

    def negative(self, hidden: Array, *points: Point) -> None:
        self._add(-1.0, hidden, *points)

    def finish(self, options: ContrastiveOptions) -> None:
        """Complete the gradient, with Eq. 21's sparsity term, its sign corrected.

        The term pulls each unit's mean over the positive states to the target. Taken case by
        case, as printed, it would flatten every response.
        """
        pull, cost = self.mean_hidden, options.sparsity_cost
        elementwise.scale(
            self.backend, pull, -cost / self.positives, cost * options.sparsity_target
        )
        self._pool(pull, 1.0, self.layers)
        for layer, pooled in zip(self.layers, self.pooled, strict=True):
            layer.add_statistic(layer.data, pooled)
            layer.add_bias_statistic(layer.data, self.data_signs[layer])
        self.machine.finish_gradient()

    def _add(self, sign: float, hidden: Array, *points: Point) -> None:
        self._pool(hidden, sign, [p.coupling for p in points if p is p.coupling.data])
        for point in points:
            layer = point.coupling
            if point is layer.data:
                self.data_signs[layer] += sign
            else:
                layer.add_statistic(point, hidden, sign)
                layer.add_bias_statistic(point, sign)

    def _pool(self, hidden: Array, sign: float, at_data: Container[Coupling]) -> None:
        """Add hidden states to the pools of some layers, and to the dynamic bias's statistic."""
        machine, real = self.machine, self.backend.real
        signs = *(real(sign * (layer in at_data)) for layer in self.layers), real(sign)
        sums = *self.pooled, machine.context_gradient, machine.first_bias
        self.backend.run(statistics.add_scaled_thrice, machine.cases, *sums, hidden, *signs)


class TwoLayerCd(Rule):
    options: ContrastiveOptions

    def add_gradient(
        self, model: TransitionNetwork[MeanField], batch: Batch, state: TrainingState
    ) -> None:
        machine = model.clamp(batch).machine
        contrast = Contrast(machine)
        self.run_chains(machine, contrast, state)
        contrast.finish(self.options)

    @abstractmethod
    def run_chains(self, machine: ConditionalRbm, contrast: Contrast, state: TrainingState) -> None:
        """Add the positive and negative states."""


class JointCd(TwoLayerCd, replayable=True):
    """CD-k: both visible layers are drawn from the same hidden sample."""

    def run_chains(self, machine: ConditionalRbm, contrast: Contrast, state: TrainingState) -> None:
        sampler = Sampler(machine, state.clock, inner_steps=self.options.k - 1)
        probabilities = machine.hidden(machine.action.data, machine.state.data)
        contrast.positive(probabilities)
        for remaining in reversed(range(self.options.k)):
            hidden = sampler.hidden(probabilities)
            action = sampler.visible(machine.action, hidden, inner=remaining > 0)
            target = sampler.visible(machine.state, hidden, inner=remaining > 0)
            probabilities = machine.hidden(action, target)
        contrast.negative(probabilities, action, target)


class AlternatingCd(TwoLayerCd, replayable=True):
    """aCD: a step draws one visible layer, h, the other, and h, in a random order."""

    def route(self, model: Any, state: TrainingState) -> list[int]:
        """Which layer comes first, in each Gibbs step."""
        order = host_random(self.options.seed, LAYER_ORDER, state.step)
        return order.integers(2, size=self.options.k).tolist()

    def run_chains(self, machine: ConditionalRbm, contrast: Contrast, state: TrainingState) -> None:
        sampler = Sampler(machine, state.clock, inner_steps=self.options.k - 1)
        layers = machine.action, machine.state
        points = [layer.data for layer in layers]
        probabilities = machine.hidden(points[0], points[1])
        contrast.positive(probabilities)
        for step, first in enumerate(self.route(None, state), start=1):
            if step > 1:
                machine.backend.cut()
            for index in (first, 1 - first):
                hidden = sampler.hidden(probabilities)
                points[index] = sampler.visible(layers[index], hidden, step < self.options.k)
                probabilities = machine.hidden(points[0], points[1])
        contrast.negative(probabilities, *points)


class CyclicCd(TwoLayerCd, replayable=True):
    """cCD: one chain for each visible layer, with the other clamped."""

    def run_chains(self, machine: ConditionalRbm, contrast: Contrast, state: TrainingState) -> None:
        sampler = Sampler(machine, state.clock, inner_steps=self.options.k - 1)
        positive = machine.hidden(machine.action.data, machine.state.data, "positive")
        for layer in (machine.state, machine.action):
            clamped, probabilities = machine.other(layer).data, positive
            contrast.positive(positive)
            for remaining in reversed(range(self.options.k)):
                point = sampler.visible(layer, sampler.hidden(probabilities), inner=remaining > 0)
                probabilities = machine.hidden(point, clamped)
            contrast.negative(probabilities, point, clamped)


class SequentialCd(TwoLayerCd, replayable=True):
    """SMcCD: as cCD, but h is first inferred with the layer at zero, and every step counts.

    The data is paired with the chain's current h. The sample is paired with the same h in the
    `shared` reading, and with h inferred again from the sample in the `literal` one. Under
    `shared` the dynamic bias's statistics therefore cancel, and only sparsity and decay move it.
    """

    options: SequentialOptions

    def run_chains(self, machine: ConditionalRbm, contrast: Contrast, state: TrainingState) -> None:
        sampler = Sampler(machine, state.clock)
        for layer in (machine.state, machine.action):
            self._run_chain(layer, sampler, contrast)

    def step(self, model: TransitionNetwork[MeanField], batch: Batch, state: TrainingState) -> None:
        if self.options.update_after == "batch":
            super().step(model, batch, state)
            return
        for chain, target in enumerate(TARGETS):
            predictor = model.clamp(batch)
            contrast = Contrast(predictor.machine)
            sampler = Sampler(predictor.machine, state.clock, used=2 * self.options.k * chain)
            self._run_chain(predictor.layers[target], sampler, contrast)
            contrast.finish(self.options)
            state.optimiser.update()

    def _run_chain(self, layer: Coupling, sampler: Sampler, contrast: Contrast) -> None:
        machine, point = sampler.machine, layer.blank()
        clamped = machine.other(layer).data
        also = [clamped] if self.options.chain_trains == "both" else []
        for _ in range(self.options.k):
            probabilities = machine.hidden(point, clamped)
            contrast.positive(probabilities, () if also else [layer])
            point = sampler.visible(layer, sampler.hidden(probabilities))
            if self.options.reading == "literal":
                probabilities = machine.hidden(point, clamped)
            contrast.negative(probabilities, point, *also)
