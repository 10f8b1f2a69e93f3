"""Some cases, samples and first-layer filters, for exhibits."""

import math

import numpy as np

from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.static.cases import evenly_spaced
from boltzdyn.evaluation.trained_run import TrainedRun

EXAMPLES, SWEEPS = 12, 1000
FIRST_WEIGHTS = "filters", "layer1_filters", "weights", "layer1_weights", "weights1", "left_weights"


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    model = trained.model
    samples = model.sample(EXAMPLES, steps=SWEEPS)
    cases = evenly_spaced(trained.splits[trained.scored[-1]], model.options.window, EXAMPLES)
    examples = {"cases": cases.reshape(samples.shape), "samples": samples}
    if name := next((name for name in FIRST_WEIGHTS if name in model.parameters), None):
        weights, whitening = model.parameters[name], model.parameters.get("visible_whitening")
        if whitening is not None and len(whitening) == len(weights):
            weights = whitening @ weights
        examples["filters"] = _strongest(weights, samples.shape[1:])
    scores.add_examples({name: a.astype(np.float16) for name, a in examples.items() if len(a)})


def _strongest(weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The hidden units' weights with the largest norms, each as a picture."""
    columns, size = weights.T, math.prod(shape)
    if len(weights) == len(columns) > size:  # all units are linked, the visible ones first
        columns = columns[size:, :size]
    elif len(weights) != size:  # a convolution's taps
        side = math.isqrt(len(weights))
        shape = (side, side) if shape[-1] > 1 and side**2 == len(weights) else (-1, 1)
    strongest = np.argsort(-np.sum(columns**2, axis=1), kind="stable")[:EXAMPLES]
    return np.array([column.reshape(shape) for column in columns[strongest]])
