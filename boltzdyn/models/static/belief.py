"""Stacks of RBMs that are trained one at a time (the review's sections 3.1.1 and 4.3)."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from boltzdyn.energy.machine import Machine
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary
from boltzdyn.errors import InputError
from boltzdyn.models.static import scoring
from boltzdyn.models.static.cases import Cases
from boltzdyn.models.static.deep import pretraining
from boltzdyn.models.static.machines.belief import BeliefNetwork
from boltzdyn.models.static.machines.noisy import NoisySigmoid
from boltzdyn.models.static.model import StaticModel
from boltzdyn.models.static.modes import find_modes
from boltzdyn.models.static.options import LikelihoodOptions
from boltzdyn.models.static.phases import Phases
from boltzdyn.models.static.posterior import Posterior
from boltzdyn.models.static.rbm import restricted
from boltzdyn.models.static.rules.wake_sleep import UpDown
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

RECOGNITION = "recognition_"
REFINING_RATE_SCALE = (
    0.2  # of a layer that starts from trained weights, which full steps would undo
)


class GreedyStack(StaticModel):
    """Each RBM learns, for all the epochs, from the features of the one below."""

    @abstractmethod
    def _layer(self, store: ParameterStore, index: int, below: Stack | None) -> Stack:
        """One of the RBMs."""

    def _start(self, phases: Phases, index: int) -> dict[str, Array]:
        """Where an RBM's parameters begin, if not at random."""
        return {}

    def _build(self, store: ParameterStore) -> BeliefNetwork:
        machines: list[Stack] = []
        for index in range(len(self.options.hidden)):
            below = machines[-1] if machines else None
            machines.append(self._layer(store.within(f"layer{index + 1}_"), index, below))
        return BeliefNetwork(machines)

    def _fit(self, phases: Phases) -> None:
        below = None
        for index in range(len(self.options.hidden)):
            if below:
                phases.ascend(below, grey=below.layers[1].is_binary)
            start, phase = {} if phases.is_warm else self._start(phases, index), f"layer{index + 1}"
            below = self._layer(phases.store(start).within(f"{phase}_"), index, below)
            phases.train(below, phases.rule(below, REFINING_RATE_SCALE if start else 1.0), phase)

    def _measure(self, machine: Machine, cases: Array) -> dict[str, float]:
        """One RBM's likelihood is not the stack's."""
        return scoring.progress(machine, cases, has_energy=False)

    def _draw(self, machine: BeliefNetwork, cases: Array, draws: Draws, sweeps: int) -> Array:
        top = machine.machines[-1]
        unknown = top.backend.zeros(len(cases), top.width) + np.nan
        return machine.generate(super()._draw(top, unknown, draws, sweeps), draws)

    def _posterior(self, machine: BeliefNetwork, draws: Draws, noise: Array | float) -> Posterior:
        first, *upper = machine.machines
        if upper and first.layers[1].is_binary:
            return super()._posterior(machine, draws, noise)
        return super()._posterior(first, draws, noise)


class Dbn(GreedyStack):
    """The deep belief network (Hinton, Osindero and Teh 2006)."""

    def _layer(self, store: ParameterStore, index: int, below: Stack | None) -> Stack:
        visible = (
            Binary(store, "visible", below.layers[1].size) if below else self._visible_units(store)
        )
        return restricted(store, visible, Binary(store, "hidden", self.options.hidden[index]))

    def _build(self, store: ParameterStore) -> BeliefNetwork:
        machines = super()._build(store).machines
        belows = [None, *machines][: len(machines) - 1] if self._is_untied(store) else []
        recognisers = [
            self._layer(store.within(f"{RECOGNITION}layer{index + 1}_"), index, below)
            for index, below in enumerate(belows)
        ]
        return BeliefNetwork(machines, recognisers)

    def _fit(self, phases: Phases) -> None:
        """Fine-tuned layers are no RBMs any more, so a warm start of those only fine-tunes."""
        sets, depth = (phases.data, phases.validation, phases.monitor), len(self.options.hidden)
        if f"{RECOGNITION}layer1_weights" not in phases.arrays:
            super()._fit(phases)
        if not self.options.fine_tuning_epochs or depth == 1:
            return
        lower = tuple(f"layer{number}_" for number in range(1, depth))
        tied = {RECOGNITION + n: a for n, a in phases.arrays.items() if n.startswith(lower)}
        network = self._build(phases.store(tied | phases.arrays))
        options = pretraining(phases.training.options, self.options.fine_tuning_epochs)
        rate = REFINING_RATE_SCALE * options.learning_rate
        options = replace(options, learning_rate=rate, patience=phases.training.options.patience)
        phases.data, phases.validation, phases.monitor = sets
        phases.measure = lambda _, cases: _round_trip(network, cases)
        phases.train(network.machines[0], rule := UpDown(options, network), "fine-tuning")
        phases.modes = find_modes(network.machines[-1], rule.arrays["chains"])

    @staticmethod
    def _is_untied(store: ParameterStore) -> bool:
        return store.has(f"{RECOGNITION}layer1_weights")

    def _start(self, phases: Phases, index: int) -> dict[str, Array]:
        """The RBM below upside down, if it fits: the bound then starts at that RBM's likelihood."""
        sizes = self._size, *self.options.hidden
        if (
            not index
            or sizes[index + 1] != sizes[index - 1]
            or (index == 1 and not self.schema.is_binary)
        ):
            return {}
        lower, upper = f"layer{index}_", f"layer{index + 1}_"
        return {
            f"{upper}weights": phases.arrays[f"{lower}weights"].T,
            f"{upper}visible_bias": phases.arrays[f"{lower}hidden_bias"],
            f"{upper}hidden_bias": phases.arrays[f"{lower}visible_bias"],
        }

    def _scores(
        self, machine: BeliefNetwork, cases: Cases, options: LikelihoodOptions
    ) -> scoring.LogWeights:
        *lower, top = machine.machines
        if not lower:
            return scoring.score(top, cases, options, self._modes)
        if options.method == "pseudo":
            raise InputError("A pseudo-likelihood needs hidden units that sum out; a DBN's do not.")
        draws = Draws.seeded(top.backend, options.seed)
        starts, _ = next(machine.ascents(cases.subsample(options.chains), draws))
        partitions = scoring.log_partitions(top, starts, draws, options, self._modes)
        values = scoring.over(cases, lambda chunk: machine.log_weight(chunk, draws))
        return scoring.LogWeights(values, partitions, is_bound=True)


def _round_trip(network: BeliefNetwork, cases: Array) -> dict[str, float]:
    """The error of a pass up to the top RBM and down again."""
    draws = Draws.seeded(network.machines[0].backend, 0)
    echo = network.generate(next(network.ascents(cases, draws))[0], draws)
    error = float(((echo - cases) ** 2).sum()) / len(cases)
    return {"reconstruction_error": error, "validation_score": error}


class DnRbm(GreedyStack):
    """The continuous RBM (Chen and Murray 2003): Eq. 40, 47 and 48. More layers make it a DBN."""

    _units = "bounded"
    _no_likelihood = "its two conditional distributions belong to no joint density"

    def _layer(self, store: ParameterStore, index: int, below: Stack | None) -> Stack:
        sizes, noise = (self._size, *self.options.hidden), self.options.noise
        visible = NoisySigmoid(store, "visible", sizes[index], noise)
        return restricted(store, visible, NoisySigmoid(store, "hidden", sizes[index + 1], noise))
