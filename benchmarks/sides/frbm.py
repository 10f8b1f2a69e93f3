"""Epochs of `frbm` under its contrastive rules."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.checks import Arrays, disagreement
from benchmarks.harness import Report, Serve, timed
from benchmarks.work import Work
from boltzdyn.models.transition.leverage import errors
from boltzdyn.models.transition.mean_field import MeanField
from boltzdyn.models.transition.predictor import TransitionNetwork
from boltzdyn.models.transition.windows import Transitions
from boltzdyn.provenance.environment import peak_memory_mb
from boltzdyn_kernels import gibbs, philox
from boltzdyn_kernels.devices import open_backend

CHECKED_EPOCHS = 3  # the first ones may take another path than the rest
WARM_UP_EPOCHS = 2
SCORED_TRAJECTORIES = 30


def ours(serve: Serve, work: Mapping[str, Any], device: str, threads: int) -> Report:
    backend, own = open_backend(device, threads), Work(**work)
    with backend.active():
        trainer = own.trainer(backend)
        start = trainer.parameters()
        serve(timed(trainer.run_epoch))
        sizes = {"megabytes": peak_memory_mb(), "frame_megabytes": own.frame_bytes / 2**20}
        end = trainer.parameters()
    return sizes | {"cases": len(trainer.positions)} | _errors(own, start, end)


def pytorch(
    serve: Serve, work: Mapping[str, Any], device: str, threads: int, compiled: bool
) -> Report:
    import torch

    from benchmarks.peers.frbm import Frbm

    torch.set_num_threads(threads)
    torch.manual_seed(0)
    peer = Frbm(Work(**work), device, compiled)
    start = peer.parameters()
    serve(timed(peer.run_epoch))
    return _errors(peer.work, start, peer.parameters())


def same_draws(work: Mapping[str, Any], device: str) -> float:
    """How far apart the sides' weights lie after 30 small steps with the same draws."""
    import torch

    from benchmarks.peers.frbm import Frbm

    small, cpu = replace(Work(**work), trajectories=2, batch_size=10), open_backend("cpu", 1)
    peer, clock, stream = Frbm(small), philox.new_clock(0), 0

    def drawn(kernel: Any, out: np.ndarray, given: np.ndarray) -> torch.Tensor:
        nonlocal stream
        stream += 1
        cpu.run(kernel, len(out), out, given, clock, stream)
        return torch.from_numpy(out)

    def step(positions: torch.Tensor) -> None:
        nonlocal stream
        clock[philox.STEP], stream = clock[philox.STEP] + 1, 0
        peer.eager_step(positions)

    peer.step = step
    peer.draw_binary = lambda p: drawn(gibbs.draw_binary, cpu.zeros(*p.shape), p.numpy())
    peer.add_noise = lambda m: drawn(gibbs.add_normal, m.numpy(), cpu.zeros(1, m.shape[1]))
    for epoch in range(1, CHECKED_EPOCHS + 1):
        peer.run_epoch(epoch)

    backend = open_backend(device, 1)
    with backend.active():
        trainer = small.trainer(backend)
        start = trainer.parameters()
        for epoch in range(1, CHECKED_EPOCHS + 1):
            trainer.run_epoch(epoch)
        return disagreement(start, trainer.parameters(), peer.parameters())


def issuing(serve: Serve, work: Mapping[str, Any], device: str, threads: int) -> Report:
    """The host's seconds for a batch. A twin that runs whole epochs shows that none is left out."""
    backend, own, epochs = open_backend(device, threads), Work(**work), WARM_UP_EPOCHS
    with backend.active():
        trainer, twin = own.trainer(backend), own.trainer(backend)
        for epoch in range(1, epochs + 1):
            trainer.run_epoch(epoch)
        start, batches = trainer.parameters(), -(-len(trainer.positions) // own.batch_size)

        def turn() -> float:
            nonlocal epochs
            epochs, began = epochs + 1, time.perf_counter()
            trainer.issue_epoch(epochs)
            seconds = time.perf_counter() - began
            trainer.parameters()  # waits, so that the next turn finds the device's queue empty
            return seconds / batches

        serve(turn)
        for epoch in range(1, epochs + 1):
            twin.run_epoch(epoch)
        apart = disagreement(start, twin.parameters(), trainer.parameters())
    return {"batches": batches, "disagreement": apart}


def draws(threads: int) -> str:
    """A hash of some raw random numbers."""
    backend = open_backend("cpu", threads)
    out = backend.zeros(100, 880)
    with backend.active():
        backend.run(gibbs.add_normal, 100, out, backend.zeros(1, 880), philox.new_clock(1), 1)
    return hashlib.sha256(out.tobytes()).hexdigest()


def products(serve: Serve, threads: int) -> Report:
    """A control for thread scaling: work that shares nothing and has no serial part."""
    backend = open_backend("cpu", threads)
    with backend.active():
        square, out = backend.upload(np.ones((2048, 2048))), backend.zeros(2048, 2048)
        serve(timed(lambda _: backend.multiply(square, square, out)))
    return {}


def state_errors(
    predictor: Callable[..., Any], data: tuple[Any, Any], history: int, start: Arrays, end: Arrays
) -> Report:
    """The squared errors of predicted frames, found the same way whichever side has trained."""
    backend, found = open_backend("cpu", 1), {}
    with backend.active():
        transitions = Transitions(backend, *data, history, 1)
        for name, weights in (("untrained_error", start), ("error", end)):
            chunks = errors(TransitionNetwork(backend, weights, predictor), "state", 1, transitions)
            found[name] = float(np.concatenate([(e**2).sum(axis=1) for _, e in chunks]).mean())
    return found


def _errors(work: Work, start: Arrays, end: Arrays) -> Report:
    some = replace(work, trajectories=min(work.trajectories, SCORED_TRAJECTORIES))
    return state_errors(MeanField, some.data(), work.history, start, end)
