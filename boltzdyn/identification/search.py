"""Choosing a model for a user's recordings, by free runs on their held-back end."""

import math
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import dropwhile, product, takewhile
from typing import Any

import numpy as np

from boltzdyn import registry
from boltzdyn.core.loading import create
from boltzdyn.core.model import Model
from boltzdyn.core.motion import MotionModel
from boltzdyn.data.excerpts import HELD_BACK, MANY_TRAJECTORIES, hold_back
from boltzdyn.data.scaling import Moments
from boltzdyn.data.schema import is_binary
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import DivergenceError, InputError, TrainingWarning
from boltzdyn.evaluation import free_runs
from boltzdyn.models.sequence.coordinates import MOST_REGRESSED
from boltzdyn.models.sequence.entries import CONDITIONAL, FED_BACK
from boltzdyn_kernels.portable import Array

FEWEST_ROWS = 20
ORDERS, DELAYS = (1, 2, 3, 4, 6, 10), (1, 0, 2, 3)
ROWS_A_WEIGHT = 4  # that an ARX order must have to be tried
DRIVEN_STEPS, UNDRIVEN_STEPS, MOST_RUNS = 400, 20, 32
FEW_ROWS = 600  # so few need a weight cost of 1, and more need less
FAR_WORSE = 0.1  # in log residual
NEGLIGIBLE = 1e-3  # of the states' standard deviation
SIGNIFICANT = 4.5  # three standard errors, as a gain in log residual times the rows
MARGIN = 0.95  # of ARX's error, which a model must beat to be worth its risk
HORIZON, FEWEST_UPDATES, MOST_UPDATES, TRIAL_UPDATES = 32, 60, 3000, 20
PRETRAINING, SINGLE_STEPS = "pretraining_updates", 15  # of those, that cost as much as a free run's
FITS_IN_A_BUDGET = 5.5  # the candidates, the final fit, and a margin


@dataclass(frozen=True)
class Recipe:
    """All that repeats a fit. `options` are the model's and the rule's."""

    model: str
    rule: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def having(self, **defaults: Any) -> "Recipe":
        """With those of the defaults that the model and its rule know, and that it lacks."""
        entry = registry.find_model(self.model)
        rule = self.rule or entry.default_rule
        known = entry.options.names() + registry.find_rule(rule, self.model).options.names()
        usable = {name: value for name, value in defaults.items() if name in known}
        return Recipe(self.model, rule, {**usable, **self.options})

    def fit(self, data: Trajectories, device: str, **arguments: Any) -> Model:
        own = registry.find_model(self.model).options.names()
        sizes = {name: value for name, value in self.options.items() if name in own}
        rest = {name: value for name, value in self.options.items() if name not in own}
        # One thread, so that a repeat gives the same bytes. These products are too small for more.
        model = create(self.model, device=device, threads=1, **sizes)
        return model.fit(data, self.rule, progress=False, **arguments, **rest)


@dataclass
class Trial:
    recipe: Recipe
    model: Model | None  # None if it diverged
    errors: Array  # of the held-back free runs, for each column
    score: float  # those relative to the columns' standard deviations
    seconds: float


class Search:
    """`trials` holds what has been tried, the best ARX first if the data allows one."""

    def __init__(
        self,
        data: Trajectories,
        given: Mapping[str, Any],
        device: str,
        report: Callable[[str], object],
    ) -> None:
        self.data, self.given, self.device, self.report = data, dict(given), device, report
        self.began, self.trials = time.monotonic(), list[Trial]()
        lengths = [len(piece) for piece in data.states]
        if sum(lengths) < FEWEST_ROWS:
            raise InputError(
                f"There are {sum(lengths)} rows, and a fit needs at least {FEWEST_ROWS}."
            )
        last = lengths[round(len(data) * (1 - HELD_BACK)) :]
        longest = max(last if len(data) >= MANY_TRAJECTORIES else lengths)
        self.columns = sum(pieces[0].shape[1] for pieces in (data.states, data.actions) if pieces)
        most = min(sum(lengths) * (1 - HELD_BACK) / ROWS_A_WEIGHT / self.columns, longest / 8)
        self.orders = [order for order in ORDERS if order <= max(most, 1)]
        self.delays = DELAYS[: max(longest // 8, 1)] if data.actions else DELAYS[:1]
        reach = max(self.orders[-1], given.get("history", 0), given.get("input_history", 0))
        self.warmup = reach + max(*self.delays, given.get("input_delay", 0)) - 1
        if self.warmup >= longest:
            raise InputError(
                f"A run needs over {self.warmup} rows, and the held-back trajectories have at most "
                f"{longest}. Shorten the history or the input delay."
            )
        self.delay = given.get("input_delay", 1)  # for the models that follow ARX
        self.front, self.back = hold_back(data, self.warmup)
        _check_front(self.front)
        self.rows = sum(map(len, self.front.states))
        self.scarcity = round(
            min(max(FEW_ROWS / self.rows, 0.01), 1), 2
        )  # serves as the weight cost
        steps = DRIVEN_STEPS if data.actions else UNDRIVEN_STEPS
        if (runs := free_runs.runs(self.back, self.warmup, steps, MOST_RUNS)) is None:
            raise InputError("The last quarter of the data has no known state to test a model on.")
        std = np.sqrt(Moments.of(data.states, "states").variance)
        self.runs, self.std = runs, np.where(std > 0, std, np.nan)

    @property
    def baseline(self) -> Trial | None:
        return next((trial for trial in self.trials if trial.recipe.model == "arx"), None)

    def choose(self, model: str | None, rule: str | None, budget: float) -> Trial:
        """Try ARX, and then the given model or some that suit the data."""
        self.trials = self._best_linear(budget / 2, keeps_history=model in (None, "arx"))
        if linear := self.baseline:
            self.report(f"{describe(linear.recipe)}: {linear.score:.4g}")
        start = {
            "history": linear.recipe.options["history"] if linear else 1,
            "input_delay": self.delay,
        }
        recipes = (
            [Recipe(model, rule, self.given)] if model else self._candidates(start["history"], rule)
        )
        tried: list[Trial] = []
        for recipe in recipes:
            left = budget - (time.monotonic() - self.began)
            if tried and left < 2 * max(trial.seconds for trial in tried):
                break
            share = left / 2.5 if model else budget / FITS_IN_A_BUDGET
            tried.append(self._try(self._completed(recipe, start, share), tolerant=not model))
            self.report(f"{describe(tried[-1].recipe)}: {tried[-1].score:.4g}")
        self.trials += tried
        best = min(tried, key=lambda trial: trial.score)
        if model or not linear:
            return best
        return (
            best if best.score < min(MARGIN * linear.score, linear.score - NEGLIGIBLE) else linear
        )

    def finish(self, trial: Trial) -> tuple[Model, bool]:
        """The model fitted again on all rows, unless it then does worse; and whether it was.

        It keeps the first fit's calibration, as only that comes from rows that it had not seen.
        """
        if trial.model is None:
            raise InputError("Every model diverged. Give --option learning_rate=0.001, say.")
        try:
            whole = trial.recipe.fit(self.data, self.device, validation=self.back)
        except DivergenceError:
            return trial.model, False
        if trial.recipe.model != "arx" and self._errors(whole)[1] > trial.score:
            return trial.model, False
        if isinstance(whole, MotionModel) and isinstance(trial.model, MotionModel):
            whole.adopt_calibration(trial.model)
        return whole, True

    def _best_linear(self, seconds: float, keeps_history: bool) -> list[Trial]:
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
            late = trials and delay == delays[0] and time.monotonic() - self.began > seconds
            if late or order * self.columns > MOST_REGRESSED:
                break
            with warnings.catch_warnings(action="ignore", category=TrainingWarning):
                trials[order, delay] = self._try(
                    Recipe("arx", "closed-form", {"history": order, "input_delay": delay})
                )
        if not trials:
            return []
        best = min(trial.score for trial in trials.values())
        level = (key for key, trial in trials.items() if trial.score <= best + NEGLIGIBLE)
        order, delay = min(level, key=lambda key: (-key[1], key[0]))

        def residual(key: tuple[int, int]) -> float:
            model = trials[key].model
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

    def _candidates(self, order: int, rule: str | None) -> list[Recipe]:
        short = min(max(order, 2), 3, self.orders[-1])
        if self.data.dt is None and self.data.times:
            chosen: list[tuple[str, dict[str, Any]]] = [("diffusion-network", {})]
        elif self.data.frame_shape and self.data.actions:
            chosen = [("latent-frbm", {"history": 1})]
        else:
            # Clean data gains from learning single steps first; noisy data is misled by them.
            first = {
                PRETRAINING: None,
                "learning_rate": float(f"{max(self.scarcity / 200, 1e-3):.1g}"),
            }
            chosen = [
                ("crbm", {"history": short, **first}),
                ("crbm", {"history": short}),
                ("crbm", {"history": min(2 * short, self.orders[-1]), "hidden": 16, **first}),
                ("rnn-rbm", {"history": short, "hidden": 16, "memory": 16}),
            ]
        return [Recipe(model, rule, options | self.given) for model, options in chosen]

    def _completed(self, recipe: Recipe, start: Mapping[str, Any], seconds: float) -> Recipe:
        """With all that was left open settled, so that it no longer depends on the clock."""
        entry = registry.find_model(recipe.model)
        if FED_BACK not in entry.offers:
            return recipe.having(**start)
        density = CONDITIONAL in entry.offers and is_binary(self.data.states)
        rule = recipe.rule or ("cd" if density else "prediction-error")
        horizon = max(min(HORIZON, max(map(len, self.front.states)) // 4), 1)
        recipe = replace(recipe, rule=rule).having(
            **start,
            weight_cost=self.scarcity,
            horizon=horizon if self.data.actions else min(horizon, 8),
        )
        options = dict(recipe.options)
        pretrains = options.get(PRETRAINING, 0) is None
        if pretrains:
            del options[PRETRAINING]
        recipe, updates = replace(recipe, options=options), options.get("updates", TRIAL_UPDATES)
        if not {"epochs", "updates"} & options.keys():
            # Two short fits tell the cost of an update from that of starting and calibrating.
            trials = (
                self._try(recipe.having(updates=n), tolerant=True) for n in (1, TRIAL_UPDATES)
            )
            fixed, longer = (trial.seconds for trial in trials)
            affordable = (
                seconds / (2 if pretrains else 1) / max(longer - fixed, longer / 4) * TRIAL_UPDATES
            )
            updates = int(np.clip(round(0.7 * affordable, -1), FEWEST_UPDATES, MOST_UPDATES))
        return recipe.having(
            updates=updates,
            **{PRETRAINING: min(SINGLE_STEPS * updates, self.rows * 3 // 4)} if pretrains else {},
        )

    def _try(self, recipe: Recipe, tolerant: bool = False) -> Trial:
        began = time.monotonic()
        try:
            model = recipe.fit(self.front, self.device, validation=self.back)
        except DivergenceError:
            if not tolerant:
                raise
            return Trial(recipe, None, self.std * np.nan, math.inf, time.monotonic() - began)
        return Trial(recipe, model, *self._errors(model), time.monotonic() - began)

    def _errors(self, model: Model) -> tuple[Array, float]:
        noisy = model.training["rule"] == "cd" or model.name == "diffusion-network"
        with warnings.catch_warnings(action="ignore", category=TrainingWarning):  # it is scored
            forecast = model.simulate(self.runs, self.warmup, 8 if noisy else 1)
        errors = free_runs.rmse(forecast.mean, self.runs.states)
        score = free_runs.overall(errors / self.std)
        return errors, score if math.isfinite(score) else math.inf


def _check_front(front: Trajectories) -> None:
    """What a model would refuse, said of the rows that it is given and not of the whole file."""
    table = np.hstack([np.concatenate(part) for part in (front.states, front.actions) if part])
    where = "in the first three quarters of the data, from which the models learn"
    for index in np.flatnonzero(np.isnan(table).all(axis=0)):
        raise InputError(
            f"The column {(front.names or range(table.shape[1]))[index]!r} has no value {where}."
        )
    states = table[:, : front.states[0].shape[1]]
    if np.all(np.nanmin(states, axis=0) == np.nanmax(states, axis=0)):
        raise InputError(f"The states never change {where}.")


def describe(recipe: Recipe) -> str:
    return " ".join([recipe.model, *(f"{name}={value}" for name, value in recipe.options.items())])
