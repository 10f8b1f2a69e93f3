"""Score one forecasting model: a step ahead, in free runs, and by its likelihood."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boltzdyn import registry, storage
from boltzdyn.core.adaptation import adapt
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.loading import load
from boltzdyn.core.model import Model
from boltzdyn.data import portraits
from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation import free_runs, rhythm
from boltzdyn.evaluation.scores import Scores
from boltzdyn.models.sequence.model import SequenceModel
from boltzdyn.studies.stages.task import Task

SAMPLES, MOST_RUNS, SHOWN_ROWS, FEWEST_EXCERPTS = 16, 100, 1000, 16
LONG_RUN, LATE_ROWS = 500, 200
PATHS, PATH_ROWS = 64, 2000


def run(task: Task) -> None:
    model = load(task.inputs["model"][0], device=task.device, threads=task.threads)
    scores = Scores()
    scores.add("", "parameters", sum(array.size for array in model.parameters.values()))
    if storage.read_json(task.inputs["training"][0], "training")["status"] == "ok":
        for split in filter(task.inputs.__contains__, ("validation", "test")):
            data = Split.read(*task.inputs[split]).data
            _one_step(model, data, split, task.parameters, scores)
            _likelihood(model, data, split, task.parameters, scores)
            _free_runs(model, data, split, task.parameters, scores)
        if "train" in task.inputs and data.actions is None:
            scores.arrays |= _equation(model, Split.read(*task.inputs["train"]).data)
        task.used_device, task.threads = model.computed_on
    scores.write(task.folder, model.curves)


def _scored(pieces: list[np.ndarray], warmup: int) -> list[np.ndarray]:
    """All models are scored on the same rows: those after the warm-up."""
    return [np.where(np.arange(len(p)) >= warmup, p.T, np.nan).T for p in pieces]


def _one_step(
    model: Model, data: Trajectories, split: str, given: Mapping[str, Any], scores: Scores
) -> None:
    if (rows := given["scored_rows"]) and rows < (total := sum(map(len, data.states))):
        count = min(len(data), max(FEWEST_EXCERPTS, len(data) * rows // total))
        owners = (index * len(data) // count for index in range(count))
        length = given["warmup"] + -(-rows // count)
        data = data.excerpt([(owner, 0, length) for owner in owners])
    forecast, truth = model.predict(data), _scored(data.states, given["warmup"])
    scores.add(
        split, "one_step_rmse", free_runs.overall(free_runs.rmse(forecast.mean, truth)), horizon=1
    )
    if not _is_binary(data.states):
        both = {"coverage_90": forecast, "adapted_coverage_90": adapt(forecast, data)}
        for metric, own in both.items():
            covered = float(np.nanmean(free_runs.coverage(own, truth)))
            scores.add(split, metric, covered, horizon=1, method="state")


def _likelihood(
    model: Model, data: Trajectories, split: str, given: Mapping[str, Any], scores: Scores
) -> None:
    if _is_binary(data.states) and not (
        isinstance(model, SequenceModel) and model.schema.is_binary
    ):
        return  # a density, which cannot stand beside probabilities
    total, annealing = sum(map(len, data.states)), {}
    if registry.find_model(model.name).family == "sequence":
        every = total // (given["scored_rows"] or total) | 1  # odd, so as not to follow a beat
        annealing = {"steps": given["annealing_steps"], "every": every}
    found = model.log_likelihood(data, **annealing)
    for each in filter(None, (found, found.optimistic)):
        part = Likelihood.of(
            _scored(each.values, given["warmup"]), each.method, each.estimator_stderr
        )
        scores.add(split, "log_likelihood", part.mean, stderr=part.stderr, method=part.method)
    scores.add(split, "scored_steps", np.isfinite(np.concatenate(part.values)).sum())


def _free_runs(
    model: Model, data: Trajectories, split: str, given: Mapping[str, Any], scores: Scores
) -> None:
    """A `horizon` of 0 runs each trajectory to its end; another is scored at its last step."""
    warmup, horizon = given["warmup"], given["horizon"]
    runs = (
        free_runs.runs(data, warmup, horizon, MOST_RUNS)
        if horizon
        else free_runs.with_held_actions(data)
    )
    if runs is None or max(map(len, runs.states)) <= warmup:
        return
    forecast = model.simulate(runs, warmup, SAMPLES)
    rows = slice(warmup + horizon - 1, None) if horizon else slice(None)
    errors = free_runs.rmse([m[rows] for m in forecast.mean], [s[rows] for s in runs.states])
    scores.add(split, "free_run_rmse", free_runs.overall(errors), horizon=horizon or None)

    longest = max(range(len(data)), key=lambda index: len(data.states[index]))
    shown = data.excerpt([(longest, 0, min(SHOWN_ROWS, warmup + (10 * horizon or SHOWN_ROWS)))])
    run, column = (
        model.simulate(shown, warmup, SAMPLES),
        int(np.nanstd(shown.states[0], axis=0).argmax()),
    )
    lines = shown.states, run.mean, run.quantile(0.05), run.quantile(0.95)
    scores.arrays["examples/free_run"] = np.array(
        [line[0][:, column] for line in lines], np.float32
    )
    if data.actions is None and "drift" not in registry.find_model(model.name).can:
        _long_run(model, data.states[longest], data.dt, warmup, split, scores)


def _long_run(
    model: Model, recorded: np.ndarray, dt: float | None, warmup: int, split: str, scores: Scores
) -> None:
    """Whether the end of a long generated run still moves, and in the recording's rhythm."""
    start = np.pad(recorded[:warmup], ((0, LONG_RUN), (0, 0)), constant_values=np.nan)
    paths = model.sample(Trajectories([start], dt=dt), warmup, 4)[0][:, -LATE_ROWS:]
    motion = paths.std(axis=1).mean() / np.nanstd(recorded, axis=0).mean()
    scores.add(split, "late_motion", motion, horizon=LONG_RUN)
    if _is_binary([recorded]) or not (period := rhythm.period(recorded, LATE_ROWS // 2)):
        return
    usual = rhythm.strengths(recorded, period)
    kept = np.mean([rhythm.strengths(path, period) for path in paths]) / usual.mean()
    scores.add(split, "late_rhythm", kept, horizon=LONG_RUN)
    lines = [own[:LATE_ROWS, usual.argmax()] for own in (recorded, paths[0])]
    scores.arrays["examples/late_run"] = np.array(lines, np.float32)


def _is_binary(pieces: list[np.ndarray]) -> bool:
    return all(np.isin(piece, (0, 1)).all() for piece in pieces)


def _equation(model: Model, data: Trajectories) -> dict[str, np.ndarray]:
    """For the first column: a long path and its portrait beside the data's, and a lone drift."""
    recorded, dt = [piece[:, 0] for piece in data.states], data.dt or 1.0
    edges = portraits.bin_edges(np.concatenate(recorded))
    paths = model.sample(PATHS, 2 * PATH_ROWS)[:, PATH_ROWS:]
    lines = {
        "edges": edges,
        "portrait": portraits.portrait(paths[..., 0], dt, edges),
        "recorded_portrait": portraits.portrait(recorded, dt, edges),
        "path": paths[0, :, 0],
        "recorded": recorded[0][:PATH_ROWS],
    }
    if paths.shape[2] == 1:
        lines["drift"] = model.drift((edges[1:] + edges[:-1]) / 2)[:, 0]
    return {f"examples/{name}": line.astype(np.float32) for name, line in lines.items()}
