"""The fRBM paper's proposed next step: its transition model between an RBM's codes.

    frames ── encoder ──> codes ── Eq. 13 ──> next code ── decoder ──> next frame

The encoder is first trained as an RBM (`codec.py`). It is then unrolled, and all
parts learn together from the prediction errors.
"""

from collections.abc import Mapping
from dataclasses import replace
from types import SimpleNamespace

from boltzdyn.energy.parameters import Parameter
from boltzdyn.models.transition.codec import RESTING_INPUT
from boltzdyn.models.transition.energy import transition_parameters
from boltzdyn.models.transition.fitting import Fitting
from boltzdyn.models.transition.frame_contrast import FrameContrast
from boltzdyn.models.transition.latent import LatentMeanField
from boltzdyn.models.transition.model import Shapes, TransitionModel
from boltzdyn.models.transition.options import FactorTrainingOptions, LatentFrbmOptions
from boltzdyn.options import TrainingOptions
from boltzdyn.training.gradient import GradientPhase
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

PRETRAINING_RATE = 1e-3


class LatentFactoredRBM(TransitionModel):
    options: LatentFrbmOptions

    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> LatentMeanField:
        return LatentMeanField(weights, cases, self._categorical(weights))

    def _shapes(self, states: int, actions: int) -> Shapes:
        _, parameters = self._declared(FactorTrainingOptions(), states, actions)
        return {name: parameter.shape for name, parameter in parameters.items()}

    def _declared(
        self, training: FactorTrainingOptions, pixels: int, actions: int
    ) -> tuple[dict[str, Parameter], dict[str, Parameter]]:
        """The encoder's RBM, and all parameters."""
        options, codes = self.options, self.options.codes
        codec = {
            "encoder_weights": Parameter((pixels, codes), 0.5, rate_scale=0.27),
            "code_bias": Parameter((1, codes), start=RESTING_INPUT),
            "frame_bias": Parameter((1, pixels)),
        }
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
        return codec, {**codec, **core, "decoder_weights": Parameter((codes, pixels), 0.3)}

    def _fit(self, fitting: Fitting) -> None:
        sizes = fitting.data.states.width, fitting.data.actions.width
        codec, parameters = self._declared(fitting.options, *sizes)
        start = {}
        if self.options.pretraining_epochs and not fitting.training.start:
            start = fitting.initial(parameters)
            start |= self._pretrain(fitting, codec, start)
            start["decoder_weights"] = start["encoder_weights"].T
        fitting.train(parameters, self._predictor, start)

    def _pretrain(
        self, fitting: Fitting, codec: Mapping[str, Parameter], start: Mapping[str, Array]
    ) -> dict[str, Array]:
        settings = TrainingOptions(
            epochs=self.options.pretraining_epochs,
            batch_size=fitting.options.batch_size,
            seed=fitting.options.seed,
            optimiser="adam",
            learning_rate=PRETRAINING_RATE,
        )
        rbm = SimpleNamespace(weights={n: Weights(fitting.data.backend, start[n]) for n in codec})
        phase = GradientPhase(rbm, codec, FrameContrast(settings, rbm), fitting.data)
        return fitting.training.run(phase, "pretraining", preliminary=True).best
