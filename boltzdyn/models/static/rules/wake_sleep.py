"""Fine-tuning a whole DBN by the up-down algorithm (Hinton, Osindero and Teh 2006)."""

import numpy as np

from boltzdyn.energy.machine import Machine
from boltzdyn.models.static.machines.belief import BeliefNetwork
from boltzdyn.models.static.options import ChainOptions
from boltzdyn.models.static.rules.rule import MachineRule
from boltzdyn.training.rule import TrainingState
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

CHAINS = 100


class UpDown(MachineRule):
    """Generative weights learn from states that recognition has drawn, and the other way round.

    The top RBM learns by PCD, whose chains also start the downward pass. The machine that the
    training loop sees is the lowest RBM, which fills any gaps.
    """

    def __init__(self, options: ChainOptions, network: BeliefNetwork) -> None:
        super().__init__(options, network.machines[0])
        self.network = network
        self.arrays["chains"] = self.backend.zeros(CHAINS, network.machines[-1].width)

    def route(self, model: Machine, state: TrainingState) -> None:
        return None

    def prepare(self, model: Machine, data: Array, is_fresh: bool, is_whitened: bool) -> None:
        """Its weights have been trained."""

    def contrast(self, model: Machine, data: Array, draws: Draws, step: int) -> None:
        top, chains = self.network.machines[-1], self.arrays["chains"]
        states = self.wake(data, draws)
        if step == 1:
            chains[...] = states[self.backend.upload(np.arange(CHAINS) % len(states), np.int64)]
        chains[...] = top.sweep(chains, draws)
        top.add_gradient(states, 1.0)
        top.add_gradient(chains, -len(data) / CHAINS)
        self.sleep(chains, draws, len(data) / CHAINS)

    def wake(self, states: Array, draws: Draws) -> Array:
        """Add the gradient of log p(layer | the one above), and give the top RBM's input."""
        for machine, recogniser in zip(
            self.network.machines, self.network.recognisers, strict=False
        ):
            visible, hidden = machine.layers[0], draws.binary(recogniser.features(states))
            inputs = machine.inputs(0, {1: hidden})
            echo = visible.draw(inputs, draws)
            for own, sign in ((states, 1.0), (echo, -1.0)):
                visible.add_gradient(own, inputs.copy, sign)
            machine.links[0].add_gradient(visible.to_above(states) - visible.to_above(echo), hidden)
            states = hidden
        return states

    def sleep(self, hidden: Array, draws: Draws, weight: float) -> None:
        """Add the gradient of log q(layer | the one below)."""
        pairs = [*zip(self.network.machines, self.network.recognisers, strict=False)]
        for machine, recogniser in reversed(pairs):
            states = machine.layers[0].draw(machine.inputs(0, {1: hidden}), draws)
            errors = weight * (hidden - recogniser.features(states))
            recogniser.layers[1].add_bias_gradient(errors)
            recogniser.links[0].add_gradient(recogniser.layers[0].to_above(states), errors)
            hidden = states
