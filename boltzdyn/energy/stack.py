"""Layers joined in a line: an RBM if there are two, and a DBM if there are more.

    E = Σ the layers' own energies − Σ to_above(lower) · W · to_below(upper)

Given the even layers, the odd ones are independent and can be summed out. So a chain's state is
the even layers side by side.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from boltzdyn.energy.arrays import Beta, Weight, log_sum_exp, packed, scaled
from boltzdyn.energy.links import Dense, Link
from boltzdyn.energy.machine import Machine, all_digits, count_states
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Gaussian, Units
from boltzdyn_kernels import chains, elementwise
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.vectors import padded

States = dict[int, Array]  # by layer
EVEN, ODD = 0, 1
MEAN_FIELD_STEPS, MEAN_FIELD_TOLERANCE = 30, 1e-4  # on the mean change of a layer
LARGEST_GAIN = 0.995


class Stack(Machine):
    """`links[i]` joins `layers[i]` to `layers[i + 1]`.

    With `bounded`, the first link's gain is held below 1, which keeps Gaussian units under
    unbounded hidden ones from running away.
    """

    def __init__(
        self,
        store: ParameterStore,
        layers: Sequence[Units],
        links: Sequence[Link],
        bounded: bool = False,
    ) -> None:
        super().__init__(store)
        self.layers, self.links, self.bounded = layers, links, bounded
        self.visible = layers[0].width
        self.width = sum(layer.width for layer in layers[::2])
        self.is_binary = all(layer.is_binary for layer in layers[::2])

    @property
    def is_replayable(self) -> bool:  # type: ignore[override]
        """A plain RBM is. Subclasses of its parts may use any array operation."""
        kinds = [type(part) for part in (self, *self.layers, *self.links)]
        return not self.bounded and any(
            kinds == [Stack, visible, Binary, Dense] for visible in (Binary, Gaussian)
        )

    def inputs(self, index: int, states: States) -> Array:
        """What a layer gets from those of its neighbours that have a state."""
        below = self._from_below(index, states[index - 1]) if index - 1 in states else None
        above = self._from_above(index, states[index + 1]) if index + 1 in states else None
        if below is None and above is None:
            return self.backend.zeros(len(next(iter(states.values()))), self.layers[index].width)
        return self.layers[index].gather(below, above)

    def free_energy(self, states: Array, beta: Beta = None) -> Array:
        even = self.split(states)
        return self._marginal_energy(even, self._across(even, ODD), beta)

    def sweep(
        self, states: Array, draws: Draws, beta: Beta = None, free: Array | None = None
    ) -> Array:
        drawn = self._sweep(self._across(self.split(states), ODD), draws, beta)
        return drawn if free is None else np.where(free, drawn, states)

    def sweep_with_means(self, states: Array, draws: Draws, beta: Beta) -> tuple[Array, Array]:
        """New states, and the means from which their first layer was drawn."""
        odd = self._drawn(self._across(self.split(states), ODD), draws, beta)
        inputs = self._across(odd, EVEN)
        return self._joined(self._drawn(inputs, draws, beta)), self.layers[0].mean(inputs[0], beta)

    def gradient(self, states: Array) -> Array:
        """∂F/∂v, of Gaussian units under at most one layer."""
        visible = self.layers[0]
        return visible.to_above(states - visible.mean(self.inputs(0, self.mean_field(states))))

    def curvature(self) -> Array:
        """The precision matrix of Gaussian units, given the layer above."""
        return self.layers[0].to_above(self.backend.upload(np.eye(self.layers[0].size)))

    def sweeps(self, states: Array, draws: Draws, count: int) -> Array:
        """A small binary RBM runs each case's whole chain in one block, with the same draws."""
        is_small = math.prod(layer.size for layer in self.layers) <= chains.MOST_WEIGHTS
        if not (count > 1 and is_small and self.is_replayable and self.is_binary):
            return super().sweeps(states, draws, count)
        backend, cases = self.backend, len(states)
        (visible, hidden), (link,) = self.layers, self.links
        assert isinstance(link, Dense)
        ends = elementwise.copy(backend, backend.empty(cases, padded(visible.size)), packed(states))
        widest = padded(max(visible.size, hidden.size))
        work = (
            backend.empty(cases, padded(hidden.size)),
            backend.empty(cases, widest),
            chains.row_lists(backend, cases, widest),
        )
        model = *chains.pad_both_ways(backend, link.matrix), visible.bias, hidden.bias
        noise = draws.clock, draws.next_stream(2 * count)
        backend.run(chains.gibbs_chain, cases, ends, *work, *model, count, *noise)
        out = backend.empty(*states.shape)
        return elementwise.copy(backend, out, ends, columns=slice(visible.size))

    def anneal(self, states: Array, draws: Draws, old: float, new: float) -> tuple[Array, Array]:
        even = self.split(states)
        inputs = self._across(even, ODD)
        gain = self._marginal_energy(even, inputs, old) - self._marginal_energy(even, inputs, new)
        return gain, self._sweep(inputs, draws, new)

    def add_gradient(self, states: Array, weight: Weight) -> None:
        even = self.split(states)
        self._add_gradient(even, self._across(even, ODD), weight)

    def add_silent_gradient(self, states: Array, weight: Weight) -> None:
        """The same, with the odd layers at the means that they have without any input."""
        silence = {
            i: self.backend.zeros(len(states), self.layers[i].width) for i in self._indices(ODD)
        }
        self._add_gradient(self.split(states), silence, weight)

    @property
    def resting_width(self) -> int:
        return sum(layer.width for layer in self.layers[1::2])

    def add_gradient_and_rest(self, states: Array, weight: Weight, draws: Draws) -> Array:
        even = self.split(states)
        self._add_gradient(even, inputs := self._across(even, ODD), weight)
        return self._joined(self._drawn(inputs, draws, None), ODD)

    def wake(self, resting: Array, draws: Draws) -> Array:
        return self._joined(self._drawn(self._across(self.split(resting, ODD), EVEN), draws, None))

    def _add_gradient(self, known: States, odd_inputs: States, weight: Weight) -> None:
        for index, inputs in odd_inputs.items():
            known[index] = self.layers[index].mean(inputs)
            self.layers[index].add_mean_gradient(known[index], inputs, weight)
        for index in self._indices(EVEN):
            self.layers[index].add_gradient(
                known[index], partial(self.inputs, index, known), weight
            )
        for index, link in enumerate(self.links):
            upper = self.layers[index + 1].to_below(known[index + 1])
            lower = self.layers[index].to_above(known[index])
            link.add_gradient(lower, scaled(self.backend, upper, weight))

    def add_data_gradient(self, data: Array, weight: float, draws: Draws) -> None:
        self.add_gradient(self.posterior(data), weight)

    def mean_field(self, data: Array) -> States:
        """The means of all layers, iterated to their fixed point from one pass upwards."""
        means = self.split(data)
        unknown = [index for index in range(len(self.layers)) if index not in means]
        if len(unknown) <= 1:
            return means | {i: self.layers[i].mean(self.inputs(i, means)) for i in unknown}
        first = self._from_below(1, data)
        for step in range(MEAN_FIELD_STEPS):
            change = 0.0 if step else math.inf
            for index in unknown:
                if index == 1:
                    above = self._from_above(1, means[2]) if step else None
                    inputs = self.layers[1].gather(first, above)
                else:
                    inputs = self.inputs(index, means)
                old, means[index] = means.get(index), self.layers[index].mean(inputs)
                if old is not None:
                    change = max(change, float(np.abs(means[index] - old).mean()))
            if change < MEAN_FIELD_TOLERANCE:
                break
        return means

    def posterior(self, data: Array) -> Array:
        return data if self.width == self.visible else self._joined(self.mean_field(data))

    def features(self, data: Array) -> Array:
        """The top layer's means, as a layer above it would see them."""
        return self.layers[-1].to_above(self.mean_field(data)[len(self.layers) - 1])

    def hidden_probabilities(self, data: Array) -> Array | None:
        means, seen = self.mean_field(data), self.split(data)
        hidden = [(self.layers[i].binary_part, mean) for i, mean in means.items() if i not in seen]
        probabilities = [mean[:, -units.size :] for units, mean in hidden if units.is_binary]
        return np.concatenate(probabilities, axis=1) if probabilities else None

    def start(self, cases: int, draws: Draws) -> Array:
        silence = {i: self.backend.zeros(cases, self.layers[i].width) for i in self._indices(EVEN)}
        return self._joined({i: self.layers[i].draw(x, draws, 0.0) for i, x in silence.items()})

    def base_log_partition(self) -> float:
        zeros = self.backend.zeros
        return sum(float(u.log_normaliser(zeros(1, u.width), 0.0)[0, 0]) for u in self.layers)

    def exact_cost(self) -> float:
        return min(map(self._enumeration_cost, (EVEN, ODD)))

    def log_partition(self) -> float:
        parity = min((EVEN, ODD), key=self._enumeration_cost)
        radices = {index: self.layers[index].radices or [] for index in self._indices(parity)}
        if not radices:  # a lone layer
            return float(self.layers[0].log_normaliser(self.backend.zeros(1, self.width))[0, 0])
        cuts, total = np.cumsum([len(own) for own in radices.values()])[:-1], -np.inf
        for digits in all_digits([radix for own in radices.values() for radix in own]):
            parts = zip(radices, np.split(digits, cuts, axis=1), strict=True)
            states = {i: self.backend.upload(self.layers[i].from_digits(d)) for i, d in parts}
            energies = self._marginal_energy(states, self._across(states, 1 - parity), None)
            total = np.logaddexp(total, float(log_sum_exp(-energies, 0)[0, 0]))
        return float(total)

    def flip_gaps(self, states: Array) -> Array:
        if len(self.links) != 1 or not isinstance(link := self.links[0], Dense):
            return super().flip_gaps(states)
        # A flip moves the hidden units' inputs by one row of the weights.
        (visible, hidden), signs, inputs = self.layers, 1 - 2 * states, link.up(states)
        gaps = hidden.log_normaliser(inputs) - signs * visible.bias
        for column in range(self.visible):
            own = slice(column, column + 1)
            gaps[:, own] -= hidden.log_normaliser(inputs + signs[:, own] * link.matrix[own])
        return gaps

    def prepare(self, data: Array) -> None:
        for index, state in self.split(data).items():
            if self.layers[index].is_fresh:
                self.layers[index].observe(state, 1.0)
                self.layers[index].fit_bias()
        self.constrain()
        super().prepare(data)

    def observe(self, data: Array, share: float) -> None:
        for index, mean in self.mean_field(data).items():
            self.layers[index].observe(mean, share)

    def constrain(self) -> None:
        for layer in self.layers:
            layer.constrain()
        if self.bounded and isinstance(visible := self.layers[0], Gaussian):
            self.links[0].limit_gain(np.sqrt(visible.precision), LARGEST_GAIN)

    def split(self, states: Array, parity: int = EVEN) -> States:
        """The layers of one parity, as many of them as the columns hold."""
        parts, start = {}, 0
        for index in self._indices(parity):
            if start < states.shape[1]:
                parts[index] = packed(states[:, start : start + self.layers[index].width])
            start += self.layers[index].width
        return parts

    def _indices(self, parity: int) -> range:
        return range(parity, len(self.layers), 2)

    def _joined(self, states: States, parity: int = EVEN) -> Array:
        parts = [states[index] for index in self._indices(parity)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def _from_below(self, index: int, state: Array) -> Array:
        return self.links[index - 1].up(self.layers[index - 1].to_above(state))

    def _from_above(self, index: int, state: Array) -> Array:
        return self.links[index].down(self.layers[index + 1].to_below(state))

    def _across(self, states: States, parity: int) -> States:
        """The inputs of the layers of one parity, from the states of the others."""
        return {index: self.inputs(index, states) for index in self._indices(parity)}

    def _marginal_energy(self, states: States, inputs: States, beta: Beta) -> Array:
        terms = [self.layers[index].energy(state, beta) for index, state in states.items()]
        terms += [-self.layers[index].log_normaliser(own, beta) for index, own in inputs.items()]
        return sum(terms[1:], terms[0])

    def _drawn(self, inputs: States, draws: Draws, beta: Beta) -> States:
        return {index: self.layers[index].draw(own, draws, beta) for index, own in inputs.items()}

    def _sweep(self, inputs: States, draws: Draws, beta: Beta) -> Array:
        odd = self._drawn(inputs, draws, beta)
        return self._joined(self._drawn(self._across(odd, EVEN), draws, beta))

    def _enumeration_cost(self, parity: int) -> float:
        listed = [self.layers[index].radices for index in self._indices(parity)]
        if None in listed:
            return math.inf
        count = count_states([radix for own in listed for radix in own or ()])
        return count * sum(layer.width for layer in self.layers)
