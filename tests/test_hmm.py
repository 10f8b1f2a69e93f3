"""The hidden Markov model, against a sum over all paths and a planted chain."""

from itertools import product

import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import norm

import boltzdyn as bd
from boltzdyn.models.diffusion.markov import ForwardFilter, MarkovChain
from boltzdyn.models.diffusion.steps import Steps


def test_the_recursions_sum_over_all_paths():
    random = np.random.default_rng(0)
    initial, *transitions = random.dirichlet(np.ones(3), 4)
    means, stds = random.normal(size=(3, 2)), random.uniform(0.5, 2, (3, 2))
    pieces = [random.normal(size=(rows, 2)) for rows in (3, 1, 5)]
    pieces[0][1, 0] = pieces[2][2] = np.nan
    chain = MarkovChain(
        initial=initial, transitions=np.array(transitions), means=means, variances=stds**2
    )
    timeline = Steps.of(
        pieces, [p[:, :0] for p in pieces], [np.ones(len(p) - 1) for p in pieces], 1
    )
    forward, counts = ForwardFilter(chain, timeline), np.zeros((3, 3))
    for piece, rows in zip(pieces, timeline.rows, strict=True):
        paths = np.array([*product(range(3), repeat=len(piece))])
        weights = initial[paths[:, 0]] * chain.transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
        weights *= np.nanprod(norm.pdf(piece, means[paths], stds[paths]), axis=(1, 2))
        assert_allclose(forward.evidence().values[rows].sum(), np.log(weights.sum()))
        weights /= weights.sum()
        assert_allclose(forward.smooth()[0][rows], np.tensordot(weights, np.eye(3)[paths], 1))
        np.add.at(counts, (paths[:, :-1], paths[:, 1:]), weights[:, None])
    assert_allclose(forward.smooth()[1], counts)


def cycles(seed, direction, count=8):
    """Three levels, visited in one order or in the other."""
    random = np.random.default_rng(seed)
    states = direction * (random.random((count, 60)) < 0.3).cumsum(axis=1) % 3
    return list((10.0 * states + random.normal(size=states.shape))[..., None])


def test_it_recovers_a_planted_chain():
    found = bd.create("hmm", hidden=3).fit(bd.Trajectories(cycles(0, 1, 30))).parameters
    order = found["means"][:, 0].argsort()
    expected = 0.7 * np.eye(3) + 0.3 * np.roll(np.eye(3), 1, axis=1)
    assert_allclose(found["transitions"][np.ix_(order, order)], expected, atol=0.07)


def test_it_tells_classes_apart_by_the_order_alone():
    labels = ["up"] * 8 + ["down"] * 8
    data = bd.Trajectories(cycles(0, 1) + cycles(1, -1), labels=labels)
    test = cycles(2, 1) + cycles(3, -1)
    for piece in test:
        piece[::4] = np.nan
    model = bd.create("hmm", hidden=3).fit(data, epochs=12)
    assert model.classify(bd.Trajectories(test)).tolist() == labels
