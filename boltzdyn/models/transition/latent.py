"""Mean field between an encoder and a decoder."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from boltzdyn.models.transition.categorical import Categorical
from boltzdyn.models.transition.codec import SPAN, Codes, decode
from boltzdyn.models.transition.mean_field import MeanField
from boltzdyn.models.transition.predictor import Target
from boltzdyn.models.transition.windows import Batch
from boltzdyn_kernels import elementwise
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseRows
from boltzdyn_kernels.weights import Weights


class CodedMeanField(MeanField):
    """Eq. 13 over the codes of frames. The `target`'s is left to a subclass to encode."""

    def __init__(
        self, weights: Mapping[str, Weights], cases: int, categorical: Categorical | None = None
    ) -> None:
        super().__init__(weights, cases, categorical)
        self.encoder = weights["encoder_weights"]
        self.history = weights["context_weights"].shape[0] // self.encoder.shape[1]
        self.past = Codes(weights["code_bias"], cases * self.history)
        self.target = Codes(weights["code_bias"], cases)
        self.frames = self.backend.zeros(cases, self.encoder.shape[0])

    def clamp(self, batch: Batch) -> Self:
        past = self.past.encode(batch.past.split(self.history), self.encoder)
        rows = DenseRows(past.reshape(self.cases, -1)), batch.actions, DenseRows(self.target.means)
        self.machine.clamp(Batch(batch.size, *rows))
        self.batch = batch
        return self

    def state(self) -> Array:
        """The window's codes, and the hidden units' probabilities, which tell how they move."""
        parts = self.past.means.reshape(self.cases, -1), self.machine.buffer("state")
        return self.backend.download(np.concatenate(parts, axis=1))


class LatentMeanField(CodedMeanField):
    """The next code is two-valued, and the hidden units are ±½."""

    def __init__(
        self, weights: Mapping[str, Weights], cases: int, categorical: Categorical | None = None
    ) -> None:
        super().__init__(weights, cases, categorical)
        self.decoder, self.predicted = (
            weights["decoder_weights"],
            Codes(weights["code_bias"], cases),
        )

    def coupled(self, hidden: Array) -> Array:
        return elementwise.copy(self.backend, self.machine.buffer("centred"), hidden, offset=-0.5)

    def hidden_from(self, target: Target, from_data: bool) -> Array:
        if target == "action" or from_data:
            self.target.encode(self.batch.target, self.encoder)
        return super().hidden_from(target, from_data)

    def read_out(self, target: Target, hidden: Array) -> Array:
        inputs = super().read_out(target, hidden)
        if target == "action":
            return inputs
        codes = self.predicted.activate(inputs, sharpness=SPAN)
        return decode(codes, self.decoder.values, self.weights["frame_bias"], self.frames)

    def backward(self, errors: Mapping[Target, Array], past_gradient: Array | None = None) -> None:
        multiply, machine, codes = self.backend.multiply, self.machine, self.encoder.shape[1]
        self.weights["frame_bias"].add_sums(errors["state"])
        self.decoder.add_product(self.predicted.means.T, errors["state"])
        gradient = machine.buffer("code gradient", self.cases, codes)
        multiply(errors["state"], self.decoder.values.T, gradient)
        elementwise.multiply(self.backend, gradient, self.predicted.derivatives)
        self.predicted.bias.add_sums(gradient, weight=1 / SPAN)

        window_gradient = machine.buffer("window gradient", self.cases, self.history * codes)
        super().backward({**errors, "state": gradient}, window_gradient)
        self.past.add_gradient(window_gradient.reshape(-1, codes), self.encoder)
        if "action" in errors:
            multiply(machine.state.data.gradient, machine.state.weights.visible.values.T, gradient)
            self.target.add_gradient(gradient, self.encoder)
        if past_gradient is not None:
            frames = past_gradient.reshape(-1, self.encoder.shape[0])
            multiply(self.past.derivatives, self.encoder.values.T, frames)
