"""Reading new files as a model's training files were read."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from boltzdyn.cli.files import load_table, reading_arguments
from boltzdyn.cli.output import say
from boltzdyn.core.model import Model
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.readout import Readout
from boltzdyn.errors import InputError

OF_VALUES = "missing", "decimal", "date_order", "reverse"  # the other options tell a file's layout


@dataclass(frozen=True)
class Way:
    """The user's options, and those of the training files that are used and left out."""

    own: dict[str, Any]
    used: dict[str, Any]
    left: dict[str, Any]

    def reading(self) -> Reading:
        missing = [*self.own.get("missing", ()), *self.used.get("missing", ())]
        return Reading.of(**self.used | self.own | {"missing": missing})


def ways_to_read(
    model: Model, reading: Reading, typed: Collection[str], without: Collection[str] = ()
) -> list[Way]:
    """With all that the model remembers; then for files that differ, such as a plan, with less."""
    # Older models kept two options beside their columns' names.
    kept = {**model.reading, **model.schema.reading}
    names = {field.name for field in fields(Reading)} - {*typed, *without} | {"missing"}
    kept["missing"] = [value for value in kept.get("missing", ()) if value not in reading.missing]
    kept = {name: value for name, value in kept.items() if name in names and value}
    layout = tuple(name for name in kept if name not in OF_VALUES)
    choices = dict.fromkeys([(), *((name,) for name in kept if name != "missing"), layout])
    return [
        Way(
            reading.given(), {n: kept[n] for n in kept if n not in left}, {n: kept[n] for n in left}
        )
        for left in choices
    ]


def load(
    files: Sequence[Path], states: Sequence[str], actions: Sequence[str], ways: Sequence[Way]
) -> Readout:
    """In the first way that works. If none does, the error is that of the first."""
    errors = []
    for way in ways:
        try:
            table = load_table(files, states, actions, way.reading())
        except InputError as error:
            errors.append(error)
            continue
        if way.used:
            say(f"Note: as in training, the files are read with {_typed(way.used)}.")
        if way.left:
            say(f"Note: unlike the training files, these are read without {_typed(way.left)}.")
        return table
    if ways[0].used:
        raise InputError(f"{errors[0]} As in training, it was read with {_typed(ways[0].used)}.")
    raise errors[0]


def _typed(options: dict[str, Any]) -> str:
    return shlex.join(reading_arguments(Reading.of(**options)))
