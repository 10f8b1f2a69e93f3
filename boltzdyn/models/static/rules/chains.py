"""Rules that contrast the data with the states of Markov chains."""

import numpy as np

from boltzdyn.energy import arrays
from boltzdyn.energy.machine import Machine
from boltzdyn.models.static.modes import JUMP_EVERY, Jumps, find_modes
from boltzdyn.models.static.options import ChainOptions, FastOptions, PersistentOptions
from boltzdyn.models.static.rules.rule import MachineRule
from boltzdyn.training.rule import TrainingState
from boltzdyn_kernels import elementwise
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array


class ContrastiveDivergence(MachineRule, replayable=True):
    """CD-k: chains start at the data (the review's Eq. 16)."""

    options: ChainOptions

    def contrast(self, model: Machine, data: Array, draws: Draws, step: int) -> None:
        states = self.negatives(model, data, draws, step)
        model.add_data_gradient(data, 1.0, draws)
        model.add_gradient(states, -len(data) * self.shares(model, states))

    def negatives(self, model: Machine, data: Array, draws: Draws, step: int) -> Array:
        return self.advance(model, model.complete(data, draws), draws)

    def shares(self, model: Machine, states: Array) -> arrays.Weight:
        """Each state's share of the negative phase."""
        return 1 / len(states)

    def advance(self, model: Machine, states: Array, draws: Draws) -> Array:
        return model.sweeps(states, draws, self.options.k)


class WeightedCd(ContrastiveDivergence):
    """Weighted CD (Romero and others 2019): a state counts by its probability within the batch."""

    def shares(self, model: Machine, states: Array) -> Array:
        return arrays.softmax(-model.free_energy(states), 0)


class PersistentCd(ContrastiveDivergence, replayable=True):
    """PCD (Younes 1989; Tieleman 2008): chains go on from one update to the next."""

    options: PersistentOptions

    def __init__(self, options: PersistentOptions, model: Machine, centred: bool = False) -> None:
        super().__init__(options, model, centred)
        self.arrays["resting"] = self.backend.zeros(options.chains, model.resting_width)

    def contrast(self, model: Machine, data: Array, draws: Draws, step: int) -> None:
        resting = self.arrays["resting"]
        states = model.sweeps(self.resume(model, data, draws, step), draws, self.options.k - 1)
        model.add_data_gradient(data, 1.0, draws)
        rested = model.add_gradient_and_rest(states, -len(data) / len(states), draws)
        elementwise.copy(self.backend, resting, arrays.packed(rested))

    def resume(self, model: Machine, data: Array, draws: Draws, step: int) -> Array:
        """The chains after the first sweep of a step."""
        if step == 1:
            return model.sweep(model.start(self.options.chains, draws), draws)
        return model.wake(self.arrays["resting"], draws)


class JumpingPcd(PersistentCd, replayable=True):
    """PCD whose chains start at the data and jump between its clusters, and so weigh them."""

    jumps: Jumps

    def prepare(self, model: Machine, data: Array, is_fresh: bool, is_whitened: bool) -> None:
        self.jumps = Jumps(model, modes := find_modes(model, data))
        order = self.separate(model, data, modes, is_fresh).argsort(kind="stable")
        evenly = (np.arange(self.options.chains) + 0.5) * len(order) / self.options.chains
        self._starts = data[self.backend.upload(order[evenly.astype(int)], np.int64)]

    def route(self, model: Machine, state: TrainingState) -> list[bool] | None:
        return None if self._jumps_at(state.step) else super().route(model, state)

    def resume(self, model: Machine, data: Array, draws: Draws, step: int) -> Array:
        if step == 1:
            return model.sweep(self._starts, draws)
        states = super().resume(model, data, draws, step)
        return self.jumps.move(states, draws) if self._jumps_at(step) else states

    def _jumps_at(self, step: int) -> bool:
        return bool(self.separation) or (self.jumps.count > 1 and step % JUMP_EVERY == 0)


class PersistentChains(ContrastiveDivergence):
    """PCD in whole sweeps, for the rules that build on its chains."""

    options: PersistentOptions

    def __init__(self, options: PersistentOptions, model: Machine, centred: bool = False) -> None:
        super().__init__(options, model, centred)
        self.arrays["chains"] = self.backend.zeros(options.chains, model.width)

    def negatives(self, model: Machine, data: Array, draws: Draws, step: int) -> Array:
        chains = self.arrays["chains"]
        chains[...] = self.advance(
            model, chains if step > 1 else model.start(len(chains), draws), draws
        )
        return chains


class FastPcd(PersistentChains):
    """Fast PCD (Tieleman and Hinton 2009): chains also feel weights that learn and fade quickly."""

    options: FastOptions

    def __init__(self, options: FastOptions, model: Machine, centred: bool = False) -> None:
        super().__init__(options, model, centred)
        self.pairs = []
        for name, weights in model.store.trained.items():
            fast = self.arrays[f"fast_{name}"] = self.backend.zeros(*weights.shape)
            self.pairs.append((weights, fast))

    def contrast(self, model: Machine, data: Array, draws: Draws, step: int) -> None:
        super().contrast(model, data, draws, step)
        for weights, fast in self.pairs:
            fast *= self.options.fast_decay
            # Real units can have steep gradients, and these steps have no optimiser to tame them.
            fast += self.options.fast_rate * np.clip(weights.gradient / len(data), -1, 1)

    def advance(self, model: Machine, states: Array, draws: Draws) -> Array:
        slow = [weights.values.copy() for weights, _ in self.pairs]
        for weights, fast in self.pairs:
            weights.values[...] += fast
        model.constrain()
        states = super().advance(model, states, draws)
        for (weights, _), values in zip(self.pairs, slow, strict=True):
            weights.values[...] = values
        return states
