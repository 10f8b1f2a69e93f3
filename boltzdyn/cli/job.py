"""A stored model and the files that a command applies it to."""

import filecmp
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from boltzdyn.cli.destinations import PLOT_MARK, Destinations
from boltzdyn.cli.files import column_names
from boltzdyn.cli.output import print_json, say
from boltzdyn.cli.readout import Readout
from boltzdyn.cli.remembered import Remembered
from boltzdyn.cli.writer import beside_keys, heading, write_csv
from boltzdyn.core.alarms import Alarms
from boltzdyn.core.loading import load
from boltzdyn.core.model import Model
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

SLACK = 0.05  # of an action's range in training, by which it may leave that range unremarked


@dataclass(frozen=True)
class Application:
    model: Model
    table: Readout
    to: Destinations
    as_json: bool
    options: Remembered

    @classmethod
    def open(
        cls,
        call: str,
        path: Path,
        files: Sequence[Path],
        columns: tuple[Iterable[str] | None, Iterable[str] | None],
        reading: tuple[Reading, Collection[str]],
        to: Destinations,
        as_json: bool,
        device: str,
    ) -> Self:
        """`columns` are the user's names for the states and actions, if not the model's own.

        `reading` comes with the names of the options that the user gave.
        """
        to.check([path, *files])
        model = load(path, device=device)
        getattr(model, call)
        schema, known = model.schema, model.reading
        states = column_names(columns[0]) or known.get("states") or schema.states.names
        actions = column_names(columns[1]) or _action_names(model)
        if not states:
            raise InputError(
                f"{path} does not know its columns' names. Give --states and --actions."
            )
        if columns[1] and not schema.actions:
            raise InputError(f"{path} was trained without actions, so --actions has no use.")
        optional = call == "infer_actions" and not columns[1]
        options = Remembered.of(model, *reading, call)
        table = _read(files, states, actions, options, optional)
        to.check(table.files)
        job = cls(model, table, to, as_json, options)
        for doubt in job.unfamiliar_actions():
            say(f"Warning: {doubt}")
        return job

    def unfamiliar_actions(self) -> Iterator[str]:
        known, given = self.model.schema.actions, self.table.data.actions
        if not (known and given) or known.scaler.width != given[0].shape[1]:
            return
        ranges = np.concatenate(given).T, known.scaler.low, known.scaler.high
        for name, column, low, high in zip(self.action_names, *ranges, strict=False):
            slack = SLACK * (high - low)
            if count := np.sum((column < low - slack) | (column > high + slack)):
                yield (
                    f"the action {name!r} is outside its training range, {low:.4g} to "
                    f"{high:.4g}, in {count} rows. The model has not seen such inputs."
                )

    def of_other(self, files: Sequence[Path]) -> Self:
        """The same for other files with the same columns."""
        table = self.options.load(files, self.table.states, self.table.actions)
        self.to.check(table.files)
        return replace(self, table=table)

    @property
    def data(self) -> Trajectories:
        """The columns were read in the model's order, perhaps under other names."""
        return self.table.data.replace(names=None, units=self.table.data.units)

    @property
    def state_names(self) -> tuple[str, ...]:
        return (self.table.data.names or ())[: self.table.data.states[0].shape[1]]

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.table.actions or _action_names(self.model)

    def reserve(self, *names: Iterable[str]) -> None:
        """Before the work, check that `out` is free, or a table with any of these headings."""
        self.to.check_table(*(heading(beside_keys(self.table, dict.fromkeys(n))) for n in names))

    def reserve_with_stds(self, names: Sequence[str]) -> None:
        self.reserve(_names_with_stds(names))

    def with_stds(self, names: Sequence[str], forecast: Any) -> dict[str, Array]:
        means, stds = (self.table.interpolated(part).T for part in (forecast.mean, forecast.std))
        columns = (column for pair in zip(means, stds, strict=True) for column in pair)
        return dict(zip(_names_with_stds(names), columns, strict=True))

    def deliver(
        self,
        columns: Mapping[str, Array],
        summary: Mapping[str, Any] | None = None,
        like_a_log: bool = False,
    ) -> None:
        """To `out` as CSV; and as JSON, or else without `out` as CSV, to standard output.

        A table that is `like_a_log` cannot be told from the user's own by its heading.
        """
        out, table = self.to.out, beside_keys(self.table, columns)
        if out:
            if not (like_a_log and self._is_there(out, table)):
                self.write(table)
            say(f"Wrote {len(self.table)} rows to {out}")
        if self.as_json:
            keys = {name: text.to_pylist() for name, text in self.table.keys.items()}
            content = {"out": str(out)} if out else {"columns": {**keys, **columns}}
            print_json({"rows": len(self.table), **(summary or {}), **content})
        elif not out:
            write_csv(None, table)

    def write(self, table: Mapping[str, Any]) -> None:
        """To `out`. A log that is filled in its own place stays the user's."""
        out = self.to.out
        is_input = out and out.exists() and any(map(out.samefile, self.table.files))
        write_csv(out, table)
        if not is_input:
            self.to.remember_table()

    def draw(
        self, title: str, names: Sequence[str], truth: Sequence[Array] | None, result: Any
    ) -> None:
        if self.to.plot:
            from boltzdyn.figures.series import draw_series

            title = f"{self.model.name}: {title}"
            draw_series(self.to.plot, title, names, truth, result, PLOT_MARK, self.table.data)

    def draw_scores(self, scores: Sequence[Array], alarms: Alarms | None) -> None:
        if self.to.plot:
            from boltzdyn.figures.series import draw_scores

            title = f"{self.model.name}: anomaly scores"
            draw_scores(self.to.plot, title, scores, alarms, PLOT_MARK, self.table.data)

    def _is_there(self, out: Path, table: Mapping[str, Any]) -> bool:
        """A file that may not be replaced is no obstacle if it is the very result."""
        try:
            self.to.check_table()
        except InputError:
            with tempfile.TemporaryDirectory() as scratch:
                write_csv(new := Path(scratch, "new.csv"), table)
                if filecmp.cmp(new, out, shallow=False):
                    return True
            raise
        return False


def _names_with_stds(names: Sequence[str]) -> list[str]:
    if clash := {f"{name}_std" for name in names} & {*names}:
        raise InputError(
            f"The column {clash.pop()!r} has the name of another's deviation. Rename it."
        )
    return [key for name in names for key in (name, f"{name}_std")]


def _action_names(model: Model) -> tuple[str, ...]:
    actions = model.schema.actions
    return tuple(model.reading.get("actions") or (actions.names if actions else ()))


def _read(
    files: Sequence[Path],
    states: Sequence[str],
    actions: Sequence[str],
    options: Remembered,
    optional: bool,
) -> Readout:
    """With `optional`, files that lack the actions are read without them."""
    try:
        return options.load(files, states, actions)
    except InputError as error:
        if not (optional and actions):
            raise
        table = options.load(files, states, ())
        say(f"Note: no known action is used, and all are inferred in turn. {error}")
        return table
