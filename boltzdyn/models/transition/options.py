"""The options of the fRBM paper's models and rules."""

from dataclasses import dataclass

from boltzdyn.options import HistoryOptions, TrainingOptions, one_of, positive, within

MOST_UNITS = 10**6


@dataclass(frozen=True, kw_only=True)
class FrbmOptions(HistoryOptions):
    hidden: int = within(100, 1, MOST_UNITS)
    action_factors: int = within(150, 1, MOST_UNITS)
    state_factors: int = within(250, 1, MOST_UNITS)


@dataclass(frozen=True, kw_only=True)
class LatentFrbmOptions(FrbmOptions):
    codes: int = within(256, 1, MOST_UNITS)
    hidden: int = within(200, 1, MOST_UNITS)
    action_factors: int = within(64, 1, MOST_UNITS)
    state_factors: int = within(200, 1, MOST_UNITS)
    pretraining_epochs: int = within(1, 0)
    latent_states: int = within(10, 0, 64)  # of its closed dynamics; 0 learns none
    latent_horizon: int = within(8, 1)  # the steps of the free runs on which those are trained


@dataclass(frozen=True, kw_only=True)
class StackedFrbmOptions(FrbmOptions):
    codes: int = within(256, 1, MOST_UNITS)
    hidden: int = within(200, 1, MOST_UNITS)
    gain: float = positive(5.0)
    pretraining_epochs: int = within(20, 1)


@dataclass(frozen=True, kw_only=True)
class MlpOptions(HistoryOptions):
    hidden: int = within(256, 1, MOST_UNITS)
    gain: float = positive(9.0)  # or the action is lost among the pixels


@dataclass(frozen=True, kw_only=True)
class FactorTrainingOptions(TrainingOptions):
    norms: str = one_of("graded", "unit", "small", "glorot")  # the columns' first lengths
    action_scale: float = positive(1.0)  # multiplies those of the action's factor,
    state_scale: float = positive(1.0)  # of the state's,
    bias_scale: float = positive(1.0)  # and of B
    normalise: bool = True  # whether they keep those lengths
    first_steps: str = one_of("newest", "all")  # of the history, whose weights start at random

    def remedies(self) -> list[str]:
        unbounded = not self.normalise and self.optimiser == "sgd"
        return [*super().remedies(), *["set normalise"] * unbounded, "lower gain"]


@dataclass(frozen=True, kw_only=True)
class ContrastiveOptions(FactorTrainingOptions):
    k: int = within(10, 1)
    sparsity_cost: float = within(1e-2, 0)  # β
    sparsity_target: float = within(0.5, 0, 1)


@dataclass(frozen=True, kw_only=True)
class SequentialOptions(ContrastiveOptions):
    k: int = within(1, 1)
    reading: str = one_of("shared", "literal")
    chain_trains: str = one_of("both", "own")  # factors; every chain trains B
    update_after: str = one_of("batch", "chain")


@dataclass(frozen=True, kw_only=True)
class PredictionErrorOptions(FactorTrainingOptions):
    epochs: int = within(60, 1)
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
