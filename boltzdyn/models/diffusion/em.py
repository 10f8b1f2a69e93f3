"""The loop of expectation–maximisation, which knows no model."""

import math
import time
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
from boltzdyn.training.checkpoints import Checkpoints, Progress
from boltzdyn.training.loop import REPORT_SECONDS
from boltzdyn.training.rule import INITIAL_WEIGHTS, host_random
from boltzdyn.training.termination import deferred_termination
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

ADVICE = "Use fewer hidden units, or set observation_noise; and look for outliers in the data."
TRIAL = 0.25  # the share of the epochs in which all first guesses are followed
FIRST_OBSERVATION_NOISE = 0.5  # times a visible unit's own noise


class EmRule(ABC):
    """Its systems are dataclasses of arrays, of the class `system`."""

    system: type

    def __init__(self, backend: Backend, options: EmOptions, sizes: Any) -> None:
        self.backend, self.options, self.sizes = backend, options, sizes

    @abstractmethod
    def start(self, increments: Increments) -> Any:
        """The system that best explains a guess at the hidden paths."""

    @abstractmethod
    def step(self, system: Any, timeline: Steps, epoch: int) -> tuple[Any, Evidence]:
        """A better system, and the evidence under the given one."""

    @abstractmethod
    def evidence(self, system: Any, timeline: Steps) -> Evidence:
        """For held-out data."""

    def _first_view(self, increments: Increments, noise: Array) -> dict[str, Array]:
        """How a first system is observed."""
        visible = noise[: len(noise) - self.sizes.hidden]
        blur = self.sizes.observation_noise * FIRST_OBSERVATION_NOISE * visible
        return {
            "observation_noise": blur,
            **initial_state(increments.before, increments.before[:1]),
        }


class EmRun:
    """One system for each class of trajectories. `kept` are those of the best epoch so far.

    An epoch scores the systems, on `validation` if there is one, and then improves them. At first
    each class has several `rivals`, of which the one with the best record goes on.
    """

    def __init__(
        self, rule: EmRule, data: Sequence[Steps], validation: Mapping[int, Steps]
    ) -> None:
        self.rule, self.data, self.validation = rule, data, validation
        self.progress = Progress()
        self.rivals: list[list[Any]] = []
        self.records: Array = np.full((len(data), 1), -np.inf)  # the rivals' best likelihoods
        self.kept: list[Any] = []

    def run(
        self, checkpoints: Checkpoints | None, seconds: float, report: Callable[[str], object]
    ) -> None:
        if checkpoints and (stored := checkpoints.load()):
            self._restore(*stored)
            report(f"resuming after epoch {self.progress.epoch}")
        epochs, progress = self.rule.options.epochs, self.progress
        saved = reported = time.monotonic()
        with deferred_termination(enabled=checkpoints is not None) as termination:
            while progress.epoch < epochs:
                self._epoch()
                now, stop = time.monotonic(), termination.requested
                if checkpoints and (stop or progress.epoch == epochs or now - saved >= seconds):
                    checkpoints.save(progress, self._snapshot())
                    saved = now
                if stop:
                    break
                if now - reported >= REPORT_SECONDS and progress.epoch > 1:  # 1 compiles
                    numbers = list(progress.curves[-1].items())[1:]
                    parts = ", ".join(f"{name} {value:.4g}" for name, value in numbers)
                    report(f"epoch {progress.epoch}/{epochs}, {parts}")
                    reported = now

    def _epoch(self) -> None:
        clock, progress = self.rule.backend.seconds, self.progress
        began, epoch = clock(), progress.epoch + 1
        rivals = self.rivals or [self._guesses(timeline) for timeline in self.data]
        steps = [
            [self._step(system, timeline, epoch) for system in own]
            for own, timeline in zip(rivals, self.data, strict=True)
        ]
        scores = [
            [_mean([evidence], [timeline]) for _, evidence in own]
            for own, timeline in zip(steps, self.data, strict=True)
        ]
        leaders = np.argmax(scores, axis=1)
        self.rivals = [[system for system, _ in own] for own in steps]
        self.records = np.fmax(self.records, scores)
        if epoch >= TRIAL * self.rule.options.epochs:
            self.rivals = [[system] for system in _picked(self.rivals, self.records.argmax(axis=1))]
            self.records = self.records.max(axis=1, keepdims=True)
        progress.seconds += clock() - began
        self._review(
            _picked(rivals, leaders), [evidence for _, evidence in _picked(steps, leaders)]
        )

    def _review(self, systems: list[Any], found: list[Evidence]) -> None:
        progress, score = self.progress, _mean(found, self.data)
        epoch, collapsed = progress.epoch + 1, max(evidence.collapsed for evidence in found)
        numbers = {"epoch": epoch, "log_likelihood": score, "collapsed": collapsed}
        if self.validation:
            found = [self.rule.evidence(systems[i], held) for i, held in self.validation.items()]
            score = _mean(found, list(self.validation.values()))
            numbers["validation_log_likelihood"] = score
        if not math.isfinite(score):
            raise DivergenceError(epoch, "the likelihood", ADVICE)
        if progress.best_score is None or -score < progress.best_score:
            progress.best_epoch, progress.best_score, self.kept = epoch, -score, systems
        progress.epoch = epoch
        progress.curves.append(numbers)

    def _guesses(self, timeline: Steps) -> list[Any]:
        rule = self.rule
        random = host_random(rule.options.seed, INITIAL_WEIGHTS)
        guesses = initial_increments(timeline, rule.sizes.hidden, random)
        return [_contiguous(rule.start(increments)) for increments in guesses]

    def _step(self, system: Any, timeline: Steps, epoch: int) -> tuple[Any, Evidence]:
        try:
            with np.errstate(all="ignore"):
                better, evidence = self.rule.step(system, timeline, epoch)
        except np.linalg.LinAlgError as error:
            raise DivergenceError(epoch, "the hidden paths", ADVICE) from error
        for name, values in vars(better).items():
            if not np.isfinite(values).all():
                raise DivergenceError(epoch, name, ADVICE)
        return _contiguous(better), evidence

    def _snapshot(self) -> dict[str, Array]:
        groups = {"rivals": list(chain(*self.rivals)), "best": self.kept}
        return {"records": self.records} | {
            f"{group}/{name}": values
            for group, systems in groups.items()
            for name, values in stacked(systems).items()
        }

    def _restore(self, progress: Progress, arrays: Mapping[str, Array]) -> None:
        def systems(group: str) -> list[Any]:
            own = {n.removeprefix(group): a for n, a in arrays.items() if n.startswith(group)}
            return unstacked(self.rule.system, own)

        self.progress, self.records, self.kept = progress, arrays["records"], systems("best/")
        rivals, each = systems("rivals/"), self.records.shape[1]
        self.rivals = [rivals[first : first + each] for first in range(0, len(rivals), each)]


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
