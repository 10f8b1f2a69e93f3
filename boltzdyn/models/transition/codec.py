"""A Gaussian RBM over single frames, whose hidden units are a frame's code.

    E(s, z) = ‖s − frame_bias‖² / 2σ²  −  s · encoder_weights · z / SPAN  −  code_bias · z / SPAN

A code unit is OFF or OFF + SPAN, and starts with the probability at which its mean is zero.
With σ² = SPAN, the mean frame is frame_bias + z · encoder_weightsᵀ. Unrolling gives the decoder
its own copy of those weights (Hinton and Salakhutdinov 2006).
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special

from boltzdyn.energy.parameters import Parameter
from boltzdyn_kernels import elementwise, errors
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import Rows
from boltzdyn_kernels.weights import Weights

SPAN = 4.0
RESTING_INPUT = -2.0  # sparse codes learn several times faster than balanced ones
OFF = -SPAN / (1 + math.exp(-RESTING_INPUT))


def codec_parameters(pixels: int, codes: int) -> dict[str, Parameter]:
    return {
        "encoder_weights": Parameter((pixels, codes), 0.5, rate_scale=0.27),
        "code_bias": Parameter((1, codes), start=RESTING_INPUT),
        "frame_bias": Parameter((1, pixels)),
    }


class Codes:
    """The mean codes for some inputs, and their derivatives by those inputs."""

    def __init__(self, bias: Weights, rows: int) -> None:
        self.bias, self.backend = bias, bias.backend
        self.inputs, self.means, self.derivatives = (
            self.backend.zeros(rows, bias.shape[1]) for _ in range(3)
        )

    def activate(self, inputs: Array, sharpness: float = 1.0) -> Array:
        units = (self.backend.real(number) for number in (sharpness, OFF, SPAN))
        arguments = self.means, self.derivatives, inputs, self.bias.values, *units
        self.backend.run(errors.two_valued, len(inputs), *arguments)
        return self.means

    def encode(self, frames: Rows, encoder: Weights) -> Array:
        self.frames = frames
        frames.project(encoder, self.inputs)
        return self.activate(self.inputs)

    def add_gradient(self, gradient: Array, encoder: Weights) -> None:
        """Pass a gradient by the codes of the last `encode` back to the encoder."""
        elementwise.multiply(self.backend, self.derivatives, gradient)
        self.bias.add_sums(self.derivatives)
        self.frames.add_gradient(encoder, self.derivatives)


def mean_codes(arrays: Mapping[str, Array], frames: Array) -> Array:
    """Of (rows, pixels) on the host. A frame with a gap gives NaN."""
    inputs = frames.astype(np.float32) @ arrays["encoder_weights"] + arrays["code_bias"]
    return np.asarray(OFF + SPAN * special.expit(inputs))


def decode(codes: Array, decoder: Array, bias: Weights, out: Array) -> Array:
    """The mean frames, for a decoder of shape (codes, pixels)."""
    elementwise.copy(bias.backend, out, bias.values)
    bias.backend.multiply(codes, decoder, out, accumulate=True)
    return out
