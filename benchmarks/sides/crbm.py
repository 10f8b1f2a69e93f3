"""Epochs of a small `crbm` on free runs of the Silverbox. Both sides start alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

import boltzdyn as bd
from benchmarks.checks import disagreement
from benchmarks.data import public
from benchmarks.harness import Report, Serve, timed
from benchmarks.phase import main_phase
from benchmarks.sides.frbm import CHECKED_EPOCHS
from boltzdyn.models.sequence.options import FreeRunOptions
from boltzdyn.models.sequence.phases import ENOUGH_SEGMENTS
from boltzdyn.training.gradient import GradientPhase

if TYPE_CHECKING:
    from benchmarks.peers.crbm import Crbm

HISTORY, HORIZON = 3, 32  # as `boltzdyn fit` chooses them
# Each gives whole segments and whole batches: 2,000 segments 4 rows apart, and 160 in a row.
ROWS, CHECKED_ROWS = HISTORY + HORIZON + 4 * 1999, HISTORY + HORIZON + 159


def recording(rows: int) -> bd.Trajectories:
    return public("silverbox")[0].data.excerpt([(0, 0, rows)])


def ours(serve: Serve, epochs: int, threads: int) -> Report:
    phase = _phase(data := recording(ROWS), epochs, threads)
    with phase.backend.active():
        start = phase.parameters()
        serve(timed(phase.run_epoch))
        end = phase.parameters()
    before, after = (_peer(data, phase, weights).error() for weights in (start, end))
    return {"untrained_error": before, "error": after}


def pytorch(serve: Serve, epochs: int, threads: int, compiled: bool) -> Report:
    import torch

    phase = _phase(data := recording(ROWS), epochs, 1)
    torch.set_num_threads(threads)
    peer = _peer(data, phase, phase.parameters(), compiled)
    before = peer.error()
    serve(timed(peer.run_epoch))
    return {"untrained_error": before, "error": peer.error()}


def same_batches() -> float:
    """How far apart the sides' weights lie after 30 steps."""
    phase = _phase(data := recording(CHECKED_ROWS), CHECKED_EPOCHS, 1)
    with phase.backend.active():
        peer = _peer(data, phase, start := phase.parameters())
        for epoch in range(1, CHECKED_EPOCHS + 1):
            phase.run_epoch(epoch)
            peer.run_epoch(epoch)
        return disagreement(start, phase.parameters(), start | peer.parameters())


def _phase(data: bd.Trajectories, epochs: int, threads: int) -> GradientPhase:
    model = bd.create("crbm", history=HISTORY, device="cpu", threads=threads)
    return main_phase(model, data, "prediction-error", horizon=HORIZON, epochs=epochs)


def _peer(
    data: bd.Trajectories,
    phase: GradientPhase,
    weights: Mapping[str, np.ndarray],
    compiled: bool = False,
) -> "Crbm":
    from benchmarks.peers.crbm import Crbm

    assert data.actions
    states, actions = ((a - a.mean(0)) / a.std(0) for a in (data.states[0], data.actions[0]))
    stride = max(len(states) // ENOUGH_SEGMENTS, 1)
    assert isinstance(phase.options, FreeRunOptions)
    peer = Crbm(weights, states, actions, HISTORY, stride, phase.options, compiled)
    if len(peer.cases) != len(phase.positions):
        raise ValueError(f"The sides have {len(phase.positions)} and {len(peer.cases)} segments.")
    return peer
