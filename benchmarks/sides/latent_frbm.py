"""Epochs of `latent-frbm` on the pendulum, with its defaults. Both sides start alike."""

import math
from typing import TYPE_CHECKING, Any

import boltzdyn as bd
from benchmarks.checks import Arrays, disagreement
from benchmarks.harness import Report, Serve, timed
from benchmarks.phase import main_phase
from benchmarks.sides.frbm import CHECKED_EPOCHS, state_errors
from benchmarks.work import Work
from boltzdyn.data.scaling import Scaled, Scaler
from boltzdyn.models.transition.latent import LatentMeanField
from boltzdyn.models.transition.options import PredictionErrorOptions
from boltzdyn.training.gradient import GradientPhase

if TYPE_CHECKING:
    from benchmarks.peers.latent_frbm import LatentFrbm

HISTORY, SCORED_EVERY = 3, 10


def ours(serve: Serve, frames: str, epochs: int, threads: int) -> Report:
    work = Work(history=HISTORY, frames=frames)
    phase = _phase(work, threads, epochs=epochs)
    with phase.backend.active():
        start = phase.parameters()
        serve(timed(phase.run_epoch))
        end = phase.parameters()
    return _errors(work, start, end)


def pytorch(serve: Serve, frames: str, epochs: int, threads: int, compiled: bool) -> Report:
    import torch

    work = Work(history=HISTORY, frames=frames)
    peer = _peer(work, _phase(work, 1, epochs=epochs), compiled)
    torch.set_num_threads(threads)
    start = peer.parameters()
    serve(timed(peer.run_epoch))
    return _errors(work, start, peer.parameters())


def same_batches(frames: str) -> float:
    """How far apart the sides' weights lie after 30 small steps."""
    work = Work(history=HISTORY, frames=frames, trajectories=4)
    phase = _phase(work, 1, epochs=CHECKED_EPOCHS, batch_size=20)
    peer = _peer(work, phase)
    start = peer.parameters()
    with phase.backend.active():
        for epoch in range(1, CHECKED_EPOCHS + 1):
            phase.run_epoch(epoch)
            peer.run_epoch(epoch)
        return disagreement(start, phase.parameters(), peer.parameters())


def _phase(work: Work, threads: int, **options: Any) -> GradientPhase:
    states, actions = work.pieces()
    side = math.isqrt(states[0].shape[1])
    model = bd.create("latent-frbm", history=HISTORY, device="cpu", threads=threads)
    return main_phase(model, bd.Trajectories(states, actions, frame_shape=(side, side)), **options)


def _peer(work: Work, phase: GradientPhase, compiled: bool = False) -> "LatentFrbm":
    from benchmarks.peers.latent_frbm import LatentFrbm

    with phase.backend.active():
        start = phase.parameters()
    assert isinstance(phase.options, PredictionErrorOptions)
    return LatentFrbm(start, *_standardised(work), HISTORY, phase.options, compiled)


def _standardised(work: Work, every: int = 1) -> tuple[Scaled, Scaled]:
    states, actions = work.pieces()
    return (
        Scaled(states[::every], Scaler.fit(states, "states", True, True)),
        Scaled(actions[::every], Scaler.fit(actions, "actions", True, False)),
    )


def _errors(work: Work, start: Arrays, end: Arrays) -> Report:
    return state_errors(LatentMeanField, _standardised(work, SCORED_EVERY), HISTORY, start, end)
