"""One call of a static model's `fit`: its phases, and the watch that is kept over them."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from boltzdyn.core.model import Result
from boltzdyn.energy import chains
from boltzdyn.energy.machine import Machine
from boltzdyn.energy.store import ParameterStore
from boltzdyn.errors import TrainingWarning
from boltzdyn.models.static.cases import Cases
from boltzdyn.models.static.rules import health
from boltzdyn.models.static.rules.chains import ContrastiveDivergence
from boltzdyn.registry import RuleEntry
from boltzdyn.training.checkpoints import Checkpoints
from boltzdyn.training.loop import Supervision, Trainer
from boltzdyn.training.rule import INITIAL_WEIGHTS, Rule, host_random
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

PROBE_CASES, FILLING_SWEEPS = 2000, 20

Measure = Callable[[Any, Array], dict[str, float]]  # of a machine on some cases


@dataclass
class Phases:
    """`arrays` holds the last good parameters of every phase so far, even after a failure."""

    data: Cases
    validation: Cases | None
    entry: RuleEntry
    options: Any  # the rule's
    centred: bool
    measure: Measure
    settings: dict[str, Any]  # all that a checkpoint must agree on
    checkpoint: Path | None
    checkpoint_seconds: float
    report: Callable[[str], object]
    result: Result
    arrays: dict[str, Array] = field(default_factory=dict)
    _phases: int = 0

    def store(self, start: Mapping[str, Array] | None = None) -> ParameterStore:
        """For a new phase. It holds what earlier ones learned, and draws the rest."""
        self._phases += 1
        random = host_random(getattr(self.options, "seed", 0), INITIAL_WEIGHTS, self._phases)
        return ParameterStore(self.data.backend, {**self.arrays, **(start or {})}, random)

    def rule(self, machine: Machine, rate_scale: float = 1.0) -> Any:
        options = replace(self.options, learning_rate=rate_scale * self.options.learning_rate)
        return self.entry.implementation()(options, machine, self.centred)

    def train(self, machine: Machine, rule: Rule | None = None, phase: str = "") -> None:
        """Train on `data`. A named phase has checkpoints of its own."""
        probe, rule = _probe(self.data), rule or self.rule(machine)
        machine.prepare(probe)
        trainer = Trainer(machine, machine.store.parameters, rule, self.data)
        supervision = Supervision(report=self.report, checkpoint_seconds=self.checkpoint_seconds)
        if self.checkpoint is not None:
            path = self.checkpoint.with_stem(".".join(filter(None, (self.checkpoint.stem, phase))))
            supervision.checkpoints = Checkpoints(path, self.settings)
        if self.validation:
            held_out = _probe(self.validation)
            supervision.measure = lambda: self._measure(machine, held_out, rule.options.patience)
        try:
            trainer.run(supervision)
        finally:
            if trainer.progress.epoch:
                self.arrays |= trainer.kept
                done = len(self.result.curves)
                self.result.curves += [
                    {**numbers, "epoch": done + numbers["epoch"]}
                    for numbers in trainer.progress.curves
                ]
                self.result.seconds += trainer.progress.seconds
        for name, values in trainer.kept.items():
            machine.backend.write(machine.weights[name].values, values)
        machine.observe(probe, 1.0)  # AIS starts from these centres
        self.arrays |= machine.store.download()
        troubles = [*health.unit_troubles(machine, probe)]
        if issubclass(self.entry.implementation(), ContrastiveDivergence):
            troubles += health.mixing_troubles(machine, probe, Draws.seeded(machine.backend, 0))
        for trouble in troubles:
            warnings.warn(f"{phase}: {trouble}" if phase else trouble, TrainingWarning, 4)

    def ascend(self, machine: Machine, grey: bool) -> None:
        """Replace the cases by the machine's features, for the layer above it to learn from."""

        def raised(cases: Cases) -> Cases:
            backend, draws = cases.backend, Draws.seeded(cases.backend, 0)
            whole = (chains.fill(machine, chunk, draws, FILLING_SWEEPS) for chunk in cases.chunks())
            return Cases(backend, [backend.download(machine.features(c)) for c in whole], grey=grey)

        self.data, self.validation = raised(self.data), self.validation and raised(self.validation)

    def _measure(self, machine: Machine, cases: Array, patience: int) -> dict[str, float]:
        numbers = self.measure(machine, cases)
        return (
            numbers if patience else {n: v for n, v in numbers.items() if n != "validation_score"}
        )


def _probe(cases: Cases) -> Array:
    """Some cases to measure on, with the columns' means in their gaps."""
    some = cases.subsample(min(PROBE_CASES, len(cases.positions)))
    missing = np.isnan(some)
    means = np.where(missing, 0, some).sum(axis=0) / np.maximum((~missing).sum(axis=0), 1)
    return np.where(missing, means.astype(some.dtype), some)
