"""Epochs of `rnn-rbm` on the chorales, by CD-15. Both sides start alike."""

import numpy as np
from scipy.special import expit

import boltzdyn as bd
from benchmarks.checks import Arrays
from benchmarks.data import public
from benchmarks.harness import Report, Serve, timed
from benchmarks.phase import main_phase
from boltzdyn.models.sequence.options import ConditionalOptions
from boltzdyn.training.gradient import GradientPhase

SIZES = {"hidden": 150, "memory": 100, "history": 0}
SEGMENTS = {"batch_size": 16, "truncation": 32, "burn_in": 8}
TRAINING = {"k": 15, "learning_rate": 3e-3, "schedule": "constant", "weight_cost": 0}
SCORED_PIECES = 40


def ours(serve: Serve, epochs: int, threads: int) -> Report:
    pieces, phase = _prepared(epochs, threads)
    with phase.backend.active():
        start = phase.parameters()
        serve(timed(phase.run_epoch))
        return _errors(pieces, start, phase.parameters())


def pytorch(serve: Serve, epochs: int, threads: int) -> Report:
    import torch

    from benchmarks.peers.rnn_rbm import RnnRbm

    pieces, phase = _prepared(epochs, 1)
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    assert isinstance(phase.options, ConditionalOptions)
    peer = RnnRbm(start := phase.parameters(), pieces, phase.options)
    serve(timed(peer.run_epoch))
    return _errors(pieces, start, peer.parameters())


def _prepared(epochs: int, threads: int) -> tuple[list[np.ndarray], GradientPhase]:
    data = public("chorales")[0].data
    model = bd.create("rnn-rbm", device="cpu", threads=threads, **SIZES)
    return data.states, main_phase(model, data, "cd", epochs=epochs, **SEGMENTS, **TRAINING)


def _errors(pieces: list[np.ndarray], start: Arrays, end: Arrays) -> Report:
    before, after = (
        float(np.concatenate([_cross_entropy(p, w) for p in pieces[:SCORED_PIECES]]).mean())
        for w in (start, end)
    )
    return {"untrained_error": before, "error": after}


def _cross_entropy(piece: np.ndarray, w: Arrays) -> np.ndarray:
    """Of each step's reconstruction, with the biases that the memory gives it."""
    memories = np.zeros((len(piece), len(w["memory_weights"])))
    for step, read in enumerate(piece[:-1] @ w["memory_input_weights"] + w["memory_bias"]):
        memories[step + 1] = np.tanh(read + memories[step] @ w["memory_weights"])
    below = w["visible_bias"] + memories @ w["memory_visible_weights"]
    above = w["hidden_bias"] + memories @ w["memory_hidden_weights"]
    logits = below + expit(above + piece @ w["weights"]) @ w["weights"].T
    return np.asarray((np.logaddexp(0, logits) - piece * logits).sum(axis=1))
