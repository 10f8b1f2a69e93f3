"""Train one forecasting model on a data set's trajectories."""

import time

from boltzdyn.data.split import Split
from boltzdyn.evaluation import free_runs
from boltzdyn.models.base import Model
from boltzdyn.studies.stages.outcome import train
from boltzdyn.studies.stages.task import Task

TIMED_STEPS = 50
REACH = "history", "input_history", "input_delay"


def run(task: Task) -> None:
    given = task.parameters
    training, validation = (Split.read(*task.inputs[role]).data for role in ("train", "validation"))

    def timings(model: Model) -> dict[str, float]:
        """One step of one free run: a long run's time less a short one's, at their fastest."""
        warmup = 4 + sum(given["model_options"].get(name, 0) for name in REACH)
        longest = max(range(len(training)), key=lambda index: len(training.states[index]))
        if len(training.states[longest]) <= warmup + TIMED_STEPS:
            return {}
        seconds: dict[int, list[float]] = {1: [], TIMED_STEPS + 1: []}
        for steps in [*seconds] * 3:
            plan, began = (
                free_runs.excerpt(training, [(longest, 0, warmup + steps)]),
                time.process_time(),
            )
            model.simulate(plan, warmup, 1)
            seconds[steps].append(time.process_time() - began)
        return {
            "step_seconds": max(min(seconds[TIMED_STEPS + 1]) - min(seconds[1]), 0) / TIMED_STEPS
        }

    train(task, f"{given['model']} {given['rule']}", training, timings, validation=validation)
