"""The deep Boltzmann machine (Salakhutdinov and Hinton 2009): the review's Eq. 20, at any depth."""

from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

from boltzdyn.energy.links import AsymmetricLink, Dense, Link
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Units
from boltzdyn.models.static.model import StaticModel
from boltzdyn.models.static.options import ChainOptions, MachineTrainingOptions
from boltzdyn.models.static.phases import Phases
from boltzdyn.models.static.rules.chains import ContrastiveDivergence
from boltzdyn_kernels.portable import Array


def pretraining(options: Any, epochs: int) -> ChainOptions:
    """CD-1, with the optimiser of the main phase."""
    shared = {name: asdict(options)[name] for name in MachineTrainingOptions.names()}
    return replace(ChainOptions(**shared), epochs=epochs, patience=0)


class Dbm(StaticModel):
    def _build(self, store: ParameterStore) -> Stack:
        layers = [self._layer(store, index) for index in range(len(self.options.hidden) + 1)]
        return Stack(
            store, layers, [self._link(store, i, *pair) for i, pair in enumerate(pairwise(layers))]
        )

    def _layer(self, store: ParameterStore, index: int) -> Units:
        if index == 0:
            return self._visible_units(store)
        return Binary(store, f"hidden{index}", self.options.hidden[index - 1])

    def _link(self, store: ParameterStore, index: int, lower: Units, upper: Units) -> Dense:
        shape = lower.size, upper.size
        return Dense(store, f"weights{index + 1}", shape, lower.is_binary)

    def _fit(self, phases: Phases) -> None:
        pretrains = self.options.pretraining_epochs and not phases.is_warm
        start = self._pretrain(phases) if pretrains else {}
        phases.train(self._build(phases.store(start)))

    def _pretrain(self, phases: Phases) -> dict[str, Array]:
        """RBMs in which a layer that will hear from both sides gets its one input twice."""
        depth, start = len(self.options.hidden), dict[str, Array]()
        greedy = replace(phases, arrays={}, validation=None, monitor=None)
        options = pretraining(phases.training.options, self.options.pretraining_epochs)
        for index in range(depth):
            greedy.arrays = {}
            store = greedy.store()
            layers = self._layer(store, index), self._layer(store, index + 1)
            gains = 2.0 if index < depth - 1 else 1.0, 2.0 if index else 1.0
            link: Link = AsymmetricLink(self._link(store, index, *layers), *gains)
            machine = Stack(store, layers, [link])
            greedy.train(
                machine, ContrastiveDivergence(options, machine), f"pretraining{index + 1}"
            )
            # A layer between two RBMs takes the mean of its biases in them.
            start |= {n: (a + start.get(n, a)) / 2 for n, a in greedy.arrays.items()}
            if index < depth - 1:
                greedy.ascend(machine, grey=True)
        return start
