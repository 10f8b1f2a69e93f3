"""The deep Boltzmann machine (Salakhutdinov and Hinton 2009): the review's Eq. 20, at any depth."""

from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

from boltzdyn.energy.links import Dense, Link, Scaled
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import Store
from boltzdyn.energy.units import Binary, Units
from boltzdyn.learning.static.chains import Contrastive
from boltzdyn.models.static.base import StaticModel
from boltzdyn.models.static.course import Course
from boltzdyn.options.static import ChainOptions, MachineTrainingOptions
from boltzdyn_kernels.portable import Array


def pretraining(options: Any, epochs: int) -> ChainOptions:
    """CD-1, with the optimiser of the main phase."""
    shared = {name: asdict(options)[name] for name in MachineTrainingOptions.names()}
    return replace(ChainOptions(**shared), epochs=epochs, patience=0)


class Dbm(StaticModel):
    def _build(self, store: Store) -> Stack:
        layers = [self._layer(store, index) for index in range(len(self._options.hidden) + 1)]
        return Stack(
            store, layers, [self._link(store, i, *pair) for i, pair in enumerate(pairwise(layers))]
        )

    def _layer(self, store: Store, index: int) -> Units:
        if index == 0:
            return self._visible_units(store)
        return Binary(store, f"hidden{index}", self._options.hidden[index - 1])

    def _link(self, store: Store, index: int, lower: Units, upper: Units) -> Dense:
        shape = lower.size, upper.size
        return Dense(store, f"weights{index + 1}", shape, lower.is_binary)

    def _learn(self, course: Course) -> None:
        start = self._pretrain(course) if self._options.pretraining_epochs else {}
        course.train(self._build(course.store(start)))

    def _pretrain(self, course: Course) -> dict[str, Array]:
        """RBMs in which a layer that will hear from both sides gets its one input twice."""
        depth, start = len(self._options.hidden), dict[str, Array]()
        phases = replace(course, arrays={}, validation=None)
        options = pretraining(course.options, self._options.pretraining_epochs)
        for index in range(depth):
            phases.arrays = {}
            store = phases.store()
            layers = self._layer(store, index), self._layer(store, index + 1)
            gains = 2.0 if index < depth - 1 else 1.0, 2.0 if index else 1.0
            link: Link = Scaled(self._link(store, index, *layers), *gains)
            machine = Stack(store, layers, [link])
            phases.train(machine, Contrastive(options, machine), f"pretraining{index + 1}")
            # A layer between two RBMs takes the mean of its biases in them.
            start |= {n: (a + start.get(n, a)) / 2 for n, a in phases.arrays.items()}
            if index < depth - 1:
                phases.ascend(machine, grey=True)
        return start
