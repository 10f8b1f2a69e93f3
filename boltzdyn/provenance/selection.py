"""What a user points at: a file, a row or a cell, with the runs behind it."""

import csv
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from boltzdyn import storage
from boltzdyn.errors import InputError, unknown
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.records import SUFFIX, Record, file_hash, record_of

METRICS = "metrics.csv"
RUN_LABELS = ("dataset", "model", "variant", "rule", "history", "gain", "seed")
METRIC_LABELS = ("split", "horizon", "metric", "method")

Listed = dict[str, Any]  # one of the runs in the parameters of `collect`


def recorded(path: Path) -> Record:
    """The record of a file, which must exist and have one."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if (record := record_of(path)) is None:
        raise InputError(f"No readable record in {path.parent} lists {path.name}.")
    return record


def read_lines(path: Path) -> list[dict[str, str]]:
    with storage.reading(path, "table"), path.open(newline="", encoding="utf-8") as file:
        try:
            return list(csv.DictReader(file, restval=""))
        except csv.Error as error:
            raise ValueError(error) from error


def read_rows(folder: Path, record: Record) -> dict[str, dict[str, str]]:
    """A drawn table's rows by their labels, as its CSV file has them."""
    measured = {column for columns in record.cells.values() for column in columns}
    rows = {}
    for line in read_lines(folder / f"{record.name}.csv"):
        # A quotation mark in front only tells a spreadsheet that this is text.
        values = {_unquoted(n): _unquoted(text) for n, text in line.items() if n is not None}
        labels = [text for name, text in values.items() if name not in {*measured, "source"}]
        rows[" ".join(filter(None, labels))] = values
    return rows


def _unquoted(text: str) -> str:
    return text.removeprefix("'")


def labels_of(listed: Listed) -> list[Mapping[str, Any]]:
    """A run's labels, or for a chosen run those of each candidate."""
    return list(listed.get("candidates") or [listed])


def dataset_of(listed: Listed) -> str:
    return str(labels_of(listed)[0]["dataset"])


def is_quoted(column: str) -> bool:
    return column.partition(",")[0] == "paper"


@dataclass(frozen=True)
class Selection:
    """`row` and `column` pick a table's cell; in metrics.csv, `row` is a line number."""

    path: Path
    record: Record
    archive: Archive
    row: str | None
    column: str | None

    @property
    def place(self) -> str:
        if self.row is None:
            return str(self.path)
        row = f"Line {self.row}" if self.path.name == METRICS else f"Row {self.row!r}"
        return row + (f", column {self.column!r}," if self.column else "") + f" of {self.path}"

    @property
    def has_changed(self) -> bool:
        return file_hash(self.path) != self.record.outputs[self.path.name]

    @cached_property
    def collected(self) -> Record | None:
        """The record of the study's numbers; None for a file in the store."""
        if self.record.stage not in ("draw", "collect"):
            return None
        return Record.read(self.path.parent / f"collect{SUFFIX}")

    @cached_property
    def values(self) -> dict[str, str]:
        """Of the row, by column; none for a whole file."""
        if self.row is None:
            return {}
        if self.path.name == METRICS:
            return read_lines(self.path)[int(self.row) - 2]
        return read_rows(self.path.parent, self.record).get(self.row, {})

    @cached_property
    def runs(self) -> list[Listed]:
        """A figure does not say which runs it shows, so it has them all."""
        listed = self.collected.parameters["runs"] if self.collected else []
        if (keys := self._keys()) is None:
            return list(listed)
        found = [run for run in listed if run["run"] in keys]
        # Data sets that differ only in their scoring share a training, but not its evaluation.
        return [run for run in found if dataset_of(run) == self.values.get("dataset")] or found

    def _keys(self) -> Collection[str] | None:
        if self.path.name == METRICS and self.row:
            return [self.values["run"]]
        if not self.record.cells:
            return None
        return {
            run
            for row, columns in self.record.cells.items()
            for column, runs in columns.items()
            if self.row in (None, row) and self.column in (None, column) and not is_quoted(column)
            for run in runs
        }

    def why_unmeasured(self) -> str:
        """A sentence on a cell that has no runs."""
        value = self.values.get(self.column or "")
        if self.column and is_quoted(self.column) and value:
            return f"{self.place} is {value}, which is quoted from the paper and was not measured."
        return f"{self.place} holds no measurement" + (f": it says {value!r}." if value else ".")


def select(path: Path, row: str | None = None, column: str | None = None) -> Selection:
    record = recorded(path)
    if row is not None or column is not None:
        if path.name == METRICS:
            _check_line(path, row, column)
        else:
            _check_cell(record, row, column)
    return Selection(path, record, Archive(path.parent), row, column)


def _check_line(path: Path, row: str | None, column: str | None) -> None:
    lines = read_lines(path)
    if not (row and row.isdecimal() and len(row) < 12 and 2 <= int(row) <= len(lines) + 1):
        raise InputError(f"For {METRICS}, --row is a line number from 2 to {len(lines) + 1}.")
    if missing := {"run", "value", "status", *RUN_LABELS, *METRIC_LABELS} - lines[0].keys():
        raise InputError(f"{path} is damaged: it has no column {min(missing)!r}.")
    if column is not None and column not in lines[0]:
        raise unknown("column", column, lines[0])


def _check_cell(record: Record, row: str | None, column: str | None) -> None:
    if not record.cells:
        raise InputError(f"Only a table, or {METRICS}, can be narrowed to a cell.")
    if row is None:
        raise InputError(f"Give --row, from: {'; '.join(record.cells)}.")
    if row not in record.cells:
        raise unknown("row", row, record.cells)
    if column is not None and column not in record.cells[row]:
        raise unknown("column", column, record.cells[row])
