"""The options of the models with a learned state, and of their rule."""

from dataclasses import dataclass

from boltzdyn.options import CommonOptions, Options, counts, one_of, positive, within


@dataclass(frozen=True, kw_only=True)
class LinearStateOptions(Options):
    """Of a linear state-space model.

    Attributes:
        order: the number of latent states.
        input_delay: the rows until an action first shows in the states.
        lags: for each action, its further dead time in rows. By default there is none.
    """

    order: int = within(4, 1, 128)
    input_delay: int = within(1, 0)
    lags: tuple[int, ...] = counts(least=0)


@dataclass(frozen=True, kw_only=True)
class StateRbmOptions(LinearStateOptions):
    """Of a conditional RBM whose context is a latent state.

    Attributes:
        hidden: the number of hidden units.
        units: `binary` ones saturate, and `rectified` ones suit a plant with kinks.
    """

    hidden: int = within(8, 0, 256)
    units: str = one_of("binary", "rectified")


@dataclass(frozen=True, kw_only=True)
class MarquardtOptions(CommonOptions):
    """Of Levenberg-Marquardt on prediction errors.

    Attributes:
        epochs: the optimiser's steps, after the linear initialisation.
        horizon: the rows of a free run. 0 runs whole recordings. 1 predicts single steps with a
            learned gain, which suits a plant that is unstable, or under feedback.
        weight_cost: the precision of the prior on the hidden units' weights.
        rows: the most rows to learn from. From longer data it takes excerpts, spread over all.
    """

    epochs: int = within(60, 1)
    horizon: int = within(0, 0)
    weight_cost: float = positive(1.0)
    rows: int = within(20_000, 8)
