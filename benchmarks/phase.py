"""The training that `fit` sets up, taken out of it so that its epochs can be timed one by one."""

from typing import Any
from unittest import mock

from boltzdyn.core.model import Model
from boltzdyn.training.gradient import GradientPhase
from boltzdyn.training.loop import Loop, Phase
from boltzdyn.training.phases import Training


class _Prepared(Exception):
    """Carries the phase out of `fit`."""


def main_phase(model: Model, data: Any, rule: str | None = None, **options: Any) -> GradientPhase:
    """The phase that `model.fit` would run after any pretraining, before its first epoch."""
    run = Training.run

    def stop(training: Training, phase: Phase, *name: str, preliminary: bool = False) -> Loop:
        if preliminary:
            return run(training, phase, *name, preliminary=True)
        raise _Prepared(phase)

    try:
        with mock.patch.object(Training, "run", stop):
            model.fit(data, rule, progress=False, **options)
    except _Prepared as prepared:
        (phase,) = prepared.args
        if isinstance(phase, GradientPhase):
            return phase
    raise TypeError(f"{model.name} is not trained in batches.")
