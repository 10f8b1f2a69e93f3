"""The phases of a sequence model: any pretraining on single steps, and then its rule."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from boltzdyn.errors import InputError
from boltzdyn.models.sequence.network import TemporalRbm
from boltzdyn.models.sequence.rules import label_loss
from boltzdyn.models.sequence.segments import SegmentSampler, Timeline
from boltzdyn.training.gradient import GradientPhase
from boltzdyn.training.loop import Numbers
from boltzdyn.training.phases import Training
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

STEPS_IN_A_BATCH, FEWEST_SEGMENTS, MOST_EPOCHS = 500, 16, 50
PRETRAINING_BATCH = 256
ENOUGH_SEGMENTS = 2000  # with less data than gives so many, they overlap
HELD_OUT_SEGMENTS = 64


def cut(timeline: Timeline, options: Any, has_memory: bool, name: str, longer: int = 1) -> Array:
    horizon = getattr(options, "horizon", 1)
    length = longer * horizon if horizon > 1 else options.truncation if has_memory else 1
    stride = length if horizon == 1 else max(1, min(length, len(timeline.known) // ENOUGH_SEGMENTS))
    cuts = timeline.cuts(length, stride, options.burn_in if has_memory or timeline.has_gaps else 0)
    if not len(cuts):
        raise InputError(f"{name} has no known state after the first rows of its trajectories.")
    return cuts


def run(
    training: Training,
    network: TemporalRbm,
    data: Timeline,
    validation: Timeline | None,
    measure: Callable[[], Numbers],
) -> None:
    options, rule_class = training.options, training.rule.implementation()
    if getattr(options, "pretraining_updates", 0) and not training.start:
        first = {"updates": options.pretraining_updates, "learning_rate": options.pretraining_rate}
        size = 0 if network.cell else PRETRAINING_BATCH
        own = replace(options, horizon=1, epochs=0, batch_size=size, **first)
        phase = _phase(network, rule_class, own, data, None, dict)
        training.run(phase, "pretraining", preliminary=True)
    training.run(_phase(network, rule_class, options, data, validation, measure))


def _phase(
    network: TemporalRbm,
    rule_class: Any,
    options: Any,
    data: Timeline,
    validation: Timeline | None,
    monitor: Callable[[], Numbers],
) -> GradientPhase:
    sampler = SegmentSampler(data, cut(data, options, network.cell is not None, "data"))
    size = options.batch_size or max(
        FEWEST_SEGMENTS, min(100, round(STEPS_IN_A_BATCH / sampler.mean_scored))
    )
    epochs = options.epochs
    if not epochs:
        epochs = min(MOST_EPOCHS, -(-options.updates // 10))
        sampler.each_epoch = size * -(-options.updates // epochs)
    rule = rule_class(replace(options, batch_size=size, epochs=epochs), network)
    held_out = None
    if validation and options.patience:
        # Longer free runs than in training, as those are what the model is for.
        cuts = cut(validation, options, network.cell is not None, "validation", 4)
        held_out = validation.some(cuts, HELD_OUT_SEGMENTS * max(1, 32 // sampler.steps))

    def measure() -> Numbers:
        if held_out is None:
            return monitor()
        draws = Draws.seeded(data.backend, 0)
        score = rule.score(network, held_out, draws) + label_loss(network, held_out, draws)
        return monitor() | {"validation_score": score}

    parameters = network.store.parameters
    return GradientPhase(network, parameters, rule, sampler, measure, restored=network.refresh)
