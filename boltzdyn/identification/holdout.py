"""Choosing among whole models, by free runs on the held-back end of some recordings.

It serves a model or options that the user names, and data that is no plant's, such as images.
"""

import math
import time
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import dropwhile, product, takewhile
from typing import Any

import numpy as np

from boltzdyn.core.model import Model
from boltzdyn.core.motion import MotionModel
from boltzdyn.data.excerpts import HELD_BACK, MANY_TRAJECTORIES, hold_back
from boltzdyn.data.scaling import Moments
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import DivergenceError, InputError, TrainingWarning
from boltzdyn.evaluation import free_runs
from boltzdyn.identification.effort import Effort
from boltzdyn.identification.recipes import (
    UNDRIVEN_STEPS,
    UPDATES,
    Recipe,
    Trial,
    completed,
    window_models,
)
from boltzdyn.models.sequence.coordinates import MOST_REGRESSED
from boltzdyn.training.deadline import until
from boltzdyn_kernels.portable import Array

ORDERS, DELAYS = (1, 2, 3, 4, 6, 10), (1, 0, 2, 3)
ROWS_A_WEIGHT = 4  # that an ARX order must have to be tried
DRIVEN_STEPS, MOST_RUNS = 400, 32
FAR_WORSE = 0.1  # in log residual
NEGLIGIBLE = 1e-3  # of the states' standard deviation
SIGNIFICANT = 4.5  # three standard errors, as a gain in log residual times the rows
MARGIN = 0.95  # of ARX's error, which a model must beat to be worth its risk
UPDATES_A_SECOND, FEWEST_UPDATES = 25, 60  # of a budget, which must also hold the final fit
FRONT = " in the first three quarters of the data, from which the models learn"


class Holdout:
    """`trials` holds what has been tried, the best ARX first if the data allows one."""

    def __init__(
        self,
        data: Trajectories,
        validation: Trajectories | None,
        given: Mapping[str, Any],
        dead_times: list[int],
        device: str,
        effort: Effort,
        report: Callable[[str], object],
    ) -> None:
        data = _classes_mixed(data)
        self.data, self.given, self.device, self.report = data, dict(given), device, report
        self.validation, self.effort, self.trials = validation, effort, list[Trial]()
        self.models: dict[str, Model] = {}  # as fitted to the front, by their recipes
        self.is_cut = False  # whether a candidate ran out of its share of the time
        lengths = [len(piece) for piece in data.states]
        last = lengths[round(len(data) * (1 - HELD_BACK)) :]
        longest = max(last if len(data) >= MANY_TRAJECTORIES else lengths)
        self.columns = sum(pieces[0].shape[1] for pieces in (data.states, data.actions) if pieces)
        most = min(sum(lengths) * (1 - HELD_BACK) / ROWS_A_WEIGHT / self.columns, longest / 8)
        self.orders = [order for order in ORDERS if order <= max(most, 1)]
        self.delays = DELAYS[: max(longest // 8, 1)] if data.actions else DELAYS[:1]
        if (shortest := min(dead_times, default=0)) > max(DELAYS):
            self.delays = (shortest,)
        reach = max(self.orders[-1], given.get("history", 0), given.get("input_history", 0))
        self.warmup = reach + max(*self.delays, *dead_times, given.get("input_delay", 0)) - 1
        self.dead_times = dead_times
        if self.warmup >= longest:
            raise InputError(
                f"A run needs over {self.warmup} rows, and the held-back trajectories have at most "
                f"{longest}. Shorten the history or the input delay."
            )
        self.delay = given.get("input_delay", self.delays[0])  # for the models that follow ARX
        self.front, self.back = (data, validation) if validation else hold_back(data, self.warmup)
        _check_learnable(data, "")
        _check_learnable(self.front, FRONT)
        self.rows = sum(map(len, self.front.states))
        steps = DRIVEN_STEPS if data.actions else UNDRIVEN_STEPS
        if (runs := free_runs.runs(self.back, self.warmup, steps, MOST_RUNS)) is None:
            if validation:
                raise InputError(
                    "The validation data has no known state to test a model on, after "
                    f"{self.warmup} rows of warm-up."
                )
            raise InputError("The last quarter of the data has no known state to test a model on.")
        std = np.sqrt(Moments.of(data.states, "states").variance)
        self.runs, self.std = runs, np.where(std > 0, std, np.nan)

    def run(self, model: str | None, rule: str | None) -> tuple[Model, Trial, bool]:
        """The model, its trial, and whether it was fitted again on all rows.

        ARX is tried, and then the given model or some that suit the data.
        """
        self.trials = self._best_linear(keeps_history=model in (None, "arx"))
        if linear := next(iter(self.trials), None):
            self.report(f"{linear.recipe}: {linear.score:.4g}")
        order = linear.recipe.options["history"] if linear else 1
        recipes, tried, effort = self._candidates(model, rule, order), list[Trial](), self.effort
        for number, recipe in enumerate(recipes):
            if tried and effort.is_late():
                effort.skipped["candidates"] += 1
                continue
            now, fits = time.monotonic(), len(recipes) - number + (not self.validation)
            with until(deadline := now + (effort.deadline - now) / fits):
                tried.append(self._try(recipe, tolerant=not model))
            self.is_cut = self.is_cut or time.monotonic() > deadline
            self.report(f"{tried[-1].recipe}: {tried[-1].score:.4g}")
        self.trials += tried
        best = min(tried, key=lambda trial: trial.score)
        if linear and not model:
            is_clear = best.score < min(MARGIN * linear.score, linear.score - NEGLIGIBLE)
            best = best if is_clear else linear
        with until(effort.deadline):
            fitted, is_refitted = self._finish(best)
        effort.was_stopped = effort.is_late() or self.is_cut
        return fitted, best, is_refitted

    def _finish(self, trial: Trial) -> tuple[Model, bool]:
        """The model fitted again on all rows, unless it then does worse; and whether it was.

        It keeps the first fit's calibration, as only that comes from rows that it had not seen.
        """
        if (first := self.models.get(str(trial.recipe))) is None:
            raise InputError("Every model diverged. Give --option learning_rate=0.001, say.")
        if self.validation:
            return first, False
        try:
            whole = trial.recipe.fit(self.data, self.device, validation=self.back)
        except DivergenceError:
            return first, False
        if trial.recipe.model != "arx" and self._errors(whole)[1] > trial.score:
            return first, False
        if isinstance(whole, MotionModel) and isinstance(first, MotionModel):
            whole.adopt_calibration(first)
        return whole, True

    def _best_linear(self, keeps_history: bool) -> list[Trial]:
        """The ARX with the best free runs, if any can be fitted, at the longest delay that fits."""
        if self.data.dt is None and self.data.times:
            return []
        orders = (
            [self.given["history"]] if keeps_history and self.given.get("history") else self.orders
        )
        delays = self.delays[:1] if self.data.frame_shape else self.delays
        delays = (self.given["input_delay"],) if "input_delay" in self.given else delays
        trials: dict[tuple[int, int], Trial] = {}
        for order, delay in product(orders, delays):
            late = trials and delay == delays[0] and self.effort.is_late()
            if late:
                self.effort.skipped["ARX orders"] += len(orders) - orders.index(order)
            if late or order * self.columns > MOST_REGRESSED:
                break
            with warnings.catch_warnings(action="ignore", category=TrainingWarning):
                trials[order, delay] = self._try(
                    Recipe("arx", "closed-form", {"history": order, "input_delay": delay})
                )
            if len(trials) == 1:
                self.effort.restart_clock()
        if not trials:
            return []
        best = min(trial.score for trial in trials.values())
        level = (key for key, trial in trials.items() if trial.score <= best + NEGLIGIBLE)
        order, delay = min(level, key=lambda key: (-key[1], key[0]))

        def residual(key: tuple[int, int]) -> float:
            model = self.models.get(str(trials[key].recipe))
            return float(np.log(model.parameters["frame_scale"]).mean()) if model else math.inf

        # A short delay holds the longer ones, so free runs choose among them by chance. Inferring
        # actions needs the true one: the longest whose one-step errors are no larger.
        own = sorted(other for size, other in trials if size == order)
        least = min(residual((order, other)) for other in own)
        # At a low order, too short a delay does not reach back to the action that matters.
        own = [*dropwhile(lambda other: residual((order, other)) > least + FAR_WORSE, own)]
        limit = residual((order, own[0])) + SIGNIFICANT / self.rows
        self.delay = [*takewhile(lambda other: residual((order, other)) <= limit, own)][-1]
        if self.delay > delay and trials[order, self.delay].score < 1.1 * best:
            delay = self.delay
        return [trials[order, delay]]

    def _candidates(self, model: str | None, rule: str | None, order: int) -> list[Recipe]:
        start: dict[str, Any]
        start, budget = {"history": order, "input_delay": self.delay}, self.effort.budget
        lags = [max(own - self.delay, 0) for own in self.dead_times]
        if max(lags, default=0) > max(DELAYS) and len(lags) == self.data.widths[1]:
            start["lags"] = lags
        named = [Recipe(model, rule, self.given)] if model else []
        if not model and self.data.dt is None and self.data.times:
            named = [Recipe("diffusion-network", rule, self.given)]
        elif not model and self.data.frame_shape and self.data.actions:
            named = [Recipe("latent-frbm", rule, {"history": 1} | self.given)]
        most, share = (8 * UPDATES, 2) if named else (3 * UPDATES, 1 / 2)
        affordable = min(UPDATES_A_SECOND * share * (budget or math.inf), most)
        updates = max(round(affordable), FEWEST_UPDATES)
        if named:
            return [completed(named[0], self.front, self.rows, updates).having(**start)]
        given = {"input_delay": self.delay, "updates": updates} | self.given
        return window_models(self.front, self.rows, order, given, rule)

    def _try(self, recipe: Recipe, tolerant: bool = False) -> Trial:
        began = time.monotonic()
        try:
            model = recipe.fit(self.front, self.device, validation=self.back)
        except DivergenceError:
            if not tolerant:
                raise
            return Trial(recipe, self.std * np.nan, math.inf, time.monotonic() - began)
        self.models[str(recipe)] = model
        return Trial(recipe, *self._errors(model), time.monotonic() - began)

    def _errors(self, model: Model) -> tuple[Array, float]:
        noisy = model.training["rule"] == "cd" or model.name == "diffusion-network"
        with warnings.catch_warnings(action="ignore", category=TrainingWarning):  # it is scored
            forecast = model.simulate(self.runs, self.warmup, 8 if noisy else 1)
        errors = free_runs.rmse(forecast.mean, self.runs.states)
        score = free_runs.overall(errors / self.std)
        return errors, score if math.isfinite(score) else math.inf


def _check_learnable(front: Trajectories, where: str) -> None:
    """What a model would refuse, said of the rows that it is given and not of the whole file."""
    table = np.hstack([np.concatenate(part) for part in (front.states, front.actions) if part])
    for index in np.flatnonzero(np.isnan(table).all(axis=0)):
        raise InputError(
            f"The column {(front.names or range(table.shape[1]))[index]!r} has no value{where}."
        )
    states = table[:, : front.states[0].shape[1]]
    if np.all(np.nanmin(states, axis=0) == np.nanmax(states, axis=0)):
        raise InputError(f"The states never change{where}.")


def _classes_mixed(data: Trajectories) -> Trajectories:
    """The last trajectories are held back, and in a sorted file they would be one whole class."""
    if not data.labels:
        return data
    sizes, seen, places = Counter(data.labels), Counter[Any](), []
    for label in data.labels:
        places.append(seen[label] / sizes[label])
        seen[label] += 1
    order = sorted(range(len(data)), key=places.__getitem__)
    return data.excerpt([(index, 0, len(data.states[index])) for index in order])
