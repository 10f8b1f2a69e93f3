"""The factored RBM of Padiolleau, Bach, Hugget, Penninckx and Alexandre (2020).

Its energy is in `boltzdyn.models.transition.energy`.
"""

from collections.abc import Mapping

from boltzdyn.models.transition.energy import transition_parameters
from boltzdyn.models.transition.fitting import Fitting
from boltzdyn.models.transition.mean_field import MeanField
from boltzdyn.models.transition.model import Shapes, TransitionModel
from boltzdyn.models.transition.options import FactorTrainingOptions, FrbmOptions
from boltzdyn_kernels.weights import Weights


class FactoredRBM(TransitionModel):
    options: FrbmOptions

    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> MeanField:
        return MeanField(weights, cases, self._categorical(weights))

    def _shapes(self, states: int, actions: int) -> Shapes:
        parameters = transition_parameters(self.options, FactorTrainingOptions(), states, actions)
        return {name: parameter.shape for name, parameter in parameters.items()}

    def _fit(self, fitting: Fitting) -> None:
        sizes = fitting.data.states.width, fitting.data.actions.width
        parameters = transition_parameters(self.options, fitting.options, *sizes)
        fitting.train(parameters, self._predictor)
