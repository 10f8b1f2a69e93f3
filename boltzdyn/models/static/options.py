"""The options of the static models and their rules."""

from dataclasses import dataclass

from boltzdyn.errors import InputError
from boltzdyn.options import Options, SeedOptions, TrainingOptions, counts, one_of, positive, within


@dataclass(frozen=True, kw_only=True)
class StaticOptions(Options):
    """Every static model.

    Attributes:
        window: consecutive rows that make one case.
    """

    window: int = within(1, 1)


@dataclass(frozen=True, kw_only=True)
class WhiteningOptions(StaticOptions):
    """A model that can whiten its data.

    Attributes:
        whiten: decorrelate the cases of Gaussian visible units inside the model.
    """

    whiten: bool = True


@dataclass(frozen=True, kw_only=True)
class BmOptions(StaticOptions):
    """The general Boltzmann machine.

    Attributes:
        hidden: hidden units.
    """

    hidden: int = within(16, 0)


@dataclass(frozen=True, kw_only=True)
class LayerOptions(StaticOptions):
    """One hidden layer.

    Attributes:
        hidden: hidden units.
    """

    hidden: int = within(100, 1)


@dataclass(frozen=True, kw_only=True)
class RbmOptions(LayerOptions):
    """An RBM.

    Attributes:
        centring: subtract the units' running means in the gradient.
    """

    centring: bool = True


@dataclass(frozen=True, kw_only=True)
class GaussianRbmOptions(WhiteningOptions, RbmOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class JointGatedOptions(LayerOptions):
    """Of the joint gated RBM.

    Attributes:
        factors: factors of the three-way weights; 0 keeps the full tensor.
        split: how many of a case's values are the first layer; 0 takes half of them.
    """

    hidden: int = within(32, 1)
    factors: int = within(64, 0)
    split: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class EitherOptions(StaticOptions):
    """For binary or real data.

    Attributes:
        visible: the kind of visible units. `auto` is binary if all values are 0 or 1.
    """

    visible: str = one_of("auto", "binary", "gaussian")


@dataclass(frozen=True, kw_only=True)
class ReluOptions(WhiteningOptions, EitherOptions, LayerOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class FuzzyOptions(WhiteningOptions, EitherOptions, LayerOptions):
    """The fuzzy RBM.

    Attributes:
        width: the initial distance between the left and the right parameters.
    """

    width: float = within(0.02, 0)


@dataclass(frozen=True, kw_only=True)
class LabelledOptions(EitherOptions, RbmOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class HybridOptions(LabelledOptions):
    """The hybrid discriminative RBM.

    Attributes:
        generative_weight: the weight α of the joint likelihood, beside that of the label.
    """

    generative_weight: float = within(0.1, 0)


@dataclass(frozen=True, kw_only=True)
class LayersOptions(StaticOptions):
    """Several hidden layers.

    Attributes:
        hidden: the units in each hidden layer.
    """

    hidden: tuple[int, ...] = counts(100, 100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.hidden:
            raise InputError("hidden must give the size of at least one layer.")


@dataclass(frozen=True, kw_only=True)
class DeepOptions(WhiteningOptions, EitherOptions, LayersOptions):
    """A deep model.

    Attributes:
        centring: subtract the units' running means in the gradient.
    """

    centring: bool = True


@dataclass(frozen=True, kw_only=True)
class DbnOptions(DeepOptions):
    """The deep belief network.

    Attributes:
        fine_tuning_epochs: epochs of the up-down algorithm, after each layer has learned alone.
    """

    fine_tuning_epochs: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class DbmOptions(DeepOptions):
    """The deep Boltzmann machine.

    Attributes:
        pretraining_epochs: epochs for each layer alone, before all learn together.
    """

    pretraining_epochs: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class DnRbmOptions(LayersOptions):
    """The continuous RBM.

    Attributes:
        noise: the standard deviation σ of the noise on each unit's input.
    """

    hidden: tuple[int, ...] = counts(32)
    noise: float = positive(0.2)


@dataclass(frozen=True, kw_only=True)
class ConvolutionOptions(WhiteningOptions):
    """A convolution over images, or along the rows of a window.

    Attributes:
        frame_shape: rows, columns and channels, to make images of flat cases.
        filter_size: the filters' size in each layer. A layer without one gets the nearest to 7
            whose map divides into pools.
        pool: the size of a pool along each axis.
    """

    frame_shape: tuple[int, ...] = counts()
    filter_size: tuple[int, ...] = counts()
    pool: int = within(2, 1)


@dataclass(frozen=True, kw_only=True)
class ConvRbmOptions(ConvolutionOptions, EitherOptions):
    """The convolutional RBM.

    Attributes:
        hidden: the number of filters.
    """

    hidden: int = within(16, 1)


@dataclass(frozen=True, kw_only=True)
class ConvDbnOptions(ConvolutionOptions, EitherOptions, LayersOptions):
    """The convolutional DBN.

    Attributes:
        hidden: the number of filters in each layer.
    """

    hidden: tuple[int, ...] = counts(16, 16)


@dataclass(frozen=True, kw_only=True)
class CsscdbmOptions(ConvolutionOptions, LayersOptions):
    """The contractive spike-and-slab convolutional DBM.

    Attributes:
        hidden: the number of filters, and then the units in each dense layer.
        contraction: the weight of the penalty on the first layer's Jacobian.
        pretraining_epochs: epochs for the first layer alone, under that penalty.
    """

    hidden: tuple[int, ...] = counts(16, 64)
    contraction: float = within(0.1, 0)
    pretraining_epochs: int = within(5, 0)


@dataclass(frozen=True, kw_only=True)
class PotOptions(WhiteningOptions):
    """A model of the covariance.

    Attributes:
        factors: the number of filters; 0 is one for each visible unit.
    """

    factors: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class MeanPotOptions(PotOptions, LayerOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class CovarianceOptions(PotOptions):
    """Binary gates on the filters.

    Attributes:
        gates: hidden units that gate the filters; 0 is one for each filter.
    """

    gates: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class MeanCovarianceOptions(CovarianceOptions, LayerOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class SpikeSlabOptions(WhiteningOptions, LayerOptions):
    """The spike-and-slab RBM.

    Attributes:
        slabs: real values that each binary spike switches on.
    """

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
    """A rule that runs Markov chains.

    Attributes:
        k: sweeps of the chains for each update.
    """

    k: int = within(1, 1)


@dataclass(frozen=True, kw_only=True)
class PersistentOptions(ChainOptions):
    """Chains that go on between updates.

    Attributes:
        chains: the number of persistent chains.
    """

    chains: int = within(100, 2)


@dataclass(frozen=True, kw_only=True)
class JumpOptions(PersistentOptions):
    """PCD with jumps between modes.

    Attributes:
        epochs: passes over the data; 0 takes as many as make 1,500 updates, from 50 to 500.
    """

    epochs: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class FastOptions(PersistentOptions):
    """Fast PCD.

    Attributes:
        fast_rate: the learning rate of the fast weights.
        fast_decay: the share of the fast weights that is kept at each update.
    """

    fast_rate: float = within(0.01, 0)
    fast_decay: float = within(0.95, 0, 1)


@dataclass(frozen=True, kw_only=True)
class TemperingOptions(PersistentOptions):
    """Parallel tempering.

    Attributes:
        chains: the number of chains at each temperature.
        rungs: the number of temperatures.
    """

    chains: int = within(32, 2)
    rungs: int = within(10, 2)


@dataclass(frozen=True, kw_only=True)
class CriticOptions(PersistentOptions):
    """A rule that judges samples by more than their likelihood.

    Attributes:
        likelihood_weight: the likelihood's share of the gradient.
    """

    likelihood_weight: float = within(0.5, 0, 1)


@dataclass(frozen=True, kw_only=True)
class WassersteinOptions(CriticOptions):
    """Wasserstein training.

    Attributes:
        smoothing: the entropic smoothing of the cost of transport.
    """

    likelihood_weight: float = within(0.1, 0, 1)
    smoothing: float = positive(0.1)


@dataclass(frozen=True, kw_only=True)
class BeamOptions(CriticOptions):
    """Training against a critic.

    Attributes:
        neighbours: the nearest neighbours that the critic counts.
    """

    neighbours: int = within(5, 1)


@dataclass(frozen=True, kw_only=True)
class MatchingOptions(MachineTrainingOptions):
    """A rule that compares a case with its neighbours.

    Attributes:
        flips: the bits of each case that are flipped in turn.
    """

    flips: int = within(32, 1)


@dataclass(frozen=True, kw_only=True)
class ScoreMatchingOptions(MatchingOptions):
    """Score matching.

    Attributes:
        clip: the limit on a flip's change of free energy, without which the loss has no floor.
    """

    clip: float = within(2.0, 0, 30)


@dataclass(frozen=True, kw_only=True)
class VariationalOptions(MachineTrainingOptions):
    """Importance sampling from a learned mixture of Bernoullis.

    Attributes:
        components: the mixture's components.
        samples: importance samples for each update.
        proposal_rate: the learning rate of the mixture.
    """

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
