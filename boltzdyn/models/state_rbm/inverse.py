"""Inferring inputs, by a filter that takes them for further states."""

import numpy as np
from scipy.linalg import block_diag

from boltzdyn.models.state_rbm.committee import Committee
from boltzdyn.models.state_rbm.member import DRAWS, Member
from boltzdyn_kernels.cpu.state_filter import NEXT_MEAN, NEXT_NOISE
from boltzdyn_kernels.portable import Array

EXACT = 1e-10  # the variance of an input that is known


def with_inputs_as_states(member: Member, persistence: Array) -> Member:
    """Each input has a variance of 1, and that correlation with its last value.

    The outputs are y, and then the inputs twice. The first copy is never observed, so that its
    prediction rests on y alone; the second tells the filter the truth, where that is known.
    """
    order, count = member.network.order, len(persistence)
    picked = np.eye(count, member.weights.shape[1], order)
    state_rows, output_rows = np.split(member.weights, [order])
    weights = np.vstack([state_rows, persistence[:, None] * picked, output_rows, picked, picked])
    variances = np.full(len(weights), EXACT)
    variances[order : order + count] = 1 - persistence**2
    places = np.r_[:order, order + count : order + count + len(output_rows)]
    noise = np.diag(variances)
    noise[np.ix_(places, places)] = member.noise
    guesses = np.pad(member.guesses, ((0, 0), (0, count)))
    spreads = np.stack([block_diag(own, np.eye(count)) for own in member.spreads])
    draws = 0 * member.hidden_draws, np.zeros((*weights.shape, DRAWS))
    return Member(member.hidden_weights, weights, noise, *draws, guesses, spreads, member.rectified)


def persistence_of(inputs: list[Array]) -> Array:
    """Each input's correlation with its last value."""
    products = sum(np.sum(own[1:] * own[:-1], axis=0) for own in inputs)
    squares = sum(np.sum(own**2, axis=0) for own in inputs)
    return np.asarray(np.clip(products / (squares + 1e-12), -0.999, 0.999))


def inferred(
    members: list[Member], shares: Array, states: Array, inputs: Array
) -> tuple[Array, Array]:
    """Each row's inputs, as a mean and a variance, from members that take them for states."""
    count = inputs.shape[1]
    committee = Committee(members, np.outer(shares, np.ones(count)), np.ones(count), (), 0)
    seen, none = np.hstack([states, np.nan * inputs, inputs])[None], np.zeros((1, len(states), 0))
    belief, means, variances = committee.first_belief(none), [], []
    for rows in committee.stages(belief, len(states)):
        belief, filtered = committee.filtered(belief, none[:, rows], seen[:, rows])
        found = np.stack([own.found[:, 0, :, -2 * count : -count] for own in filtered], axis=1)
        means.append(committee.pooled(found[NEXT_MEAN]))
        variances.append(np.average(found[NEXT_NOISE], axis=0, weights=shares))
    return np.concatenate(means), np.concatenate(variances)
