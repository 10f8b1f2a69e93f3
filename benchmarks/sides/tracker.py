"""A control loop on the Silverbox: forecast, then observe. Seconds are for one sample."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import boltzdyn as bd
from benchmarks.harness import Report, Serve
from benchmarks.peers.arx import Arx
from benchmarks.sides.crbm import HISTORY, recording

PAST, SAMPLES, UPDATES = 8000, 2000, 300
SHORTEST_TURN = 0.2  # seconds; a fast side goes through the samples several times


def ours(serve: Serve, threads: int) -> Report:
    data = recording(PAST + SAMPLES)
    past = data.excerpt([(0, 0, PAST)])
    model = bd.create("crbm", history=HISTORY, device="cpu", threads=threads)
    model.fit(past, "prediction-error", updates=UPDATES, progress=False)
    means = _follow(serve, data, lambda: model.track(past), lambda forecast: forecast.mean)
    return _report(data, means, model.predict(data).mean[0][PAST:])


def numpy(serve: Serve) -> Report:
    data = recording(PAST + SAMPLES)
    assert data.actions
    states, actions = data.states[0].astype(float), data.actions[0].astype(float)
    means = _follow(serve, data, lambda: Arx(states[:PAST], actions[:PAST], HISTORY))
    model = bd.create("arx", history=HISTORY, device="cpu", threads=1)
    return _report(
        data, means, model.fit(data.excerpt([(0, 0, PAST)])).predict(data).mean[0][PAST:]
    )


def _follow(
    serve: Serve,
    data: bd.Trajectories,
    start: Callable[[], Any],
    read: Callable[[Any], np.ndarray] | None = None,
) -> np.ndarray:
    """The forecasts of the last pass. Only the loop is timed, and it is the same for both sides."""
    assert data.actions
    actions, states = data.actions[0][PAST - 1 : -1], data.states[0][PAST:]
    samples = list(zip(actions.astype(float), states.astype(float), strict=True))
    means: list[np.ndarray] = []

    def turn() -> float:
        seconds, passes = 0.0, 0
        while seconds < SHORTEST_TURN:
            means.clear()
            tracker, began = start(), time.perf_counter()
            for action, state in samples:
                forecast = tracker.step(action)
                means.append(read(forecast) if read else forecast)
                tracker.observe(state)
            seconds, passes = seconds + time.perf_counter() - began, passes + 1
        return seconds / (passes * len(samples))

    serve(turn)
    return np.array(means)


def _report(data: bd.Trajectories, means: np.ndarray, predicted: np.ndarray) -> Report:
    """`disagreement` is the distance from `predict`'s forecasts, as a share of their error."""
    truth = data.states[0][PAST:]

    def distance(one: np.ndarray, other: np.ndarray) -> float:
        return float(np.sqrt(np.mean((one - other) ** 2)))

    return {
        "error": distance(means, truth),
        "untrained_error": distance(data.states[0][PAST - 1 : -1], truth),
        "disagreement": distance(means, predicted) / distance(predicted, truth),
    }
