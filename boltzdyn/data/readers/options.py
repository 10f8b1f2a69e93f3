"""What a user may say about how to read a file."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from boltzdyn.errors import InputError, unknown

Timing = Literal["auto", "even", "grid", "resample", "uneven", "ignore"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class Reading:
    """The options of `boltzdyn.read`, which describes them."""

    time: tuple[str, ...] = ()
    episode: str | None = None
    missing: tuple[str, ...] = ()
    dt: float | None = None
    timing: Timing = "auto"
    reverse: bool = False
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    sheet: str | None = None
    axes: str | None = None
    labels: str | None = None

    def __post_init__(self) -> None:
        if self.timing not in get_args(Timing):
            raise unknown("timing", self.timing, get_args(Timing))
        if self.date_order not in (None, *get_args(DateOrder)):
            raise unknown("date order", self.date_order, get_args(DateOrder))
        if self.decimal not in (None, *get_args(DecimalMark)):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        if self.dt is not None and not 0 < self.dt < math.inf:
            raise InputError(f"dt must be a positive time, not {self.dt}.")
        if self.dt is not None and self.timing == "uneven":
            raise InputError("Uneven times have no dt. Give only one of the two.")
        if len(self.time) > 2:
            raise InputError("time names one column, or two: the date and the time of day.")
        if self.axes is not None:
            letters = set(self.axes)
            if not ({"t"} <= letters <= set("ethwc") and len(letters) == len(self.axes)):
                raise InputError(
                    f"axes cannot be {self.axes!r}. Give a letter for each axis: t for time, and "
                    "any of e (episode), h (height), w (width) and c (column or colour)."
                )

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, as JSON holds them."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {f.name: [*v] if isinstance(v, tuple) else v for f, v in values if v != f.default}

    @classmethod
    def of(cls, **options: Any) -> "Reading":
        """The reverse of `given`. Names may also be numbers, and one name needs no list."""
        lists = {name: texts(options.get(name)) for name in ("time", "missing")}
        names = (name for name in ("episode", "sheet", "labels") if options.get(name) is not None)
        if options.get("dt") is not None:
            from boltzdyn.data.clock import as_step

            options["dt"] = as_step(options["dt"])
        options |= lists | {name: str(options[name]) for name in names}
        return cls(**options)


def texts(given: Any) -> tuple[str, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return () if given is None else (str(given),)
    return tuple(map(str, given))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option(name: str, value: str | bool | None = None) -> str:
    """An option as a message names it: for Python, and for the command line."""
    if value is None:
        return f"{name}= ({flag(name)})"
    if value is True:
        return f"{name}=True ({flag(name)})"
    return f'{name}="{value}" ({flag(name)} {value})'


IGNORE = f"take the rows as equal steps with {option('timing', 'ignore')}"
