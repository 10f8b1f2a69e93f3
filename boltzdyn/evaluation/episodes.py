"""Some trajectories of a split, of any data set, and the rows of them that are scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from boltzdyn.data.trajectories import Trajectories
from boltzdyn_kernels.portable import Array

FEWEST_EXCERPTS = 16


@dataclass(frozen=True)
class Episodes:
    """The first `warmup` rows of each are history only, so all models meet the same transitions.

    Attributes:
        true_states: of the system behind each row, if they were kept.
        grey: turns states into levels from 0 to 255, if they are images.
    """

    data: Trajectories
    warmup: int
    true_states: Sequence[Array] | None
    grey: Callable[[Array], Array]

    @property
    def shown(self) -> int:
        """The trajectory that exhibits show: the first of the longest."""
        return int(np.argmax([len(piece) for piece in self.data.states]))

    def states(self, pieces: Sequence[Array]) -> list[Array]:
        """The rows after the warm-up."""
        return [piece[self.warmup :] for piece in pieces]

    def actions(self, pieces: Sequence[Array] | None, delay: int) -> list[Array]:
        """The rows of the actions that lead to those."""
        return [piece[max(self.warmup - delay, 0) : len(piece) - delay] for piece in pieces or ()]

    def pictures(self, **states: Array) -> dict[str, Array]:
        """Each of some (rows, pixels) states as grey bytes; nothing if they are no images."""
        if len(shape := self.data.frame_shape or ()) < 2:
            return {}
        levels = {
            n: self.grey(a).reshape(len(a), *shape[:2], -1).mean(axis=3) for n, a in states.items()
        }
        return {
            n: np.rint(np.nan_to_num(a).clip(0, 255)).astype(np.uint8) for n, a in levels.items()
        }


def starts(data: Trajectories, warmup: int, rows: int | None) -> list[tuple[int, int, int]]:
    """Spans at the starts of some trajectories, with about so many rows after their warm-ups."""
    if not rows or rows >= (total := sum(map(len, data.states))):
        return [(index, 0, len(piece)) for index, piece in enumerate(data.states)]
    count = min(len(data), max(FEWEST_EXCERPTS, len(data) * rows // total))
    length = warmup + -(-rows // count)
    return [(index * len(data) // count, 0, length) for index in range(count)]
