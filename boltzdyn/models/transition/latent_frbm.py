"""The transition model between an RBM's codes, trained by backpropagation.

    frames ── encoder ──> codes ── Eq. 13 ──> next code ── decoder ──> next frame

The encoder is first trained as an RBM (`codec.py`). It is then unrolled, and all
parts learn together from the prediction errors. From frames with actions, it lastly learns closed
dynamics to plan in (`closure.py`).
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from boltzdyn.core.model import TrainingSets
from boltzdyn.core.simulators import Simulator
from boltzdyn.data.gaps import delayed
from boltzdyn.energy.parameters import Parameter
from boltzdyn.models.transition.closure import ClosedSimulator, Closure
from boltzdyn.models.transition.codec import codec_parameters, mean_codes
from boltzdyn.models.transition.energy import transition_parameters
from boltzdyn.models.transition.fitting import Fitting
from boltzdyn.models.transition.folded import FoldedSimulator
from boltzdyn.models.transition.frame_contrast import pretrain
from boltzdyn.models.transition.latent import LatentMeanField
from boltzdyn.models.transition.model import Shapes, TransitionModel
from boltzdyn.models.transition.options import FULL_BATCH, FactorTrainingOptions, LatentFrbmOptions
from boltzdyn.storage import Groups
from boltzdyn.training.phases import Training
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.weights import Weights


class LatentFactoredRBM(TransitionModel):
    options: LatentFrbmOptions
    _closure: Closure | None = None
    _earlier_closure: Closure | None = None  # during a warm start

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

    def _train(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        self._earlier_closure, self._closure = self._closure if training.start else None, None
        if not training.options.batch_size:  # a stored run may have had full batches by default
            training.resume_under("batch_size", FULL_BATCH, phases=("", "pretraining"))
            self.training["batch_size"] = training.options.batch_size
        super()._train(backend, sets, training)

    def _fit(self, fitting: Fitting) -> None:
        sizes = fitting.data.states.width, fitting.data.actions.width
        parameters = self._declared(fitting.options, *sizes)
        start = {}
        if self.options.pretraining_epochs and not fitting.training.start:
            start = fitting.initial(parameters)
            start |= pretrain(fitting, start, self.options.pretraining_epochs)
            start["decoder_weights"] = start["encoder_weights"].T
        fitting.train(parameters, self._predictor, start)

    def _learn_latent(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        options, signals = self.options, self._signals(sets.data)
        if self.schema.is_image and options.latent_states:
            codes = [mean_codes(self._arrays, piece) for piece in signals.states]
            inputs = [delayed(own, options.input_delay) for own in signals.actions]
            for own in inputs:
                own[0] = 0  # it acted before the first row, so no window reads it
            earlier, self._earlier_closure = self._earlier_closure, None
            old_codes = (mean_codes(training.start, piece) for piece in signals.states)
            start = (earlier, [*old_codes]) if earlier else None
            self._closure = Closure.fit(backend, codes, inputs, options, training, start)
            self.seconds = training.seconds

    def _latent_simulator(self, backend: Backend, needs_examples: bool) -> Simulator | None:
        history = self.options.history
        if self._closure:
            codes_of = partial(mean_codes, self._arrays)
            return ClosedSimulator(backend, self._closure, codes_of, history)
        if self.schema.is_image and not (needs_examples or self._reward):
            return FoldedSimulator(backend, self._arrays, history)
        return None

    @property
    def _feature_count(self) -> int:
        return self._closure.bounds.shape[1] if self._closure else self.schema.size

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        metadata, groups = super()._stored()
        return metadata, groups | ({"closure": self._closure.stored()} if self._closure else {})

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        if "closure" in groups:
            sizes = self.options.codes, self.schema.action_size, self.options.history
            self._closure = Closure.restore(groups["closure"], *sizes)
        super()._restore(metadata, groups)
