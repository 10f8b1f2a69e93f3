"""Free runs along segments, with forecasts in the place of missing states, and their gradients."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from boltzdyn.models.sequence.folded import FoldedNetwork
from boltzdyn.models.sequence.network import TemporalRbm
from boltzdyn.models.sequence.segments import Segments
from boltzdyn.models.sequence.unroll import Cursor
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

Back = Callable[[Array], None]  # takes the gradient by each forecast alone; for bits, by its logit


def run_freely(model: TemporalRbm, segments: Segments, draws: Draws) -> tuple[Array, Back]:
    """The forecasts, (steps, trajectories, columns), and the way back to the weights."""
    if folded := FoldedNetwork.of(model):
        runs = folded.run(np.concatenate([segments.past, segments.states]), segments.inputs)
        is_fed = _is_fed(model, segments, runs.means)
        return runs.means, partial(folded.add_gradient, runs, is_fed=is_fed)
    cursor, missing = Cursor(model, segments, draws), np.isnan(segments.states)
    means, trail = model.backend.empty(*missing.shape), []
    for time in range(len(means)):
        step = cursor.step(context := cursor.context(time))
        means[time], back = step.predict()
        state = np.where(missing[time], means[time].clip(*model.bounds), segments.states[time])
        trail.append((step, back, cursor.settle(time, context, state)))
    is_fed = _is_fed(model, segments, means)
    gains = is_fed if model.coordinates.real else is_fed * means * (1 - means)
    return means, partial(_run_back, model, trail, gains, len(segments.past))


def _is_fed(model: TemporalRbm, segments: Segments, means: Array) -> Array:
    """Where a forecast moves the later ones, as it does not once it is held at a bound."""
    return np.isnan(segments.states) & (means > model.bounds[0]) & (means < model.bounds[1])


def _run_back(
    model: TemporalRbm, trail: list[Any], gains: Array, history: int, direct: Array
) -> None:
    steps, cases, size = direct.shape
    by_frames = model.backend.zeros(history + steps, cases, size)
    by_memory = model.first_memory(cases)
    for time in reversed(range(steps)):
        (step, back, cell_back), by_context = trail[time], 0.0
        if cell_back and by_memory is not None:
            by_states, by_contexts, by_memory = cell_back(by_memory[None])
            by_frames[history + time] += by_states[0]
            by_context = by_contexts[0]
        back(direct[time] + gains[time] * by_frames[history + time])
        gradients = step.finish("context", "memory")
        if by_memory is not None and "memory" in gradients:
            by_memory[:, : gradients["memory"].shape[1]] += gradients["memory"]
        if history:
            past = (gradients["context"] + by_context)[:, : history * size]
            by_frames[time : time + history] += past.reshape(cases, history, size).swapaxes(0, 1)
