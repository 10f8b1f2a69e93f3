"""The search behind `boltzdyn fit`: from recordings to the model that simulates them best."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from boltzdyn.core.model import Model
from boltzdyn.core.signals import Signals
from boltzdyn.data.arrays import from_frames, is_pandas
from boltzdyn.data.schema import Encoding, Schema, is_binary
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import ExtrapolationWarning, InputError, TrainingWarning
from boltzdyn.identification.delays import dead_times
from boltzdyn.identification.diagnostics import Finding, screen
from boltzdyn.identification.effort import Effort
from boltzdyn.identification.holdout import Holdout
from boltzdyn.identification.plants import PlantSearch
from boltzdyn.identification.recipes import Trial
from boltzdyn.models.state_rbm import host
from boltzdyn.options import SeedOptions, checked, checked_threads
from boltzdyn_kernels.cpu.threads import usable_threads

FEWEST_ROWS, MOST_STATES, MOST_ACTIONS, SHORTEST = 20, 12, 24, 8
LONG_DEAD_TIME = 4  # rows


@dataclass(frozen=True, repr=False)
class Identification:
    """The result of `identify`.

    Attributes:
        model: the chosen model, fitted and calibrated.
        trials: all that were tried, the best ARX first if the data allows one.
        chosen: the model's own trial.
        findings: what was wrong with the recordings, or else bears on the model.
        skipped: in words, what a budget left out.
        held_out: some rows on which the candidates were judged, as a trajectory for each free run.
        warmup: the rows of each such trajectory that come before its run.
        is_refitted: whether the model has learned from those rows too.
        is_open: whether all was left to the search, so that no single recipe repeats the model.
        is_repeatable: False if the clock, and not the count of work, ended the search.
    """

    model: Model
    trials: list[Trial]
    chosen: Trial
    findings: list[Finding]
    skipped: list[str]
    held_out: Trajectories
    warmup: int
    is_refitted: bool
    is_open: bool
    is_repeatable: bool

    @property
    def baseline(self) -> Trial | None:
        """The best ARX model."""
        return next((trial for trial in self.trials if trial.recipe.model == "arx"), None)

    def __repr__(self) -> str:
        return f"<Identification: {self.chosen.recipe}, of {len(self.trials)} trials>"


def identify(
    data: Trajectories,
    *,
    validation: Trajectories | None = None,
    budget: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Identification:
    """Find the model that simulates some recordings best, as `boltzdyn fit` does.

    False readings are set aside first. Then linear models and Boltzmann machines are tried, and
    the best are pooled. The same data and seed give the same model, on any number of threads.

    Args:
        data: the recordings.
        validation: other recordings that judge the candidates, in place of held-out rows.
        budget: roughly the most seconds to spend. By default the work is fixed, not the time.
        seed: the seed of all random numbers.
        threads: how many candidates are trained at once.

    Returns:
        The model, with the trials and findings behind it.

    Example:
        >>> from scipy.signal import lfilter
        >>> pump = np.random.default_rng(0).normal(size=200)
        >>> level = lfilter([0, 0.5], [1, -0.8], pump)
        >>> found = bd.identify(bd.Trajectories(level, pump), budget=1)
        >>> bool(found.chosen.score < 1e-3)
        True
    """
    if budget is not None:
        budget = checked("budget", float, {"least": 0, "most": 1e9, "positive": True}, budget)
    return search(data, validation, {"seed": seed}, budget=budget, threads=checked_threads(threads))


def search(
    data: Trajectories,
    validation: Trajectories | None,
    given: Mapping[str, Any],
    model: str | None = None,
    rule: str | None = None,
    *,
    budget: float | None = None,
    device: str = "cpu",
    threads: int | None = None,
    report: Callable[[str], object] = lambda line: None,
) -> Identification:
    """With a model, a rule or their options given, only what they leave open is chosen."""
    screening = screen(_trajectories(data, "data"))
    data, findings = screening.data, [*screening.findings]
    if (rows := sum(map(len, data.states))) < FEWEST_ROWS:
        raise InputError(f"There are {rows} rows, and a fit needs at least {FEWEST_ROWS}.")
    given = _checked(given, data)
    if validation is not None:
        screening = screen(_trajectories(validation, "validation"))
        validation, changes = screening.data, [own for own in screening.findings if own.rows]
        findings += [replace(own, in_validation=True) for own in changes]
    effort = Effort(budget, usable_threads(threads))
    has_feedback = any(own.kind == "feedback" for own in findings)
    is_plant = _is_plant(data)
    is_open = is_plant and not (model or rule or given.keys() - {"seed", "input_delay"})
    with host.backend().active(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ExtrapolationWarning)  # held-out rows may well be unusual
        warnings.simplefilter("ignore", TrainingWarning)
        delays, found = delays_of(data, has_feedback) if is_plant else ([], [])
        if "input_delay" in given:
            delays, found = [given["input_delay"]] * len(delays), []
        if is_open:
            plant = PlantSearch(data, validation, delays, effort, given.get("seed", 0), report)
            fitted, chosen = plant.run(has_feedback)
            trials, (runs, warmup), is_refitted = plant.trials, plant.held_out(), not validation
    if not is_open:
        holdout = Holdout(data, validation, given, delays, device, effort, report)
        fitted, chosen, is_refitted = holdout.run(model, rule)
        trials, runs, warmup = holdout.trials, holdout.runs, holdout.warmup
    skipped = [f"{count} of the {stage}" for stage, count in effort.skipped.items()]
    skipped += ["the end of training"] * effort.was_stopped
    facts = findings + found, skipped, runs, warmup, is_refitted, is_open, not effort.was_stopped
    return Identification(fitted, trials, chosen, *facts)


def delays_of(data: Trajectories, has_feedback: bool) -> tuple[list[int], list[Finding]]:
    """The dead time of each action that changes, and a finding for each long one."""
    with warnings.catch_warnings(action="ignore", category=TrainingWarning):
        schema = Schema.fit(data, Encoding())
    delays, findings = dead_times(Signals(schema, data, 0), has_feedback), []
    for index, delay in zip(
        schema.actions.scaler.kept if schema.actions else (), delays, strict=True
    ):
        if schema.actions and delay >= LONG_DEAD_TIME:
            name = schema.actions.names[index] if schema.actions.names else f"action {index}"
            message = f"The action {name!r} takes {delay} rows to show: it has a dead time."
            findings.append(Finding("dead time", name, None, (), message))
    return delays, findings


def _checked(given: Mapping[str, Any], data: Trajectories) -> dict[str, Any]:
    """The options that the search itself uses, before any model has checked them."""
    given, longest = dict(given), max(map(len, data.states))
    if "seed" in given:
        given["seed"] = SeedOptions(seed=given["seed"]).seed
    delay = checked("input_delay", int, {"least": 0, "most": math.inf}, given.get("input_delay", 0))
    if delay >= longest:
        raise InputError(f"The input delay is {delay} rows, and no recording has over {longest}.")
    return given


def _is_plant(data: Trajectories) -> bool:
    """Whether its states are a few real values, in even steps."""
    states, actions = data.widths
    is_small = states <= MOST_STATES and actions <= MOST_ACTIONS
    is_even = (data.dt is not None or not data.times) and max(map(len, data.states)) >= SHORTEST
    return is_small and is_even and not (data.frame_shape or is_binary(data.states))


def _trajectories(data: Any, name: str) -> Trajectories:
    data = from_frames(data) if is_pandas(data) else data
    if not isinstance(data, Trajectories):
        kind = type(data).__name__
        raise InputError(f"{name} must be boltzdyn.Trajectories or a data frame, not {kind}.")
    return data
