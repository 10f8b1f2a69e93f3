"""The options of the models in continuous time, and of their rules."""

from dataclasses import dataclass

from boltzdyn.options import (
    KEEP_BEST,
    CommonOptions,
    Options,
    SeedOptions,
    one_of,
    positive,
    within,
)


@dataclass(frozen=True, kw_only=True)
class StateSpaceOptions(Options):
    """A model in continuous time.

    Attributes:
        hidden: hidden units, beside one visible unit for each state column.
        input_delay: `actions[t]` drives the interval that ends in row t + this.
        substeps: Euler steps in the usual time between rows.
        observation_noise: learn a Gaussian error of each state column. Without it, the visible
            units are held at the data.
    """

    hidden: int = within(2, 0)
    input_delay: int = within(1, 0)
    substeps: int = within(1, 1, 1000)
    observation_noise: bool = False


@dataclass(frozen=True, kw_only=True)
class DiffusionOptions(StateSpaceOptions):
    """The Diffusion Network.

    Attributes:
        particles: particles of the filter in training. Later calls take four times as many.
    """

    particles: int = within(256, 2, 2**20)


@dataclass(frozen=True, kw_only=True)
class MarkovOptions(Options):
    """Of the hidden Markov model.

    Attributes:
        hidden: the number of states.
    """

    hidden: int = within(5, 1, 1000)


@dataclass(frozen=True, kw_only=True)
class EmOptions(CommonOptions):
    """Expectation maximisation.

    Attributes:
        epochs: iterations, each over all the data.
    """

    patience: int = within(KEEP_BEST, 0)
    epochs: int = within(100, 1)


@dataclass(frozen=True, kw_only=True)
class PathOptions(SeedOptions):
    count: int = within(1, 1)
    rows: int = within(100, 2)
    dt: float = positive(1.0)
    scheme: str = one_of("euler", "sra1")
