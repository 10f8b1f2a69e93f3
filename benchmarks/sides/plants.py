"""Identifying a plant from the start of its estimation record, and running it on the whole test."""

import os
import time

import numpy as np

from benchmarks.data import public
from benchmarks.harness import Report
from boltzdyn.data.trajectories import Trajectories

ROWS, ORDER, HIDDEN = 4096, 4, 8
PENALTY = 1e-8  # the 1e-4 of jax-sysid's manual does worse on the Silverbox's validation data
EPOCHS = 1, 2, 4, 8, 16, 32, 64, 128


def ours(name: str, warmup: int, target: float, threads: int) -> Report:
    """The first of ever longer fits that reaches an error. Each starts afresh and is timed."""
    import boltzdyn as bd

    estimation, test = _records(name)

    def fit(epochs: int) -> bd.Model:
        sizes = {"order": ORDER, "hidden": HIDDEN, "input_delay": 0}
        model = bd.create("state-rbm", device="cpu", threads=threads, **sizes)
        return model.fit(estimation, epochs=epochs, progress=False)

    began = time.perf_counter()
    fit(EPOCHS[0])
    first, errors = time.perf_counter() - began, {}
    for epochs in EPOCHS:
        began = time.perf_counter()
        model = fit(epochs)
        seconds = time.perf_counter() - began
        errors[epochs] = _error(model.simulate(test, warmup, 1).mean[0], test, warmup)
        if errors[epochs] <= target:
            break
    report = {"median": seconds, "first_turn": first, "epochs": epochs, "errors": errors}
    return report | {"error": errors[epochs], "untrained_error": float(test.states[0].std())}


def jax_sysid(name: str, warmup: int) -> Report:
    """Its time includes its compiling, which it repeats in every fit."""
    os.environ["JAX_PLATFORMS"] = "cpu"
    from benchmarks.peers.sysid import ResidualNetwork

    estimation, test = _records(name)
    began = time.perf_counter()
    model = ResidualNetwork(*estimation.states, *estimation.actions, ORDER, HIDDEN, PENALTY)
    seconds = time.perf_counter() - began
    error = _error(model.simulate(test.states[0][:warmup], *test.actions), test, warmup)
    return {"median": seconds, "error": error, "untrained_error": float(test.states[0].std())}


def _records(name: str) -> tuple[Trajectories, Trajectories]:
    train, _, test = public(name)
    return train.thinned(1, ROWS).data, test.data


def _error(run: np.ndarray, test: Trajectories, warmup: int) -> float:
    return float(np.sqrt(np.mean((run - test.states[0])[warmup:] ** 2)))
