"""How much the search may do. Work is counted, so that its result owes nothing to the clock."""

import math
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from boltzdyn.models.state_rbm import host
from boltzdyn.training.deadline import until

WORK = 220.0  # in units of about a second of one slow core
SHARE_OF_A_STAGE = 0.45  # of the work that is left, so that later stages get some


@dataclass(frozen=True)
class Task:
    work: float
    call: Callable[[], Any]


class Effort:
    """A `budget` in seconds lowers the work allowed, and also stops the search when it is up.

    Attributes:
        skipped: how many tasks of each stage the budget left out.
    """

    def __init__(self, budget: float | None, threads: int) -> None:
        self.budget, self.threads, self.skipped = budget, threads, Counter[str]()
        self.left = WORK if budget is None else min(WORK, budget)
        self.is_short, self.began = self.left < WORK, time.monotonic()
        self.was_stopped = False

    def limit(self, values: int) -> None:
        """A short log cannot repay much work."""
        self.left = min(self.left, WORK * (0.3 + values / 15_000))

    def restart_clock(self) -> None:
        """After the first candidate, whose time may be that of compiling the kernels."""
        self.began = time.monotonic()

    @property
    def deadline(self) -> float:
        """It leaves some time to finish and calibrate the model."""
        return self.began + 0.85 * (self.budget or math.inf)

    def is_late(self) -> bool:
        self.was_stopped |= time.monotonic() > self.deadline
        return self.was_stopped

    def run(self, stage: str, tasks: list[Task], share: float = SHARE_OF_A_STAGE) -> list[Any]:
        """The results of the first tasks that fit into a share of the work that is left."""
        allowed, taken = share * self.left, list[Task]()
        for task in tasks:
            if task.work <= (allowed if taken else max(allowed, self.left)):
                allowed, self.left = allowed - task.work, self.left - task.work
                taken.append(task)
        pool = ThreadPoolExecutor(self.threads)
        try:
            found = [own for own in pool.map(self._do, taken) if own is not None]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # at once, if the user interrupts
        if missing := (len(tasks) if self.is_short else len(taken)) - len(found):
            self.skipped[stage] += missing
        return found

    def _do(self, task: Task) -> Any:
        if self.is_late():
            return None
        with host.backend().active(), until(self.deadline):
            found = task.call()
        self.is_late()
        return found
