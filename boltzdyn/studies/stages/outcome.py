"""What every form of the stage `train` does around its fit."""

import sys
import warnings
from collections.abc import Callable
from typing import Any

from boltzdyn import storage
from boltzdyn.core.loading import create
from boltzdyn.core.model import Model
from boltzdyn.errors import DivergenceError, TrainingWarning
from boltzdyn.studies.stages.task import Task


def train(
    task: Task,
    label: str,
    data: Any,
    timings: Callable[[Model], dict[str, float]] = lambda _: {},
    **arguments: Any,
) -> None:
    """Fit, resuming from the checkpoint, and store. A divergence is a result, not a failure."""
    given = task.parameters
    model = create(
        given["model"], device=task.device, threads=task.threads, **given["model_options"]
    )
    arguments |= {"checkpoint": task.folder / "checkpoint.npz", **given["rule_options"]}
    outcome = {"status": "ok", "message": ""}
    with warnings.catch_warnings(record=True, action="always", category=TrainingWarning) as caught:
        try:
            model.fit(data, given["rule"], progress=label, **arguments)
        except DivergenceError as error:
            print(f"{label}: {error}", file=sys.stderr)
            outcome = {"status": "diverged", "message": str(error)}
    doubts = [str(warning.message) for warning in caught]
    for doubt in doubts:
        print(f"{label}: {doubt}", file=sys.stderr)
    model.save(task.folder / "model.npz")
    task.used_device, task.threads = model.computed_on
    content = {**outcome, "seconds": model.seconds, "warnings": doubts}
    content |= timings(model) if outcome["status"] == "ok" else {}
    storage.write_json(task.folder / "training.json", "training", content)
    task.leftovers = list(task.folder.glob("checkpoint*.npz"))
