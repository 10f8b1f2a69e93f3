"""A learning rule for the static models."""

from boltzdyn.energy.machine import Machine
from boltzdyn.models.static.options import ChainOptions
from boltzdyn.models.static.rules.rule import MachineRule
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array


class AveragedCd(MachineRule):
    """Contrastive divergence whose negative phase is the mean over all k sweeps, not the last."""

    options: ChainOptions

    def contrast(self, model: Machine, data: Array, draws: Draws, step: int) -> None:
        model.add_data_gradient(data, 1.0, draws)
        states = model.complete(data, draws)
        for _ in range(self.options.k):
            states = model.sweep(states, draws)
            model.add_gradient(states, -1 / self.options.k)
