"""One call of `fit`: the phases that a family runs in turn, and what they leave behind."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from boltzdyn.registry import RuleEntry
from boltzdyn.training.checkpoints import Checkpoints, stored_settings
from boltzdyn.training.loop import Loop, Numbers, Phase
from boltzdyn.training.rule import INITIAL_WEIGHTS, host_random
from boltzdyn_kernels.portable import Array


@dataclass
class Training:
    """What a family is asked to do, and its result so far.

    Attributes:
        options: the rule's.
        start: the parameters to go on from. It is empty unless the start is warm.
        settings: all that a checkpoint must agree on.
        is_repeat: whether it follows a fit whose own checkpoint has vouched for the settings.
        arrays: the last good parameters, even after a failure.
        seconds: spent in epochs alone, over all resumptions.
    """

    rule: RuleEntry
    options: Any
    start: Mapping[str, Array]
    settings: dict[str, Any]
    checkpoint: Path | None = None
    checkpoint_seconds: float = 30.0
    progress: bool | str = False
    is_repeat: bool = False
    arrays: dict[str, Array] = field(default_factory=dict)
    curves: list[Numbers] = field(default_factory=list)
    seconds: float = 0.0

    def random(self, phase: int = 0) -> np.random.Generator:
        """For first weights."""
        return host_random(getattr(self.options, "seed", 0), INITIAL_WEIGHTS, phase)

    def identify(self, data: Callable[[], Mapping[str, Any]]) -> None:
        """Add the facts by which a checkpoint knows the data again, if there is to be one."""
        if self.checkpoint:
            self.settings |= data()

    def resume_under(self, option: str, value: Any, phases: Iterable[str]) -> None:
        """Set an option to a value, if a checkpoint of one of the phases was made with it."""
        paths = [_beside(self.checkpoint, name) for name in phases if self.checkpoint]
        if any(stored_settings(path).get(option) == value for path in paths):
            self.options, self.settings[option] = replace(self.options, **{option: value}), value

    def run(self, phase: Phase, name: str = "", *, preliminary: bool = False) -> Loop:
        """Run a phase, with checkpoints under its name, and add its best parameters to `arrays`.

        A `preliminary` phase only finds a start for a later one, and adds nothing but its time.
        """
        loop, checkpoints = Loop(phase), None
        if self.checkpoint:
            checkpoints = Checkpoints(_beside(self.checkpoint, name), self.settings, self.is_repeat)
        try:
            loop.run(checkpoints, self.checkpoint_seconds, self._report)
        finally:
            self.seconds += loop.progress.seconds
            if not preliminary:
                done = len(self.curves)
                self.arrays |= loop.best
                self.curves += [
                    row | {"epoch": done + row["epoch"]} for row in loop.progress.curves
                ]
        return loop

    def repeated(self, name: str) -> "Training":
        """The same request for other data, with checkpoints and progress under a name."""
        label = name if self.progress is True else self.progress and f"{self.progress}, {name}"
        checkpoint = self.checkpoint and _beside(self.checkpoint, name)
        given = self.rule, self.options, self.start, dict(self.settings)
        return Training(*given, checkpoint, self.checkpoint_seconds, label, is_repeat=True)

    def _report(self, line: str) -> None:
        if self.progress:
            labelled = line if self.progress is True else f"{self.progress}: {line}"
            print(labelled, file=sys.stderr, flush=True)


def fingerprint(arrays: Iterable[Array]) -> str:
    """A name for some arrays, by which a checkpoint knows them again."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def _beside(checkpoint: Path, name: str) -> Path:
    return checkpoint.with_stem(f"{checkpoint.stem}.{name}") if name else checkpoint
