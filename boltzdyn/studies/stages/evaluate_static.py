"""Score one static model, and keep some of its filters and samples."""

import math
import warnings
from collections.abc import Mapping

import numpy as np

from boltzdyn import registry, storage
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.loading import load
from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import TrainingWarning
from boltzdyn.evaluation.scores import Scores
from boltzdyn.models.static.classifiers import DiscriminativeRbm
from boltzdyn.models.static.entries import BITS
from boltzdyn.models.static.model import StaticModel
from boltzdyn.studies.stages.task import Task

EXAMPLES, SAMPLING_STEPS, PSEUDO_CASES = 12, 1000, 100
SHORTER = 100, 10  # annealing is also run with so many times fewer steps, to see it settle
FIRST_WEIGHTS = "filters", "layer1_filters", "weights", "layer1_weights", "weights1", "left_weights"


def run(task: Task) -> None:
    model = load(task.inputs["model"][0], device=task.device, threads=task.threads)
    assert isinstance(model, StaticModel)
    scores, entry = Scores(), registry.find_model(model.name)
    scores.add("", "parameters", sum(array.size for array in model.parameters.values()))
    if storage.read_json(task.inputs["training"][0], "training")["status"] == "ok":
        splits: dict[str, Split] = {
            n: Split.read(*task.inputs[n]) for n in ("validation", "test") if n in task.inputs
        }
        binary, rows = model.schema.is_binary, [s.cases for s in splits.values()]
        scorable = "log_likelihood" in entry.can and all(
            (np.isin(own, (0, 1)) if binary else np.isfinite(own)).all() for own in rows
        )
        if isinstance(model, DiscriminativeRbm):
            _classification(model, splits, scores)
        elif scorable:
            _likelihoods(model, splits, task.parameters, scores)
        if scorable and binary and BITS in entry.offers and model.name != "dbn":
            for name, split in splits.items():
                found = model.log_likelihood(split.cases[:PSEUDO_CASES], method="pseudo")
                scores.add(name, "pseudo_likelihood", found.mean, stderr=found.stderr)
        if "fill" in entry.can:
            for name, split in splits.items():
                scores.add(name, "fill_error", _fill_error(model, split))
        if "sample" in entry.can:
            scores.arrays |= _examples(model, [*splits.values()][-1])
        task.used_device, task.threads = model.computed_on
    scores.write(task.folder, model.curves)


def _classification(model: DiscriminativeRbm, splits: Mapping[str, Split], scores: Scores) -> None:
    for name, split in splits.items():
        wrong = 100.0 * (model.classify(split.cases) != split.labels)
        scores.add_mean(name, "label_error_percent", wrong, horizon=None)


def _likelihoods(
    model: StaticModel, splits: Mapping[str, Split], given: Mapping[str, int], scores: Scores
) -> None:
    """The splits share one estimate of log Z, whose reverse chains start from them all."""
    pieces = [piece for split in splits.values() for piece in split.data.states]
    owners = np.repeat(list(splits), [len(split.data) for split in splits.values()])

    def estimate(steps: int, metric: str, horizon: int | None = None) -> Likelihood:
        with warnings.catch_warnings(action="ignore", category=TrainingWarning):  # both are kept
            found = model.log_likelihood(
                Trajectories(pieces),
                method="exact" if given["exact"] else "auto",
                steps=steps,
                chains=given["annealing_chains"],
            )
        for both in filter(None, (found, found.optimistic)):
            for name in splits:
                own = [v for v, owner in zip(both.values, owners, strict=True) if owner == name]
                part = Likelihood.of(own, both.method, both.estimator_stderr)
                scores.add(
                    name, metric, part.mean, stderr=part.stderr, method=part.method, horizon=horizon
                )
        return found

    steps = given["annealing_steps"]
    if estimate(steps, "log_likelihood").optimistic:
        last = [row for row in scores.rows if row["metric"] == "log_likelihood"]
        scores.rows += [{**row, "metric": "annealed_likelihood", "horizon": steps} for row in last]
        for fewer in {max(steps // factor, 1) for factor in SHORTER} - {steps}:
            estimate(fewer, "annealed_likelihood", fewer)


def _some_cases(model: StaticModel, split: Split, count: int) -> np.ndarray:
    """(cases, window, columns), from all over the split's first trajectory."""
    rows, window = split.data.states[0], model.options.window
    starts = np.linspace(0, len(rows) - window, count).astype(int)
    return np.asarray(rows[starts[:, None] + np.arange(window)])


def _fill_error(model: StaticModel, split: Split) -> float:
    """The mean squared error on a quarter of the values, hidden at random."""
    truth = _some_cases(model, split, 200)
    hidden = np.random.Generator(np.random.Philox(0)).random(truth.shape) < 0.25
    filled = model.fill(Trajectories(np.where(hidden, np.nan, truth)), steps=100)
    return float(np.nanmean((np.array(filled) - truth)[hidden] ** 2))


def _examples(model: StaticModel, split: Split) -> dict[str, np.ndarray]:
    shape = model.case_shape
    examples = {
        "cases": _some_cases(model, split, EXAMPLES).reshape(-1, *shape),
        "samples": model.sample(EXAMPLES, steps=SAMPLING_STEPS),
    }
    if name := next((name for name in FIRST_WEIGHTS if name in model.parameters), None):
        columns = model.parameters[name].T
        if columns.shape[1] != math.prod(shape) and model.name == "bm":
            columns = columns[math.prod(shape) :, : math.prod(shape)]
        elif columns.shape[1] != math.prod(shape):  # a convolution's taps
            side = math.isqrt(columns.shape[1])
            shape = (side, side) if shape[-1] > 1 and side**2 == columns.shape[1] else (-1, 1)
        strongest = np.argsort(-np.sum(columns**2, axis=1), kind="stable")[:EXAMPLES]
        if len(strongest):
            examples["filters"] = columns[strongest].reshape(len(strongest), *shape)
    return {f"examples/{name}": array.astype(np.float16) for name, array in examples.items()}
