"""The fRBM paper's proposed next step: its transition model between an RBM's codes.

    frames ── encoder ──> codes ── Eq. 13 ──> next code ── decoder ──> next frame

The encoder is first trained as an RBM (`boltzdyn.energy.codec`). It is then unrolled, and all
parts learn together from the prediction errors.
"""

from collections.abc import Mapping
from dataclasses import replace
from types import SimpleNamespace

from boltzdyn.energy.codec import RESTING_INPUT
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.transition import transition_parameters
from boltzdyn.inference.latent import LatentMeanField
from boltzdyn.learning.frame_contrast import FrameContrast
from boltzdyn.models.fitting import Fitting
from boltzdyn.models.transition import TransitionModel
from boltzdyn.options.base import TrainingOptions
from boltzdyn.options.transition import LatentFrbmOptions
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

PRETRAINING_RATE = 1e-3


class LatentFactoredRBM(TransitionModel):
    _options: LatentFrbmOptions

    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> LatentMeanField:
        return LatentMeanField(weights, cases)

    def _learn(self, fitting: Fitting) -> None:
        options, pixels, codes = self._options, fitting.data.states.width, self._options.codes
        codec = {
            "encoder_weights": Parameter((pixels, codes), 0.5, pace=0.27),
            "code_bias": Parameter((1, codes), start=RESTING_INPUT),
            "frame_bias": Parameter((1, pixels)),
        }
        core = transition_parameters(options, fitting.options, codes, fitting.data.actions.width)
        # Codes bear larger weights and steps than pixels, which are many and alike.
        for name, (norm, pace) in {
            "context_weights": (0.5, 0.67 / options.history),
            "action_weights": (0.5, 0.67),
            "action_hidden_weights": (1.8, 0.67),
            "state_weights": (0.5, 0.67),
            "state_hidden_weights": (1.0, 0.67),
            "state_bias": (0.0, 0.17),
        }.items():
            core[name] = replace(core[name], norms=norm, pace=pace)
        parameters = {
            **codec,
            **core,
            "decoder_weights": Parameter((codes, pixels), 0.3),
        }
        start = fitting.initial(parameters)
        if options.pretraining_epochs:
            start |= self._pretrain(fitting, codec, start)
            start["decoder_weights"] = start["encoder_weights"].T
        fitting.train(parameters, LatentMeanField, start)

    def _pretrain(
        self, fitting: Fitting, codec: Mapping[str, Parameter], start: Mapping[str, Array]
    ) -> dict[str, Array]:
        settings = TrainingOptions(
            epochs=self._options.pretraining_epochs,
            batch_size=fitting.options.batch_size,
            seed=fitting.options.seed,
            optimiser="adam",
            learning_rate=PRETRAINING_RATE,
        )
        rbm = SimpleNamespace(weights={n: Weights(fitting.data.backend, start[n]) for n in codec})
        return fitting.pretrain(rbm, codec, FrameContrast(settings, rbm))
