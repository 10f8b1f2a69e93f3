"""The networks that the search tries, and their training on each fold."""

import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from boltzdyn.identification.folds import Fold, score
from boltzdyn.identification.rails import rails
from boltzdyn.models.state_rbm import noise
from boltzdyn.models.state_rbm.committee import Committee
from boltzdyn.models.state_rbm.learner import Learner, Objective
from boltzdyn.models.state_rbm.member import Member
from boltzdyn.models.state_rbm.records import Records
from boltzdyn.models.state_rbm.subspace import Subspace
from boltzdyn_kernels.portable import Array

FIRST_STEPS, SHORT_RUN = 20, 30
BENDS = {"wiener": "outputs", "hammerstein": "inputs"}
ARX_VALUES = 100_000


@dataclass(frozen=True)
class Design:
    """`start` is `arx`, `subspace`, `short runs` before long ones, `integrator`, or in `BENDS`."""

    start: str
    order: int
    hidden: int = 0
    horizon: int = 0
    weight_cost: float = 1.0
    rectified: bool = False

    @property
    def model(self) -> str:
        return "arx" if self.start == "arx" else "state-rbm" if self.hidden else "state-space"

    @property
    def options(self) -> dict[str, Any]:
        if self.start == "arx":
            return {"history": self.order}
        layer: dict[str, Any]
        layer = {"hidden": self.hidden, "weight_cost": self.weight_cost} if self.hidden else {}
        layer |= {"units": "rectified"} if self.rectified else {}
        start = {} if self.start == "subspace" else {"start": self.start}
        return {"order": self.order, **layer, "horizon": self.horizon, **start}


@dataclass(frozen=True)
class Candidate:
    """A design as trained so far, with a learner, a member and free runs for each fold.

    Attributes:
        error, one_step: of its free runs and its single steps on the held-out rows.
        score: that `error`, or its error on whole recordings if that is larger.
    """

    design: Design
    learners: list[Learner]
    members: list[Member]
    forecasts: list[Array]
    error: float
    score: float
    one_step: float
    seconds: float


class Workshop:
    """Trains designs. All that it does depends on its arguments alone, not on what came before.

    Attributes:
        zeros: for the inputs that a state may sum, the value that stands for none.
        is_stable: whether the plant is taken to be.
        is_immediate: whether an action shows in its own row.
        whole: runs through whole recordings, if the plant allows those.
        judges_steps: whether one-step errors are needed.
    """

    def __init__(
        self,
        folds: list[Fold],
        whole: Fold | None,
        zeros: Mapping[int, float],
        seed: int,
        *,
        is_stable: bool,
        is_immediate: bool,
        judges_steps: bool,
    ) -> None:
        self.folds, self.zeros, self.seed = folds, zeros, seed
        self.is_stable, self.is_immediate = is_stable, is_immediate
        self.whole, self.judges_steps = whole, judges_steps
        self.rails = rails(folds[0].records)
        self._subspace, self._linear = cache(self._new_subspace), cache(self._new_linear)

    def committee(self, members: Sequence[Member], size: float = 1.0) -> Committee:
        """For the folds' inputs, and forecasts whose errors are about that large."""
        scales = np.full(self.folds[0].records.widths[1], max(size, 1e-5))
        return Committee(members, np.ones((len(members), len(scales))), scales, (), 0, self.rails)

    def random(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(repr(purpose).encode())])

    def arx(self, design: Design, training: Records) -> tuple[Learner, Member]:
        rows, random = ARX_VALUES // training.widths[1], self.random(astuple(design))
        return noise.autoregression(training, design.order, self.is_immediate, rows, random)

    def begun(self, design: Design, rows: int) -> Candidate:
        began = time.thread_time()
        if design.start == "arx":
            pairs = [self.arx(design, fold.training) for fold in self.folds]
            return self._judged(design, [a for a, _ in pairs], began, [b for _, b in pairs])
        learners = [self._started(design, index, rows, 0) for index in range(len(self.folds))]
        return self._judged(design, learners, began)

    def continued(self, candidate: Candidate, rows: int, steps: int, units: int = 0) -> Candidate:
        """For more steps, perhaps on more rows and with more hidden units."""
        began, learners = time.thread_time() - candidate.seconds, []
        design = replace(candidate.design, hidden=candidate.design.hidden + units)
        for index, (learner, fold) in enumerate(zip(candidate.learners, self.folds, strict=True)):
            learner = learner.on(fold.training, rows)
            if units:
                random = self.random(astuple(design), index)
                learner = learner.whitened().grown(units, random, design.rectified)
            learners.append(learner.trained(steps))
        return self._judged(design, learners, began)

    def restarted(self, candidate: Candidate, rows: int, steps: int, draw: int) -> Candidate:
        """From other first weights. Each fold keeps whichever fits its own training rows better."""
        began, learners = time.thread_time() - candidate.seconds, []
        for index, old in enumerate(candidate.learners):
            new = self._started(candidate.design, index, rows, draw)
            pair = [own.on(self.folds[index].training, rows).trained(steps) for own in (old, new)]
            learners.append(min(pair, key=lambda own: own.error))
        return self._judged(candidate.design, learners, began)

    def _new_subspace(self, fold: int, order: int) -> Subspace:
        return Subspace(self.folds[fold].training, order)

    def _new_linear(self, fold: int, order: int, horizon: int, sums: bool, rows: int) -> Learner:
        objective = Objective(horizon, stable=self.is_stable)
        if sums:
            records = self.folds[fold].training
            return Learner.integrating(records, self.zeros, order, objective, rows)
        outputs = self.folds[fold].records.widths[1]
        return Learner.linear(self._subspace(fold, max(order, 3 * outputs)), order, objective, rows)

    def _started(self, design: Design, fold: int, rows: int, draw: int) -> Learner:
        sums, records = design.start == "integrator", self.folds[fold].training
        learner = self._linear(fold, design.order, design.horizon, sums, rows)
        if not design.hidden:
            return learner
        bends = BENDS.get(design.start, "anywhere")
        objective = replace(learner.objective, weight_cost=design.weight_cost, bends=bends)
        # Under the full cost, units that have learned nothing yet would be switched off for good.
        learner = replace(learner, objective=replace(objective, weight_cost=0.1))
        random = self.random(astuple(design), fold, draw)
        learner = learner.grown(design.hidden, random, design.rectified)
        short = SHORT_RUN if design.start == "short runs" else None
        learner = learner.on(records, rows, short).trained(FIRST_STEPS // 2).on(records, rows)
        return replace(learner, objective=objective).trained(FIRST_STEPS // 2)

    def _judged(
        self,
        design: Design,
        learners: list[Learner],
        began: float,
        members: list[Member] | None = None,
    ) -> Candidate:
        random = self.random(astuple(design), "draws")
        members = members or [noise.finished(learner, random) for learner in learners]
        pairs = [
            (fold, self.committee([member]))
            for fold, member in zip(self.folds, members, strict=True)
        ]
        forecasts, one_step = [fold.free_means(own) for fold, own in pairs], 0.0
        if self.judges_steps:
            one_step = score(self.folds, [fold.one_step(own).mean for fold, own in pairs])
        error = drift = score(self.folds, forecasts)
        if whole := self.whole:
            drift = float(np.median([score([whole], [whole.free_means(own)]) for _, own in pairs]))
        errors = error, max(error, drift), one_step
        return Candidate(design, learners, members, forecasts, *errors, time.thread_time() - began)
