"""The neural baseline: a forward and an inverse network, trained by the same rule and loop."""

from collections.abc import Mapping

from boltzdyn.energy.parameters import Parameter
from boltzdyn.models.transition.baseline_runs import PerceptronRuns
from boltzdyn.models.transition.categorical import Categorical
from boltzdyn.models.transition.fitting import Fitting
from boltzdyn.models.transition.inputs import Inputs, input_widths
from boltzdyn.models.transition.model import Shapes, TransitionModel
from boltzdyn.models.transition.options import MlpOptions
from boltzdyn.models.transition.predictor import TARGETS, Predictor, Target
from boltzdyn_kernels import elementwise
from boltzdyn_kernels import errors as kernels
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

NORM, RATE_SCALE, FIRST_RATE_SCALE = 0.58, 0.67, 0.2


class Perceptrons(Predictor):
    """For each target, two layers of GELU units and a linear one."""

    def __init__(
        self, weights: Mapping[str, Weights], cases: int, categorical: Categorical | None = None
    ) -> None:
        super().__init__(weights, cases, categorical)
        zeros, units = self.backend.zeros, weights["state_middle_weights"].shape[0]
        self.inputs = {target: Inputs(weights, target, cases) for target in TARGETS}
        self.layers = {target: zeros(2, 2, cases, units) for target in TARGETS}  # values, gradients
        self.outputs = {
            target: zeros(cases, weights[f"{target}_bias"].shape[1]) for target in TARGETS
        }
        self.work = zeros(cases, units)

    def forward(self, target: Target) -> Array:
        backend, weights, out = self.backend, self.weights, self.outputs[target]
        first, second = self.layers[target]
        total = self.inputs[target].project(self.batch)
        backend.run(kernels.gelu, self.cases, *first, total, weights[f"{target}_first_bias"].values)
        weights[f"{target}_middle_weights"].project(first[0], self.work)
        bias = weights[f"{target}_middle_bias"].values
        backend.run(kernels.gelu, self.cases, *second, self.work, bias)
        elementwise.copy(backend, out, weights[f"{target}_bias"].values)
        backend.multiply(second[0], weights[f"{target}_weights"].values, out, accumulate=True)
        if self.categorical and target == "action":
            self.categorical.mean(out)
        return out

    def backward(self, errors: Mapping[Target, Array], past_gradient: Array | None = None) -> None:
        for target, gradient in errors.items():
            for prefix, (values, derivatives) in zip(
                ("", "middle_"), self.layers[target][::-1], strict=True
            ):
                weights = self.weights[f"{target}_{prefix}weights"]
                self.weights[f"{target}_{prefix}bias"].add_sums(gradient)
                weights.add_product(values.T, gradient)
                self.backend.multiply(gradient, weights.values.T, self.work)
                elementwise.multiply(self.backend, derivatives, self.work)
                gradient = derivatives
            self.weights[f"{target}_first_bias"].add_sums(gradient)
            self.inputs[target].add_gradient(gradient)
            if past_gradient is not None:
                self.backend.multiply(
                    gradient, self.weights[f"{target}_from_past"].values.T, past_gradient
                )

    def state(self) -> Array:
        return self.features("state")

    def features(self, target: Target) -> Array:
        return self.backend.download(self.layers[target][1, 0])


class Mlp(TransitionModel):
    options: MlpOptions
    _quick_simulator = PerceptronRuns

    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> Perceptrons:
        # Its inputs have the gain, so at this temperature the mean first follows them one to one.
        return Perceptrons(weights, cases, self._categorical(weights, self.options.gain**2))

    def _shapes(self, states: int, actions: int) -> Shapes:
        return {name: own.shape for name, own in self._declared(states, actions).items()}

    def _fit(self, fitting: Fitting) -> None:
        sizes = fitting.data.states.width, fitting.data.actions.width
        fitting.train(self._declared(*sizes), self._predictor)

    def _declared(self, states: int, actions: int) -> dict[str, Parameter]:
        units, parameters = self.options.hidden, {}
        for target, outputs in zip(TARGETS, (states, actions), strict=True):
            widths = input_widths(self.options.history, states, actions, target)
            for name, width in widths.items():
                norm = NORM * (width / sum(widths.values())) ** 0.5
                parameters[name] = Parameter((width, units), norm, rate_scale=FIRST_RATE_SCALE)
            parameters |= {
                f"{target}_first_bias": Parameter((1, units), rate_scale=RATE_SCALE),
                f"{target}_middle_weights": Parameter((units, units), NORM, rate_scale=RATE_SCALE),
                f"{target}_middle_bias": Parameter((1, units), rate_scale=RATE_SCALE),
                f"{target}_weights": Parameter((units, outputs), NORM, rate_scale=RATE_SCALE),
                f"{target}_bias": Parameter((1, outputs), rate_scale=RATE_SCALE),
            }
        return parameters
