"""jax-sysid's residual state-space network, as its manual builds, starts and trains it.

It also gets a direct term from input to output, which `state-rbm` has and these plants need.
"""

from typing import Any

import jax
import numpy as np
from jax_sysid.models import Model

EPOCHS = 1000  # of Adam, and then as many evaluations of L-BFGS


@jax.jit
def next_state(x: Any, u: Any, params: Any) -> Any:
    A, B, _, _, W1, W2, W3, b1, b2, *_ = params
    return A @ x + B @ u + W3 @ jax.nn.sigmoid(W1 @ x + W2 @ u + b1) + b2


@jax.jit
def output(x: Any, u: Any, params: Any) -> Any:
    _, _, C, D, *_, W4, W5, b3, b4 = params
    return C @ x + D @ u + W5 @ jax.nn.sigmoid(W4 @ x + b3) + b4


class ResidualNetwork:
    """Of one input and one output, which are (rows, 1) arrays."""

    def __init__(
        self, y: np.ndarray, u: np.ndarray, order: int, hidden: int, penalty: float
    ) -> None:
        self.y_mean, self.y_std, self.u_mean, self.u_std = y.mean(), y.std(), u.mean(), u.std()
        normal, zeros = np.random.default_rng(0).normal, np.zeros
        linear = [0.5 * np.eye(order), normal(0, 0.1, (order, 1)), normal(0, 0.1, (1, order))]
        of_state = [normal(0, 0.1, (hidden, order)), normal(0, 0.5, (hidden, 1))]
        of_state += [normal(0, 0.5, (order, hidden)), zeros(hidden), zeros(order)]
        of_output = [normal(0, 0.5, (hidden, order)), normal(0, 0.5, (1, hidden))]
        self.model = Model(order, 1, 1, state_fcn=next_state, output_fcn=output)
        self.model.init([*linear, zeros((1, 1)), *of_state, *of_output, zeros(hidden), zeros(1)])
        self.model.loss(rho_x0=penalty, rho_th=penalty)
        self.model.optimization(adam_epochs=EPOCHS, lbfgs_epochs=EPOCHS, iprint=-1)
        self.model.fit((y - self.y_mean) / self.y_std, (u - self.u_mean) / self.u_std)

    def simulate(self, first_outputs: np.ndarray, u: np.ndarray) -> np.ndarray:
        """From the first state that suits the first outputs."""
        y, u = (first_outputs - self.y_mean) / self.y_std, (u - self.u_mean) / self.u_std
        start = self.model.learn_x0(u[: len(y)], y, verbosity=False, LBFGS_refinement=True)
        return np.asarray(self.model.predict(start, u)[0]) * self.y_std + self.y_mean
