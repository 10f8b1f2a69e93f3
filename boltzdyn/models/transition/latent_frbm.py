"""The transition model between an RBM's codes, trained by backpropagation.

    frames ── encoder ──> codes ── Eq. 13 ──> next code ── decoder ──> next frame

The encoder is first trained as an RBM (`codec.py`). It is then unrolled, and all
parts learn together from the prediction errors.
"""

from collections.abc import Mapping
from dataclasses import replace

from boltzdyn.energy.parameters import Parameter
from boltzdyn.models.transition.codec import codec_parameters
from boltzdyn.models.transition.energy import transition_parameters
from boltzdyn.models.transition.fitting import Fitting
from boltzdyn.models.transition.frame_contrast import pretrain
from boltzdyn.models.transition.latent import LatentMeanField
from boltzdyn.models.transition.model import Shapes, TransitionModel
from boltzdyn.models.transition.options import FactorTrainingOptions, LatentFrbmOptions
from boltzdyn_kernels.weights import Weights


class LatentFactoredRBM(TransitionModel):
    options: LatentFrbmOptions

    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> LatentMeanField:
        return LatentMeanField(weights, cases, self._categorical(weights))

    def _shapes(self, states: int, actions: int) -> Shapes:
        parameters = self._declared(FactorTrainingOptions(), states, actions)
        return {name: parameter.shape for name, parameter in parameters.items()}

    def _declared(
        self, training: FactorTrainingOptions, pixels: int, actions: int
    ) -> dict[str, Parameter]:
        options, codes = self.options, self.options.codes
        core = transition_parameters(options, training, codes, actions)
        # Codes bear larger weights and steps than pixels, which are many and alike.
        for name, (norm, rate_scale) in {
            "context_weights": (0.5, 0.67 / options.history),
            "action_weights": (0.5, 0.67),
            "action_hidden_weights": (1.8, 0.67),
            "state_weights": (0.5, 0.67),
            "state_hidden_weights": (1.0, 0.67),
            "state_bias": (0.0, 0.17),
        }.items():
            core[name] = replace(core[name], norms=norm, rate_scale=rate_scale)
        decoder = {"decoder_weights": Parameter((codes, pixels), 0.3)}
        return codec_parameters(pixels, codes) | core | decoder

    def _fit(self, fitting: Fitting) -> None:
        sizes = fitting.data.states.width, fitting.data.actions.width
        parameters = self._declared(fitting.options, *sizes)
        start = {}
        if self.options.pretraining_epochs and not fitting.training.start:
            start = fitting.initial(parameters)
            start |= pretrain(fitting, start, self.options.pretraining_epochs)
            start["decoder_weights"] = start["encoder_weights"].T
        fitting.train(parameters, self._predictor, start)
