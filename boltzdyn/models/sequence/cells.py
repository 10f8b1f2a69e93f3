"""Memories that carry the past from step to step. They start at zero.

`run` takes states and contexts of shape (steps, cases, columns), and gives the memory after each
step. Its `back` takes the gradients by those, and gives the gradients by what it was given.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from boltzdyn.energy.arrays import packed, sigmoid
from boltzdyn.energy.links import Dense
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import ParameterStore
from boltzdyn.models.sequence.network import Back, MemoryCell, TemporalRbm
from boltzdyn_kernels import chains
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

RecurBack = Callable[[Array], tuple[Array, Array]]  # by the inputs, and by the first memory


@dataclass
class Tied(MemoryCell):
    """The RBM's own hidden units over the last `lags` steps, newest first (Eq. 32).

    An RTRBM keeps their probabilities. A TRBM keeps `sampled` states, which pass no gradient.
    """

    hidden: int
    lags: int = 1
    sampled: bool = False

    def __post_init__(self) -> None:
        self.size = self.width = self.lags * self.hidden

    def run(
        self,
        network: TemporalRbm,
        states: Array,
        contexts: Array,
        labels: Array,
        memory: Array,
        draws: Draws,
    ) -> tuple[Array, Back]:
        memories, steps = network.backend.empty(len(states), *memory.shape), []
        for time, (state, context) in enumerate(zip(states, contexts, strict=True)):
            step = network.step(context, memory, labels)
            probabilities, step_back = step.recognise(state)
            memories[time, :, : self.hidden] = (
                draws.binary(probabilities) if self.sampled else probabilities
            )
            memories[time, :, self.hidden :] = memory[:, : -self.hidden]
            memory = memories[time]
            steps.append((step, step_back))

        def back(gradients: Array) -> tuple[Array, Array, Array]:
            by_states, by_contexts, carried = states * 0, contexts * 0, memory * 0
            for time in reversed(range(0 if self.sampled else len(states))):
                (step, step_back), total = steps[time], gradients[time] + carried
                by_states[time] = step_back(total[:, : self.hidden])
                found = step.finish("context", "memory")
                by_contexts[time], carried = found["context"], found["memory"]
                carried[:, : -self.hidden] += total[:, self.hidden :]
            return by_states, by_contexts, carried

        return memories, back


class Separate(MemoryCell):
    """A network of its own, which reads each state and the newest action."""

    parts = 1  # the gates that each unit has

    def __init__(
        self, store: ParameterStore, size: int, states: int, actions: int, sparse: bool
    ) -> None:
        self.backend, self.size, self.actions = store.backend, size, actions
        self.width = size * (1 if self.parts == 1 else 2)
        self.reading = Dense(
            store, "memory_input_weights", (states + actions, self.parts * size), sparse, 1.0
        )
        self.loop = Dense(store, "memory_weights", (size, self.parts * size), False, 0.8)
        self.bias = store.declare(
            "memory_bias", Parameter((1, self.parts * size), start=self._first_bias())
        )

    def _first_bias(self) -> Array | float:
        return 0.0

    @abstractmethod
    def _forward(self, inputs: Array, memory: Array, out: Array) -> None:
        """Put the next memory in `out`. `inputs` may be overwritten with what `_backward` needs."""

    @abstractmethod
    def _backward(self, gradient: Array, kept: Array, before: Array, after: Array) -> Array:
        """The gradient by the inputs. `gradient` becomes the earlier memory's, less the loop."""

    def run(
        self,
        network: TemporalRbm,
        states: Array,
        contexts: Array,
        labels: Array,
        memory: Array,
        draws: Draws,
    ) -> tuple[Array, Back]:
        steps, cases, size = states.shape
        newest = contexts[..., contexts.shape[2] - self.actions :]
        read = np.concatenate([states, newest], axis=2).reshape(steps * cases, -1)
        inputs = (self.reading.up(read) + self.bias.values).reshape(steps, cases, -1)
        memories = self.backend.empty(steps + 1, *memory.shape)
        memories[0] = memory
        recur_back = self._recur(inputs, memories)

        def back(gradients: Array) -> tuple[Array, Array, Array]:
            by_inputs, carried = recur_back(gradients)
            flat = by_inputs.reshape(steps * cases, -1)
            self.bias.add_sums(flat)
            self.reading.add_gradient(read, flat)
            self.loop.add_gradient(memories[:-1].reshape(len(flat), -1)[:, : self.size], flat)
            by_read, by_contexts = self.reading.down(flat).reshape(steps, cases, -1), contexts * 0
            by_contexts[..., contexts.shape[2] - self.actions :] = by_read[..., size:]
            return by_read[..., :size], by_contexts, carried

        return memories[1:], back

    def _recur(self, inputs: Array, memories: Array) -> RecurBack:
        """Fill `memories` from their first on."""
        multiply, size = self.backend.multiply, self.size
        for time in range(len(inputs)):
            multiply(memories[time, :, :size], self.loop.matrix, inputs[time], True)
            self._forward(inputs[time], memories[time], memories[time + 1])

        def back(gradients: Array) -> tuple[Array, Array]:
            by_inputs, carried = self.backend.empty(*inputs.shape), memories[0] * 0
            turned = packed(self.loop.matrix.T)
            for time in reversed(range(len(inputs))):
                carried += gradients[time]
                by_inputs[time] = self._backward(carried, inputs[time], *memories[time : time + 2])
                multiply(by_inputs[time], turned, carried[:, :size], True)
            return by_inputs, carried

        return back


class Recurrent(Separate):
    """Eq. 33, reading the observed state. It uses tanh, which is the sigmoid rescaled."""

    def _recur(self, inputs: Array, memories: Array) -> RecurBack:
        if len(inputs) == 1 or self.size**2 > chains.MOST_WEIGHTS:
            return super()._recur(inputs, memories)
        backend, cases = self.backend, inputs.shape[1]
        loop, turned = chains.pad_both_ways(backend, self.loop.matrix)
        work, places = (
            backend.empty(cases, loop.shape[1]),
            chains.row_lists(backend, cases, self.size),
        )
        backend.run(chains.recur, cases, memories, inputs, work, places, loop)

        def back(gradients: Array) -> tuple[Array, Array]:
            by_inputs, carried = gradients.copy(), backend.empty(*work.shape)
            backend.run(chains.recur_back, cases, by_inputs, memories, carried, places, turned)
            return by_inputs, carried[:, : self.size]

        return back

    def _forward(self, inputs: Array, memory: Array, out: Array) -> None:
        np.tanh(inputs, out=out)

    def _backward(self, gradient: Array, kept: Array, before: Array, after: Array) -> Array:
        by_inputs = gradient * (1 - after**2)
        gradient.fill(0)
        return by_inputs


class Lstm(Separate):
    """A memory is the output and then the cell. Inputs are the three gates, then the candidate."""

    parts = 4

    def _first_bias(self) -> Array:
        return np.repeat([0.0, 2.0, 0.0, 0.0], self.size)  # it begins by keeping

    def _forward(self, inputs: Array, memory: Array, out: Array) -> None:
        cut = 3 * self.size
        inputs[:, :cut], inputs[:, cut:] = (
            sigmoid(self.backend, inputs[:, :cut]),
            np.tanh(inputs[:, cut:]),
        )
        write, keep, show, candidate = np.split(inputs, 4, axis=1)
        out[:, self.size :] = keep * memory[:, self.size :] + write * candidate
        out[:, : self.size] = show * np.tanh(out[:, self.size :])

    def _backward(self, gradient: Array, kept: Array, before: Array, after: Array) -> Array:
        write, keep, show, candidate = np.split(kept, 4, axis=1)
        by_output, squashed = gradient[:, : self.size], np.tanh(after[:, self.size :])
        by_cell = gradient[:, self.size :] + by_output * show * (1 - squashed**2)
        parts = [
            by_cell * candidate * write * (1 - write),
            by_cell * before[:, self.size :] * keep * (1 - keep),
            by_output * squashed * show * (1 - show),
            by_cell * write * (1 - candidate**2),
        ]
        gradient[:, : self.size], gradient[:, self.size :] = 0, by_cell * keep
        return np.concatenate(parts, axis=1)
