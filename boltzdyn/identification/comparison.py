"""A fitted model beside an ARX model on some recordings, and which rows each had learned from."""

import warnings
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from boltzdyn.core.calibration import mean_known
from boltzdyn.core.forecast import Forecast
from boltzdyn.core.loading import create
from boltzdyn.core.model import Model
from boltzdyn.data.excerpts import hold_back
from boltzdyn.data.scaling import Moments
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError, TrainingWarning
from boltzdyn.evaluation import free_runs
from boltzdyn_kernels.portable import Array

ORDERS, DELAYS = (1, 2, 3, 4, 6, 10), (0, 1, 2, 3)
ROWS_A_WEIGHT, RUN_STEPS, MOST_RUNS = 4, 200, 16
MARGIN = 0.95  # of the error at the model's own delay, which another must beat
LONGEST_WARMUP = 50


class Seen(StrEnum):
    """The rows of some recordings that were a model's training data, and nothing else was."""

    ALL, FRONT, PARTLY, UNKNOWN = "all", "front", "some columns", "unknown"

    @classmethod
    def by(cls, model: Model, *versions: Trajectories) -> "Seen":
        """A model keeps its training data's moments, which other rows do not share by chance."""
        scaler, is_partly = model.schema.states.scaler, False
        for data in versions:
            for seen, rows in ((cls.ALL, data), (cls.FRONT, hold_back(data, 0)[0])):
                if np.isnan(np.concatenate(rows.states)).all(axis=0).any():
                    continue
                found, std = Moments.of(rows.states, "states"), np.sqrt(scaler.variance)
                apart = np.abs(found.mean - scaler.mean) + np.abs(np.sqrt(found.variance) - std)
                same = np.where(scaler.varies, apart < 1e-7 * std, found.low == found.high)
                if same.all():
                    return seen
                is_partly |= (same & scaler.varies).any()
        return cls.PARTLY if is_partly else cls.UNKNOWN


@dataclass(frozen=True)
class Forecasts:
    """Of one model: a free run over each trajectory, and single steps."""

    model: Model
    run: Forecast
    step: Forecast

    @classmethod
    def of(cls, model: Model, data: Trajectories, warmup: int) -> Self:
        run = model.simulate(free_runs.with_held_actions(data), warmup)
        return cls(model, run, model.predict(data))

    def scores(self, truth: list[Array]) -> dict[str, Array]:
        """For each column, over the rows of `truth` that are not NaN."""
        known = np.concatenate(truth) + 0 * np.concatenate(self.run.mean)
        level = mean_known(known)
        errors, std = (
            free_runs.rmse(self.run.mean, truth),
            free_runs.rmse([level + 0 * known], [known]),
        )
        return {
            "free_run_rmse": errors,
            "fit": 1 - errors / np.where(std > 0, std, np.nan),
            "free_run_coverage_90": free_runs.coverage(self.run, truth),
            "one_step_rmse": free_runs.rmse(self.step.mean, truth),
        }


@dataclass(frozen=True)
class Comparison:
    """Both models' forecasts of `data`.

    Attributes:
        arx: None if none can be fitted.
        held: if the ARX learned from the front of `data`, each trajectory's first row after that.
    """

    data: Trajectories
    warmup: int
    own: Forecasts
    arx: Forecasts | None
    held: list[int] | None

    @classmethod
    def of(
        cls, model: Model, data: Trajectories, training: Trajectories | None, delay: int, steps: int
    ) -> Self:
        """The ARX learns from `training`, or else from the front of the data."""
        held = None
        if training is None:
            training = hold_back(data, 0)[0]
            held = [*map(len, training.states), *[0] * (len(data) - len(training))]
        arx, longest = best_arx(training, delay, steps), max(map(len, data.states))
        arx = arx if arx and arx.min_warmup < longest else None
        leads = [own.min_warmup for own in (model, arx) if own]
        warmup = max(*leads, min(longest // 20, LONGEST_WARMUP), 1)
        own = Forecasts.of(model, data, warmup)
        if not arx:
            return cls(data, warmup, own, None, None)
        with warnings.catch_warnings(action="ignore", category=TrainingWarning):
            return cls(data, warmup, own, Forecasts.of(arx, data, warmup), held)

    def truth(self, only_held: bool = False) -> list[Array]:
        """The states, with NaN in the warm-up, and perhaps in the rows that the ARX has learned."""
        firsts = self.held if only_held and self.held else [0] * len(self.data)
        return [
            np.where(np.arange(len(piece))[:, None] < max(first, self.warmup), np.nan, piece)
            for piece, first in zip(self.data.states, firsts, strict=True)
        ]


def best_arx(data: Trajectories, delay: int, steps: int) -> Model | None:
    """Fitted to all rows, with the order and delay whose runs of `steps` are best on their end."""
    rows, longest = sum(map(len, data.states)), max(map(len, data.states))
    most = min(rows / ROWS_A_WEIGHT / sum(data.widths), longest / 8)
    orders = [order for order in ORDERS if order <= max(most, 1)]
    delays = sorted({delay, *DELAYS}) if data.actions else [1]
    front, back = hold_back(data, warmup := orders[-1] + delays[-1])
    runs, errors = free_runs.runs(back, warmup, steps, MOST_RUNS * RUN_STEPS // steps), {}

    def fitted(shape: tuple[int, int], rows: Trajectories) -> Model:
        model = create("arx", history=shape[0], input_delay=shape[1], device="cpu", threads=1)
        return model.fit(rows, validation=back)

    def error(shape: tuple[int, int]) -> float:
        if runs and shape not in errors:
            model = fitted(shape, front)
            found = free_runs.rmse(model.simulate(runs, warmup, 1).mean, runs.states)
            scaler = model.schema.states.scaler
            errors[shape] = free_runs.overall((found / scaler.scale)[scaler.kept])
        return float(np.nan_to_num(errors.get(shape, 0.0), nan=np.inf))

    with warnings.catch_warnings(action="ignore", category=TrainingWarning):
        try:
            best = min(((order, delay if data.actions else 1) for order in orders), key=error)
            rival = min(((best[0], other) for other in delays), key=error)
            best = rival if error(rival) < MARGIN * error(best) else best
            return fitted(min(((order, best[1]) for order in orders), key=error), data)
        except InputError:  # such as for uneven times, or a handful of rows
            return None
