"""An RBM whose hidden units also see a label (Larochelle and Bengio 2008)."""

import numpy as np

from boltzdyn.energy import arrays
from boltzdyn.energy.links import Dense
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Gaussian, Label, Units
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array


class Labelled(Stack):
    """Its objective is log p(label | x) plus `generative` times what the rule raises.

    A state is x, and then the label as one unit on among its classes.
    """

    def __init__(
        self, store: ParameterStore, inputs: Units, hidden: int, classes: int, generative: float
    ) -> None:
        self.hidden, self.label = Binary(store, "hidden", hidden), Label(store, "label", classes)
        self.input_link = Dense(store, "weights", (inputs.size, hidden), inputs.is_binary, 1.5)
        self.label_link = Dense(store, "label_weights", (hidden, classes), False, 1.5)
        layers = inputs, self.hidden, self.label
        super().__init__(store, layers, (self.input_link, self.label_link))
        self.visible, self.generative = self.width, generative

    def log_probabilities(self, inputs: Array) -> Array:
        """log p(label | x), (cases, classes)."""
        return self._log_probabilities(self._for_each_class(inputs))

    def label_scores(self, data: Array) -> Array:
        """log p(label | x) for each case's own label."""
        inputs, labels = self.split(data).values()
        return arrays.row_sums(self.log_probabilities(inputs) * labels)

    def log_weight(self, inputs: Array) -> Array:
        """log Σ exp(−F) over the labels."""
        scores = self._scores(self._for_each_class(inputs))
        return arrays.log_sum_exp(scores, 1) - self.layers[0].energy(inputs)

    def with_labels(self, inputs: Array, draws: Draws) -> Array:
        """States whose labels are drawn given x."""
        labels = self.label.draw(self.log_probabilities(inputs) - self.label.bias, draws)
        return np.concatenate([inputs, labels], axis=1)

    def stand_ins(self) -> Array | None:
        centres = [layer.centre.values for layer in self.layers[::2]]
        return None if self.generative else np.concatenate(centres, axis=1)

    def features(self, data: Array) -> Array:
        """The hidden units' probabilities, averaged over the label's posterior."""
        logits = self._for_each_class(self.split(data)[0])
        probabilities = self.hidden.mean(logits).reshape(len(data), self.label.size, -1)
        return (probabilities * np.exp(self._log_probabilities(logits))[..., None]).sum(axis=1)

    def add_own_gradient(self, data: Array, draws: Draws) -> None:
        for weights in self.store.trained.values():
            weights.gradient[...] *= self.generative
        inputs, labels = self.split(data).values()
        logits, visible = self._for_each_class(inputs), self.layers[0]
        errors = labels - np.exp(self._log_probabilities(logits))
        gradients = self.hidden.mean(logits).reshape(*errors.shape, -1) * errors[..., None]
        total, signal = gradients.sum(axis=1), visible.to_above(inputs)
        self.label.add_bias_gradient(errors)
        self.label_link.weights.gradient[...] += gradients.sum(axis=0).T
        self.hidden.add_bias_gradient(total)
        self.input_link.add_gradient(signal, total)
        if isinstance(visible, Gaussian):
            visible.log_variances.add_sums(-signal * self.input_link.down(total))

    def _for_each_class(self, inputs: Array) -> Array:
        """The hidden units' inputs, (cases · classes, hidden)."""
        both = self._from_below(1, inputs)[:, None] + self.label_link.matrix.T
        return both.reshape(-1, self.hidden.size)

    def _scores(self, logits: Array) -> Array:
        return self.hidden.log_normaliser(logits).reshape(-1, self.label.size) + self.label.bias

    def _log_probabilities(self, logits: Array) -> Array:
        scores = self._scores(logits)
        return scores - arrays.log_sum_exp(scores, 1)
