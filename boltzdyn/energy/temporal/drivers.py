"""What moves a layer's bias from step to step. Each gives a shift, and a way back for its slope."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from boltzdyn.energy.links import Dense, Link
from boltzdyn.energy.temporal.gates import Gated, Slopes, Sources
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

Back = Callable[[Array, Slopes], None]


class Driver(ABC):
    layer: int  # 0 is the visible one

    @abstractmethod
    def forward(self, sources: Sources) -> tuple[Array, Back]: ...


@dataclass
class Linear(Driver):
    """A term of Eq. 31, 32 or 34."""

    source: str
    layer: int
    link: Link

    def forward(self, sources: Sources) -> tuple[Array, Back]:
        link = self.link.given(sources) if isinstance(self.link, Gated) else self.link

        def back(slope: Array, slopes: Slopes) -> None:
            link.add_gradient(sources[self.source], slope)
            if self.source in slopes.wanted:
                slopes.add(self.source, link.down(slope))
            if isinstance(link, Gated):
                link.release(slopes)

        return link.up(sources[self.source]), back


@dataclass
class Perceptron(Driver):
    """Layers of tanh units from the context to the visible bias: the baseline's network."""

    hidden: Sequence[tuple[Dense, Weights]]
    last: Dense
    layer = 0

    def forward(self, sources: Sources) -> tuple[Array, Back]:
        values = [sources["context"]]
        for link, bias in self.hidden:
            values.append(np.tanh(link.up(values[-1]) + bias.values))

        def back(slope: Array, slopes: Slopes) -> None:
            self.last.add_gradient(values[-1], slope)
            slope = self.last.down(slope)
            for index, (link, bias) in reversed([*enumerate(self.hidden)]):
                slope *= 1 - values[index + 1] ** 2
                bias.add_sums(slope)
                link.add_gradient(values[index], slope)
                slope = link.down(slope)
            slopes.add("context", slope)

        return self.last.up(values[-1]), back
