"""Train one run on the rendered pendulum."""

from functools import partial

import numpy as np

from boltzdyn.data.trajectories import Trajectories
from boltzdyn.studies.stages.latency import timings
from boltzdyn.studies.stages.outcome import train
from boltzdyn.studies.stages.shards import Shards
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    given = task.parameters
    options = given["model_options"]

    def read(role: str) -> Trajectories:
        shards = Shards.read(task.inputs[role], given["lead_in"], options)
        return shards.trajectories(given["leave_out"])

    train(
        task,
        f"{given['model']} {given['rule']} t_N={options['history']} g={options['gain']:g}",
        training := read("train"),
        partial(timings, training, options),
        validation=read("validation"),
        monitor=_monitor(task) if "monitor" in given else None,
    )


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
