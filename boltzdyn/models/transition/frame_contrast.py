"""CD-1 for the RBM that encodes frames."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from boltzdyn.models.transition.codec import Codes, codec_parameters, decode
from boltzdyn.models.transition.fitting import Fitting
from boltzdyn.models.transition.windows import Batch
from boltzdyn.options import TrainingOptions
from boltzdyn.training.gradient import GradientPhase
from boltzdyn.training.rule import Rule, TrainingState
from boltzdyn_kernels import elementwise
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseRows
from boltzdyn_kernels.weights import Weights

RATE = 1e-3


class FrameContrast(Rule, replayable=True):
    """Contrasts frames with their mean-field reconstructions.

    Samples would drown them: the model's noise is larger than most pixels' whole range.
    """

    def __init__(self, options: Any, model: Any) -> None:
        super().__init__(options, model)
        self._buffers: dict[int, tuple[Codes, Codes, Array]] = {}

    def add_gradient(self, model: Any, batch: Batch, state: TrainingState) -> None:
        encoder, code_bias, frame_bias = (
            model.weights[name] for name in ("encoder_weights", "code_bias", "frame_bias")
        )
        if batch.size not in self._buffers:
            frames = encoder.backend.zeros(batch.size, encoder.shape[0])
            self._buffers[batch.size] = (
                Codes(code_bias, batch.size),
                Codes(code_bias, batch.size),
                frames,
            )
        data, echo, frames = self._buffers[batch.size]

        positive = data.encode(batch.target, encoder)
        decode(positive, encoder.values.T, frame_bias, frames)
        negative = echo.encode(DenseRows(frames), encoder)
        elementwise.scale(encoder.backend, negative, -1.0)
        batch.target.add_gradient(encoder, positive)
        encoder.add_product(frames.T, negative)
        code_bias.add_sums(positive)
        code_bias.add_sums(negative)
        frame_bias.add_sums(batch.target.dense())
        frame_bias.add_sums(frames, weight=-1.0)


def pretrain(fitting: Fitting, start: Mapping[str, Array], epochs: int) -> dict[str, Array]:
    """The RBM's parameters after so many epochs on the frames."""
    given, codec = fitting.options, codec_parameters(*start["encoder_weights"].shape)
    settings = TrainingOptions(
        epochs=epochs,
        batch_size=given.batch_size,
        seed=given.seed,
        optimiser="adam",
        learning_rate=RATE,
    )
    rbm = SimpleNamespace(weights={n: Weights(fitting.data.backend, start[n]) for n in codec})
    phase = GradientPhase(rbm, codec, FrameContrast(settings, rbm), fitting.data)
    return fitting.training.run(phase, "pretraining", preliminary=True).best
