"""Planning in the codes of a latent fRBM that has no closed dynamics.

Its predicted code is not the code of the predicted frame, so it must be decoded and encoded again.
Both maps are linear up to the code units, and fold into one matrix of codes by codes.
"""

from collections.abc import Mapping

import numpy as np

from boltzdyn.core.dynamics import Belief
from boltzdyn.core.simulators import WindowSimulator
from boltzdyn.models.transition.codec import SPAN, decode, mean_codes
from boltzdyn.models.transition.latent import LatentMeanField
from boltzdyn.models.transition.mean_field import MeanField
from boltzdyn.models.transition.predictor import TransitionNetwork
from boltzdyn.models.transition.windows import Batch
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseRows

CODE_STD = 0.5  # about, of the mean codes of frames


class FoldedMeanField(LatentMeanField):
    """Its batches hold codes, and its decoder gives the code units' inputs in place of a frame."""

    def clamp(self, batch: Batch) -> "FoldedMeanField":
        self.machine.clamp(batch)
        return self

    def next_codes(self) -> Array:
        inputs = MeanField.read_out(self, "state", self.hidden_from("state", from_data=False))
        predicted, bias = self.predicted.activate(inputs, SPAN), self.weights["frame_bias"]
        return self.target.activate(
            decode(predicted, self.decoder.values, bias, self.target.inputs)
        )


class FoldedSimulator(WindowSimulator):
    def __init__(self, backend: Backend, arrays: Mapping[str, Array], history: int) -> None:
        encoder, self.arrays = arrays["encoder_weights"], arrays
        super().__init__(np.full(encoder.shape[1], CODE_STD), history, history)
        folded = {name: arrays[name] @ encoder for name in ("decoder_weights", "frame_bias")}
        self.network = TransitionNetwork(backend, {**arrays, **folded}, FoldedMeanField)

    def encode(self, states: Array) -> Array:
        return mean_codes(self.arrays, states)

    def run(self, belief: Belief, inputs: Array) -> Array:
        backend, (runs, rows, _), size = self.network.backend, inputs.shape, len(self.std)
        codes, windows = (
            backend.zeros(runs, self.history + rows, size),
            self.input_windows(belief, inputs),
        )
        codes[:, : self.history] = backend.upload(belief["states"][0])
        unknown = DenseRows(backend.zeros(runs, size))
        for row, actions in enumerate(backend.upload(windows)):
            past = DenseRows(codes[:, row : row + self.history].copy().reshape(runs, -1))
            batch = Batch(runs, past, DenseRows(actions), unknown)
            codes[:, self.history + row] = self.network.clamp(batch).next_codes()
        return backend.download(codes[:, self.history :])
