"""Unrolling along a segment: all steps at once if its states are known, or else one at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boltzdyn.energy import chains
from boltzdyn.models.sequence.network import Back, StepRbm, TemporalRbm
from boltzdyn.models.sequence.segments import Segments
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

SWEEPS = 20  # of the chain that draws a state
TRAINING_SWEEPS = 2
VALUES_AT_ONCE = 2**20

Imputation = Callable[[StepRbm, Array], Array]  # from states with gaps to values for those gaps


@dataclass
class ForcedSteps:
    """Steps whose states are all known, as flat cases. `rows` says where each stands."""

    contexts: Array
    memories: Array | None
    labels: Array
    states: Array
    rows: Array
    back: Callable[[Array], object] | None = None  # takes the gradients by the memories

    def step(self, network: TemporalRbm) -> StepRbm:
        return network.step(self.contexts, self.memories, self.labels)

    def part(self, chosen: slice | Array) -> "ForcedSteps":
        arrays = {n: a[chosen] for n, a in vars(self).items() if n != "back" and a is not None}
        return replace(self, **arrays, back=None)

    def chunks(self, network: TemporalRbm, copies: int = 1) -> Iterator["ForcedSteps"]:
        size = self.chunk_size(network, copies)
        return (self.part(slice(start, start + size)) for start in range(0, len(self.rows), size))

    def chunk_size(self, network: TemporalRbm, copies: int) -> int:
        widest = max(self.contexts.shape[1], *(layer.width for layer in network.machine.layers))
        return max(min(VALUES_AT_ONCE // widest, 4096) // copies, 1)

    def followed_by(self, other: "ForcedSteps") -> "ForcedSteps":
        names = (n for n, a in vars(self).items() if n != "back" and a is not None)
        arrays: dict[str, Any] = {n: np.concatenate([vars(self)[n], vars(other)[n]]) for n in names}
        return replace(self, **arrays, back=None)

    def repeated(self, times: int) -> "ForcedSteps":
        return self.part((self.rows * 0 + 1).cumsum().repeat(times) - 1)


def rechunked(
    parts: Iterable[ForcedSteps], network: TemporalRbm, copies: int
) -> Iterator[ForcedSteps]:
    """The chunks that the parts would have if they were one, and so also the same draws."""
    rest = None
    for part in parts:
        rest = rest.followed_by(part) if rest else part
        whole = len(rest.rows) - len(rest.rows) % rest.chunk_size(network, copies)
        yield from rest.part(slice(whole)).chunks(network, copies)
        rest = rest.part(slice(whole, None))
    if rest:
        yield from rest.chunks(network, copies)


def teacher_force(
    network: TemporalRbm, segments: Segments, frames: Array, chosen: Array, draws: Draws
) -> ForcedSteps:
    """The `chosen` (steps, trajectories), each given the `frames` before it, which have no gaps."""
    return force_from(network, segments, frames, chosen, draws, None)[0]


def force_from(
    network: TemporalRbm,
    segments: Segments,
    frames: Array,
    chosen: Array,
    draws: Draws,
    memory: Array | None,
) -> tuple[ForcedSteps, Array | None]:
    """The same from a memory that earlier steps have left, with the one that these leave."""
    steps, cases, _ = frames.shape
    contexts, rows = segments.contexts(frames), np.flatnonzero(chosen)

    def picked(values: Array) -> Array:
        return values.reshape(steps * cases, values.shape[2])[rows]

    known = ForcedSteps(picked(contexts), None, segments.labels[rows % cases], picked(frames), rows)
    first = network.first_memory(cases) if memory is None else memory
    if network.cell and first is not None:
        after, cell_back = network.cell.run(
            network, frames, contexts, segments.labels, first, draws
        )
        known.memories = picked(np.concatenate([first[None], after[:-1]]))
        known.back = lambda gradients: _scatter(network, gradients, rows, after.shape, cell_back)
        return known, after[-1]
    return known, None


def _scatter(
    network: TemporalRbm, gradients: Array, rows: Array, shape: tuple[int, ...], back: Back
) -> None:
    """A case reads the memory that the step before it left."""
    steps, cases, width = shape
    total = network.backend.zeros((steps + 1) * cases, width)
    total[rows, : gradients.shape[1]] = gradients
    back(total[cases:].reshape(shape))


class Cursor:
    """A position in a segment. `frames` holds the past, and then the states as they are settled."""

    def __init__(
        self, network: TemporalRbm, segments: Segments, draws: Draws, after: "Cursor | None" = None
    ) -> None:
        """It may go on `after` one that has settled the steps before."""
        self.network, self.segments, self.draws = network, segments, draws
        self.history: int = len(segments.past)
        past = after.frames[len(after.frames) - self.history :] if after else segments.past
        self.frames: Array = np.concatenate([past, segments.states])
        self.memory: Array | None = (
            after.memory if after else network.first_memory(len(segments.labels))
        )

    def context(self, time: int) -> Array:
        window = self.frames[time : time + self.history]
        return np.concatenate([*window, self.segments.inputs[time]], axis=1)

    def step(self, context: Array) -> StepRbm:
        return self.network.step(context, self.memory, self.segments.labels)

    def settle(self, time: int, context: Array, state: Array) -> Back | None:
        """Move on with this state."""
        self.frames[self.history + time] = state
        if not self.network.cell or self.memory is None:
            return None
        arguments = state[None], context[None], self.segments.labels, self.memory, self.draws
        after, back = self.network.cell.run(self.network, *arguments)
        self.memory = after[0]
        return back

    def complete(self, impute: Imputation) -> Array:
        """The states, with each gap imputed from what came before it and the rest of its row."""
        segments, bounds = self.segments, self.network.bounds
        missing, counts = np.isnan(segments.states), (segments.inside & ~segments.whole).sum(axis=1)
        self.frames[self.history :] = np.where(missing, 0, segments.states)
        for time, wanted in enumerate(counts.tolist()):
            if wanted or self.memory is not None:
                context, state = self.context(time), segments.states[time]
                imputed = impute(self.step(context), state).clip(*bounds) if wanted else 0
                self.settle(time, context, np.where(missing[time], imputed, state))
        return self.frames[self.history :]


def complete(network: TemporalRbm, segments: Segments, draws: Draws, impute: Imputation) -> Array:
    if not segments.has_gaps:
        return np.nan_to_num(segments.states)
    return Cursor(network, segments, draws).complete(impute)


def draw(step: StepRbm, states: Array, draws: Draws) -> Array:
    """The gaps in some states, from the step's RBM."""
    return step.states(chains.draw(step.machine, step.residuals(states), draws, SWEEPS))


def draw_quickly(step: StepRbm, states: Array, draws: Draws) -> Array:
    """The same for training, by a short chain from the forecast, as CD's is from the data."""
    missing = np.isnan(states)
    residuals = step.residuals(np.where(missing, step.predict()[0], states))
    for _ in range(TRAINING_SWEEPS):
        residuals = step.machine.sweep(residuals, draws, None, missing)
    return step.states(residuals)
