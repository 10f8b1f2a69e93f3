"""The one training loop. It knows no model and no rule, only phases."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from boltzdyn.storage import Groups, flattened, grouped
from boltzdyn.training import deadline
from boltzdyn.training.checkpoints import Checkpoints, Progress
from boltzdyn.training.termination import deferred_termination
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

REPORT_SECONDS = 10.0
Numbers = dict[str, float]


class Phase(ABC):
    """A unit of work that is repeated: a pass over the data, or an iteration of EM.

    Attributes:
        epochs: how often at most.
        patience: the epochs without a better score after which it stops. At 0 it runs to its end,
            and its last parameters are the result; otherwise its best ones are.
    """

    backend: Backend
    epochs: int
    patience: int

    @abstractmethod
    def run_epoch(self, epoch: int) -> None:
        """Epochs count from 1. It raises `DivergenceError` if it blows up."""

    @abstractmethod
    def review(self, epoch: int) -> tuple[Numbers, float | None]:
        """The numbers to keep of the last epoch, and any score for it. Lower is better."""

    @abstractmethod
    def parameters(self) -> dict[str, Array]:
        """Those that `review` judges, on the host. Before the first epoch there may be none."""

    @abstractmethod
    def snapshot(self) -> Groups:
        """What else it needs to go on, in groups other than `weights` and `best`."""

    @abstractmethod
    def restore(self, groups: Groups, epoch: int) -> None:
        """Go on after an epoch, from a snapshot with the parameters in the group `weights`."""


class Loop:
    """One run of a phase. `best` holds its result so far, also after a divergence."""

    def __init__(self, phase: Phase) -> None:
        self.phase, self.progress = phase, Progress()
        self.best: dict[str, Array] = {}

    def run(
        self,
        checkpoints: Checkpoints | None = None,
        checkpoint_seconds: float = math.inf,
        report: Callable[[str], object] = lambda line: None,
    ) -> None:
        if checkpoints and (stored := checkpoints.load()):
            self._restore(*stored)
            report(f"resuming after epoch {self.progress.epoch}")
        if checkpoints and not self._finished():
            checkpoints.check_writable()
        self.best = self.best or self.phase.parameters()
        saved = reported = time.monotonic()
        with deferred_termination(enabled=checkpoints is not None) as termination:
            while not self._finished():
                began = time.monotonic()
                self._epoch()
                now, stop = time.monotonic(), termination.requested
                if checkpoints and (stop or self._finished() or now - saved >= checkpoint_seconds):
                    checkpoints.save(self.progress, self._snapshot())
                    saved = now
                if stop or deadline.is_past():
                    break
                if now - reported >= REPORT_SECONDS and self.progress.epoch > 1:  # 1 compiles
                    report(self._summary(now - began))
                    reported = now

    def _epoch(self) -> None:
        phase, progress, epoch = self.phase, self.progress, self.progress.epoch + 1
        began = phase.backend.seconds()
        phase.run_epoch(epoch)
        progress.seconds += phase.backend.seconds() - began
        numbers, score = phase.review(epoch)
        progress.epoch = epoch
        progress.curves.append({"epoch": epoch, **numbers})
        lowest = math.inf if progress.best_score is None else progress.best_score
        if score is None or not phase.patience or score < lowest or not progress.best_epoch:
            finite = score is not None and math.isfinite(score)
            progress.best_epoch, progress.best_score = epoch, score if finite else None
            self.best = phase.parameters()

    def _finished(self) -> bool:
        waited = self.progress.epoch - self.progress.best_epoch
        return self.progress.epoch >= self.phase.epochs or 0 < self.phase.patience <= waited

    def _summary(self, epoch_seconds: float) -> str:
        epoch, epochs, numbers = self.progress.epoch, self.phase.epochs, self.progress.curves[-1]
        parts = [f"epoch {epoch}/{epochs}", f"{epoch_seconds * (epochs - epoch):.0f} s left"]
        shown = [name for name in numbers if name != "epoch" and "reconstruction" not in name]
        return ", ".join(parts + [f"{name} {numbers[name]:.4g}" for name in shown])

    def _snapshot(self) -> dict[str, Array]:
        groups = {"weights": self.phase.parameters()}
        if self.progress.best_epoch < self.progress.epoch:
            groups["best"] = self.best
        return flattened(groups | self.phase.snapshot())

    def _restore(self, progress: Progress, arrays: Mapping[str, Array]) -> None:
        groups = grouped(arrays)
        self.progress, self.best = progress, groups.get("best") or groups["weights"]
        self.phase.restore(groups, progress.epoch)
