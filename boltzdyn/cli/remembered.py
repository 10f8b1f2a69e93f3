"""Reading new files as a model's training files were read."""

import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, Self

from boltzdyn.cli.files import load_table, reading_arguments
from boltzdyn.cli.output import say
from boltzdyn.cli.readout import Readout
from boltzdyn.core.model import Model
from boltzdyn.data.readers.formats import read_tables
from boltzdyn.data.readers.options import Reading, texts
from boltzdyn.data.schema import Schema
from boltzdyn.errors import InputError

Options = dict[str, Any]
COLUMNS = "time", "episode"  # left out only if absent, or a fault in one would pass unseen
LAYOUT = "dt", "timing", "sheet", "axes", "labels"


@dataclass(frozen=True)
class Remembered:
    """The user's own options for reading, and those that are kept from training."""

    own: Options
    kept: Options
    times_fell: bool
    call: str
    like: Schema | None  # of a model that moves in equal steps

    @classmethod
    def of(cls, model: Model, reading: Reading, typed: Collection[str], call: str) -> Self:
        # Older models kept two options beside their columns' names.
        stored, own = {**model.reading, **model.schema.reading}, reading.given()
        stored["missing"] = [v for v in stored.get("missing", ()) if v not in reading.missing]
        names = {field.name for field in fields(Reading)} - {*typed} | {"missing"}
        kept = {name: value for name, value in stored.items() if name in names and value}
        if stored.get("timing") == "resample":
            kept = _without(kept, ("timing", "dt"))  # each file is resampled if it needs to be
        like = None if model.entry.uneven_times else model.schema
        if model.entry.form == "static":
            if getattr(model.options, "window", 1) > 1:
                kept.pop("labels", None)  # a window that ends where its label does gives it away
            elif "timing" not in {*typed, *kept}:
                own["timing"], like = "ignore", None  # each row is a case of its own
        if times_fell := kept.get("reverse") == "falling":
            kept["reverse"] = True
        return cls(own, kept, times_fell, call, like)

    def load(self, files: Sequence[Path], states: Sequence[str], actions: Sequence[str]) -> Readout:
        """In the first way that works. If none does, the error is that of all the options."""
        errors = {}
        load = partial(load_table, files, states, actions, call=self.call, like=self.like)
        for left in self._choices():
            used = _without(self.kept, left)
            try:
                try:
                    table = load(self._reading(used))
                except InputError:
                    if not (absent := self._absent(files, [*states, *actions], used)):
                        raise
                    used = _without(used, absent)
                    table = load(self._reading(used))
            except InputError as error:
                how = f" As in training, it was read with {_typed(used)}." if used else ""
                errors[left] = InputError(f"{error}{how}")
                continue
            if used:
                say(f"Note: as in training, the files are read with {_typed(used)}.")
            if unused := _without(self.kept, used):
                say(f"Note: unlike the training files, these are read without {_typed(unused)}.")
            return table
        raise errors[()]

    def _choices(self) -> Iterable[tuple[str, ...]]:
        """The options to leave out: none, and then some, for files that differ, such as a plan."""
        single = ((name,) for name in self.kept if name not in ("missing", "reverse", *COLUMNS))
        choices = [(), *single, tuple(name for name in self.kept if name in LAYOUT)]
        if self.times_fell:  # or times that rise would pass for ages
            choices = [own for left in choices for own in ((*left, "reverse"), left)]
        return dict.fromkeys(choices)

    def _absent(self, files: Sequence[Path], asked: list[str], used: Options) -> set[str]:
        """The options that name a column which no file has."""
        absent = {name for name in COLUMNS if name in used}
        for table in read_tables(files, asked, self._reading(used)) if absent else ():
            absent = {name for name in absent if not all(map(table.has, texts(used[name])))}
        return absent

    def _reading(self, used: Options) -> Reading:
        missing = [*self.own.get("missing", ()), *used.get("missing", ())]
        return Reading.of(**used | self.own | {"missing": missing})


def _without(options: Options, names: Collection[str]) -> Options:
    return {name: value for name, value in options.items() if name not in names}


def _typed(options: Options) -> str:
    return shlex.join(reading_arguments(Reading.of(**options)))
