"""Walking along a stretch: all steps at once if its states are known, or else one at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from boltzdyn.data.timeline import Stretch
from boltzdyn.energy.temporal.cells import Back
from boltzdyn.energy.temporal.network import Network, Step
from boltzdyn.inference import chains
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

SWEEPS = 20  # of the chain that draws a state
VALUES_AT_ONCE = 2**20

Guess = Callable[[Step, Array], Array]  # from states with gaps to values for those gaps


@dataclass
class Known:
    """Steps whose states are all known, as flat cases. `rows` says where each stands."""

    contexts: Array
    memories: Array | None
    labels: Array
    states: Array
    rows: Array
    back: Callable[[Array], object] | None = None  # takes the slopes by the memories

    def step(self, network: Network) -> Step:
        return network.step(self.contexts, self.memories, self.labels)

    def part(self, chosen: slice | Array) -> "Known":
        arrays = {n: a[chosen] for n, a in vars(self).items() if n != "back" and a is not None}
        return replace(self, **arrays, back=None)

    def chunks(self, network: Network, copies: int = 1) -> Iterator["Known"]:
        widest = max(self.contexts.shape[1], *(layer.width for layer in network.machine.layers))
        size = max(min(VALUES_AT_ONCE // widest, 4096) // copies, 1)
        return (self.part(slice(start, start + size)) for start in range(0, len(self.rows), size))

    def repeated(self, times: int) -> "Known":
        return self.part((self.rows * 0 + 1).cumsum().repeat(times) - 1)


def teach(network: Network, stretch: Stretch, frames: Array, chosen: Array, draws: Draws) -> Known:
    """The `chosen` (steps, trajectories), each given the `frames` before it, which have no gaps."""
    steps, cases, _ = frames.shape
    contexts, rows = stretch.contexts(frames), np.flatnonzero(chosen)

    def picked(values: Array) -> Array:
        return values.reshape(steps * cases, values.shape[2])[rows]

    known = Known(picked(contexts), None, stretch.labels[rows % cases], picked(frames), rows)
    first = network.first_memory(cases)
    if network.cell and first is not None:
        after, cell_back = network.cell.run(network, frames, contexts, stretch.labels, first, draws)
        known.memories = picked(np.concatenate([first[None], after[:-1]]))
        known.back = lambda slopes: _scatter(network, slopes, rows, after.shape, cell_back)
    return known


def _scatter(
    network: Network, slopes: Array, rows: Array, shape: tuple[int, ...], back: Back
) -> None:
    """A case reads the memory that the step before it left."""
    steps, cases, width = shape
    total = network.backend.zeros((steps + 1) * cases, width)
    total[rows, : slopes.shape[1]] = slopes
    back(total[cases:].reshape(shape))


class Walker:
    """A position in a stretch. `frames` holds the past, and then the states as they are settled."""

    def __init__(self, network: Network, stretch: Stretch, draws: Draws) -> None:
        self.network, self.stretch, self.draws = network, stretch, draws
        self.history, self.frames = (
            len(stretch.past),
            np.concatenate([stretch.past, stretch.states]),
        )
        self.memory = network.first_memory(len(stretch.labels))

    def context(self, time: int) -> Array:
        lags = self.frames[time : time + self.history]
        return np.concatenate([*lags, self.stretch.moves[time]], axis=1)

    def step(self, context: Array) -> Step:
        return self.network.step(context, self.memory, self.stretch.labels)

    def settle(self, time: int, context: Array, state: Array) -> Back | None:
        """Move on with this state."""
        self.frames[self.history + time] = state
        if not self.network.cell or self.memory is None:
            return None
        arguments = state[None], context[None], self.stretch.labels, self.memory, self.draws
        after, back = self.network.cell.run(self.network, *arguments)
        self.memory = after[0]
        return back


def complete(network: Network, stretch: Stretch, draws: Draws, guess: Guess) -> Array:
    """The states, with each gap guessed from what came before it and the rest of its row."""
    if not stretch.has_gaps:
        return np.nan_to_num(stretch.states)
    walker, missing = Walker(network, stretch, draws), np.isnan(stretch.states)
    for time, wanted in enumerate((stretch.inside & ~stretch.whole).sum(axis=1).tolist()):
        context, state = walker.context(time), stretch.states[time]
        guessed = guess(walker.step(context), state).clip(*network.bounds) if wanted else 0
        walker.settle(time, context, np.where(missing[time], guessed, state))
    return walker.frames[walker.history :]


def draw(step: Step, states: Array, draws: Draws) -> Array:
    """The gaps in some states, from the step's RBM."""
    return step.states(chains.draw(step.machine, step.residuals(states), draws, SWEEPS))
