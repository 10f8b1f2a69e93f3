"""One call of `fit`: its data on the device, and the watch that is kept over training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from boltzdyn.core.model import Result, fingerprint
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import check_size
from boltzdyn.errors import InputError
from boltzdyn.models.transition.calibration import errors, thinned
from boltzdyn.models.transition.entries import GIBBS
from boltzdyn.models.transition.predictor import TARGETS, Predictor, Target, TransitionNetwork
from boltzdyn.models.transition.windows import Transitions
from boltzdyn.registry import RuleEntry
from boltzdyn.training.checkpoints import Checkpoints
from boltzdyn.training.loop import Supervision, Trainer
from boltzdyn.training.rule import INITIAL_WEIGHTS, Rule, host_random
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

PROBE_CASES = 100
LARGEST_ERROR = 1e4  # times that of predicting the mean


@dataclass
class Fitting:
    data: Transitions
    validation: Transitions | None
    monitor: Transitions | None
    rule: RuleEntry
    options: Any  # the rule's
    settings: dict[str, Any]  # all that a checkpoint must agree on, besides the data
    checkpoint: Path | None
    checkpoint_seconds: float
    report: Callable[[str], object]
    result: Result

    def __post_init__(self) -> None:
        for name in ("data", "validation", "monitor"):
            given = getattr(self, name)
            if given and not len(given.positions()):
                raise InputError(
                    f"{name} holds no transition: that takes {given.rows_needed()} consecutive "
                    "rows without a missing value. Shorten the history, or give more rows."
                )

    def initial(self, parameters: Mapping[str, Parameter]) -> dict[str, Array]:
        for name, parameter in parameters.items():
            check_size(name, parameter)
        random = host_random(self.options.seed, INITIAL_WEIGHTS)
        return {name: parameter.initial(random) for name, parameter in parameters.items()}

    def train(
        self,
        parameters: Mapping[str, Parameter],
        predictor: Callable[[Mapping[str, Weights], int], Predictor],
        start: Mapping[str, Array] | None = None,
    ) -> None:
        """Run the rule. The result holds the last good weights even if that fails."""
        network = TransitionNetwork(self.data.backend, start or self.initial(parameters), predictor)
        trainer = Trainer(
            network, parameters, self.rule.implementation()(self.options, network), self.data
        )
        supervision = self._supervision("")
        supervision.measure = lambda: self._measure(network)
        supervision.find_fault = lambda: self._find_fault(network, trainer.positions)
        try:
            trainer.run(supervision)
        finally:
            if trainer.progress.epoch:
                self.result.arrays, self.result.curves = trainer.kept, trainer.progress.curves
                self.result.seconds += trainer.progress.seconds

    def pretrain(
        self, model: Any, parameters: Mapping[str, Parameter], rule: Rule
    ) -> dict[str, Array]:
        """Run an earlier phase, which has checkpoints of its own."""
        trainer = Trainer(model, parameters, rule, self.data)
        trainer.run(self._supervision(".pretraining"))
        self.result.seconds += trainer.progress.seconds
        return trainer.kept

    def _squares(
        self,
        network: TransitionNetwork[Predictor],
        data: Transitions,
        target: Target,
        reconstruct: bool = False,
    ) -> Array:
        """Each unit's mean squared error, in the model's units."""
        chunks = errors(network, target, getattr(self.options, "k", 1), data, reconstruct)
        squares = np.concatenate([error * error for _, error in chunks])
        return np.asarray(squares.mean(axis=0, dtype=float))

    def _supervision(self, phase: str) -> Supervision:
        checkpoints = None
        if self.checkpoint is not None:
            path = self.checkpoint.with_stem(self.checkpoint.stem + phase)
            checkpoints = Checkpoints(path, {**self.settings, "data": self._fingerprint()})
        return Supervision(
            report=self.report, checkpoints=checkpoints, checkpoint_seconds=self.checkpoint_seconds
        )

    def _fingerprint(self) -> str:
        read = filter(None, (self.data, self.validation if self.options.patience else None))
        # Rounded, as another processor may resume the run.
        scales = [f"{x:.5e}" for scaler in self.data.scalers.values() for x in scaler.scale]
        return fingerprint([*(p for data in read for p in data.pieces()), np.array(scales, bytes)])

    def _measure(self, network: TransitionNetwork[Predictor]) -> dict[str, float]:
        """The monitor's errors in the user's units, and a score that depends on no units."""
        numbers = {}
        kinds = {"sse": False} | ({"reconstruction_sse": True} if self.rule.needs == GIBBS else {})
        if self.monitor:
            for target, kind in product(TARGETS, kinds):
                scaler = self.data.scalers[target]
                squares = self._squares(network, self.monitor, target, kinds[kind])
                numbers[f"{target}_{kind}"] = float(squares @ scaler.scale[scaler.kept] ** 2)
        if self.validation and self.options.patience:
            state, action = (
                self._squares(network, self.validation, target).sum()
                / self.data.scalers[target].total_variance
                for target in TARGETS
            )
            if not np.isfinite(state * action):
                raise InputError("The errors on validation overflow. Is it in the units of data?")
            numbers["validation_score"] = float(np.sqrt(state * action))
        return numbers

    def _find_fault(self, network: TransitionNetwork[Predictor], positions: Array) -> str | None:
        batch = next(self.data.chunks(thinned(positions, PROBE_CASES)))
        predictor = network.clamp(batch)
        for target in TARGETS:
            scaler = self.data.scalers[target]
            mean = predictor.infer(target).astype(float) - scaler.forward(scaler.mean)
            if not np.sum(mean**2) / batch.size < LARGEST_ERROR * scaler.total_variance:
                return f"the {target}s predicted through {target}_weights"
        return None
