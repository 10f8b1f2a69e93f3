"""CD-1 for the RBM that encodes frames."""

from typing import Any

from boltzdyn.models.transition.codec import Codes, decode
from boltzdyn.models.transition.windows import Batch
from boltzdyn.training.rule import Rule, TrainingState
from boltzdyn_kernels import elementwise
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseRows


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
