"""Which designs are tried, which go on, and which end up in the committee."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from boltzdyn.core.calibration import mean_known
from boltzdyn.identification.designs import FIRST_STEPS, SHORT_RUN, Candidate, Design, Workshop
from boltzdyn.identification.effort import Effort, Task
from boltzdyn.identification.folds import WHOLE_VALUES, WORST, column_errors, score
from boltzdyn.models.state_rbm import noise
from boltzdyn.models.state_rbm.learner import cost
from boltzdyn.models.state_rbm.model import MOST_DERIVATIVES, Trained
from boltzdyn_kernels.portable import Array

ARX_ORDERS, MOST_ARX_STATES, ROWS_A_WEIGHT = (1, 2, 3, 5, 10, 20), 64, 4
HIDDEN, MORE_UNITS, MOST_UNITS = 6, 4, 22
SHORT_RUN_ORDERS = 3, 5
FIRST_VALUES, INTEGRATED_ROWS = 4000, 10_000
# For each round: how many candidates go on, their steps, and their rows as a multiple of the first.
ROUNDS = (8, 25, 1), (5, 30, 2), (4, 40, 3), (3, 50, 5), (2, 60, 6), (2, 60, 8)
RESTARTS, GROWTHS = (3, 2, 1), (1, 2, 2, 1, 1)  # of the best so many, in each round
MARGIN, NEGLIGIBLE = 0.95, 1e-5  # of a linear model's error, which is worth the risk of any other
NEGLECTED = 3.0  # times a linear model's error in one output
FIRST_SWINGS = 30  # the least that the outputs should travel within those, in deviations
LOST = 0.5  # a relative error at which a run says little
AS_GOOD_A_STEP = 1.1  # of the best one-step error
CLEARLY, INTEGRATOR_MARGIN = 0.75, 0.5  # likewise, for one candidate alone
MOST_CHOSEN, WHOLLY_CHOSEN = 5, 2  # the later ones bring half of their folds' members


@dataclass(frozen=True)
class Choice:
    """The candidates that are pooled, their say in each output, and each fold's free runs."""

    candidates: list[Candidate]
    shares: Array
    forecasts: list[Array]
    score: float


class Portfolio:
    """`best` holds each design at the best that it has been."""

    def __init__(self, workshop: Workshop, effort: Effort, horizons: Sequence[int]) -> None:
        self.workshop, self.effort, self.horizons = workshop, effort, horizons
        self.folds, self.best = workshop.folds, dict[Design, Candidate]()
        self.records = self.folds[0].records
        self.inputs, self.outputs = self.records.widths
        self.rows = sum(stop - first for _, first, stop in self.folds[0].training.stretches())
        # A finely sampled log needs more rows to show as much.
        changes = np.concatenate([np.diff(own, axis=0) for own in self.records.outputs])
        rate = np.sqrt(np.nan_to_num(mean_known(changes**2), nan=1.0).max())
        self.fewest_rows = min(round(FIRST_SWINGS / (rate + 1e-9)), WHOLE_VALUES // self.outputs)

    def try_arx(self) -> None:
        longest = max(stop - first for _, first, stop in self.folds[0].training.stretches())
        most = min(self.rows / ROWS_A_WEIGHT / (self.inputs + self.outputs), longest / 3)
        most = max(min(most, MOST_ARX_STATES / self.outputs), 1)
        designs = [Design("arx", order) for order in ARX_ORDERS if order <= most]
        self._keep([self.workshop.begun(design, 0) for design in designs])

    def try_networks(self, report: Callable[[str], object]) -> list[Candidate]:
        """Each for its first few steps."""
        linear = [
            Design(start, order, 0, horizon)
            for order in self._orders()
            for horizon in self.horizons
            for start in ("subspace", "integrator")
            if start == "subspace" or (self.workshop.zeros and not horizon and order <= 3)
        ]
        going = self._run("linear models", [self._beginning(own) for own in linear])
        report("linear models")
        designs = [own for design in linear for own in self._with_hidden_units(design)]
        going += self._run("state RBMs", [self._beginning(own) for own in designs])
        report("state RBMs")
        return going

    def is_chaotic(self, steps: int) -> bool:
        """Whether no model follows long runs, although hidden units follow short ones well."""

        def early(candidate: Candidate) -> float:
            pairs = zip(candidate.forecasts, self.folds, strict=True)
            misses = np.concatenate([(own - fold.truth)[:, :steps].ravel() for own, fold in pairs])
            return float(np.sqrt(mean_known(misses[:, None].clip(-WORST, WORST) ** 2)[0]))

        linear = min(early(own) for own in self.best.values() if not own.design.hidden)
        return self.ranked()[0].score > LOST and min(map(early, self.best.values())) < linear / 2

    def train_further(self, going: list[Candidate], report: Callable[[str], object]) -> None:
        for number in range(len(ROUNDS)):
            before = self.ranked()[0].score
            if before < NEGLIGIBLE or not (going := self._round(number, going)):
                break
            report(f"round {number + 1} of further training")
            if number >= len(RESTARTS) and self.ranked()[0].score > 0.99 * before:
                break

    def arx(self) -> list[Candidate]:
        """The lowest order first."""
        return [own for design, own in self.best.items() if design.start == "arx"]

    def ranked(self) -> list[Candidate]:
        return self._ranked([*self.best.values()]) or [min(self.best.values(), key=_score)]

    def choose(self) -> Choice:
        """The best few. They are linear, unless others are clearly better."""
        ranked = self.ranked()
        sums = [own for own in ranked if own.design.start == "integrator"]
        others = [own for own in ranked if own.design.start != "integrator"]
        # A sum that is not really there would wander off in a long run. So would a false leak.
        arx = min(own.score for own in self.arx())
        is_summed = sums and sums[0].score < min(INTEGRATOR_MARGIN * arx, 1.25 * ranked[0].score)
        ranked = sums if is_summed else others or ranked
        linear = [own for own in ranked if not own.design.hidden] or ranked
        plain, any_kind = self._pooled_best(linear), self._pooled_best(ranked)
        is_clear = any_kind.score < MARGIN * min(plain.score, linear[0].error) - NEGLIGIBLE
        is_clear |= ranked[0].score < CLEARLY * linear[0].score - NEGLIGIBLE
        return self._with_specialists(any_kind if is_clear else plain, linear)

    def finished(self, candidate: Candidate, rank: int = 0) -> list[Trained]:
        """Its members for the committee, which between them have learned from all rows.

        Of a nonlinear design those are the folds' own, which differ, and so steady each other.
        """
        design, (learner, *_), (member, *_) = (
            candidate.design,
            candidate.learners,
            candidate.members,
        )
        if self._is_bagged(design):
            pairs = zip(candidate.learners, candidate.members, strict=True)
            found = [Trained(own.network, own.objective, member) for own, member in pairs]
            return found if rank < WHOLLY_CHOSEN else found[rank % 2 :: 2]
        if design.start == "arx":
            learner, member = self.workshop.arx(design, self.records)
        elif not self.effort.is_late():
            rows = max(len(learner.states) * 3 // 2, FIRST_VALUES)
            whole = learner.on(self.records, rows).trained(FIRST_STEPS // 2)
            if whole.error < 1.1 * max(learner.error, candidate.error):
                learner, member = whole, noise.finished(whole, self.workshop.random(design.order))
        return [Trained(learner.network, learner.objective, member)]

    def _is_bagged(self, design: Design) -> bool:
        return bool(design.hidden) and len(self.folds) > 1

    def _pooled_best(self, ranked: list[Candidate]) -> Choice:
        """The order of the first few is mostly chance, and the more so on little data."""
        reach = (1.3 + 15 / np.sqrt(self.rows * self.outputs)) * ranked[0].score
        chosen = [own for own in ranked[:MOST_CHOSEN] if own.score <= reach]
        return self._pooled(chosen, np.ones((len(chosen), self.outputs)))

    def _with_specialists(self, choice: Choice, linear: list[Candidate]) -> Choice:
        """An output whose errors are small beside its range hardly counts in a score.

        If a linear model follows it far better than the others, it is left to that model.
        """
        chosen, shares = choice.candidates, choice.shares.copy()
        errors = np.array([column_errors(self.folds, own.forecasts) for own in linear])
        neglected = column_errors(self.folds, choice.forecasts) > NEGLECTED * errors.min(axis=0)
        for output in np.flatnonzero(neglected & (self.outputs > 1)):
            chosen = [*chosen, linear[errors[:, output].argmin()]]
            shares[:, output] = 0
            shares = np.vstack([shares, np.eye(self.outputs)[output]])
        return self._pooled(chosen, shares)

    def _pooled(self, chosen: list[Candidate], shares: Array) -> Choice:
        committee = self.workshop.committee([own.members[0] for own in chosen], chosen[0].error)
        pool = replace(committee, shares=shares).pooled
        by_fold = zip(*(own.forecasts for own in chosen), strict=True)
        forecasts = [pool(np.stack(own)) for own in by_fold]
        return Choice(chosen, shares, forecasts, score(self.folds, forecasts))

    def _ranked(self, candidates: list[Candidate]) -> list[Candidate]:
        """Under feedback, free runs can favour the controller's inverse. Single steps do not."""
        limit = AS_GOOD_A_STEP * min(own.one_step for own in self.best.values())
        return sorted((own for own in candidates if own.one_step <= limit), key=_score)

    def _orders(self) -> list[int]:
        outputs = self.outputs
        orders = {1, 2, 3, 4, 6, 8} if outputs == 1 else {2, outputs, outputs + 2, 2 * outputs}
        orders |= {min(3 * outputs + 2, 12)} if outputs > 1 else set()
        values = self.rows * outputs
        return [
            o for o in sorted(orders) if o == min(orders) or 8 * o * (o + self.inputs) <= values
        ]

    def _with_hidden_units(self, linear: Design) -> list[Design]:
        design = replace(linear, hidden=HIDDEN)
        if self.rows * self.outputs < 60:
            return []
        if linear.start == "integrator":
            return [replace(design, hidden=HIDDEN + 2)]
        if linear.horizon:
            return [design]
        small, order = replace(design, hidden=HIDDEN - 2), linear.order
        designs = [design, replace(small, rectified=True, weight_cost=2.0)]
        if order > 1:
            designs.append(replace(design, start="short runs", hidden=HIDDEN + 2, weight_cost=0.3))
        if order in SHORT_RUN_ORDERS:  # for plants whose long runs are chaotic
            designs.append(replace(design, hidden=HIDDEN + 2, horizon=SHORT_RUN // 2))
        if order <= 6 and self.outputs <= 2:
            kinds = (False, True) if order in (3, 4) else (order > 1,)
            designs += [replace(small, start="wiener", rectified=kind) for kind in kinds]
        if order <= 4 and 0 < self.inputs <= 2:
            designs.append(replace(small, start="hammerstein"))
        return designs

    def _rows(self, design: Design, multiple: int) -> int:
        rows = max(FIRST_VALUES * multiple // self.outputs, self.fewest_rows)
        rows = max(rows, INTEGRATED_ROWS) if design.start == "integrator" else rows
        return min(rows, MOST_DERIVATIVES // (self.outputs * self._weights(design)))

    def _weights(self, design: Design) -> int:
        given = design.order + self.inputs + 1
        return design.hidden * given + (design.order + self.outputs) * (given + design.hidden)

    def _task(self, design: Design, rows: int, steps: int, call: Callable[[], Candidate]) -> Task:
        step = cost(design.order, self.outputs, self._weights(design), min(rows, self.rows))
        return Task(len(self.folds) * step * (steps + 5), call)

    def _beginning(self, design: Design) -> Task:
        rows = self._rows(design, 1)
        return self._task(design, rows, FIRST_STEPS, partial(self.workshop.begun, design, rows))

    def _round(self, number: int, going: list[Candidate]) -> list[Candidate]:
        """Train the best further. One that has begun to overfit goes no further."""
        count, steps, multiple = ROUNDS[number]
        restarts, growths = ((*own, *[0] * len(ROUNDS))[number] for own in (RESTARTS, GROWTHS))
        fit = [own for own in going if own.score <= 1.1 * self.best[own.design].score]
        useful = [
            own for own in fit if own.design.hidden or len(own.learners[0].states) < self.rows
        ]
        tasks, workshop = [], self.workshop
        for rank, own in enumerate(self._ranked(useful)[:count]):
            design, rows = own.design, self._rows(own.design, multiple)
            if design.hidden and rank < restarts and multiple <= 2:
                call = partial(workshop.restarted, own, rows, steps, number + 1)
                tasks.append(self._task(design, rows, 2 * steps + FIRST_STEPS, call))
            else:
                call = partial(workshop.continued, own, rows, steps)
                tasks.append(self._task(design, rows, steps, call))
            wider = replace(design, hidden=design.hidden + MORE_UNITS)
            has_room = (
                wider.hidden <= MOST_UNITS and 8 * self._weights(wider) < self.rows * self.outputs
            )
            if design.hidden and rank < growths and has_room and wider not in self.best:
                call = partial(workshop.continued, own, rows, steps, MORE_UNITS)
                tasks.append(self._task(wider, rows, steps, call))
        return self._run("further training", tasks)

    def _run(self, what: str, tasks: list[Task]) -> list[Candidate]:
        return self._keep(self.effort.run(what, tasks))

    def _keep(self, candidates: list[Candidate]) -> list[Candidate]:
        for own in candidates:
            self.best[own.design] = min(self.best.get(own.design, own), own, key=_score)
        return candidates


def _score(candidate: Candidate) -> float:
    return candidate.score
