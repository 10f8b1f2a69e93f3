"""The phases of a static model, and the watch that is kept over them."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from boltzdyn.energy.machine import Machine
from boltzdyn.energy.store import ParameterStore
from boltzdyn.errors import TrainingWarning
from boltzdyn.models.static import gaussian
from boltzdyn.models.static.cases import Cases
from boltzdyn.models.static.modes import Modes, can_jump, find_modes
from boltzdyn.models.static.posterior import Posterior
from boltzdyn.models.static.rules import health
from boltzdyn.models.static.rules.chains import ContrastiveDivergence
from boltzdyn.training.gradient import GradientPhase
from boltzdyn.training.phases import Training
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

PROBE_CASES, FILLING_SWEEPS = 2000, 20

Measure = Callable[[Any, Array], dict[str, float]]  # of a machine on some cases


@dataclass
class Phases:
    """`arrays` holds the last good parameters of every phase so far, even after a failure."""

    training: Training
    data: Cases
    validation: Cases | None
    monitor: Cases | None
    centred: bool
    measure: Measure
    arrays: dict[str, Array]
    begun: int = 0  # phases so far; each draws its first weights from a stream of its own
    modes: Modes | None = None  # of the last phase's states

    @property
    def is_warm(self) -> bool:
        return bool(self.training.start)

    def store(self, start: Mapping[str, Array] | None = None) -> ParameterStore:
        """For a new phase. It holds what earlier ones learned, and draws the rest."""
        self.begun += 1
        random = self.training.random(self.begun)
        return ParameterStore(self.data.backend, {**self.arrays, **(start or {})}, random)

    def rule(self, machine: Machine, rate_scale: float = 1.0) -> Any:
        options = self.training.options
        options = replace(options, learning_rate=rate_scale * options.learning_rate)
        return self.training.rule.implementation()(options, machine, self.centred)

    def train(self, machine: Machine, rule: Any = None, phase: str = "") -> None:
        """Train on `data`. A named phase has checkpoints of its own."""
        probe, rule = _probe(self.data), rule or self.rule(machine)
        if not self.is_warm:
            machine.prepare(probe)
        rule.prepare(machine, probe, not self.is_warm, self.data.whitening is not None)
        probes = [own and _probe(own) for own in (self.validation, self.monitor)]
        measure = partial(self._measure, machine, bool(rule.options.patience), *probes)
        self.training.arrays = self.arrays
        gradient = GradientPhase(machine, machine.store.parameters, rule, self.data, measure)
        for name, values in self.training.run(gradient, phase).best.items():
            machine.backend.write(machine.weights[name].values, values)
        machine.observe(probe, 1.0)  # AIS starts from these centres
        self.arrays |= machine.store.download()
        draws = Draws.seeded(machine.backend, 0)
        if can_jump(machine):
            self.modes = find_modes(machine, machine.complete(probe, draws))
        troubles = [*health.unit_troubles(machine, probe)]
        if issubclass(self.training.rule.implementation(), ContrastiveDivergence):
            troubles += health.mixing_troubles(machine, probe, draws, getattr(rule, "jumps", None))
        for trouble in troubles:
            warnings.warn(f"{phase}: {trouble}" if phase else trouble, TrainingWarning, 4)

    def ascend(self, machine: Machine, grey: bool) -> None:
        """Replace the cases by the machine's features, for the layer above it to learn from."""

        def raised(cases: Cases) -> Cases:
            backend, draws = cases.backend, Draws.seeded(cases.backend, 0)
            posterior, whole = Posterior(machine, cases.whitening, draws), cases.chunks()
            if cases.has_gaps:
                filled = (posterior.means(backend.download(c), FILLING_SWEEPS, 1) for c in whole)
                whole = (cases.whitened(backend.upload(own)) for own in filled)
            return Cases(backend, [backend.download(machine.features(c)) for c in whole], grey=grey)

        self.data = raised(self.data)
        self.validation, self.monitor = (c and raised(c) for c in (self.validation, self.monitor))

    def _measure(
        self, machine: Machine, stops: bool, validation: Any, monitor: Any
    ) -> dict[str, float]:
        numbers = {} if validation is None else self.measure(machine, validation)
        if monitor is not None:
            numbers |= {
                f"monitor_{n}": value for n, value in self.measure(machine, monitor).items()
            }
        dropped = {"monitor_validation_score", *([] if stops else ["validation_score"])}
        return {name: value for name, value in numbers.items() if name not in dropped}


def _probe(cases: Cases) -> Array:
    """Some cases to measure on, with the columns' means or a Gaussian's in their gaps."""
    some = cases.subsample(min(PROBE_CASES, len(cases.positions)))
    if cases.has_gaps and (whitening := cases.whitening) is not None:
        filled, _ = gaussian.posterior(cases.backend.download(some), whitening @ whitening.T)
        return cases.backend.upload(filled @ whitening)
    missing = np.isnan(some)
    means = np.where(missing, 0, some).sum(axis=0) / np.maximum((~missing).sum(axis=0), 1)
    return np.where(missing, means.astype(some.dtype), some)
