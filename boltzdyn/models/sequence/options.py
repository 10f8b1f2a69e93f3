"""The options of the sequence models and their rules."""

from dataclasses import dataclass

from boltzdyn.options import (
    KEEP_BEST,
    HistoryOptions,
    TrainingOptions,
    counts,
    one_of,
    positive,
    within,
)


@dataclass(frozen=True, kw_only=True)
class SequenceOptions(HistoryOptions):
    history: int = within(2, 0)
    visible: str = one_of("auto", "binary", "gaussian")


@dataclass(frozen=True, kw_only=True)
class ArxOptions(HistoryOptions):
    history: int = within(2, 1)


@dataclass(frozen=True, kw_only=True)
class PerceptronOptions(SequenceOptions):
    history: int = within(2, 1)
    hidden: tuple[int, ...] = counts(64, 64)
    pretraining_epochs: int = within(0, 0)  # of each layer as an RBM, which makes it a DBN


@dataclass(frozen=True, kw_only=True)
class CrbmOptions(SequenceOptions):
    hidden: int = within(32, 1)


@dataclass(frozen=True, kw_only=True)
class InputOutputOptions(CrbmOptions):
    input_history: int = within(4, 1)


@dataclass(frozen=True, kw_only=True)
class RtrbmOptions(CrbmOptions):
    history: int = within(1, 0)


@dataclass(frozen=True, kw_only=True)
class TrbmOptions(RtrbmOptions):
    lags: int = within(1, 1)  # p


@dataclass(frozen=True, kw_only=True)
class StructuredOptions(RtrbmOptions):
    groups: int = within(4, 1)
    graph_cost: float = within(1e-3, 0)


@dataclass(frozen=True, kw_only=True)
class StructuredSpikeSlabOptions(StructuredOptions):
    visible: str = one_of("gaussian")


@dataclass(frozen=True, kw_only=True)
class RnnOptions(RtrbmOptions):
    memory: int = within(32, 1)


@dataclass(frozen=True, kw_only=True)
class GatedOptions(CrbmOptions):
    history: int = within(2, 1)
    autoregressive: bool = True  # whether the context also moves the biases, as in a CRBM


@dataclass(frozen=True, kw_only=True)
class FactoredGatedOptions(GatedOptions):
    factors: int = within(32, 1)


@dataclass(frozen=True, kw_only=True)
class FcrbmOptions(CrbmOptions):
    history: int = within(2, 1)
    factors: int = within(32, 1)
    styles: int = within(8, 1)  # features of the label


@dataclass(frozen=True, kw_only=True)
class SequenceTrainingOptions(TrainingOptions):
    epochs: int = within(0, 0)  # passes over the data; 0 leaves the length of training to `updates`
    updates: int = within(1500, 1)
    batch_size: int = within(0, 0)  # segments; 0 is as many as make about 500 steps
    optimiser: str = one_of("adam", "sgd")
    learning_rate: float = positive(5e-3)
    schedule: str = one_of("cosine", "constant")
    weight_cost: float = within(0.01, 0)
    patience: int = within(KEEP_BEST, 0)
    truncation: int = within(32, 0)  # steps that a memory's gradient runs back; 0 is all
    burn_in: int = within(8, 0)  # steps before those, which only warm the memory up
    clip: float = within(10.0, 0)  # the longest mean gradient; 0 is no limit


@dataclass(frozen=True, kw_only=True)
class ConditionalOptions(SequenceTrainingOptions):
    k: int = within(5, 1)


@dataclass(frozen=True, kw_only=True)
class FreeRunOptions(SequenceTrainingOptions):
    horizon: int = within(1, 1)
    pretraining_updates: int = within(0, 0)  # on single steps, which are far cheaper
    pretraining_rate: float = positive(0.03)
