"""Models of a window of past rows, trained and judged on the folds of a plant's search."""

import math
import time
from dataclasses import dataclass

import numpy as np

from boltzdyn.core.model import Model
from boltzdyn.data.schema import Schema
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import DivergenceError, InputError
from boltzdyn.evaluation.free_runs import with_held_actions
from boltzdyn.identification.folds import Fold, column_errors, score
from boltzdyn.identification.recipes import Recipe
from boltzdyn_kernels.portable import Array


@dataclass(frozen=True)
class Rival:
    """`model` is the last fold's, or None if it could not be trained. `errors` are relative."""

    recipe: Recipe
    model: Model | None
    errors: Array
    score: float
    seconds: float


def challenge(recipe: Recipe, data: Trajectories, schema: Schema, folds: list[Fold]) -> Rival:
    began, forecasts = time.thread_time(), []
    data, delay = with_held_actions(data), recipe.options["input_delay"]
    try:
        for fold in folds:
            warmups = [min(fold.warmup + delay, first) for _, first, _ in fold.runs]
            spans = [(o, a - rows, b) for (o, a, b), rows in zip(fold.runs, warmups, strict=True)]
            stretches = [(o, max(a - delay, 0), b) for o, a, b in fold.training.stretches()]
            model = recipe.fit(data.excerpt(stretches), "cpu", validation=data.excerpt(spans))
            forecasts.append(np.zeros(fold.truth.shape))
            for out, span, rows in zip(forecasts[-1], spans, warmups, strict=True):
                if rows >= model.min_warmup:
                    (run,) = model.simulate(data.excerpt([span]), rows, samples=1).mean
                    out[: len(run) - rows] = schema.states.scaler.forward(run[rows:])
    except (DivergenceError, InputError):  # the others' chances do not hang on this one
        return Rival(recipe, None, np.full(schema.size, np.nan), math.inf, 0.0)
    errors = column_errors(folds, forecasts), score(folds, forecasts)
    return Rival(recipe, model, *errors, time.thread_time() - began)
