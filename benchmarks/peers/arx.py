"""An ARX model in a control loop, as one writes it in NumPy."""

import numpy as np


class Arx:
    """Fitted by least squares to a recording, and following the plant from its last row on.

    The regressor is the states, the actions and a constant, each with the newest row first.
    """

    def __init__(self, states: np.ndarray, actions: np.ndarray, order: int) -> None:
        lagged = [
            a[order - 1 - lag : len(a) - lag] for a in (states, actions) for lag in range(order)
        ]
        regressors = np.hstack([*lagged, np.ones((len(lagged[0]), 1))])
        self.weights = np.linalg.lstsq(regressors[:-1], states[order:])[0].T.copy()
        self.outputs, self.inputs = states.shape[1], actions.shape[1]
        self.regressor = regressors[-1].copy()
        self.states, self.actions = np.split(self.regressor[:-1], [order * self.outputs])
        self.actions[: -self.inputs] = self.actions[
            self.inputs :
        ]  # the last row's is still to come

    def step(self, action: np.ndarray) -> np.ndarray:
        self.actions[self.inputs :] = self.actions[: -self.inputs]
        self.actions[: self.inputs] = action
        return self.weights @ self.regressor

    def observe(self, state: np.ndarray) -> None:
        self.states[self.outputs :] = self.states[: -self.outputs]
        self.states[: self.outputs] = state
