"""The training of a run of `fit`: the search chooses a model, and its trials are kept."""

import math
import sys
import time
import warnings
from typing import Any

from boltzdyn import storage
from boltzdyn.core.model import Model
from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import TrainingWarning
from boltzdyn.identification.search import identify
from boltzdyn.studies.stages.task import Task
from boltzdyn.studies.stages.train import step_seconds


def run(task: Task) -> None:
    data, began = Split.read(*task.inputs["train"]).data, time.perf_counter()
    with warnings.catch_warnings(record=True, action="always", category=TrainingWarning) as caught:
        model, search = _search(data, task.parameters["rule_options"]["seed"], task.threads)
    seconds, doubts = time.perf_counter() - began, [str(own.message) for own in caught]
    for doubt in doubts:
        print(f"fit: {doubt}", file=sys.stderr)
    model.save(task.folder / "model.npz", force=True)
    outcome = {"status": "ok", "message": "", "seconds": seconds, "warnings": doubts}
    outcome |= {"search": search} | step_seconds(model, data)
    storage.write_json(task.folder / "training.json", "training", outcome)


def _search(data: Trajectories, seed: int, threads: int) -> tuple[Model, dict[str, Any]]:
    found = identify(data, seed=seed, threads=threads)
    for finding in found.findings:
        warnings.warn(str(finding), TrainingWarning, stacklevel=1)
    trials = [
        {
            "model": str(own.recipe),
            "score": own.score if math.isfinite(own.score) else None,
            "is_member": own.is_member,
        }
        for own in found.trials
    ]
    return found.model, {"chosen": str(found.chosen.recipe), "trials": trials}
