"""The fuzzy RBM, reconstructed: a left and a right RBM, each with chains of its own."""

import math
from dataclasses import replace

from boltzdyn.data.cases import Cases
from boltzdyn.energy.fuzzy import Fuzzy
from boltzdyn.energy.store import Store
from boltzdyn.energy.units import Binary
from boltzdyn.inference import scoring
from boltzdyn.inference.partition import Estimate
from boltzdyn.learning.static.rule import SideBySide
from boltzdyn.models.static.base import StaticModel
from boltzdyn.models.static.course import Course
from boltzdyn.models.static.shallow import restricted
from boltzdyn.options.static import LikelihoodOptions


class FuzzyRbm(StaticModel):
    """p ∝ √(p_left · p_right), so the mean of the sides' log-likelihoods bounds its own."""

    def _build(self, store: Store) -> Fuzzy:
        left, right = (
            restricted(
                side, self._visible_units(side), Binary(side, "hidden", self._options.hidden)
            )
            for side in (store.within("left_"), store.within("right_"))
        )
        return Fuzzy(store, left, right, self._options.width)

    def _learn(self, course: Course) -> None:
        machine = self._build(course.store())
        course.train(machine, SideBySide([*map(course.rule, machine.sides)], machine.sides))

    def _scores(self, machine: Fuzzy, cases: Cases, options: LikelihoodOptions) -> scoring.Scores:
        if options.method == "pseudo":
            return scoring.score(machine, cases, options)
        left, right = (
            scoring.score(side, cases, replace(options, seed=options.seed ^ index))
            for index, side in enumerate(machine.sides)
        )
        pairs = zip(left.partitions.items(), right.partitions.values(), strict=True)
        partitions = {
            method: Estimate(
                (one.value + other.value) / 2, math.hypot(one.stderr, other.stderr) / 2
            )
            for (method, one), other in pairs
        }
        return scoring.Scores((left.values + right.values) / 2, partitions, is_bound=True)
