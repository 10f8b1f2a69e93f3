"""Train one run, resuming from its checkpoint. A divergence is a result, not a failure."""

import sys
import time
import warnings
from typing import Any

import numpy as np

from boltzdyn import storage
from boltzdyn.core.loading import create
from boltzdyn.core.model import Model
from boltzdyn.data.gaps import delayed
from boltzdyn.data.shards import Shards
from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import DivergenceError, TrainingWarning
from boltzdyn.studies.stages.task import Task

TIMED_STEPS, MONITORED_ROWS = 50, 1000


def run(task: Task) -> None:
    given, options = task.parameters, task.parameters["model_options"]
    model = create(given["model"], device=task.device, threads=task.threads, **options)
    label = f"{given['model']} {given['rule']}"
    if "lead_in" in given:
        label, data = f"{label} t_N={options['history']} g={options['gain']:g}", _frames(task)
    else:
        data = _splits(task, model)
    outcome: dict[str, Any] = {"status": "ok", "message": ""}
    with warnings.catch_warnings(record=True, action="always", category=TrainingWarning) as caught:
        try:
            model.fit(
                rule=given["rule"],
                checkpoint=task.folder / "checkpoint.npz",
                progress=label,
                **data,
                **given["rule_options"],
            )
        except DivergenceError as error:
            print(f"{label}: {error}", file=sys.stderr)
            outcome = {"status": "diverged", "message": str(error)}
    outcome |= {"seconds": model.seconds, "warnings": [str(own.message) for own in caught]}
    for warning in outcome["warnings"]:
        print(f"{label}: {warning}", file=sys.stderr)
    model.save(task.folder / "model.npz", force=True)
    task.used_device, task.threads = model.computed_on
    if outcome["status"] == "ok" and "simulate" in model.entry.can:
        outcome |= step_seconds(model, data["data"])
    storage.write_json(task.folder / "training.json", "training", outcome)
    task.leftovers = list(task.folder.glob("checkpoint*.npz"))


def _splits(task: Task, model: Model) -> dict[str, Any]:
    """The data arguments of `fit`, for any data set but the rendered pendulum."""
    train = Split.read(*task.inputs["train"])
    if model.entry.form != "static":
        data: dict[str, Any] = {"data": train.data}
        if "validation" in task.inputs:
            data["validation"] = Split.read(*task.inputs["validation"]).data
        if "monitor" in task.parameters:
            watched = Split.read(*task.inputs["monitor"]).data
            data["monitor"] = _longest(watched, task.parameters["monitor"], model.options)
        return data
    validation = Split.read(*task.inputs["validation"])
    data = {"data": train.static_form, "validation": validation.static_form}
    labels = {"labels": train.labels, "validation_labels": validation.labels}
    return {**data, **labels} if model.entry.labels else data


def _longest(data: Trajectories, count: int, options: Any) -> Trajectories | None:
    """The starts of so many trajectories that hold a whole transition. Without any, no curves."""
    history, usable = options.history, []
    for index, states in enumerate(data.states):
        rows = _all_known(states[:MONITORED_ROWS], history + 1)
        if data.actions:
            inputs = delayed(data.actions[index], options.input_delay)
            rows &= _all_known(inputs[: len(rows)], history)
        usable += [index] if rows.any() else []
    usable.sort(key=lambda index: -len(data.states[index]))
    return data.excerpt((i, 0, MONITORED_ROWS) for i in usable[:count]) if usable else None


def _all_known(piece: np.ndarray, rows: int) -> np.ndarray:
    """Whether each row ends a window of so many without a gap."""
    known = ~np.isnan(piece).any(axis=1)
    return np.asarray(np.convolve(known, np.ones(rows))[: len(piece)] == rows)


def _frames(task: Task) -> dict[str, Any]:
    """The same for the pendulum."""
    given = task.parameters
    train, validation = (
        Shards.read(task.inputs[role], given["lead_in"], given["model_options"]).trajectories(
            given["leave_out"]
        )
        for role in ("train", "validation")
    )
    monitor = _monitor(task) if "monitor" in given else None
    return {"data": train, "validation": validation, "monitor": monitor}


def _monitor(task: Task) -> Trajectories:
    """Some trajectories from all over the split, as their start angles come in order."""
    given, paths = task.parameters, task.inputs["monitor"]
    counts = map(len, np.array_split(range(given["monitor"]), len(paths)))
    states, actions = [], []
    for path, count in zip(paths, counts, strict=True):
        if count:
            shard = Shards.read([path], given["lead_in"], given["model_options"])
            middles = (np.arange(count) + 0.5) / count * len(shard.states)
            chosen = np.unique(middles.astype(int))
            states += [shard.states[index].copy() for index in chosen]
            actions += [shard.actions[index] for index in chosen]
    return Trajectories(states, actions)


def step_seconds(model: Model, data: Trajectories) -> dict[str, float]:
    """A long free run's processor time less a short one's, at their fastest.

    It is no evaluator, because an evaluation has to come out with the same bytes every time.
    """
    warmup = model.min_warmup + 4
    longest = max(range(len(data)), key=lambda index: len(data.states[index]))
    if (more := min(TIMED_STEPS, len(data.states[longest]) - warmup - 1)) < 1:
        return {}
    seconds: dict[int, list[float]] = {1: [], more + 1: []}
    for steps in [*seconds] * 3:
        plan, began = data.excerpt([(longest, 0, warmup + steps)]), time.process_time()
        model.simulate(plan, warmup, 1)
        seconds[steps].append(time.process_time() - began)
    return {"step_seconds": max(min(seconds[more + 1]) - min(seconds[1]), 0) / more}
