"""What the rules for static models share."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from boltzdyn.energy.chains import impute
from boltzdyn.energy.machine import Machine
from boltzdyn.energy.stack import Stack
from boltzdyn.models.static.modes import Modes, find_modes, separated_groups
from boltzdyn.models.static.posterior import Posterior
from boltzdyn.models.static.rules.centring import Centring
from boltzdyn.models.static.rules.separation import Separation
from boltzdyn.training.rule import Rule, TrainingState
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

OBSERVE_EVERY, OBSERVED_SHARE = 16, 0.25  # steps between moves of the centres, and their size
IMPUTING_SWEEPS = 5
STREAMS_EACH = 2**24


class MachineRule(Rule):
    def __init__(self, options: Any, model: Machine, centred: bool = False) -> None:
        super().__init__(options, model)
        self.backend = model.backend
        self.centring = Centring(model) if centred and isinstance(model, Stack) else None
        self.separation: Separation | None = None

    def prepare(self, model: Machine, data: Array, is_fresh: bool, is_whitened: bool) -> None:
        """See some of the training cases before the first step, also of a run that resumes."""
        if is_whitened and model.is_replayable:  # where no rule would find modes by itself
            self.separate(model, data, find_modes(model, data), is_fresh)

    def separate(self, model: Machine, data: Array, modes: Modes, is_fresh: bool) -> Array:
        """Suit a plain RBM to any well-separated groups of clusters, and give each case's."""
        cases = self.backend.download(data).astype(float)
        members = separated_groups(modes, cases)[modes.log_densities(cases).argmax(axis=1)]
        members = np.unique(members, return_inverse=True)[1]
        if members.any() and isinstance(model, Stack) and model.is_replayable:
            self.separation = Separation(model, cases, members, is_fresh)
        return members

    @abstractmethod
    def contrast(self, model: Machine, data: Array, draws: Draws, step: int) -> None:
        """Add the rule's gradient for a batch. Steps count from 1."""

    def route(self, model: Machine, state: TrainingState) -> list[bool] | None:
        """Whether the centres move. The first step may start chains."""
        is_plain = model.is_replayable and not state.data.has_gaps and state.data.labels is None
        is_usual = state.step > 1 and not self.separation
        return [state.step % OBSERVE_EVERY == 0] if is_plain and is_usual else None

    def add_gradient(
        self, model: Machine, batch: Array, state: TrainingState, first_stream: int = 0
    ) -> None:
        draws = Draws(self.backend, state.clock, first_stream)
        # Grey values are the probabilities of binary units.
        if state.data.probabilities == batch.shape[1] and not state.data.has_gaps:
            batch = draws.binary(batch)
        elif state.data.probabilities:
            own = batch[:, : state.data.probabilities]
            own[...] = np.where(np.isnan(own), own, draws.binary(own.copy()))
        if state.data.has_gaps and state.data.whitening is not None:
            posterior = Posterior(model, state.data.whitening, draws)
            batch = posterior.draw(self.backend.download(batch).astype(float), IMPUTING_SWEEPS)
        elif state.data.has_gaps:
            batch = impute(model, batch, draws, IMPUTING_SWEEPS)
        if state.step % OBSERVE_EVERY == 0:
            model.observe(batch, OBSERVED_SHARE)
        self.contrast(model, batch, draws, state.step)
        model.add_own_gradient(batch, draws)

    def step(self, model: Machine, batch: Array, state: TrainingState) -> None:
        self.add_gradient(model, batch, state)
        update: Callable[[], None] = state.optimiser.update
        for wrapper in (self.separation, self.centring):
            update = partial(wrapper.update, update) if wrapper else update
        update()
        model.constrain()


class Discriminative(MachineRule):
    """The exact gradient of log p(label | x), which a labelled model adds by itself."""

    def contrast(self, model: Machine, data: Array, draws: Draws, step: int) -> None:
        """Nothing is generated."""


class SideBySide(Rule):
    """A rule for each of some machines that learn from the same batches."""

    def __init__(self, rules: Sequence[MachineRule], machines: Sequence[Machine]) -> None:
        super().__init__(rules[0].options, None)
        self.pairs = list(zip(rules, machines, strict=True))
        for index, rule in enumerate(rules):
            self.arrays |= {f"{name}_{index}": array for name, array in rule.arrays.items()}

    def prepare(self, model: Machine, data: Array, is_fresh: bool, is_whitened: bool) -> None:
        for rule, machine in self.pairs:
            rule.prepare(machine, data, False, False)

    def add_gradient(self, model: Machine, batch: Array, state: TrainingState) -> None:
        for index, (rule, machine) in enumerate(self.pairs):
            rule.add_gradient(machine, batch, state, index * STREAMS_EACH)

    def step(self, model: Machine, batch: Array, state: TrainingState) -> None:
        super().step(model, batch, state)
        model.constrain()
