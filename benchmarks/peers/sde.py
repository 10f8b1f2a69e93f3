"""Euler-Maruyama paths by diffrax: all paths as one state, and no means of going back in time."""

from collections.abc import Callable
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import lineax
import numpy as np


def solver(
    weights: np.ndarray, slope: float, noise: float, starts: np.ndarray, step: float, steps: int
) -> Callable[[int], np.ndarray]:
    """From a seed to the last states of dx = (tanh(slope · x / 2) · weights − x) dt + noise dB."""
    matrix, first = jnp.asarray(weights, jnp.float32), jnp.asarray(starts, jnp.float32)

    @jax.jit
    def solve(seed: Any) -> Any:
        brownian = diffrax.UnsafeBrownianPath(first.shape, jax.random.key(seed))
        terms = diffrax.MultiTerm(
            diffrax.ODETerm(lambda t, x, _: jnp.tanh(slope / 2 * x) @ matrix - x),
            diffrax.ControlTerm(
                lambda t, x, _: lineax.DiagonalLinearOperator(jnp.full_like(x, noise)), brownian
            ),
        )
        span = 0.0, steps * step, step
        settings = {"max_steps": steps + 1, "adjoint": diffrax.ForwardMode()}
        return diffrax.diffeqsolve(terms, diffrax.Euler(), *span, first, **settings).ys[0]

    return lambda seed: np.asarray(solve(seed))
