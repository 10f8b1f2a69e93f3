"""Choose the setting whose runs scored best on the validation data."""

import math
from statistics import fmean

from boltzdyn import storage
from boltzdyn.errors import InputError
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    metric, sign = task.parameters["metric"], 1 if task.parameters["best"] == "lowest" else -1
    files = {path.parent.name: path for path in task.inputs["evaluation"]}

    def loss(key: str) -> float:
        """Of several estimates or horizons, the worst counts. A run that diverged has none."""
        rows = storage.read_arrays(files[key], "evaluation")[0]["rows"]
        found = [sign * row["value"] for row in rows if row["metric"] == metric]
        return max(found) if found and all(map(math.isfinite, found)) else math.inf

    losses = [fmean(map(loss, keys)) for keys in task.parameters["settings"]]
    if math.isinf(min(losses)):
        raise InputError(
            f"No setting has {metric} on the validation data for all its seeds, so none can be "
            "chosen. Their runs diverged, or the data does not allow that metric."
        )
    scores = [sign * own if math.isfinite(own) else None for own in losses]
    choice = {"index": losses.index(min(losses)), "scores": scores}
    storage.write_json(task.folder / "choice.json", "choice", choice)
