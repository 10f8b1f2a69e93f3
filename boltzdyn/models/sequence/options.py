"""The options of the sequence models and their rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from boltzdyn.options import (
    KEEP_BEST,
    HistoryOptions,
    TrainingOptions,
    counts,
    one_of,
    positive,
    within,
)

SINGLE_STEP_RATE = 0.03


@dataclass(frozen=True, kw_only=True)
class SequenceOptions(HistoryOptions):
    """A sequence model.

    Attributes:
        visible: the kind of visible units. `auto` is binary if all states are 0 or 1.
    """

    history: int = within(2, 0)
    visible: str = one_of("auto", "binary", "gaussian")


@dataclass(frozen=True, kw_only=True)
class ArxOptions(HistoryOptions):
    history: int = within(2, 1)


@dataclass(frozen=True, kw_only=True)
class PerceptronOptions(SequenceOptions):
    """The nonlinear ARX model.

    Attributes:
        hidden: the units in each hidden layer.
        pretraining_epochs: epochs for each layer as an RBM first, which makes the network a DBN.
    """

    history: int = within(2, 1)
    hidden: tuple[int, ...] = counts(64, 64)
    pretraining_epochs: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class CrbmOptions(SequenceOptions):
    """An RBM at each step.

    Attributes:
        hidden: hidden units.
    """

    hidden: int = within(32, 1)


@dataclass(frozen=True, kw_only=True)
class InputOutputOptions(CrbmOptions):
    """The input-output TRBM.

    Attributes:
        input_history: past actions that the model reads.
    """

    input_history: int = within(4, 1)


@dataclass(frozen=True, kw_only=True)
class RtrbmOptions(CrbmOptions):
    history: int = within(1, 0)


@dataclass(frozen=True, kw_only=True)
class TrbmOptions(RtrbmOptions):
    """The temporal RBM.

    Attributes:
        lags: past steps whose hidden states shift the biases.
    """

    lags: int = within(1, 1)


@dataclass(frozen=True, kw_only=True)
class StructuredOptions(RtrbmOptions):
    """The structured RTRBM.

    Attributes:
        groups: the runs of neighbouring units between which a graph is learned.
        graph_cost: the penalty that keeps that graph sparse.
    """

    groups: int = within(4, 1)
    graph_cost: float = within(1e-3, 0)


@dataclass(frozen=True, kw_only=True)
class StructuredSpikeSlabOptions(StructuredOptions):
    """The structured RTRBM with spikes and slabs.

    Attributes:
        visible: the kind of visible units.
    """

    visible: str = one_of("gaussian")


@dataclass(frozen=True, kw_only=True)
class RnnOptions(RtrbmOptions):
    """A recurrent network beside the RBM.

    Attributes:
        memory: units of the recurrent network.
    """

    memory: int = within(32, 1)


@dataclass(frozen=True, kw_only=True)
class GatedOptions(CrbmOptions):
    """Weights that depend on the past.

    Attributes:
        autoregressive: whether the past also shifts the biases, as in `crbm`.
    """

    history: int = within(2, 1)
    autoregressive: bool = True


@dataclass(frozen=True, kw_only=True)
class FactoredGatedOptions(GatedOptions):
    """The same in factors.

    Attributes:
        factors: factors of the gated weights.
    """

    factors: int = within(32, 1)


@dataclass(frozen=True, kw_only=True)
class FcrbmOptions(CrbmOptions):
    """The factored conditional RBM.

    Attributes:
        factors: factors of each set of gated weights.
        styles: features that are learned from the label.
    """

    history: int = within(2, 1)
    factors: int = within(32, 1)
    styles: int = within(8, 1)


@dataclass(frozen=True, kw_only=True)
class SequenceTrainingOptions(TrainingOptions):
    """Training on segments of the trajectories.

    Attributes:
        epochs: passes over the data; 0 leaves the length of training to `updates`.
        updates: the length of training, which is spread over up to 50 epochs.
        batch_size: segments in a minibatch; 0 takes 16 to 100, for about 500 steps.
        truncation: steps in a segment, for a model with a memory; 0 takes whole trajectories.
        burn_in: steps before each segment, which only warm the memory up.
        clip: the greatest length of the mean gradient; 0 is no limit.
    """

    epochs: int = within(0, 0)
    updates: int = within(1500, 1)
    batch_size: int = within(0, 0)
    optimiser: str = one_of("adam", "sgd")
    learning_rate: float = positive(5e-3)
    schedule: str = one_of("cosine", "constant")
    weight_cost: float = within(0.01, 0)
    patience: int = within(KEEP_BEST, 0)
    truncation: int = within(32, 0)
    burn_in: int = within(8, 0)
    clip: float = within(10.0, 0)


@dataclass(frozen=True, kw_only=True)
class ConditionalOptions(SequenceTrainingOptions):
    """CD at each step.

    Attributes:
        k: Gibbs steps.
    """

    k: int = within(5, 1)


@dataclass(frozen=True, kw_only=True)
class FreeRunOptions(SequenceTrainingOptions):
    """Training on the errors of forecasts.

    Attributes:
        learning_rate: the step size η. With a `horizon` above 1, its default is 0.005.
        horizon: steps over which forecasts are fed back and differentiated.
        pretraining_updates: updates on single steps first, which are far cheaper.
        pretraining_rate: the learning rate of those updates.
    """

    horizon: int = within(1, 1)
    pretraining_updates: int = within(0, 0)
    pretraining_rate: float = positive(SINGLE_STEP_RATE)

    @classmethod
    def parse(cls, owner: str, given: Mapping[str, Any]) -> Self:
        """Single steps need a higher rate than gradients through time can bear."""
        rate = {"learning_rate": SINGLE_STEP_RATE} if given.get("horizon", 1) == 1 else {}
        return super().parse(owner, {**rate, **given})
