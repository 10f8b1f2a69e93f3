"""Train one run, resuming from its checkpoint. A divergence is a result, not a failure."""

import sys

import numpy as np

from boltzdyn import storage
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import DivergenceError
from boltzdyn.models.registry import create
from boltzdyn.studies.stages.shards import Shards
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    given = task.parameters
    options = given["model_options"]

    def read(role: str) -> Trajectories:
        shards = Shards.read(task.inputs[role], given["lead_in"], options)
        return shards.trajectories(given["leave_out"])

    model = create(given["model"], device=task.device, threads=task.threads, **options)
    label = f"{given['model']} {given['rule']} t_N={options['history']} g={options['gain']:g}"
    outcome = {"status": "ok", "message": ""}
    try:
        model.fit(
            read("train"),
            given["rule"],
            validation=read("validation"),
            monitor=_monitor(task) if "monitor" in given else None,
            checkpoint=task.folder / "checkpoint.npz",
            progress=label,
            **given["rule_options"],
        )
    except DivergenceError as error:
        print(f"{label}: {error}", file=sys.stderr)
        outcome = {"status": "diverged", "message": str(error)}
    model.save(task.folder / "model.npz")
    task.used_device, task.threads = model._computed_on
    storage.write_json(
        task.folder / "training.json", "training", outcome | {"seconds": model._result.seconds}
    )
    task.leftovers = list(task.folder.glob("checkpoint*.npz"))


def _monitor(task: Task) -> Trajectories:
    """Some trajectories from all over the split, as their start angles come in order."""
    given, paths = task.parameters, task.inputs["monitor"]
    states, actions = [], []
    for path, count in zip(
        paths, map(len, np.array_split(range(given["monitor"]), len(paths))), strict=True
    ):
        if count:
            shard = Shards.read([path], given["lead_in"], given["model_options"])
            chosen = np.unique((np.arange(count) + 0.5) / count * len(shard.states) // 1).astype(
                int
            )
            states += [shard.states[index].copy() for index in chosen]
            actions += [shard.actions[index] for index in chosen]
    return Trajectories(states, actions)
