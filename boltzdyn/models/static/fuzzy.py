"""The fuzzy RBM, reconstructed: a left and a right RBM, each with chains of its own."""

import math
from dataclasses import replace

from boltzdyn.energy.partition import Estimate
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary
from boltzdyn.models.static import scoring
from boltzdyn.models.static.cases import Cases
from boltzdyn.models.static.machines.fuzzy import Fuzzy
from boltzdyn.models.static.model import StaticModel
from boltzdyn.models.static.options import LikelihoodOptions
from boltzdyn.models.static.phases import Phases
from boltzdyn.models.static.rbm import restricted
from boltzdyn.models.static.rules.rule import SideBySide


class FuzzyRbm(StaticModel):
    """p ∝ √(p_left · p_right), so the mean of the sides' log-likelihoods bounds its own."""

    def _build(self, store: ParameterStore) -> Fuzzy:
        left, right = (
            restricted(side, self._visible_units(side), Binary(side, "hidden", self.options.hidden))
            for side in (store.within("left_"), store.within("right_"))
        )
        return Fuzzy(store, left, right, self.options.width)

    def _fit(self, phases: Phases) -> None:
        machine = self._build(phases.store())
        phases.train(machine, SideBySide([*map(phases.rule, machine.sides)], machine.sides))

    def _scores(
        self, machine: Fuzzy, cases: Cases, options: LikelihoodOptions
    ) -> scoring.LogWeights:
        if options.method == "pseudo":
            return scoring.score(machine, cases, options)
        left, right = (
            scoring.score(side, cases, replace(options, seed=options.seed ^ index), self._modes)
            for index, side in enumerate(machine.sides)
        )
        pairs = zip(left.partitions.items(), right.partitions.values(), strict=True)
        partitions = {
            method: Estimate(
                (one.value + other.value) / 2, math.hypot(one.stderr, other.stderr) / 2
            )
            for (method, one), other in pairs
        }
        return scoring.LogWeights((left.values + right.values) / 2, partitions, is_bound=True)
