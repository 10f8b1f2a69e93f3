"""The exact gradient of the mean-field prediction errors, in both directions.

The rule raises the Gaussian log-likelihood of the errors,

    −‖state error‖² / 2σ²  −  action_weight · ‖action error‖² / 2σ²,

and learns the variance σ² along with the weights. The gradient then keeps its size while the
errors shrink a hundredfold, which Adam's slow second moment would not follow.

With `horizon` above 1, predictions are fed back as history, the state errors of all steps are
averaged, and the gradient runs back through time.
"""

from boltzdyn.models.transition.options import PredictionErrorOptions
from boltzdyn.models.transition.predictor import TARGETS, Predictor, Target, TransitionNetwork
from boltzdyn.models.transition.windows import Batch, Transitions
from boltzdyn.training.rule import Rule, TrainingState
from boltzdyn_kernels import elementwise
from boltzdyn_kernels.errors import divide_by_variance, follow_variance, subtract, sum_squares
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseRows
from boltzdyn_kernels.statistics import strips

VARIANCE_MEMORY = 0.5  # the old variance's share in the new one, at each step
SMALLEST_VARIANCE = 1e-10


class PredictionError(Rule, replayable=True):
    options: PredictionErrorOptions

    def __init__(
        self, options: PredictionErrorOptions, model: TransitionNetwork[Predictor]
    ) -> None:
        super().__init__(options, model)
        self.steps_ahead, self.backend = options.horizon, model.backend
        self.arrays = {"variance": self.backend.upload([1.0])}
        self._buffers: dict[tuple[object, ...], Array] = {}

    def add_gradient(
        self, model: TransitionNetwork[Predictor], batch: Batch, state: TrainingState
    ) -> None:
        horizon, cases = self.options.horizon, batch.size
        width, history = state.data.states.width, state.data.history
        predictors, errors = [model.clamp(batch)], list[Array]()
        for step in range(horizon):
            predictor = predictors[step]
            predicted = predictor.forward("state")
            errors.append(self._buffer(("error", step), cases, width))
            self.backend.run(
                subtract, cases, errors[step], predictor.batch.target.dense(), predicted
            )
            if step + 1 < horizon:
                following = state.data.batch(batch.positions, later=step + 1)
                past = self._buffer(("past", step), cases, history * width)
                elementwise.copy(
                    self.backend, past, predictor.batch.past.dense(), columns=slice(width, None)
                )
                elementwise.copy(self.backend, past, predicted, first=(history - 1) * width)
                following.past = DenseRows(past)
                predictors.append(model.clamp(following, slot=step + 1))

        action_error = self._buffer("action error", cases, state.data.actions.width)
        inferred = predictors[0].forward("action")
        self.backend.run(subtract, cases, action_error, batch.actions.dense(), inferred)
        self._weigh(errors, action_error, state.data)

        for step in range(horizon - 1, 0, -1):
            past_gradient = self._buffer("past gradient", cases, history * width)
            predictors[step].backward({"state": errors[step]}, past_gradient)
            for back in range(1, min(step, history) + 1):
                frame = slice((history - back) * width, (history - back + 1) * width)
                elementwise.add(self.backend, errors[step - back], past_gradient, columns=frame)
        both: dict[Target, Array] = {"state": errors[0], "action": action_error}
        predictors[0].backward(both)

    def _weigh(self, errors: list[Array], action_error: Array, data: Transitions) -> None:
        """Update the variance, and turn the errors into gradients of the log-likelihood."""
        # At a weight of 1, explaining all of the action counts as much as all of the state.
        state, action = (data.scalers[target].total_variance for target in TARGETS)
        weight = self.options.action_weight * state / action
        backend, real, variance = self.backend, self.backend.real, self.arrays["variance"]
        shares = [*((error, 1 / len(errors)) for error in errors), (action_error, weight)]
        squares = [
            self._buffer(t, 1, e.shape[1])
            for t, e in zip(TARGETS, (errors[0], action_error), strict=True)
        ]
        for index, (error, share) in enumerate(shares):
            sums, adds = squares[error is action_error], 0 < index < len(errors)
            backend.run(
                sum_squares, strips(error.shape[1]), sums, error, real(share / errors[0].size), adds
            )
        backend.run(
            follow_variance, 1, variance, *squares, real(VARIANCE_MEMORY), real(SMALLEST_VARIANCE)
        )
        for error, share in shares:
            backend.run(divide_by_variance, len(error), error, variance, real(share))

    def _buffer(self, name: object, *shape: int) -> Array:
        if (name, shape) not in self._buffers:
            self._buffers[name, shape] = self.backend.zeros(*shape)
        return self._buffers[name, shape]
