"""Expectation–maximisation as a phase of training. It knows no model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from boltzdyn.errors import DivergenceError
from boltzdyn.models.diffusion.filters import Evidence
from boltzdyn.models.diffusion.increments import Increments, initial_state
from boltzdyn.models.diffusion.initialisation import initial_increments
from boltzdyn.models.diffusion.options import EmOptions
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn.storage import Groups
from boltzdyn.training.loop import Numbers, Phase
from boltzdyn.training.rule import INITIAL_WEIGHTS, host_random
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

ADVICE = "Use fewer hidden units, or set observation_noise; and look for outliers in the data."
TRIAL = 0.25  # the share of the epochs in which all rival starts are followed
FIRST_OBSERVATION_NOISE = 0.5  # times a visible unit's own noise


class EmRule(ABC):
    """Its systems are dataclasses of arrays, of the class `system`."""

    system: type

    def __init__(self, backend: Backend, options: EmOptions, sizes: Any) -> None:
        self.backend, self.options, self.sizes = backend, options, sizes

    @abstractmethod
    def rivals(self, timeline: Steps, random: np.random.Generator) -> list[Any]:
        """The systems with which training begins."""

    @abstractmethod
    def step(
        self, system: Any, timeline: Steps, epoch: int, record: float = -math.inf
    ) -> tuple[Any, Evidence]:
        """A better system, and the evidence under the given one.

        `record` is the highest mean log-likelihood among the systems that led to this one.
        """

    @abstractmethod
    def evidence(self, system: Any, timeline: Steps) -> Evidence:
        """For held-out data."""


class DriftRule(EmRule):
    """For systems with a drift, which begin from guesses at the hidden paths."""

    @abstractmethod
    def start(self, increments: Increments) -> Any:
        """The system that best explains one guess."""

    def starts(self, guesses: Sequence[Increments]) -> list[Any]:
        return [self.start(increments) for increments in guesses]

    def rivals(self, timeline: Steps, random: np.random.Generator) -> list[Any]:
        return self.starts(initial_increments(timeline, self.sizes.hidden, random))

    def _first_view(self, increments: Increments, noise: Array) -> dict[str, Array]:
        """How a first system is observed."""
        visible = noise[: len(noise) - self.sizes.hidden]
        blur = self.sizes.observation_noise * FIRST_OBSERVATION_NOISE * visible
        return {
            "observation_noise": blur,
            **initial_state(increments.before, increments.before[:1]),
        }


class EmPhase(Phase):
    """One system for each class of trajectories. An epoch scores the systems, and improves them.

    Unless it is given a `start`, each class has several `rivals` at first, of which the one with
    the best record goes on. `measure` gives further numbers for the curves.
    """

    def __init__(
        self,
        rule: EmRule,
        data: Sequence[Steps],
        validation: Mapping[int, Steps],
        start: Sequence[Any] = (),
        measure: Callable[[Sequence[Any]], Numbers] = lambda systems: {},
    ) -> None:
        self.rule, self.data, self.validation, self._measure = rule, data, validation, measure
        self.backend, self.epochs = rule.backend, rule.options.epochs
        self.patience, self.rivals = rule.options.patience, [[system] for system in start]
        self.records: Array = np.full((len(data), 1), -np.inf)  # the rivals' best likelihoods
        self._scored: list[Any] = []
        self._evidence: list[Evidence] = []

    def run_epoch(self, epoch: int) -> None:
        rivals = self.rivals or [self._first_systems(timeline) for timeline in self.data]
        records = np.broadcast_to(self.records, (len(rivals), len(rivals[0])))
        steps = [
            [self._step(system, timeline, epoch, best[place]) for place, system in enumerate(own)]
            for own, timeline, best in zip(rivals, self.data, records, strict=True)
        ]
        scores = [
            [_mean([evidence], [timeline]) for _, evidence in own]
            for own, timeline in zip(steps, self.data, strict=True)
        ]
        leaders = np.argmax(scores, axis=1)
        self._scored = _picked(rivals, leaders)
        self._evidence = [evidence for _, evidence in _picked(steps, leaders)]
        self.rivals = [[system for system, _ in own] for own in steps]
        self.records = np.fmax(self.records, scores)
        if epoch >= TRIAL * self.epochs:
            self.rivals = [[system] for system in _picked(self.rivals, self.records.argmax(axis=1))]
            self.records = self.records.max(axis=1, keepdims=True)

    def review(self, epoch: int) -> tuple[Numbers, float]:
        """The score is on `validation` if there is one."""
        systems, score = self._scored, _mean(self._evidence, self.data)
        numbers = {"log_likelihood": score, "collapsed": max(e.collapsed for e in self._evidence)}
        if self.validation:
            found = [self.rule.evidence(systems[i], held) for i, held in self.validation.items()]
            score = _mean(found, list(self.validation.values()))
            numbers["validation_log_likelihood"] = score
        if not math.isfinite(score):
            raise DivergenceError(epoch, "the likelihood", ADVICE)
        return numbers | self._measure(systems), -score

    def parameters(self) -> dict[str, Array]:
        return stacked(self._scored) if self._scored else {}

    def snapshot(self) -> Groups:
        rivals = stacked(list(chain(*self.rivals)))
        return {"records": {"likelihoods": self.records}, "rivals": rivals}

    def restore(self, groups: Groups, epoch: int) -> None:
        self.records = groups["records"]["likelihoods"]
        rivals, each = unstacked(self.rule.system, groups["rivals"]), self.records.shape[1]
        self.rivals = [rivals[first : first + each] for first in range(0, len(rivals), each)]

    def _first_systems(self, timeline: Steps) -> list[Any]:
        random = host_random(self.rule.options.seed, INITIAL_WEIGHTS)
        return [_contiguous(system) for system in self.rule.rivals(timeline, random)]

    def _step(
        self, system: Any, timeline: Steps, epoch: int, record: float
    ) -> tuple[Any, Evidence]:
        try:
            with np.errstate(all="ignore"):
                better, evidence = self.rule.step(system, timeline, epoch, record)
        except np.linalg.LinAlgError as error:
            raise DivergenceError(epoch, "the hidden paths", ADVICE) from error
        for name, values in vars(better).items():
            if not np.isfinite(values).all():
                raise DivergenceError(epoch, name, ADVICE)
        return _contiguous(better), evidence


def stacked(systems: Sequence[Any]) -> dict[str, Array]:
    return {name: np.stack([vars(system)[name] for system in systems]) for name in vars(systems[0])}


def unstacked(system: type, arrays: Mapping[str, Array]) -> list[Any]:
    members = zip(*arrays.values(), strict=True)
    return [system(**dict(zip(arrays, values, strict=True))) for values in members]


def _picked(choices: Sequence[Sequence[Any]], picks: Array) -> list[Any]:
    return [own[pick] for own, pick in zip(choices, picks, strict=True)]


def _contiguous(system: Any) -> Any:
    """As a checkpoint gives it back, for a product's rounding may depend on the layout."""
    return type(system)(**{name: np.ascontiguousarray(a) for name, a in vars(system).items()})


def _mean(found: Sequence[Evidence], timelines: Sequence[Steps]) -> float:
    pairs = zip(found, timelines, strict=True)
    return float(np.concatenate([own.values[timeline.scored] for own, timeline in pairs]).mean())
