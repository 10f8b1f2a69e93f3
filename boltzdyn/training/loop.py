"""The training loop, which knows no model and no rule."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from boltzdyn.energy.parameters import Parameter
from boltzdyn.errors import DivergenceError
from boltzdyn.options import TrainingOptions
from boltzdyn.training.checkpoints import Checkpoints, Progress
from boltzdyn.training.optimiser import Optimiser
from boltzdyn.training.rule import BATCH_ORDER, Rule, TrainingData, TrainingState, host_random
from boltzdyn.training.termination import deferred_termination
from boltzdyn_kernels import philox, updates
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

LARGEST_WEIGHT = 1e6  # in standardised units, so far beyond any use
REPORT_SECONDS = 10.0


@dataclass
class Supervision:
    """What watches over a run.

    Attributes:
        measure: gives the numbers to keep after each epoch. Lower is better for the one named
            `validation_score`, and where there is one the best epoch's weights are the result.
        find_fault: names a parameter that has gone wrong although it is finite, as normalised
            weights always are.
        restored: is called once the weights have been set from a checkpoint.
        report: takes a line of progress, now and then.
    """

    measure: Callable[[], dict[str, float]] = dict
    find_fault: Callable[[], str | None] = lambda: None
    report: Callable[[str], object] = lambda line: None
    restored: Callable[[], object] = lambda: None
    checkpoints: Checkpoints | None = None
    checkpoint_seconds: float = 30.0


class Trainer:
    """One run. `kept` holds its result so far, on the host, also after a divergence."""

    def __init__(
        self, model: Any, parameters: Mapping[str, Parameter], rule: Rule, data: TrainingData
    ) -> None:
        self.model, self.rule, self.options = model, rule, rule.options
        self.backend = data.backend
        self.weights: Mapping[str, Weights] = model.weights
        self.positions = data.training_positions(rule.steps_ahead)
        cases = getattr(data, "each_epoch", len(self.positions))
        self._starts = np.arange(0, cases, self.options.batch_size)
        self._sizes = np.diff(self._starts, append=cases)
        self._order = self.backend.zeros(cases, dtype=np.int64)
        self._schedule = self.backend.zeros(len(self._sizes), updates.SETTINGS)
        clock = self.backend.upload(philox.new_clock(self.options.seed), np.uint32)
        self.state = TrainingState(
            data, Optimiser(self.options, parameters, self.weights), clock, 0
        )
        self.progress = Progress()
        self.kept = self._download_weights()

    def run(self, supervision: Supervision) -> None:
        checkpoints = supervision.checkpoints
        if checkpoints and (stored := checkpoints.load()):
            self._restore(*stored)
            supervision.restored()
            supervision.report(f"resuming after epoch {self.progress.epoch}")
        saved = reported = time.monotonic()
        with deferred_termination(enabled=checkpoints is not None) as termination:
            while not self._finished():
                began = time.monotonic()
                self.train_epoch()
                self._review(supervision)
                now, stop = time.monotonic(), termination.requested
                due = stop or self._finished() or now - saved >= supervision.checkpoint_seconds
                if checkpoints and due:
                    checkpoints.save(self.progress, self._snapshot())
                    saved = now
                if stop:
                    break
                if now - reported >= REPORT_SECONDS and self.progress.epoch > 1:  # 1 compiles
                    supervision.report(self._summary(now - began))
                    reported = now

    def train_epoch(self) -> None:
        """Two uploads, then every batch without a word to the host."""
        backend, state, epoch = self.backend, self.state, self.progress.epoch
        began = backend.seconds()
        random = host_random(self.options.seed, BATCH_ORDER, epoch)
        backend.write(self._order, random.permutation(self.positions)[: len(self._order)])
        backend.write(self._schedule, state.optimiser.schedule(epoch, self._sizes))
        self.progress.epoch += 1
        for start in self._starts.tolist():
            backend.run(updates.advance, 1, state.clock, state.optimiser.settings, self._schedule)
            state.step += 1
            batch = state.data.batch(self._order[start : start + self.options.batch_size])
            try:
                self.rule.step(self.model, batch, state)
            except np.linalg.LinAlgError as error:
                raise DivergenceError(epoch + 1, "a covariance", _advice(self.options)) from error
        # Reading `values` settles the normalisation, so a checkpoint changes no rounding.
        for name, weights in self.weights.items():
            if not -LARGEST_WEIGHT < weights.values.min() <= weights.values.max() < LARGEST_WEIGHT:
                raise DivergenceError(self.progress.epoch, name, _advice(self.options))
        self.progress.seconds += backend.seconds() - began

    def _review(self, supervision: Supervision) -> None:
        if fault := supervision.find_fault():
            raise DivergenceError(self.progress.epoch, fault, _advice(self.options))
        progress, numbers = self.progress, supervision.measure()
        progress.curves.append({"epoch": progress.epoch, **numbers})
        score = numbers.get("validation_score")
        best = math.inf if progress.best_score is None else progress.best_score
        if score is None or score < best:
            progress.best_epoch, progress.best_score = progress.epoch, score
            self.kept = self._download_weights()

    def _finished(self) -> bool:
        waited = self.progress.epoch - self.progress.best_epoch
        return self.progress.epoch >= self.options.epochs or 0 < self.options.patience <= waited

    def _summary(self, epoch_seconds: float) -> str:
        epoch, epochs = self.progress.epoch, self.options.epochs
        numbers = self.progress.curves[-1]
        parts = [f"epoch {epoch}/{epochs}", f"{epoch_seconds * (epochs - epoch):.0f} s left"]
        shown = [name for name in numbers if name != "epoch" and "reconstruction" not in name]
        return ", ".join(parts + [f"{name} {numbers[name]:.4g}" for name in shown])

    def _download_weights(self) -> dict[str, Array]:
        return {name: self.backend.download(w.values) for name, w in self.weights.items()}

    def _device_arrays(self) -> dict[str, Array]:
        groups = {
            "weights": {name: weights.values for name, weights in self.weights.items()},
            "moments": self.state.optimiser.moments,
            "rule": self.rule.arrays,
        }
        return {
            f"{group}/{name}": groups[group][name] for group in groups for name in groups[group]
        }

    def _snapshot(self) -> dict[str, Array]:
        arrays = {name: self.backend.download(a) for name, a in self._device_arrays().items()}
        if self.progress.best_epoch < self.progress.epoch:
            arrays |= {f"best/{name}": values for name, values in self.kept.items()}
        return arrays

    def _restore(self, progress: Progress, arrays: Mapping[str, Array]) -> None:
        self.progress = progress
        for name, array in self._device_arrays().items():
            self.backend.write(array, arrays[name])
        self.kept = {n: arrays.get(f"best/{n}", arrays[f"weights/{n}"]) for n in self.weights}
        self.state.step = progress.epoch * len(self._sizes)
        self.backend.write(self.state.clock, philox.new_clock(self.options.seed, self.state.step))


def _advice(options: TrainingOptions) -> str:
    return "; or ".join(options.remedies()) + "."
