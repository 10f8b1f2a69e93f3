"""The options of the static models and their rules."""

from dataclasses import dataclass

from boltzdyn.errors import InputError
from boltzdyn.options import Options, SeedOptions, TrainingOptions, counts, one_of, positive, within


@dataclass(frozen=True, kw_only=True)
class StaticOptions(Options):
    window: int = within(1, 1)  # consecutive rows in a case


@dataclass(frozen=True, kw_only=True)
class WhiteningOptions(StaticOptions):
    whiten: bool = True  # the cases of Gaussian visible units


@dataclass(frozen=True, kw_only=True)
class BmOptions(StaticOptions):
    hidden: int = within(16, 0)


@dataclass(frozen=True, kw_only=True)
class LayerOptions(StaticOptions):
    hidden: int = within(100, 1)


@dataclass(frozen=True, kw_only=True)
class RbmOptions(LayerOptions):
    centring: bool = True


@dataclass(frozen=True, kw_only=True)
class GaussianRbmOptions(WhiteningOptions, RbmOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class JointGatedOptions(LayerOptions):
    """Of the joint gated RBM.

    Attributes:
        factors: of the three-way weights; 0 keeps the full tensor.
        split: how many of a case's values are the first layer; 0 takes half of them.
    """

    hidden: int = within(32, 1)
    factors: int = within(64, 0)
    split: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class EitherOptions(StaticOptions):
    """For binary or real data. `auto` is binary if all values are 0 or 1."""

    visible: str = one_of("auto", "binary", "gaussian")


@dataclass(frozen=True, kw_only=True)
class ReluOptions(WhiteningOptions, EitherOptions, LayerOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class FuzzyOptions(WhiteningOptions, EitherOptions, LayerOptions):
    width: float = within(0.02, 0)  # between the left and the right parameters, at the start


@dataclass(frozen=True, kw_only=True)
class LabelledOptions(EitherOptions, RbmOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class HybridOptions(LabelledOptions):
    generative_weight: float = within(0.1, 0)  # α


@dataclass(frozen=True, kw_only=True)
class LayersOptions(StaticOptions):
    hidden: tuple[int, ...] = counts(100, 100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.hidden:
            raise InputError("hidden must give the size of at least one layer.")


@dataclass(frozen=True, kw_only=True)
class DeepOptions(WhiteningOptions, EitherOptions, LayersOptions):
    centring: bool = True


@dataclass(frozen=True, kw_only=True)
class DbnOptions(DeepOptions):
    fine_tuning_epochs: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class DbmOptions(DeepOptions):
    pretraining_epochs: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class DnRbmOptions(LayersOptions):
    hidden: tuple[int, ...] = counts(32)
    noise: float = positive(0.2)  # σ


@dataclass(frozen=True, kw_only=True)
class ConvolutionOptions(WhiteningOptions):
    frame_shape: tuple[int, ...] = counts()  # of a flat case: rows, columns, channels
    filter_size: tuple[int, ...] = counts()  # by layer; the rest get one that suits their pools
    pool: int = within(2, 1)


@dataclass(frozen=True, kw_only=True)
class ConvRbmOptions(ConvolutionOptions, EitherOptions):
    hidden: int = within(16, 1)  # filters


@dataclass(frozen=True, kw_only=True)
class ConvDbnOptions(ConvolutionOptions, EitherOptions, LayersOptions):
    hidden: tuple[int, ...] = counts(16, 16)


@dataclass(frozen=True, kw_only=True)
class CsscdbmOptions(ConvolutionOptions, LayersOptions):
    hidden: tuple[int, ...] = counts(16, 64)  # filters, and then dense layers
    contraction: float = within(0.1, 0)
    pretraining_epochs: int = within(5, 0)


@dataclass(frozen=True, kw_only=True)
class PotOptions(WhiteningOptions):
    factors: int = within(0, 0)  # 0 is as many as there are visible units


@dataclass(frozen=True, kw_only=True)
class MeanPotOptions(PotOptions, LayerOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class CovarianceOptions(PotOptions):
    gates: int = within(0, 0)  # 0 is one for each factor


@dataclass(frozen=True, kw_only=True)
class MeanCovarianceOptions(CovarianceOptions, LayerOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class SpikeSlabOptions(WhiteningOptions, LayerOptions):
    hidden: int = within(32, 1)
    slabs: int = within(1, 1)


@dataclass(frozen=True, kw_only=True)
class MachineTrainingOptions(TrainingOptions):
    optimiser: str = one_of("adam", "sgd")
    learning_rate: float = positive(0.01)
    schedule: str = one_of("cosine", "constant")
    weight_cost: float = within(0.01, 0)


@dataclass(frozen=True, kw_only=True)
class ChainOptions(MachineTrainingOptions):
    k: int = within(1, 1)


@dataclass(frozen=True, kw_only=True)
class PersistentOptions(ChainOptions):
    chains: int = within(100, 2)


@dataclass(frozen=True, kw_only=True)
class JumpOptions(PersistentOptions):
    epochs: int = within(0, 0)  # 0 is 50, or more if there are few cases


@dataclass(frozen=True, kw_only=True)
class FastOptions(PersistentOptions):
    fast_rate: float = within(0.01, 0)
    fast_decay: float = within(0.95, 0, 1)


@dataclass(frozen=True, kw_only=True)
class TemperingOptions(PersistentOptions):
    chains: int = within(32, 2)  # on each rung
    rungs: int = within(10, 2)


@dataclass(frozen=True, kw_only=True)
class CriticOptions(PersistentOptions):
    likelihood_weight: float = within(0.5, 0, 1)


@dataclass(frozen=True, kw_only=True)
class WassersteinOptions(CriticOptions):
    likelihood_weight: float = within(0.1, 0, 1)
    smoothing: float = positive(0.1)


@dataclass(frozen=True, kw_only=True)
class BeamOptions(CriticOptions):
    neighbours: int = within(5, 1)


@dataclass(frozen=True, kw_only=True)
class MatchingOptions(MachineTrainingOptions):
    flips: int = within(32, 1)


@dataclass(frozen=True, kw_only=True)
class ScoreMatchingOptions(MatchingOptions):
    clip: float = within(2.0, 0, 30)


@dataclass(frozen=True, kw_only=True)
class VariationalOptions(MachineTrainingOptions):
    components: int = within(20, 1)
    samples: int = within(500, 2)
    proposal_rate: float = within(0.1, 0, 1)


@dataclass(frozen=True, kw_only=True)
class SamplingOptions(SeedOptions):
    count: int = within(1, 1)
    steps: int = within(1, 1)


@dataclass(frozen=True, kw_only=True)
class LikelihoodOptions(SeedOptions):
    method: str = one_of("auto", "exact", "ais", "reverse-ais", "pseudo", "unnormalised")
    steps: int = within(1, 1)
    chains: int = within(2, 2)
