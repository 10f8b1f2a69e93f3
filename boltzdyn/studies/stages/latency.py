"""The processor time of one step of one free run."""

import time
from collections.abc import Mapping
from typing import Any

from boltzdyn.core.model import Model
from boltzdyn.data.trajectories import Trajectories

TIMED_STEPS = 50
REACH = "history", "input_history", "input_delay"


def timings(data: Trajectories, options: Mapping[str, Any], model: Model) -> dict[str, float]:
    """A long run's time less a short one's, at their fastest."""
    warmup = 4 + sum(options.get(name, 0) for name in REACH)
    longest = max(range(len(data)), key=lambda index: len(data.states[index]))
    if (more := min(TIMED_STEPS, len(data.states[longest]) - warmup - 1)) < 1:
        return {}
    seconds: dict[int, list[float]] = {1: [], more + 1: []}
    for steps in [*seconds] * 3:
        plan, began = data.excerpt([(longest, 0, warmup + steps)]), time.process_time()
        model.simulate(plan, warmup, 1)
        seconds[steps].append(time.process_time() - began)
    return {"step_seconds": max(min(seconds[more + 1]) - min(seconds[1]), 0) / more}
