"""What a study will cost, and how far it has come."""

import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from boltzdyn.errors import BoltzdynError
from boltzdyn.studies.costs import cost
from boltzdyn.studies.jobs import Job
from boltzdyn.studies.sizes import Jobs

REPORT_SECONDS = 60.0  # a study that ends sooner says nothing
REPEAT_SECONDS = 600.0  # between reports while no job ends


def estimate(pending: Iterable[Job], jobs: Jobs) -> str:
    costs = [cost(job, jobs) for job in pending]
    if not costs:
        return "No job is left to run: 0 core-hours and 0 MB of disk."
    hours, disk = sum(own.seconds for own in costs) / 3600, sum(own.disk for own in costs)
    time_needed = f"{_rounded(hours)} core-hours"
    if hours < 1:
        time_needed += f" ({_duration(hours * 3600)} on one core)"
    space = f"{_rounded(disk / 1e9)} GB" if disk >= 1e9 else f"{_rounded(disk / 1e6)} MB"
    subject = "1 job" if len(costs) == 1 else f"{len(costs):,} jobs"
    return f"The {subject} to run will take about {time_needed} and {space} of disk."


class Progress:
    """The jobs that are left, and when they will be done."""

    def __init__(
        self, pending: Iterable[Job], jobs: Jobs, is_done: Callable[[Job], bool], cores: int
    ) -> None:
        self._left = {job.key: job for job in pending}
        self._seconds = {key: cost(job, jobs).seconds for key, job in self._left.items()}
        self._is_done, self._cores = is_done, max(1, min(cores, len(self._left)))
        self._after = {key: self._upstream(job) for key, job in self._left.items()}
        self._done_seconds = self._last_end = 0.0

    def _upstream(self, job: Job) -> set[str]:
        paths = (path for role in job.inputs.values() for path in role if "/" in path)
        return {path.split("/")[-2] for path in paths} & self._left.keys()

    def look(self, elapsed: float) -> bool:
        """Whether any job has ended since last time. None is asked about before its inputs."""
        before = len(self._left)
        for key, job in list(self._left.items()):
            if self._after[key].isdisjoint(self._left.keys()) and self._has_ended(job):
                del self._left[key]
                self._done_seconds, self._last_end = (
                    self._done_seconds + self._seconds[key],
                    elapsed,
                )
        return len(self._left) < before

    def _has_ended(self, job: Job) -> bool:
        with suppress(OSError, BoltzdynError):  # its files may be changing right now
            return self._is_done(job)
        return False

    def seconds_left(self, elapsed: float) -> float | None:
        """The estimate at the pace so far, or None once that time has passed."""
        left = [self._seconds[key] for key in self._left]
        # Until a twentieth of the work is done, the estimate counts for more than the clock.
        prior = sum(self._seconds.values()) / 20 / self._cores
        pace = (self._last_end + prior) / (self._done_seconds / self._cores + prior)
        # The pace also reflects idle cores and queues, which do not slow the longest job.
        expected = max(pace * sum(left) / self._cores, min(pace, 1) * max(left, default=0))
        remaining = expected - (elapsed - self._last_end)
        return remaining if remaining > 0 else None

    def line(self, elapsed: float) -> str:
        total, left = len(self._seconds), self.seconds_left(elapsed)
        share = int(100 * self._done_seconds / sum(self._seconds.values()))
        outlook = f"about {_duration(left)} left" if left else "the rest is slower than estimated"
        return (
            f"{total - len(self._left):,} of {total:,} jobs done ({share}% of the work) "
            f"after {_duration(elapsed)}; {outlook}."
        )

    @property
    def finished(self) -> bool:
        return not self._left


def watch(
    name: str, pending: Iterable[Job], jobs: Jobs, is_done: Callable[[Job], bool], cores: int
) -> Callable[[], None]:
    """Report on standard error until the function that this returns is called."""
    listed, stopped, began = list(pending), threading.Event(), time.monotonic()

    def report() -> None:
        progress, said = None, -REPEAT_SECONDS
        while not stopped.wait(REPORT_SECONDS):
            progress = progress or Progress(listed, jobs, is_done, cores)
            elapsed = time.monotonic() - began
            changed = progress.look(elapsed)
            if progress.finished:
                return
            if changed or elapsed - said >= REPEAT_SECONDS:
                print(f"{name}: {progress.line(elapsed)}", file=sys.stderr, flush=True)
                said = elapsed

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()

    def stop() -> None:
        stopped.set()
        reporter.join()

    return stop


def _rounded(number: float) -> str:
    """To two digits, as an estimate has no more."""
    return f"{float(f'{number:.2g}'):,f}".rstrip("0").rstrip(".")


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{_rounded(seconds / length) if length > 60 else round(seconds / 60)} {unit}"
    return f"{max(2, round(seconds))} seconds"
