"""The loop of expectation–maximisation, which knows no model."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from boltzdyn.data.timeline import Timeline
from boltzdyn.errors import DivergenceError
from boltzdyn.inference.beliefs import Evidence
from boltzdyn.learning.checkpoints import Checkpoints, Progress
from boltzdyn.learning.loop import REPORT_SECONDS
from boltzdyn.learning.termination import deferred_termination
from boltzdyn.options.continuous import EmOptions
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

ADVICE = "Use fewer hidden units, or set observation_noise; and look for outliers in the data."
TRIAL_EPOCHS = 5  # that each first guess is given before the best is chosen


class EmRule(ABC):
    """Its systems are dataclasses of arrays, of the class `system`."""

    system: type

    def __init__(self, backend: Backend, options: EmOptions, sizes: Any) -> None:
        self.backend, self.options, self.sizes = backend, options, sizes

    @abstractmethod
    def guesses(self, timeline: Timeline) -> list[Any]:
        """Systems to start from."""

    @abstractmethod
    def step(self, system: Any, timeline: Timeline, epoch: int) -> tuple[Any, Evidence]:
        """A better system, and the evidence under the given one."""

    @abstractmethod
    def evidence(self, system: Any, timeline: Timeline) -> Evidence:
        """For held-out data."""


class EmRun:
    """One system for each class of trajectories. `kept` are those of the best epoch so far.

    An epoch scores the systems, on `validation` if there is one, and then improves them.
    """

    def __init__(
        self, rule: EmRule, data: Sequence[Timeline], validation: Mapping[int, Timeline]
    ) -> None:
        self.rule, self.data, self.validation = rule, data, validation
        self.progress = Progress()
        self.systems: list[Any] = []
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
        began, progress, epoch = time.perf_counter(), self.progress, self.progress.epoch + 1
        systems = self.systems or [self._start(timeline) for timeline in self.data]
        steps = [self._step(*pair, epoch) for pair in zip(systems, self.data, strict=True)]
        progress.seconds += time.perf_counter() - began

        score = _mean([evidence for _, evidence in steps], self.data)
        numbers = {"epoch": epoch, "log_likelihood": score}
        if self.validation:
            found = [self.rule.evidence(systems[i], held) for i, held in self.validation.items()]
            score = _mean(found, list(self.validation.values()))
            numbers["validation_log_likelihood"] = score
        if not math.isfinite(score):
            raise DivergenceError(epoch, "the likelihood", ADVICE)
        numbers["collapsed"] = max(evidence.collapsed for _, evidence in steps)
        if progress.best_score is None or -score < progress.best_score:
            progress.best_epoch, progress.best_score, self.kept = epoch, -score, systems
        progress.epoch, self.systems = epoch, [system for system, _ in steps]
        progress.curves.append(numbers)

    def _start(self, timeline: Timeline) -> Any:
        systems, scores = self.rule.guesses(timeline), [0.0]
        for _ in range(min(TRIAL_EPOCHS, self.rule.options.epochs) if len(systems) > 1 else 0):
            steps = [self._step(system, timeline, 1) for system in systems]
            systems = [system for system, _ in steps]
            scores = [_mean([evidence], [timeline]) for _, evidence in steps]
        return systems[np.argmax(scores)]

    def _step(self, system: Any, timeline: Timeline, epoch: int) -> tuple[Any, Evidence]:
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
        return {
            f"{group}/{name}": values
            for group, systems in (("latest", self.systems), ("best", self.kept))
            for name, values in stacked(systems).items()
        }

    def _restore(self, progress: Progress, arrays: Mapping[str, Array]) -> None:
        def systems(group: str) -> list[Any]:
            own = {n.removeprefix(group): a for n, a in arrays.items() if n.startswith(group)}
            return unstacked(self.rule.system, own)

        self.progress, self.systems, self.kept = progress, systems("latest/"), systems("best/")


def stacked(systems: Sequence[Any]) -> dict[str, Array]:
    return {name: np.stack([vars(system)[name] for system in systems]) for name in vars(systems[0])}


def unstacked(system: type, arrays: Mapping[str, Array]) -> list[Any]:
    members = zip(*arrays.values(), strict=True)
    return [system(**dict(zip(arrays, values, strict=True))) for values in members]


def _contiguous(system: Any) -> Any:
    """As a checkpoint gives it back, for a product's rounding may depend on the layout."""
    return type(system)(**{name: np.ascontiguousarray(a) for name, a in vars(system).items()})


def _mean(found: Sequence[Evidence], timelines: Sequence[Timeline]) -> float:
    pairs = zip(found, timelines, strict=True)
    return float(np.concatenate([own.values[timeline.scored] for own, timeline in pairs]).mean())
