"""Limits that an output cannot pass, such as a tank's rim or the end of a sensor's range."""

import numpy as np

from boltzdyn.models.state_rbm.records import Records
from boltzdyn_kernels.cpu.state_space import FARTHEST
from boltzdyn_kernels.portable import Array

AT_THE_RAIL, NEAR_IT = 0.002, 0.02  # of an output's range
FEWEST_ROWS, FEWEST_LEVELS, LEAST_SHARE = 10, 50, 0.01
STIRRED = 0.15  # training deviations, by which every input must vary meanwhile


def rails(records: Records) -> Array | None:
    """(2, outputs): the lower and upper limits, very far where there is none; or None.

    An output that runs into its extreme and stays there while the inputs move is held by a rail.
    One that creeps up to it, or rests there under steady inputs, has merely settled.
    """
    inputs, outputs = np.concatenate(records.inputs), np.concatenate(records.outputs)
    found = np.outer([-FARTHEST, FARTHEST], np.ones(outputs.shape[1]))
    for column, values in enumerate(outputs.T if inputs.shape[1] else ()):
        if len(np.unique(known := values[np.isfinite(values)])) < FEWEST_LEVELS:
            continue
        for side, extreme in enumerate((known.min(), known.max())):
            distances = np.abs(values - extreme) / np.ptp(known)
            is_held = distances < AT_THE_RAIL
            near = np.sum(distances < NEAR_IT) - is_held.sum()
            is_often = is_held.sum() >= max(FEWEST_ROWS, LEAST_SHARE * len(known), 2 * near)
            if is_often and inputs[is_held].std(axis=0).min() > STIRRED:
                found[side, column] = extreme
    return found if (np.abs(found) < FARTHEST).any() else None
