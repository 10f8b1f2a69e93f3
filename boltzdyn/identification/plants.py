"""The search for a plant's model: dead times, folds, a portfolio of networks, and a committee."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from boltzdyn.core.loading import create
from boltzdyn.core.model import Model
from boltzdyn.core.motion import MotionModel
from boltzdyn.core.signals import Signals
from boltzdyn.data.schema import Encoding, Schema
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn.evaluation.free_runs import with_held_actions
from boltzdyn.identification import bands
from boltzdyn.identification.designs import Candidate, Workshop
from boltzdyn.identification.effort import Effort, Task
from boltzdyn.identification.folds import (
    LONGEST_RUN,
    LONGEST_WARMUP,
    Fold,
    column_errors,
    held_out_spans,
    known_spans,
    score,
    whole_runs,
)
from boltzdyn.identification.portfolio import Choice, Portfolio
from boltzdyn.identification.recipes import UNDRIVEN_STEPS, Recipe, Trial, window_models
from boltzdyn.identification.rivals import Rival, challenge
from boltzdyn.models.state_rbm.model import LONGEST_LEAD, StateRbm
from boltzdyn.models.state_rbm.records import Records
from boltzdyn.models.state_rbm.subspace import radius
from boltzdyn.training.deadline import until
from boltzdyn_kernels.portable import Array

EXPLOSIVE = 1e3  # the growth over a held-out run that marks a plant as unstable
DISTURBED = 0.3  # the relative error of free runs, beyond which feedback can mislead them
CHAOTIC_STEPS = 10
RIVALS_FROM, RIVALS_MARGIN = 0.03, 0.85  # relative errors, and shares of the committee's


class PlantSearch:
    """For evenly spaced recordings of a few real values. `delays` are of the model's actions."""

    def __init__(
        self,
        data: Trajectories,
        validation: Trajectories | None,
        delays: list[int],
        effort: Effort,
        seed: int,
        report: Callable[[str], object],
    ) -> None:
        self.data, self.validation, self.effort = data, validation, effort
        self.seed, self.report, self.delays = seed, report, delays
        self.schema, self.delay = Schema.fit(data, Encoding()), min(delays, default=1)
        self.lags = [delay - self.delay for delay in delays]
        self.everything = self.schema.align(data, "data").data
        if validation:
            other = self.schema.align(validation, "validation").data
            self.everything = Trajectories(
                [*self.everything.states, *other.states],
                other.actions and [*(self.everything.actions or ()), *other.actions],
                dt=data.dt,
            )
        self.records = Records.of(Signals(self.schema, self.everything, self.delay), self.lags)
        self.trials: list[Trial] = []

    def run(self, has_feedback: bool) -> tuple[Model, Trial]:
        """The chosen model, and its row among the `trials`."""
        horizon = LONGEST_RUN if self.schema.action_size else UNDRIVEN_STEPS
        self.effort.limit(self.schema.size * sum(map(len, self.records.outputs)))
        portfolio = self._portfolio(horizon, judges_steps=has_feedback)
        self.effort.restart_clock()
        arx = portfolio.arx()
        growth = float(np.median([_growth(own) for own in arx[:4]]))
        if growth > 0 and growth * portfolio.folds[0].truth.shape[1] > math.log(EXPLOSIVE):
            steps = max(round(math.log(3) / growth), 1)
            portfolio = self._portfolio(steps, judges_steps=True, is_stable=False)
        elif has_feedback and min(arx, key=lambda own: own.one_step).error < DISTURBED:
            portfolio = self._portfolio(horizon, judges_steps=False)

        def tell(stage: str) -> None:
            self.report(f"{stage}: {portfolio.ranked()[0].error:.4g}")

        tell("ARX")
        going = portfolio.try_networks(tell)
        if portfolio.workshop.whole and portfolio.is_chaotic(CHAOTIC_STEPS):
            self.report(f"No model follows long runs, so runs of {CHAOTIC_STEPS} steps judge them.")
            portfolio = self._portfolio(CHAOTIC_STEPS, portfolio.workshop.judges_steps)
            going = portfolio.try_networks(tell)
        portfolio.train_further(going, tell)
        self.folds, arx = portfolio.folds, portfolio.arx()
        fallback = min(arx, key=lambda own: own.one_step)
        baseline = next((own for own in portfolio.ranked() if own.design.start == "arx"), fallback)
        choice = portfolio.choose()
        others = sorted(portfolio.best.values(), key=lambda own: own.error)
        listed = [baseline, *(own for own in others if own is not baseline)]
        self.trials = [self._trial(own, any(own is x for x in choice.candidates)) for own in listed]
        if not portfolio.workshop.judges_steps and (rival := self._rival(choice)):
            return rival
        model = self._gathered(portfolio, choice)
        pooled = Recipe(model.name, None, {"members": len(model.committee.members)})
        errors = self._in_users_units(column_errors(self.folds, choice.forecasts))
        seconds = time.monotonic() - self.effort.began
        self.trials.append(Trial(pooled, errors, choice.score, seconds))
        return model, self.trials[-1]

    def held_out(self) -> tuple[Trajectories, int]:
        """The last fold's runs, and the rows of warm-up before each."""
        fold = self.folds[-1]
        warmup = max(fold.warmup, max(self.delays, default=0), LONGEST_LEAD)
        spans = [(owner, max(first - warmup, 0), stop) for owner, first, stop in fold.runs]
        return with_held_actions(self.everything).excerpt(spans), warmup

    def _folds(self, horizon: int) -> list[Fold]:
        lengths = [len(own) for own in self.records.outputs]
        splits = [held_out_spans(lengths, self.schema.size), known_spans(self.records)]
        if self.validation:
            splits = [[[(owner, 0, rows) for owner, rows in enumerate(lengths)][len(self.data) :]]]
        for held in splits:
            longest = max((stop - first for spans in held for _, first, stop in spans), default=0)
            warmup = min(max(longest // 4, 5), LONGEST_WARMUP, max(max(lengths) // 4, 1))
            folds = [Fold(self.records, spans, horizon, warmup) for spans in held]
            if usable := [fold for fold in folds if fold.is_usable]:
                return usable
        if self.validation and not folds[0].has_runs:
            raise InputError(
                f"The validation data has no run to test a model on. That needs a known state in "
                f"{warmup} rows of warm-up, and another after them whose actions are known."
            )
        raise InputError(
            "Too few rows have both a known state and known actions before it, to learn from "
            "some and test a model on the others."
        )

    def _portfolio(self, horizon: int, judges_steps: bool, is_stable: bool = True) -> Portfolio:
        folds = self._folds(horizon)
        warmup = folds[0].warmup
        traits = {"is_stable": is_stable, "is_immediate": not self.delay}
        seen = folds[0].training if self.validation else self.records
        whole = whole_runs(seen, warmup) if horizon == LONGEST_RUN else None
        whole = whole if whole and whole.has_runs else None
        traits["judges_steps"] = judges_steps
        workshop = Workshop(folds, whole, self._zeros(), self.seed, **traits)
        free = 0 if horizon == LONGEST_RUN else 2 * horizon
        portfolio = Portfolio(workshop, self.effort, (free, 1) if is_stable else (1,))
        portfolio.try_arx()
        return portfolio

    def _zeros(self) -> dict[int, float]:
        """For each action that fills a store and also empties it, its 0 in the model's units."""
        if not (actions := self.schema.actions) or not self.schema.action_size:
            return {}
        zeros = actions.scaler.forward(np.zeros(actions.scaler.width))
        values = np.concatenate(self.records.inputs) - zeros
        balance = np.abs(values.sum(axis=0)) / np.abs(values).sum(axis=0).clip(1e-12)
        return {int(index): float(zeros[index]) for index in np.flatnonzero(balance < 0.7)[:3]}

    def _gathered(self, portfolio: Portfolio, choice: Choice) -> StateRbm:
        if self.validation:  # those rows only judge
            portfolio.records = self.folds[0].training
        parts = [portfolio.finished(own, rank) for rank, own in enumerate(choice.candidates)]
        trained = [own for part in parts for own in part]
        sizes = np.array([len(part) for part in parts])
        shares = np.repeat(choice.shares / sizes[:, None], sizes, axis=0)
        networks, actions = [own.network for own in trained], self.schema.actions
        options: dict[str, object] = {"input_delay": self.delay}
        options["order"] = max(own.order for own in networks)
        if hidden := max(own.hidden for own in networks):
            options["hidden"] = hidden
        if actions and any(self.lags):
            lags = np.zeros(actions.scaler.width, int)
            lags[actions.scaler.kept] = self.lags
            options["lags"] = lags.tolist()
        model = create("state-rbm" if hidden else "state-space", device="cpu", threads=1, **options)
        assert isinstance(model, StateRbm)
        size = choice.candidates[0].error
        pool = portfolio.workshop.committee([], size)
        rails = {} if pool.rails is None else {"rails": pool.rails}
        model.gather(self.data, trained, {"shares": shares, "scales": pool.scales, **rails})
        by_fold = zip(*(own.members for own in choice.candidates), strict=True)
        committees = [replace(pool, members=members, shares=choice.shares) for members in by_fold]
        state = bands.calibration(self.folds, committees, model.calibrations["state"])
        if whole := portfolio.workshop.whole:
            state = bands.widened(state, whole, replace(model.committee, lags=(), delay=0))
        model.calibrations = {**model.calibrations, "state": state}
        return model

    def _rival(self, choice: Choice) -> tuple[Model, Trial] | None:
        """A model of a window of past rows, if one is clearly better than the committee."""
        if choice.score < RIVALS_FROM or max(self.lags, default=0) > 3:
            return None
        rows = sum(map(len, self.data.states))
        given = {"input_delay": self.delay, "seed": self.seed}
        recipes = window_models(self.data, rows, 3, given)
        last = score(self.folds[-1:], choice.forecasts[-1:])

        def tried(recipes: list[Recipe], folds: list[Fold]) -> list[Rival]:
            calls = [
                partial(challenge, own, self.everything, self.schema, folds) for own in recipes
            ]
            return self.effort.run("window models", [Task(4 * len(folds), c) for c in calls], 1.0)

        if not (rivals := tried(recipes[:2], self.folds[-1:])):
            return None
        if min(own.score for own in rivals) < last:  # only then do the slower ones stand a chance
            rivals += tried(recipes[2:], self.folds[-1:])
        # They have run on one fold only, so their errors are told in proportion to the committee's.
        factor = choice.score / max(last, 1e-12)
        for own in rivals:
            errors = self._in_users_units(own.errors) * factor
            self.trials.append(Trial(own.recipe, errors, own.score * factor, own.seconds))
        self.report(f"window models: {min(own.score for own in rivals) * factor:.4g}")
        best = min(rivals, key=lambda own: own.score)
        if best.score < RIVALS_MARGIN * last and len(self.folds) > 1:
            best = next(iter(tried([best.recipe], self.folds)), replace(best, score=math.inf))
            last = choice.score
        if not (best.model and best.score < RIVALS_MARGIN * last):
            return None
        with until(self.effort.deadline):
            model = best.recipe.fit(self.data, "cpu", validation=self.validation or self.data)
        if self.effort.is_late():  # half trained, it would not be the model that won
            return None
        if isinstance(model, MotionModel) and isinstance(best.model, MotionModel):
            model.adopt_calibration(best.model)
        trial = Trial(best.recipe, self._in_users_units(best.errors), best.score, best.seconds)
        self.trials = [trial if own.recipe == best.recipe else own for own in self.trials]
        return model, trial

    def _trial(self, candidate: Candidate, is_member: bool) -> Trial:
        design, errors = candidate.design, column_errors(self.folds, candidate.forecasts)
        recipe = Recipe(design.model, None, design.options | {"input_delay": self.delay})
        facts = candidate.error, candidate.seconds, is_member
        return Trial(recipe, self._in_users_units(errors), *facts)

    def _in_users_units(self, errors: Array) -> Array:
        return self.schema.states.scaler.inverse_std(errors)


def _growth(arx: Candidate) -> float:
    """The log of the factor by which its fastest mode grows at each step."""
    networks = [own.network for own in arx.learners]
    radii = [radius(own.weights[: own.order, : own.order]) for own in networks]
    return math.log(max(float(np.median(radii)), 1e-12))
