"""The options of the fRBM paper's models and rules."""

from dataclasses import dataclass, replace
from typing import Self

from boltzdyn.options import HistoryOptions, TrainingOptions, one_of, positive, within

MOST_UNITS = 10**6
FULL_BATCH, LEAST_BATCH, BATCHES = 100, 15, 80


@dataclass(frozen=True, kw_only=True)
class FrbmOptions(HistoryOptions):
    """The factored RBM.

    Attributes:
        hidden: hidden units.
        action_factors: factors of the three-way term of the action.
        state_factors: factors of the three-way term of the next state.
    """

    hidden: int = within(100, 1, MOST_UNITS)
    action_factors: int = within(150, 1, MOST_UNITS)
    state_factors: int = within(250, 1, MOST_UNITS)


@dataclass(frozen=True, kw_only=True)
class LatentFrbmOptions(FrbmOptions):
    """The factored RBM between an encoder and a decoder.

    Attributes:
        codes: units in a frame's code.
        pretraining_epochs: epochs of CD for the encoder, before the transitions are learned.
        latent_states: the size of the closed latent dynamics in which a controller plans; 0 learns
            none.
        latent_horizon: steps of the free runs on which those dynamics are trained.
    """

    codes: int = within(256, 1, MOST_UNITS)
    hidden: int = within(200, 1, MOST_UNITS)
    action_factors: int = within(64, 1, MOST_UNITS)
    state_factors: int = within(200, 1, MOST_UNITS)
    pretraining_epochs: int = within(1, 0)
    latent_states: int = within(10, 0, 64)
    latent_horizon: int = within(8, 1)


@dataclass(frozen=True, kw_only=True)
class StackedFrbmOptions(FrbmOptions):
    """The factored RBM on top of an RBM.

    Attributes:
        codes: hidden units of the RBM, which are a frame's code.
        pretraining_epochs: epochs of CD for that RBM, before the transitions are learned.
    """

    codes: int = within(256, 1, MOST_UNITS)
    hidden: int = within(200, 1, MOST_UNITS)
    gain: float = positive(5.0)
    pretraining_epochs: int = within(20, 1)


@dataclass(frozen=True, kw_only=True)
class MlpOptions(HistoryOptions):
    """The forward and the inverse network.

    Attributes:
        hidden: units in each hidden layer.
    """

    hidden: int = within(256, 1, MOST_UNITS)
    gain: float = positive(9.0)  # or the action is lost among the pixels


@dataclass(frozen=True, kw_only=True)
class FactorTrainingOptions(TrainingOptions):
    """How the factors' weights start and are held.

    Attributes:
        norms: the initial lengths of the weights' columns, which the page on the paper's model
            lists.
        action_scale: multiplies those lengths for the action's factor.
        state_scale: multiplies those lengths for the state's factor.
        bias_scale: multiplies those lengths for the dynamic bias B.
        normalise: hold the factors' columns at their initial lengths.
        first_steps: the steps of the history whose weights start at random. The others' start at
            zero.
    """

    norms: str = one_of("graded", "unit", "small", "glorot")
    action_scale: float = positive(1.0)
    state_scale: float = positive(1.0)
    bias_scale: float = positive(1.0)
    normalise: bool = True
    first_steps: str = one_of("newest", "all")

    def remedies(self) -> list[str]:
        unbounded = not self.normalise and self.optimiser == "sgd"
        return [*super().remedies(), *["set normalise"] * unbounded, "lower gain"]


@dataclass(frozen=True, kw_only=True)
class ContrastiveOptions(FactorTrainingOptions):
    """The paper's rules.

    Attributes:
        k: Gibbs steps in training, and steps of mean field in prediction.
        sparsity_cost: the weight β of the sparsity term.
        sparsity_target: the mean activity to which that term pulls each hidden unit.
    """

    k: int = within(10, 1)
    sparsity_cost: float = within(1e-2, 0)
    sparsity_target: float = within(0.5, 0, 1)


@dataclass(frozen=True, kw_only=True)
class SequentialOptions(ContrastiveOptions):
    """What the paper leaves open about SMcCD.

    Attributes:
        reading: `shared` pairs the sample with the same hidden units as the data, and `literal`
            infers them again.
        chain_trains: whether each chain trains both factors or only its own. B learns from both
            chains.
        update_after: one update for each batch, or one after each chain.
    """

    k: int = within(1, 1)
    reading: str = one_of("shared", "literal")
    chain_trains: str = one_of("both", "own")
    update_after: str = one_of("batch", "chain")


@dataclass(frozen=True, kw_only=True)
class PredictionErrorOptions(FactorTrainingOptions):
    """Training on the errors of both directions.

    Attributes:
        batch_size: transitions in a minibatch. 0 takes 100, or on fewer than 8,000 transitions an
            eightieth of them but at least 15. A warm start counts the most that any fit had.
        weight_cost: the weight decay γ, which spares the biases. On images, a `batch_size` of 0
            raises it by as much as it shrinks the batches.
        action_weight: at 1, explaining all of the action counts as much as all of the state.
        horizon: steps over which predictions are fed back and differentiated.
    """

    epochs: int = within(60, 1)
    batch_size: int = within(FULL_BATCH, 0)
    optimiser: str = one_of("adam", "sgd")
    learning_rate: float = positive(3e-3)
    schedule: str = one_of("cosine", "constant")
    weight_cost: float = within(0.2, 0)
    norms: str = one_of("small", "graded", "unit", "glorot")
    normalise: bool = False
    first_steps: str = one_of("all", "newest")
    patience: int = within(20, 0)
    action_weight: float = within(0.5, 0)
    horizon: int = within(1, 1)

    def suited_to(self, transitions: int, of_images: bool) -> Self:
        """Few cases need as many updates as many do, and few images are easily memorised."""
        if self.batch_size:
            return self
        size = min(max(transitions // BATCHES, LEAST_BATCH), FULL_BATCH)
        factor = FULL_BATCH / size if of_images else 1
        return replace(self, batch_size=size, weight_cost=self.weight_cost * factor)
