"""A controller that swings the pendulum up. Seconds are for one decision, on one thread."""

import statistics
import time

import numpy as np

import boltzdyn as bd
from benchmarks.harness import Report, Serve
from boltzdyn.evaluation.control import equations

PENDULUM, EPISODES, STEPS = "Pendulum-v1", 5, 150


def from_states(serve: Serve) -> Report:
    model = bd.create("crbm", history=1, device="cpu", threads=1)
    model.fit(bd.collect(PENDULUM, 10), "prediction-error", learning_rate=0.05, progress=False)
    return _swing(serve, bd.Controller(model, -2, 2), "vector")


def from_pixels(serve: Serve) -> Report:
    data, held_out = (bd.collect(PENDULUM, n, 55, "pixels", seed=n) for n in (300, 20))
    model = bd.create("latent-frbm", history=3, device="cpu", threads=1)
    model.fit(data, validation=held_out, progress=False)
    return _swing(serve, bd.Controller(model, -2, 2), "pixels")


def from_equations(serve: Serve) -> Report:
    return _swing(serve, bd.Controller(equations.pendulum(), -2, 2), "vector")


class Timed:
    """A policy that notes how long each decision takes."""

    def __init__(self, controller: bd.Controller) -> None:
        self.controller, self.reset, self.seconds = controller, controller.reset, list[float]()

    def act(self, observation: np.ndarray) -> object:
        began = time.perf_counter()
        action = self.controller.act(observation)
        self.seconds.append(time.perf_counter() - began)
        return action


def _swing(serve: Serve, controller: bd.Controller, observe: str) -> Report:
    """The error is the mean cost of a step, and without training that of random torques."""

    def cost(policy: Timed | None, observe: str) -> float:
        data = bd.collect(PENDULUM, EPISODES, STEPS, observe, policy, seed=1)
        return -float(np.nanmean(data.rewards or np.nan))

    report = {"untrained_error": cost(None, "vector")}

    def turn() -> float:
        report["error"] = cost(policy := Timed(controller), observe)
        return statistics.fmean(policy.seconds)

    serve(turn)
    return report
