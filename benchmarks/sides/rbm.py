"""PCD-1 on MNIST: single epochs of the plain algorithm, and whole calls of `fit`."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

import boltzdyn as bd
from benchmarks.checks import Arrays
from benchmarks.data import public
from benchmarks.harness import Report, Serve, timed
from benchmarks.phase import main_phase

HIDDEN, BATCH, RATE, FIT_EPOCHS = 500, 100, 0.05, 2
SCORED_CASES, WARM_UP_CASES = 1000, 3000


def our_epochs(serve: Serve, threads: int) -> Report:
    model = bd.create("rbm", hidden=HIDDEN, centring=False, device="cpu", threads=threads)
    plain = {"optimiser": "sgd", "schedule": "constant", "weight_cost": 0, "batch_size": BATCH}
    phase = main_phase(model, cases := _mnist(), "pcd", learning_rate=RATE, **plain)
    with phase.backend.active():
        serve(timed(phase.run_epoch))
        return _errors(cases, phase.parameters())


def pytorch_epochs(serve: Serve, threads: int) -> Report:
    import torch

    from benchmarks.peers.rbm import Rbm

    torch.set_num_threads(threads)
    torch.manual_seed(0)
    peer = Rbm(cases := _mnist(), HIDDEN, BATCH, RATE)
    serve(timed(peer.run_epoch))
    return _errors(cases, peer.parameters())


def our_fits(serve: Serve, threads: int) -> Report:
    def fit(cases: np.ndarray) -> Arrays:
        model = bd.create("rbm", hidden=HIDDEN, device="cpu", threads=threads)
        model.fit(cases, "pcd", epochs=FIT_EPOCHS, batch_size=BATCH, progress=False)
        return model.parameters

    return _fits(serve, fit)


def scikit_learn_fits(serve: Serve, threads: int) -> Report:
    from sklearn.neural_network import BernoulliRBM
    from threadpoolctl import threadpool_limits

    def fit(cases: np.ndarray) -> Arrays:
        model = BernoulliRBM(HIDDEN, batch_size=BATCH, n_iter=FIT_EPOCHS, random_state=0).fit(cases)
        biases = {"visible_bias": model.intercept_visible_, "hidden_bias": model.intercept_hidden_}
        return {"weights": model.components_.T, **biases}

    with threadpool_limits(threads):
        return _fits(serve, fit)


def _fits(serve: Serve, fit: Callable[[np.ndarray], Arrays]) -> Report:
    """The first turn is not counted, so a few cases will do for it."""
    cases, fitted = _mnist(), []
    serve(timed(lambda turn: fitted.append(fit(cases if turn > 1 else cases[:WARM_UP_CASES]))))
    return _errors(cases, fitted[-1])


def _mnist() -> np.ndarray:
    parts = [split.data.states[0] for split in public("mnist")[:2]]
    return np.concatenate(parts, dtype=np.float32)


def _errors(cases: np.ndarray, w: Arrays) -> Report:
    """Of a reconstruction by mean field, and of the columns' means."""
    some = cases[:SCORED_CASES]
    hidden = expit(some @ w["weights"] + w["hidden_bias"])
    errors = expit(hidden @ w["weights"].T + w["visible_bias"]) - some
    untrained = float(some.var(axis=0).sum())
    return {"error": float((errors**2).sum(axis=1).mean()), "untrained_error": untrained}
