"""One measurement, in a process of its own so that no thread pool disturbs another.

`python -m benchmarks.worker FUNCTION JSON` prints the function's result as JSON.
"""

import itertools
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.work import Work
from boltzdyn.models.transition.leverage import errors
from boltzdyn.models.transition.mean_field import MeanField
from boltzdyn.models.transition.predictor import TransitionNetwork
from boltzdyn.provenance.environment import peak_memory_mb
from boltzdyn.training.gradient import GradientPhase
from boltzdyn_kernels import gibbs, philox
from boltzdyn_kernels.cpu.sparse import SparseFrames
from boltzdyn_kernels.devices import open_backend


def timed(function: Callable[[], object], times: int) -> list[float]:
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - began)
    return seconds


def serve(train_epoch: Callable[[], object]) -> None:
    """Train an epoch for each line of standard input, and answer with its seconds."""
    for _ in sys.stdin:
        print(*timed(train_epoch, 1), flush=True)


def ours(work: dict[str, Any], device: str, threads: int) -> dict[str, Any]:
    backend = open_backend(device, threads)
    with backend.active():
        trainer = Work(**work).trainer(backend)
        epochs = itertools.count(1)
        serve(lambda: trainer.run_epoch(next(epochs)))
        result = {"megabytes": peak_memory_mb(), "state_sse": _state_sse(trainer, trainer.model)}
        return result | {"flop": _flop(trainer)}


def peer(work: dict[str, Any], device: str, threads: int, compiled: bool) -> dict[str, Any]:
    import torch

    from benchmarks.peer import Peer

    torch.set_num_threads(threads)
    torch.manual_seed(0)
    other = Peer(Work(**work), device, compiled)
    serve(other.train_epoch)
    backend = open_backend("cpu", 1)
    with backend.active():
        weights = {name: values.cpu().numpy() for name, values in other.weights.items()}
        network = TransitionNetwork(backend, weights, MeanField)
        return {"state_sse": _state_sse(Work(**work).trainer(backend), network)}


def disagreement(work: dict[str, Any], device: str) -> float:
    """Give both sides the same draws for 20 steps; how far apart do their weights then lie?

    The result is the largest distance over the arrays, as a share of how far that array moved.
    One rounding of the array is not counted: a normalised column of one weight moves by no more.
    """
    import torch

    from benchmarks.peer import Peer

    small, cpu = replace(Work(**work), trajectories=4, batch_size=10), open_backend("cpu", 1)
    other, clock, stream = Peer(small), philox.new_clock(0), 0

    def drawn(kernel: Any, out: np.ndarray, given: np.ndarray) -> torch.Tensor:
        nonlocal stream
        stream += 1
        cpu.run(kernel, len(out), out, given, clock, stream)
        return torch.from_numpy(out)

    def step(positions: torch.Tensor) -> None:
        nonlocal stream
        clock[philox.STEP], stream = clock[philox.STEP] + 1, 0
        other.eager_step(positions)

    other.step = step
    other.draw_binary = lambda p: drawn(gibbs.draw_binary, cpu.zeros(*p.shape), p.numpy())
    other.add_noise = lambda m: drawn(gibbs.add_normal, m.numpy(), cpu.zeros(1, m.shape[1]))
    other.train_epoch()

    backend = open_backend(device, 1)
    with backend.active():
        trainer = small.trainer(backend)
        starts = trainer.parameters()
        trainer.run_epoch(1)
        ends = {name: backend.download(w.values) for name, w in trainer.weights.items()}
    shares = []
    for name, end in ends.items():
        rounding = np.finfo(np.float32).eps * np.linalg.norm(end)
        apart = np.linalg.norm(end - other.weights[name].numpy()) - rounding
        shares.append(apart / max(np.linalg.norm(end - starts[name]), rounding))
    return float(np.max(shares))


def draws(threads: int) -> str:
    """A hash of some raw random numbers."""
    import hashlib

    backend = open_backend("cpu", threads)
    out = backend.zeros(100, 880)
    with backend.active():
        backend.run(gibbs.add_normal, 100, out, backend.zeros(1, 880), philox.new_clock(1), 1)
    return hashlib.sha256(out.tobytes()).hexdigest()


def product_rate(device: str, threads: int) -> float:
    """Floating-point operations a second in a large float32 product."""
    backend, size = open_backend(device, threads), 2048 if device == "cpu" else 8192
    with backend.active():
        square, out = backend.upload(np.ones((size, size))), backend.zeros(size, size)

        def product() -> None:
            backend.multiply(square, square, out)
            backend.download(out[:1])

        return 2 * size**3 / min(timed(product, 6))


def products(threads: int) -> dict[str, Any]:
    """A control for thread scaling: work that shares nothing and has no serial part."""
    backend = open_backend("cpu", threads)
    with backend.active():
        square, out = backend.upload(np.ones((2048, 2048))), backend.zeros(2048, 2048)
        serve(lambda: timed(lambda: backend.multiply(square, square, out), 4))
    return {}


def first_update(job: dict[str, Any], results: str, threads: int) -> None:
    """Start a real training job, and leave as soon as it has made its first update."""
    from boltzdyn.studies import jobs, run
    from boltzdyn.training.optimiser import Optimiser

    update = Optimiser.update
    with tempfile.TemporaryDirectory() as scratch:

        def update_and_leave(optimiser: Optimiser) -> None:
            update(optimiser)
            print("null", flush=True)
            Path(scratch).rmdir()
            os._exit(0)

        Optimiser.update = update_and_leave  # type: ignore[method-assign, assignment]
        train, folder = jobs.Job(**job), Path(scratch)
        inputs = run.checked_inputs(train, folder, Path(results))
        run.perform(train, inputs, folder, Path(results), "cpu", threads)


def _state_sse(trainer: GradientPhase, network: TransitionNetwork[Any]) -> float:
    chunks = errors(network, "state", 1, trainer.state.data)
    return float(np.concatenate([(error**2).sum(axis=1) for _, error in chunks]).mean())


def _flop(trainer: GradientPhase) -> float:
    """The operations that an epoch spends in products, dense and sparse, from one more batch."""
    backend, data, total = trainer.backend, trainer.state.data, 0.0

    def count(name: str, operations: Callable[..., float]) -> None:
        method = getattr(backend, name)

        def counted(*arguments: Any, **options: Any) -> Any:
            nonlocal total
            total += operations(*arguments)
            return method(*arguments, **options)

        setattr(backend, name, counted)

    count("multiply", lambda left, right, *_: 2.0 * left.size * right.shape[1])
    if getattr(backend, "_own_products", False):  # or else these go through `multiply`
        count("multiply_triangular", lambda values, root, *_: 1.0 * values.size * len(root))
    count("gram_root", lambda weights, *_: 1.0 * weights.size * weights.shape[1])
    trainer.starts = trainer.starts[:1]
    trainer.run_epoch(1)
    total *= len(trainer.positions) / trainer.options.batch_size
    if isinstance(data.states, SparseFrames):
        columns = data.history * trainer.weights["context_weights"].shape[1]
        columns += trainer.weights["state_weights"].shape[1]
        total += 4 * columns * len(data.states.values) * len(trainer.positions) / data.ends[-1]
    return total


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
