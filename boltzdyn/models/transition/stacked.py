"""The fRBM paper's proposed next step, as it states it: no gradient passes from layer to layer.

    frames ── RBM ──> codes ── Eq. 13 ──> next code ── the same RBM ──> next frame

The RBM (`codec.py`) learns the frames by contrastive divergence and is then held fixed. Eq. 13
learns the transitions between its mean codes by any of the contrastive rules.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from boltzdyn.energy.parameters import Parameter
from boltzdyn.models.transition.codec import codec_parameters, decode
from boltzdyn.models.transition.energy import transition_parameters
from boltzdyn.models.transition.fitting import Fitting
from boltzdyn.models.transition.frame_contrast import pretrain
from boltzdyn.models.transition.latent import CodedMeanField
from boltzdyn.models.transition.model import Shapes, TransitionModel
from boltzdyn.models.transition.options import FactorTrainingOptions, StackedFrbmOptions
from boltzdyn.models.transition.predictor import Target
from boltzdyn.models.transition.windows import Batch
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights


class StackedMeanField(CodedMeanField):
    """Eq. 13 as it stands, with mean codes as its Gaussian states."""

    def clamp(self, batch: Batch) -> Self:
        self.target.encode(batch.target, self.encoder)
        return super().clamp(batch)

    def read_out(self, target: Target, hidden: Array) -> Array:
        means = super().read_out(target, hidden)
        if target == "action":
            return means
        return decode(means, self.encoder.values.T, self.weights["frame_bias"], self.frames)


class StackedFactoredRBM(TransitionModel):
    options: StackedFrbmOptions

    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> StackedMeanField:
        return StackedMeanField(weights, cases, self._categorical(weights))

    def _shapes(self, states: int, actions: int) -> Shapes:
        parameters = self._declared(FactorTrainingOptions(), states, actions)
        return {name: parameter.shape for name, parameter in parameters.items()}

    def _declared(
        self, training: FactorTrainingOptions, pixels: int, actions: int
    ) -> dict[str, Parameter]:
        codec = codec_parameters(pixels, self.options.codes)
        core = transition_parameters(self.options, training, self.options.codes, actions)
        return {name: replace(own, trained=False) for name, own in codec.items()} | core

    def _fit(self, fitting: Fitting) -> None:
        sizes = fitting.data.states.width, fitting.data.actions.width
        parameters, start = self._declared(fitting.options, *sizes), {}
        if not fitting.training.start:
            start = fitting.initial(parameters)
            start |= pretrain(fitting, start, self.options.pretraining_epochs)
        fitting.train(parameters, self._predictor, start)
