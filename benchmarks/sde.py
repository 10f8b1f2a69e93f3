"""Time the SDE integrator beside diffrax, on an idle machine. docs/diffusion.md gives the method.

    python -m benchmarks.sde --peer-python ENVIRONMENT_WITH_DIFFRAX/bin/python

Each side is a process of its own, on the same cores, and they take turns. The peer's needs only
NumPy and diffrax.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

UNITS, STEP, NOISE, SLOPE, START = 16, 0.01, 0.3, 2.0, 0.5
WEIGHTS = np.random.default_rng(0).normal(size=(UNITS, UNITS)) / np.sqrt(UNITS)
PATHS, STEPS = {"cpu": 4096, "cuda": 1_000_000}, 1000
MOST_STANDARD_ERRORS = 5.0  # between the two sides' moments

Solve = Callable[[int], np.ndarray]  # from a seed to the last states on the host, (paths, units)


def ours(paths: int, steps: int, device: str, threads: int) -> Solve:
    from boltzdyn.energy.drift import SigmoidNetwork
    from boltzdyn.energy.integrator import integrate
    from boltzdyn_kernels.devices import open_backend

    backend, ones = open_backend(device, threads), np.ones(UNITS)
    network = SigmoidNetwork(
        leak=ones,
        bias=0 * ones,
        weights=WEIGHTS,
        input_weights=np.zeros((0, UNITS)),
        gradient=SLOPE * ones,
        threshold=0 * ones,
        noise=NOISE * ones,
    )
    starts, whole = np.full((paths, UNITS), START, np.float32), np.array([steps * STEP])

    def solve(seed: int) -> np.ndarray:
        with backend.active():
            return integrate(backend, network, starts, whole, STEP, seed=seed)[:, 1]

    return solve


def peer(paths: int, steps: int, device: str, threads: int) -> Solve:
    """All paths as one state with diagonal noise, and no means of going back in time."""
    os.environ["JAX_PLATFORMS"] = device
    import diffrax
    import jax
    import jax.numpy as jnp
    import lineax

    weights, starts = (
        jnp.asarray(WEIGHTS, jnp.float32),
        jnp.full((paths, UNITS), START, jnp.float32),
    )

    @jax.jit
    def solve(seed: Any) -> Any:
        brownian = diffrax.UnsafeBrownianPath(starts.shape, jax.random.key(seed))
        terms = diffrax.MultiTerm(
            diffrax.ODETerm(lambda t, x, _: jnp.tanh(SLOPE / 2 * x) @ weights - x),
            diffrax.ControlTerm(
                lambda t, x, _: lineax.DiagonalLinearOperator(jnp.full_like(x, NOISE)), brownian
            ),
        )
        span = 0.0, steps * STEP, STEP
        settings = {"max_steps": steps + 1, "adjoint": diffrax.ForwardMode()}
        return diffrax.diffeqsolve(terms, diffrax.Euler(), *span, starts, **settings).ys[0]

    return lambda seed: np.asarray(solve(seed))


def serve(side: str, *work: Any) -> None:
    """Answer each line of input with one run."""
    solve = {"ours": ours, "peer": peer}[side](*work)
    for seed, _ in enumerate(sys.stdin):
        began, used = time.perf_counter(), time.process_time()
        ends = solve(seed)
        times = {"seconds": time.perf_counter() - began, "cpu": time.process_time() - used}
        powers = np.hstack([ends, ends**2]).astype(float)
        moments = [powers.mean(axis=0).tolist(), (powers.var(axis=0) / len(ends)).tolist()]
        print(json.dumps(times | {"moments": moments}), flush=True)


def in_turn(sides: dict[str, list[str]], runs: int) -> dict[str, list[dict[str, Any]]]:
    answers: dict[str, list[dict[str, Any]]] = {name: [] for name in sides}
    with ExitStack() as stack:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        workers = {
            name: stack.enter_context(subprocess.Popen(sides[name], **pipes)) for name in sides
        }
        for _ in range(runs + 1):
            for name, process in workers.items():
                print(file=process.stdin, flush=True)
                if not (process.stdout and (answer := process.stdout.readline())):
                    sys.exit(f"The side {name!r} failed. For diffrax, give --peer-python.")
                answers[name].append(json.loads(answer))
    return answers


def summary(answers: list[dict[str, Any]]) -> dict[str, float]:
    """The first run compiles, so it stands apart."""
    first, *seconds = (answer["seconds"] for answer in answers)
    median = statistics.median(seconds)
    return {
        "median": median,
        "fastest": min(seconds),
        "slowest": max(seconds),
        "first_run_extra": first - median,
        "cpu_seconds": statistics.median(answer["cpu"] for answer in answers[1:]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sde", description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=7, help="timed on each side")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--out", type=Path, help="a JSON file for the figures")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        return serve(*json.loads(given.serve))

    from boltzdyn import storage
    from boltzdyn.provenance import environment

    if hasattr(os, "sched_setaffinity"):  # JAX has no setting for its threads
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: given.threads])

    def side(python: str, *work: Any) -> list[str]:
        arguments = json.dumps([*work, given.device, given.threads])
        return [python, "-m", "benchmarks.sde", "--serve", arguments]

    paths = PATHS[given.device]
    commands = {
        "boltzdyn": side(sys.executable, "ours", paths, STEPS),
        "diffrax": side(given.peer_python, "peer", paths, STEPS),
        "ten-times-the-paths": side(sys.executable, "ours", 10 * paths, STEPS),
        "ten-times-the-steps": side(sys.executable, "ours", paths, 10 * STEPS),
    }
    answers = in_turn(commands, given.runs)
    one, other = (np.array(answers[name][-1]["moments"]) for name in ("boltzdyn", "diffrax"))
    apart = np.max(np.abs(one[0] - other[0]) / np.sqrt(one[1] + other[1]))
    if not apart < MOST_STANDARD_ERRORS:
        sys.exit(f"The two sides' moments are {apart:.1f} standard errors apart.")

    sides = {name: summary(own) for name, own in answers.items()}
    figures = {
        "work": {"units": UNITS, "paths": paths, "steps": STEPS},
        "device": given.device,
        "threads": given.threads,
        "processor": environment.processor(),
        "git": environment.git_state(),
        "sides": sides,
        "ratios": {
            name: own["median"] / sides["boltzdyn"]["median"] for name, own in sides.items()
        },
    }
    print(json.dumps(figures, indent=1))
    if given.out:
        storage.write_json(given.out, "benchmarks", figures)


if __name__ == "__main__":
    main()
