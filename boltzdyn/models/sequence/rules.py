"""The rules for sequence models. Their gradients run back through a whole segment."""

from abc import abstractmethod
from functools import partial

import numpy as np

from boltzdyn.energy import arrays
from boltzdyn.models.sequence import feedback, unroll
from boltzdyn.models.sequence.labels import label_scores, steps_by_class
from boltzdyn.models.sequence.network import HIDDEN, VISIBLE, StepRbm, TemporalRbm
from boltzdyn.models.sequence.options import (
    ConditionalOptions,
    FreeRunOptions,
    SequenceTrainingOptions,
)
from boltzdyn.models.sequence.segments import Segments
from boltzdyn.training.rule import Rule, TrainingState
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

SMALLEST_VARIANCE = 1e-12
MOST_COLUMNS_APART = 64  # more, as in an image, share one variance
SCORED_CASES = 1000


class SequenceRule(Rule):
    options: SequenceTrainingOptions
    has_exact_labels = True  # whether a layer of labels learns by its exact gradient

    @abstractmethod
    def add(self, model: TemporalRbm, segments: Segments, draws: Draws) -> None:
        """Add the gradient, summed over the scored steps."""

    @abstractmethod
    def score(self, model: TemporalRbm, segments: Segments, draws: Draws) -> float:
        """For early stopping; lower is better."""

    def add_gradient(self, model: TemporalRbm, batch: Segments, state: TrainingState) -> None:
        draws = Draws(model.backend, state.clock)
        self.add(model, batch, draws)
        if self.has_exact_labels and model.label_bias and batch.labels.shape[1] > 1:
            add_label_gradient(model, _teacher_forced(model, batch, draws))
        model.settle(len(batch.labels) * state.data.mean_scored)

        # The optimiser divides by the segments. The rest of a mean, and the clipping, are here.
        gradients = [weights.gradient for weights in model.store.trained.values()]
        steps = len(batch.labels) * state.data.mean_scored
        norm = np.sqrt(sum(np.vdot(gradient, gradient) for gradient in gradients)) / steps
        shrink = 1 / np.maximum(norm / self.options.clip, 1) if self.options.clip else 1.0
        for gradient in gradients:
            gradient *= shrink / state.data.mean_scored

    def step(self, model: TemporalRbm, batch: Segments, state: TrainingState) -> None:
        super().step(model, batch, state)
        model.constrain()


def _teacher_forced(model: TemporalRbm, segments: Segments, draws: Draws) -> unroll.ForcedSteps:
    """The scored steps of which something was seen, with gaps drawn from the model."""
    frames = unroll.complete(model, segments, draws, partial(unroll.draw_quickly, draws=draws))
    chosen = segments.scored & segments.seen
    return unroll.teacher_force(model, segments, frames, chosen, draws)


def _finish(known: unroll.ForcedSteps, step: StepRbm) -> None:
    gradients = step.finish("memory")
    if known.back and "memory" in gradients:
        known.back(gradients["memory"])


def add_label_gradient(model: TemporalRbm, known: unroll.ForcedSteps) -> None:
    """Of log p(label | state, past), exactly: the limit of cCD's chain over the label."""
    steps, scores = label_scores(model, known)
    errors = known.labels - arrays.softmax(scores, 1)
    assert model.label_bias
    model.label_bias.add_sums(errors)
    for index, step in enumerate(steps):
        step.add_data_gradient(known.states, errors[:, index : index + 1])
        _finish(known, step)


def label_loss(model: TemporalRbm, segments: Segments, draws: Draws) -> float:
    """For early stopping: the mean of −log p(label | state, past), where the label is a layer."""
    if not (model.label_bias and segments.labels.shape[1] > 1):
        return 0.0
    known = _teacher_forced(model, segments, draws)
    known = known.part(slice(None, None, -(-len(known.rows) // SCORED_CASES)))
    scores = label_scores(model, known)[1]
    return float((known.labels * (arrays.log_sum_exp(scores, 1) - scores)).sum(axis=1).mean())


class ConditionalCd(SequenceRule):
    """CD-k at each step, with the past clamped."""

    options: ConditionalOptions

    def add(self, model: TemporalRbm, segments: Segments, draws: Draws) -> None:
        known = _teacher_forced(model, segments, draws)
        step = known.step(model)
        step.add_data_gradient(known.states, 1.0)
        self.subtract_model(step, step.residuals(known.states), draws)
        _finish(known, step)

    def subtract_model(self, step: StepRbm, residuals: Array, draws: Draws) -> None:
        step.machine.add_gradient(step.machine.sweeps(residuals, draws, self.options.k), -1.0)

    def score(self, model: TemporalRbm, segments: Segments, draws: Draws) -> float:
        """The pseudo-likelihood of binary states, or else the error of mean field."""
        known = _teacher_forced(model, segments, draws)
        known = known.part(slice(None, None, -(-len(known.rows) // SCORED_CASES)))
        step = known.step(model)
        if model.coordinates.real:
            return float(
                (((known.states - step.mean_field(3)) / model.coordinates.scale) ** 2).mean()
            )
        return float(arrays.softplus(model.backend, -step.machine.flip_gaps(known.states)).mean())


class SequentialCd(ConditionalCd):
    """SMcCD (Mocanu et al. 2015): a chain of one step for the state, and another for the label.

    Each starts with its own layer at zero, which silences the four-way product. So both pair the
    data with the hidden units that the past alone gives.
    """

    has_exact_labels = False

    def add(self, model: TemporalRbm, segments: Segments, draws: Draws) -> None:
        known = _teacher_forced(model, segments, draws)
        step, has_labels = known.step(model), known.labels.shape[1] > 1
        step.add_prior_gradient(known.states, 1.0 + has_labels)
        hidden = step.machine.layers[HIDDEN].draw(0 * step.prior(), draws)
        sample = step.visible.draw(step.machine.inputs(VISIBLE, {HIDDEN: hidden}), draws)
        step.machine.add_gradient(sample, -1.0)
        _finish(known, step)
        if has_labels:
            self._label_chain(model, known, hidden)

    def _label_chain(self, model: TemporalRbm, known: unroll.ForcedSteps, hidden: Array) -> None:
        """The label is not drawn, as summing over the classes is exact."""
        assert model.label_bias
        steps = steps_by_class(model, known)
        visible = {VISIBLE: steps[0].residuals(known.states)}
        couplings = [arrays.row_sums(s.machine.inputs(HIDDEN, visible) * hidden) for s in steps]
        shares = arrays.softmax(model.label_bias.values + np.concatenate(couplings, axis=1), 1)
        model.label_bias.add_sums(known.labels - shares)
        for index, step in enumerate(steps):
            step.add_data_gradient(known.states, -shares[:, index : index + 1])
            _finish(known, step)


class FreeRunError(SequenceRule):
    """The exact gradient of the forecasts' log-likelihood, with each column's variance at its best.

    With a `horizon` above 1, forecasts are fed back in the place of the scored states. They always
    are in the place of missing values.
    """

    options: FreeRunOptions

    def add(self, model: TemporalRbm, segments: Segments, draws: Draws) -> None:
        if self.options.horizon == 1 and not segments.has_gaps:
            known = unroll.teacher_force(
                model, segments, np.nan_to_num(segments.states), segments.scored, draws
            )
            step = known.step(model)
            mean, back = step.predict()
            back(_objective(model, known.states, mean)[1])
            _finish(known, step)
        else:
            truth, means, back = self._run_freely(model, segments, draws)
            back(_objective(model, truth, means)[1])

    def score(self, model: TemporalRbm, segments: Segments, draws: Draws) -> float:
        truth, means, _ = self._run_freely(model, segments, draws)
        return -float(_objective(model, truth, means)[0]) / int((~np.isnan(truth)).sum())

    def _run_freely(
        self, model: TemporalRbm, segments: Segments, draws: Draws
    ) -> tuple[Array, Array, feedback.Back]:
        """The scored states, their forecasts, and the way back from the gradient by those."""
        truth = segments.hidden_where(~segments.scored).states
        if self.options.horizon > 1:
            segments = segments.hidden_where(segments.scored)
        return truth, *feedback.run_freely(model, segments, draws)


def _objective(model: TemporalRbm, truth: Array, means: Array) -> tuple[Array, Array]:
    """The log-likelihood of what is not NaN, but for a constant, and its gradient by the logits."""
    seen = ~np.isnan(truth)
    errors = np.where(seen, truth - means, 0)
    if not model.coordinates.real:
        return np.log(np.maximum(1 - np.abs(errors), 1e-7)).sum(), errors
    size = truth.shape[-1] if truth.shape[-1] <= MOST_COLUMNS_APART else 1
    counts = seen.reshape(-1, size).sum(axis=0).astype(errors.dtype)
    variances = (errors**2).reshape(-1, size).sum(axis=0) / np.maximum(
        counts, 1
    ) + SMALLEST_VARIANCE
    return -(counts * np.log(variances)).sum() / 2, errors / variances
