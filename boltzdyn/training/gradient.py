"""The phase in which a rule and an optimiser go through the data batch by batch."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from boltzdyn.energy.parameters import Parameter
from boltzdyn.errors import DivergenceError
from boltzdyn.storage import Groups
from boltzdyn.training.loop import Numbers, Phase
from boltzdyn.training.optimiser import Optimiser
from boltzdyn.training.replay import Replayer
from boltzdyn.training.rule import BATCH_ORDER, Rule, TrainingData, TrainingState, host_random
from boltzdyn_kernels import philox, updates
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

LARGEST_WEIGHT = 1e6  # in standardised units, so far beyond any use


class GradientPhase(Phase):
    """Minibatch training of a model's `weights`.

    Args:
        measure: gives the numbers to keep after each epoch. The one named `validation_score`, if
            there is one, is the epoch's score.
        find_fault: names a parameter that has gone wrong although it is finite, as normalised
            weights always are.
        restored: is called once the weights have been set from a checkpoint.
    """

    def __init__(
        self,
        model: Any,
        parameters: Mapping[str, Parameter],
        rule: Rule,
        data: TrainingData,
        measure: Callable[[], Numbers] = dict,
        find_fault: Callable[[], str | None] = lambda: None,
        restored: Callable[[], object] = lambda: None,
    ) -> None:
        self.model, self.rule, self.options, self.backend = model, rule, rule.options, data.backend
        self.epochs, self.patience = self.options.epochs, self.options.patience
        self._measure, self._find_fault, self._restored = measure, find_fault, restored
        self.weights: Mapping[str, Weights] = model.weights
        self.positions = data.training_positions(rule.steps_ahead)
        cases = getattr(data, "each_epoch", len(self.positions))
        self.starts = np.arange(0, cases, self.options.batch_size)  # of the batches
        self._sizes = np.diff(self.starts, append=cases)
        self._order = self.backend.zeros(cases, dtype=np.int64)
        self._schedule = self.backend.zeros(len(self._sizes), updates.SETTINGS)
        clock = self.backend.upload(philox.new_clock(self.options.seed), np.uint32)
        optimiser = Optimiser(self.options, parameters, self.weights)
        self.state = TrainingState(data, optimiser, clock, 0)
        self._batches = {int(n): self.backend.zeros(n, dtype=np.int64) for n in set(self._sizes)}
        carried = [clock, *optimiser.moments.values(), *rule.arrays.values()]
        self.replayer = Replayer(self.backend, list(self.weights.values()), carried)

    def issue_epoch(self, epoch: int) -> None:
        """Two uploads, then every batch without a word to the host."""
        backend, state, rule = self.backend, self.state, self.rule
        random = host_random(self.options.seed, BATCH_ORDER, epoch - 1)
        backend.write(self._order, random.permutation(self.positions)[: len(self._order)])
        backend.write(self._schedule, state.optimiser.schedule(epoch - 1, self._sizes))
        for index, size in enumerate(self._sizes.tolist()):
            state.step += 1
            route = rule.route(self.model, state) if rule.replayable else None
            # The first step of an epoch finds the weights' normalisation settled.
            names = route and [(size, index == 0, *segment) for segment in enumerate(route)]
            self.replayer.run(partial(self._step, size), names)

    def _step(self, size: int) -> None:
        state, cases = self.state, self._batches[size]
        order = cases, self._order, self.options.batch_size
        self.backend.run(
            updates.advance, 1, state.clock, state.optimiser.settings, self._schedule, *order
        )
        self.rule.step(self.model, state.data.batch(cases), state)

    def run_epoch(self, epoch: int) -> None:
        try:
            self.issue_epoch(epoch)
        except np.linalg.LinAlgError as error:
            raise self._divergence(epoch, "a covariance") from error
        # Reading `values` settles the normalisation, so a checkpoint changes no rounding.
        for name, weights in self.weights.items():
            if not -LARGEST_WEIGHT < weights.values.min() <= weights.values.max() < LARGEST_WEIGHT:
                raise self._divergence(epoch, name)

    def review(self, epoch: int) -> tuple[Numbers, float | None]:
        if fault := self._find_fault():
            raise self._divergence(epoch, fault)
        numbers = self._measure()
        return numbers, numbers.get("validation_score")

    def parameters(self) -> dict[str, Array]:
        return {name: self.backend.download(w.values) for name, w in self.weights.items()}

    def snapshot(self) -> Groups:
        download = self.backend.download
        return {g: {n: download(a) for n, a in own.items()} for g, own in self._arrays().items()}

    def restore(self, groups: Groups, epoch: int) -> None:
        weights = {name: own.values for name, own in self.weights.items()}
        for group, arrays in (self._arrays() | {"weights": weights}).items():
            for name, array in arrays.items():
                self.backend.write(array, groups[group][name])
        self.state.step = epoch * len(self._sizes)
        self.backend.write(self.state.clock, philox.new_clock(self.options.seed, self.state.step))
        self._restored()

    def _arrays(self) -> Groups:
        return {"moments": self.state.optimiser.moments, "rule": self.rule.arrays}

    def _divergence(self, epoch: int, parameter: str) -> DivergenceError:
        return DivergenceError(epoch, parameter, "; or ".join(self.options.remedies()) + ".")
