"""What every transition model does for one batch: predict both ways, and differentiate that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Generic, Literal, Self, TypeAlias, TypeVar

from boltzdyn.models.transition.categorical import Categorical
from boltzdyn.models.transition.windows import Batch
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

Target: TypeAlias = Literal["state", "action"]
TARGETS: tuple[Target, ...] = ("state", "action")


class Predictor(ABC):
    """Predicts the next state without reading it, and the last action without reading that.

    The action is Gaussian, or else that `categorical` unit.
    """

    def __init__(
        self, weights: Mapping[str, Weights], cases: int, categorical: Categorical | None = None
    ) -> None:
        self.weights, self.cases, self.categorical = weights, cases, categorical
        self.backend = next(iter(weights.values())).backend

    def clamp(self, batch: Batch) -> Self:
        self.batch = batch
        return self

    @abstractmethod
    def forward(self, target: Target) -> Array:
        """A contiguous array on the device, whose last columns are the prediction."""

    def backward(self, errors: Mapping[Target, Array], past_gradient: Array | None = None) -> None:
        """Add the gradient of Σ error · prediction over the targets of the last `forward`s.

        Its gradient by the window of past states goes in `past_gradient`, if that is given.
        """
        raise NotImplementedError

    def infer(self, target: Target, steps: int = 1, reconstruct: bool = False) -> Array:
        """The prediction on the host; with `reconstruct`, starting from the truth, if it can."""
        return self.backend.download(self.forward(target))

    def state(self) -> Array:
        """On the host, what the last `infer` of the state made of the past."""
        raise NotImplementedError

    def features(self, target: Target) -> Array | None:
        """The features behind the last `infer`, (cases, features), on the host."""
        return None

    def hidden_variance(self, target: Target) -> Array | None:
        """The variance that sampling the hidden units would add to the last `infer`."""
        return None


AnyPredictor = TypeVar("AnyPredictor", bound=Predictor)


class TransitionNetwork(Generic[AnyPredictor]):
    """A model's weights on a device, with the buffers for each size of batch."""

    def __init__(
        self,
        backend: Backend,
        arrays: Mapping[str, Array],
        predictor: Callable[[Mapping[str, Weights], int], AnyPredictor],
    ) -> None:
        self.backend = backend
        self.weights = {name: Weights(backend, values) for name, values in arrays.items()}
        self._new_predictor = predictor
        self._predictors: dict[tuple[int, int], AnyPredictor] = {}

    def clamp(self, batch: Batch, slot: int = 0) -> AnyPredictor:
        """A predictor for the batch, valid until the next call with the same `slot`."""
        key = batch.size, slot
        if key not in self._predictors:
            self._predictors[key] = self._new_predictor(self.weights, batch.size)
        return self._predictors[key].clamp(batch)
