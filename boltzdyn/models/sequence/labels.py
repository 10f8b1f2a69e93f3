"""The label of a model that has it as a visible layer."""

from dataclasses import replace

import numpy as np

from boltzdyn.models.sequence.network import StepRbm, TemporalRbm
from boltzdyn.models.sequence.unroll import ForcedSteps
from boltzdyn_kernels.portable import Array


def steps_by_class(network: TemporalRbm, known: ForcedSteps) -> list[StepRbm]:
    classes = network.backend.upload(np.eye(known.labels.shape[1]))
    return [replace(known, labels=known.labels * 0 + own).step(network) for own in classes]


def label_scores(network: TemporalRbm, known: ForcedSteps) -> tuple[list[StepRbm], Array]:
    """The step under each class, and (cases, classes) logits of p(label | state, past)."""
    assert network.label_bias
    steps = steps_by_class(network, known)
    energies = [step.machine.free_energy(step.residuals(known.states)) for step in steps]
    return steps, network.label_bias.values - np.concatenate(energies, axis=1)
