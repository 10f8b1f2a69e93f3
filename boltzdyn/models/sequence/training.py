"""One call of a sequence model's `fit`: cutting its data, running the rule, and calibrating."""

from dataclasses import replace
from typing import Any

import numpy as np

from boltzdyn.core.model import Result
from boltzdyn.errors import InputError
from boltzdyn.models.sequence import actions
from boltzdyn.models.sequence.forecasts import Forecaster
from boltzdyn.models.sequence.network import TemporalRbm
from boltzdyn.models.sequence.segments import Segments, SegmentSampler, Timeline
from boltzdyn.models.sequence.spreads import Stretching
from boltzdyn.training.checkpoints import Checkpoints
from boltzdyn.training.loop import Supervision, Trainer
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

STEPS_IN_A_BATCH, FEWEST_SEGMENTS, MOST_EPOCHS = 500, 16, 50
PRETRAINING_BATCH = 256
ENOUGH_SEGMENTS = 2000  # with less data than gives so many, they overlap
HELD_OUT_SEGMENTS = 64
CALIBRATION_VALUES, CALIBRATION_STEPS, CALIBRATION_SAMPLES = 200_000, 100, 8


def cut(timeline: Timeline, options: Any, has_memory: bool, name: str, longer: int = 1) -> Array:
    horizon = getattr(options, "horizon", 1)
    length = longer * horizon if horizon > 1 else options.truncation if has_memory else 1
    stride = length if horizon == 1 else max(1, min(length, len(timeline.known) // ENOUGH_SEGMENTS))
    cuts = timeline.cuts(length, stride, options.burn_in if has_memory or timeline.has_gaps else 0)
    if not len(cuts):
        raise InputError(f"{name} has no known state after the first rows of its trajectories.")
    return cuts


def pretrain(
    network: TemporalRbm, rule_class: Any, options: Any, data: Timeline, supervision: Supervision
) -> float:
    """Learn single steps first, with checkpoints of their own. Returns the seconds."""
    settings = {"updates": options.pretraining_updates, "learning_rate": options.pretraining_rate}
    size = 0 if network.cell else PRETRAINING_BATCH
    own = replace(options, horizon=1, epochs=0, batch_size=size, **settings)
    watch = replace(supervision, measure=dict, checkpoints=None)
    if later := supervision.checkpoints:
        path = later.path.with_stem(f"{later.path.stem}.pretraining")
        watch.checkpoints = Checkpoints(path, later.settings)
    train(network, rule_class, own, data, None, watch, result := Result({}))
    return result.seconds


def train(
    network: TemporalRbm,
    rule_class: Any,
    options: Any,
    data: Timeline,
    validation: Timeline | None,
    supervision: Supervision,
    result: Result,
) -> None:
    """Leave the best weights so far in `result`, even after a failure."""
    sampler = SegmentSampler(data, cut(data, options, network.cell is not None, "data"))
    size = options.batch_size or max(
        FEWEST_SEGMENTS, min(100, round(STEPS_IN_A_BATCH / sampler.mean_scored))
    )
    epochs = options.epochs
    if not epochs:
        epochs = min(MOST_EPOCHS, -(-options.updates // 10))
        sampler.each_epoch = size * -(-options.updates // epochs)
    rule = rule_class(replace(options, batch_size=size, epochs=epochs), network)
    if validation:
        # Longer free runs than in training, as those are what the model is for.
        cuts, others = (
            cut(validation, options, network.cell is not None, "validation", 4),
            supervision.measure,
        )
        held_out = validation.some(cuts, HELD_OUT_SEGMENTS * max(1, 32 // sampler.steps))
        supervision.measure = lambda: (
            others()
            | {"validation_score": rule.score(network, held_out, Draws.seeded(data.backend, 0))}
        )
    trainer = Trainer(network, network.store.parameters, rule, sampler)
    supervision.restored = network.refresh
    try:
        trainer.run(supervision)
    finally:
        if trainer.progress.epoch:
            result.arrays, result.curves = trainer.kept, trainer.progress.curves
            result.seconds += trainer.progress.seconds


def calibrate(
    network: TemporalRbm,
    sampled: bool,
    data: Timeline,
    shared: bool,
    prior: tuple[Array, Array] | None,
) -> tuple[Array, dict[str, Stretching]]:
    """The noise around a mean, and the stretchings of one step, free runs and inferred actions."""
    backend, size = data.backend, data.states.shape[1]
    count = max(1, min(HELD_OUT_SEGMENTS, CALIBRATION_VALUES // (size * CALIBRATION_STEPS)))
    burn_in = CALIBRATION_STEPS // 5 if network.cell or data.has_gaps else 0
    segments = data.some(data.cuts(CALIBRATION_STEPS, CALIBRATION_STEPS // 2, burn_in), count)
    forecaster = Forecaster(network, sampled, network.coordinates.scale, Draws.seeded(backend, 0))

    def fit(truth: Array, moments: tuple[Array, Array], pooled: bool = shared) -> Stretching:
        errors, variances = (
            backend.download(a[segments.scored]) for a in (truth - moments[0], moments[1])
        )
        return Stretching.fit(errors, variances, pooled)

    found = dict.fromkeys(("state", "free_run"), Stretching.none(size))
    if network.coordinates.real:
        found["state"] = fit(segments.states, forecaster.one_step(segments))
        forecaster.noise = network.coordinates.scale * backend.upload([found["state"].factors])
        if not sampled:  # its noise is now right as it is
            found["state"] = replace(found["state"], factors=np.ones(size))
        free = forecaster.free_run(segments.hidden_where(segments.scored), CALIBRATION_SAMPLES)
        found["free_run"] = fit(segments.states, (free[0], _along(free[1], segments)))
    if prior:
        truth = np.where(segments.imputed, np.nan, segments.inputs[..., -prior[0].shape[1] :])
        found["action"] = fit(truth, actions.infer(forecaster, segments, prior), False)
    return backend.download(forecaster.noise)[0], found


def _along(variances: Array, segments: Segments) -> Array:
    """Variances from so few samples are noisy, which inflates the scores; so mix in their mean."""
    return 0.75 * variances + 0.25 * variances[segments.scored].mean(axis=0)
