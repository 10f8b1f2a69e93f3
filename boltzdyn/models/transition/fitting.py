"""The phases of a transition model, and the watch that is kept over them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from boltzdyn.core.calibration import thinned
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import check_size
from boltzdyn.errors import InputError
from boltzdyn.models.transition.entries import GIBBS
from boltzdyn.models.transition.leverage import errors
from boltzdyn.models.transition.predictor import Predictor, Target, TransitionNetwork
from boltzdyn.models.transition.windows import Transitions
from boltzdyn.training.gradient import GradientPhase
from boltzdyn.training.phases import Training, fingerprint
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

PROBE_CASES = 100
LARGEST_ERROR = 1e4  # times that of predicting the mean


@dataclass
class Fitting:
    """A fit's data on the device. The action is among the `targets` only if the data has one."""

    training: Training
    options: Any  # the rule's, suited to the data
    data: Transitions
    validation: Transitions | None
    monitor: Transitions | None
    targets: tuple[Target, ...]

    def __post_init__(self) -> None:
        for name in ("data", "validation", "monitor"):
            given = getattr(self, name)
            if given and not len(given.positions()):
                raise InputError(
                    f"{name} holds no transition: that takes {given.rows_needed()} consecutive "
                    "rows without a missing value. Shorten the history, or give more rows."
                )
        if hasattr(self.options, "epochs"):  # a closed form has nothing to resume
            self.training.identify(lambda: {"data": self._fingerprint()})

    def initial(self, parameters: Mapping[str, Parameter]) -> dict[str, Array]:
        for name, parameter in parameters.items():
            check_size(name, parameter)
        random = self.training.random()
        return {name: parameter.initial(random) for name, parameter in parameters.items()}

    def train(
        self,
        parameters: Mapping[str, Parameter],
        predictor: Callable[[Mapping[str, Weights], int], Predictor],
        start: Mapping[str, Array] | None = None,
    ) -> None:
        """Run the rule from `start`, or else from the warm start's weights or from random ones."""
        if warm := self.training.start:  # normalised columns keep the lengths that they have
            parameters = {name: _at_lengths(p, warm[name]) for name, p in parameters.items()}
        first = start or warm or self.initial(parameters)
        network = TransitionNetwork(self.data.backend, first, predictor)
        phase: GradientPhase = GradientPhase(
            network,
            parameters,
            self.training.rule.implementation()(self.options, network),
            self.data,
            measure=lambda: self._measure(network),
            find_fault=lambda: self._find_fault(network, phase.positions),
        )
        self.training.run(phase)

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

    def _fingerprint(self) -> str:
        read = filter(None, (self.data, self.validation if self.options.patience else None))
        # Rounded, as another processor may resume the run.
        scales = [f"{x:.5e}" for scaler in self.data.scalers.values() for x in scaler.scale]
        return fingerprint([*(p for data in read for p in data.pieces()), np.array(scales, bytes)])

    def _measure(self, network: TransitionNetwork[Predictor]) -> dict[str, float]:
        """The monitor's errors in the user's units, and a score that depends on no units."""
        numbers, gibbs = {}, self.training.rule.needs == GIBBS
        kinds = {"sse": False} | ({"reconstruction_sse": True} if gibbs else {})
        if self.monitor:
            for target, kind in product(self.targets, kinds):
                scaler = self.data.scalers[target]
                squares = self._squares(network, self.monitor, target, kinds[kind])
                numbers[f"{target}_{kind}"] = float(squares @ scaler.scale[scaler.kept] ** 2)
        if self.validation and self.options.patience:
            shares = [
                self._squares(network, self.validation, target).sum()
                / self.data.scalers[target].total_variance
                for target in self.targets
            ]
            if not np.isfinite(score := np.prod(shares) ** (1 / len(shares))):
                raise InputError("The errors on validation overflow. Is it in the units of data?")
            numbers["validation_score"] = float(score)
        return numbers

    def _find_fault(self, network: TransitionNetwork[Predictor], positions: Array) -> str | None:
        batch = next(self.data.chunks(thinned(positions, PROBE_CASES)))
        predictor = network.clamp(batch)
        for target in self.targets:
            scaler = self.data.scalers[target]
            mean = predictor.infer(target).astype(float) - scaler.forward(scaler.mean)
            if not np.sum(mean**2) / batch.size < LARGEST_ERROR * scaler.total_variance:
                return f"the {target}s predicted through {target}_weights"
        return None


def _at_lengths(parameter: Parameter, values: Array) -> Parameter:
    return (
        replace(parameter, norms=np.linalg.norm(values, axis=0))
        if parameter.normalised
        else parameter
    )
