"""Every option of a model or a learning rule, with its default and its limits.

Studies are checked and planned from these classes, so this module imports nothing heavy.
"""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from boltzdyn.errors import InputError, unknown


def within(default: float, least: float, most: float = math.inf) -> Any:
    """A number in a closed range."""
    return field(default=default, metadata={"least": least, "most": most})


def positive(default: float) -> Any:
    return field(default=default, metadata={"least": 0, "most": math.inf, "positive": True})


def one_of(default: str, *others: str) -> Any:
    return field(default=default, metadata={"choices": (default, *others)})


def checked(name: str, kind: object, limits: Mapping[str, Any], value: Any) -> Any:
    """A value as a plain `kind`, or an error that names the nearest valid one."""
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
class TransitionOptions(Options):
    history: int = within(1, 1)  # t_N
    input_delay: int = within(1, 0)
    standardise: bool = True
    gain: float = positive(1.0)  # g


@dataclass(frozen=True, kw_only=True)
class FrbmOptions(TransitionOptions):
    hidden: int = within(100, 1)
    action_factors: int = within(150, 1)
    state_factors: int = within(250, 1)


@dataclass(frozen=True, kw_only=True)
class LatentFrbmOptions(FrbmOptions):
    codes: int = within(256, 1)
    hidden: int = within(200, 1)
    action_factors: int = within(64, 1)
    state_factors: int = within(200, 1)
    pretraining_epochs: int = within(1, 0)


@dataclass(frozen=True, kw_only=True)
class MlpOptions(TransitionOptions):
    hidden: int = within(256, 1)
    gain: float = positive(9.0)  # or the action is lost among the pixels


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(Options):
    epochs: int = within(50, 1)
    batch_size: int = within(100, 1)
    seed: int = within(0, 0, 2**64 - 1)
    optimiser: str = one_of("sgd", "adam")
    learning_rate: float = positive(1e-4)  # η
    schedule: str = one_of("constant", "cosine")
    momentum: float = within(0.0, 0, 0.999)
    momentum_epochs: int = within(0, 0)  # over which the momentum rises from 0
    weight_cost: float = within(1e-3, 0)  # γ
    norms: str = one_of("graded", "unit", "small")  # the first lengths of the factors' columns
    normalise: bool = True  # whether they keep those lengths
    patience: int = within(0, 0)  # epochs without a better validation score; 0 never stops

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.optimiser == "adam" and (self.momentum or self.momentum_epochs):
            raise InputError("momentum is an option of the optimiser 'sgd'; Adam has its own.")


@dataclass(frozen=True, kw_only=True)
class ContrastiveOptions(TrainingOptions):
    k: int = within(10, 1)
    sparsity_cost: float = within(1e-2, 0)  # β
    sparsity_target: float = within(0.5, 0, 1)


@dataclass(frozen=True, kw_only=True)
class SequentialOptions(ContrastiveOptions):
    k: int = within(1, 1)
    reading: str = one_of("shared", "literal")


@dataclass(frozen=True, kw_only=True)
class PredictionErrorOptions(TrainingOptions):
    epochs: int = within(60, 1)
    optimiser: str = one_of("adam", "sgd")
    learning_rate: float = positive(3e-3)
    schedule: str = one_of("cosine", "constant")
    weight_cost: float = within(0.2, 0)
    norms: str = one_of("small", "graded", "unit")
    normalise: bool = False
    patience: int = within(20, 0)
    action_weight: float = within(0.5, 0)
    horizon: int = within(1, 1)


@dataclass(frozen=True, kw_only=True)
class SimulationOptions(Options):
    warmup: int = within(1, 0)
    samples: int = within(32, 1)
    seed: int = within(0, 0, 2**63)
