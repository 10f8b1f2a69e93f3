"""How options are declared and checked, and the options that all families share."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from boltzdyn.errors import InputError, unknown

KEEP_BEST = 1000  # a patience that keeps the best epoch, and in practice never stops a run


def within(default: float, least: float, most: float = math.inf) -> Any:
    """A number in a closed range."""
    return field(default=default, metadata={"least": least, "most": most})


def positive(default: float) -> Any:
    return field(default=default, metadata={"least": 0, "most": math.inf, "positive": True})


def one_of(default: str, *others: str) -> Any:
    return field(default=default, metadata={"choices": (default, *others)})


def counts(*default: int, least: int = 1) -> Any:
    """A whole number for each layer or axis. One alone may be given as it is."""
    return field(default=default, metadata={"least": least, "most": math.inf})


def checked(name: str, kind: object, limits: Mapping[str, Any], value: Any) -> Any:
    """A value as a plain `kind`, or an error that names the nearest valid one."""
    if kind == tuple[int, ...]:
        several = value if isinstance(value, list | tuple) else [value]
        return tuple(checked(name, int, limits, item) for item in several)
    if kind is str:
        if value not in limits["choices"]:
            raise unknown(name, value, limits["choices"])
        return value
    if kind is bool:
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, not {value!r}.")
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if limits.get("positive") and value <= 0:
        raise InputError(f"{name} must be above 0, not {value}.")
    nearest = min(max(value, limits["least"]), limits["most"])
    nearest = round(nearest) if kind is int else float(nearest)
    if nearest != value:
        raise InputError(f"{name} cannot be {value}. The nearest valid value is {nearest}.")
    return nearest


def checked_threads(threads: Any) -> int | None:
    limits = {"least": 1, "most": math.inf}
    return None if threads is None else int(checked("threads", int, limits, threads))


@dataclass(frozen=True, kw_only=True)
class Options:
    """A frozen set of checked options. A subclass describes its own under `Attributes:`."""

    def __post_init__(self) -> None:
        for option in fields(self):
            value = checked(option.name, option.type, option.metadata, getattr(self, option.name))
            object.__setattr__(self, option.name, value)

    @classmethod
    def names(cls) -> list[str]:
        return [option.name for option in fields(cls)]

    @classmethod
    def parse(cls, owner: str, given: Mapping[str, Any]) -> Self:
        """The defaults, overridden by what is given."""
        for name in given:
            if name not in cls.names():
                raise unknown(f"option of {owner}", name, cls.names())
        return cls(**given)


@dataclass(frozen=True, kw_only=True)
class SeedOptions(Options):
    """Whatever draws random numbers.

    Attributes:
        seed: the seed of all random numbers.
    """

    seed: int = within(0, 0, 2**64 - 1)


@dataclass(frozen=True, kw_only=True)
class CommonOptions(SeedOptions):
    """What `fit` takes under every rule.

    Attributes:
        patience: stop after so many epochs without a better score on `validation`, and keep the
            best weights. 0 keeps the last.
    """

    patience: int = within(0, 0)


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(CommonOptions):
    """Training by gradient steps.

    Attributes:
        epochs: passes over the data.
        batch_size: cases in a minibatch, over which the gradient is averaged.
        optimiser: Adam has β = (0.9, 0.99), decoupled weight cost, and a rate for each matrix.
        learning_rate: the step size η.
        schedule: `cosine` raises the rate for a tenth of the run, and then lowers it to zero.
        momentum: the momentum of `sgd`.
        momentum_epochs: epochs over which the momentum rises from 0.
        weight_cost: the weight decay γ, which spares the biases.
    """

    epochs: int = within(50, 1)
    batch_size: int = within(100, 1)
    optimiser: str = one_of("sgd", "adam")
    learning_rate: float = positive(1e-4)
    schedule: str = one_of("constant", "cosine")
    momentum: float = within(0.0, 0, 0.999)
    momentum_epochs: int = within(0, 0)
    weight_cost: float = within(1e-3, 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.optimiser == "adam" and (self.momentum or self.momentum_epochs):
            raise InputError("momentum is an option of the optimiser 'sgd'; Adam has its own.")

    def remedies(self) -> list[str]:
        """For a run that has diverged."""
        remedies = [f"Lower learning_rate, to {self.learning_rate / 10:g} say"]
        if self.momentum:
            remedies.append("lower momentum, or let it rise over momentum_epochs")
        return remedies


@dataclass(frozen=True, kw_only=True)
class SimulationOptions(SeedOptions):
    warmup: int = within(1, 0)
    samples: int = within(32, 1, 10**6)


@dataclass(frozen=True, kw_only=True)
class HistoryOptions(Options):
    """A model that reads a window of the past.

    Attributes:
        history: past states, and as many actions, that the model reads. The fRBM paper's t_N.
        input_delay: steps until an action shows; 0 for a plant that responds within a sample.
        standardise: centre and scale the data. Results always come in your own units.
        gain: a factor on the actions. The fRBM paper's g; about 4 suits `frbm` on images.
    """

    history: int = within(1, 1)
    input_delay: int = within(1, 0)
    standardise: bool = True
    gain: float = positive(1.0)


@dataclass(frozen=True, kw_only=True)
class StepLikelihoodOptions(SeedOptions):
    method: str = one_of("auto", "exact", "reverse-ais", "forecast")
    steps: int = within(1, 1)
    every: int = within(1, 1)
