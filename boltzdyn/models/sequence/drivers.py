"""What moves a layer's bias from step to step. Each gives a shift and its backward pass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from boltzdyn.energy.links import Dense, Link
from boltzdyn.models.sequence.gates import GatedLink, Gradients, Sources
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

Back = Callable[[Array, Gradients], None]


class Driver(ABC):
    layer: int  # 0 is the visible one

    @abstractmethod
    def forward(self, sources: Sources) -> tuple[Array, Back]: ...


@dataclass
class LinearDriver(Driver):
    """A term of Eq. 31, 32 or 34."""

    source: str
    layer: int
    link: Link

    def forward(self, sources: Sources) -> tuple[Array, Back]:
        link = self.link.given(sources) if isinstance(self.link, GatedLink) else self.link

        def back(gradient: Array, gradients: Gradients) -> None:
            link.add_gradient(sources[self.source], gradient)
            if self.source in gradients.wanted:
                gradients.add(self.source, link.down(gradient))
            if isinstance(link, GatedLink):
                link.release(gradients)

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

        def back(gradient: Array, gradients: Gradients) -> None:
            self.last.add_gradient(values[-1], gradient)
            gradient = self.last.down(gradient)
            for index, (link, bias) in reversed([*enumerate(self.hidden)]):
                gradient *= 1 - values[index + 1] ** 2
                bias.add_sums(gradient)
                link.add_gradient(values[index], gradient)
                gradient = link.down(gradient)
            gradients.add("context", gradient)

        return self.last.up(values[-1]), back
