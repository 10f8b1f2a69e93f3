"""A table, written as CSV, Markdown and LaTeX."""

import csv
import io
import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from boltzdyn import storage
from boltzdyn.data.formulas import FORMULA, SIGNED_NUMBER
from boltzdyn.figures import latex, units
from boltzdyn.figures.numbers import Cell

NOT_RUN = "not run"
SEEDS = "Mean over seeds, ± their standard deviation where there are several."
PENDULUM = {"state_sse": 1, "action_sse": 3}  # the decimals of its errors
DIGITS = 4  # significant ones of other scores, as the data sets' units differ
# An underscore within a word, and a sign before a space, mean nothing in Markdown.
MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|[<&](?=\S)")


@dataclass(frozen=True)
class TableEntry:
    """What stands in one place of a table: a plain value for CSV, and a text for people.

    Attributes:
        runs: those that it comes from, which `explain` and `reproduce` follow.
        std: a standard deviation, for a column of its own in CSV.
    """

    value: str
    text: str
    runs: tuple[str, ...] = ()
    std: str = ""


def plain(value: object, *cells: Cell) -> TableEntry:
    """Text, with the cells that it was derived from."""
    return TableEntry(str(value), str(value), tuple(run for cell in cells for run in cell.runs))


def measured(
    cell: Cell, metric: str, digits: int, method: str | None = None, horizon: int | None = None
) -> TableEntry:
    """The mean over seeds, with their standard deviation if there are several."""
    if not cell:
        return plain(NOT_RUN)
    if not cell.finished:
        return plain("diverged", cell)
    values = cell.values(metric, method, horizon=horizon)
    if values.empty or not math.isfinite(values.mean()):
        return plain("", cell)
    value, text = f"{values.mean():.{digits}f}", written(values.mean(), digits)
    if len(values) > 1:
        text += f" ± {written(values.std(), digits)}"
    if lost := len(cell.runs) - len(cell.finished):
        remark = f" ({lost} of {len(cell.runs)} diverged)"
        value, text = value + remark, text + remark
    return TableEntry(value, text, tuple(cell.runs))


def written(value: float, decimals: int) -> str:
    """A run that went astray does not widen its whole column."""
    return f"{value:.{decimals}f}" if abs(value) < 1e8 else f"{value:.1e}"


def scored(
    cell: Cell, metric: str, method: str | None = None, horizon: int | None = None
) -> TableEntry:
    """The same as `measured`, with as many decimals as suit the value."""
    if not cell or not cell.finished or cell.select(metric, method, horizon=horizon).empty:
        return measured(cell, metric, 0, method, horizon)
    if not math.isfinite(size := abs(cell.mean(metric, method, horizon=horizon))):
        return plain("not finite", cell)
    decimals = max(DIGITS - 1 - math.floor(math.log10(size)), 0) if size > 0 else 0
    if units.is_pendulum(cell.numbers, cell["dataset"]):
        decimals = PENDULUM.get(metric, decimals)
    return measured(cell, metric, decimals, method, horizon)


@dataclass
class Table:
    """A table, which is saved as CSV, Markdown and LaTeX. All its texts are plain.

    Attributes:
        keys: how many columns, from the left, name the rows.
        notice: replaces the study's, if the table shows another split than the reported one.
        label: in LaTeX, after `tab:`. By default it is the files' name.
    """

    title: str
    columns: list[str]
    keys: int = 1
    rows: list[list[TableEntry]] = field(default_factory=list)
    note: str = ""
    notice: str = ""
    label: str = ""

    def without_empty_columns(self) -> "Table":
        places = range(len(self.columns))
        kept = [i for i in places if i < self.keys or any(row[i].value for row in self.rows)]
        rows = [[row[index] for index in kept] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)

    def save(self, stem: Path, notice: str) -> dict[str, dict[str, list[str]]]:
        """Write the three files, and return the runs behind each entry."""
        notice = self.notice or notice
        remark = f"{self.note} {notice}".strip()
        wide = self._with_deviations()
        storage.write_text(Path(f"{stem}.csv"), wide._csv(notice))
        storage.write_text(Path(f"{stem}.md"), self._markdown(remark))
        around = self.title, self.label or stem.name, self.note, notice
        storage.write_text(Path(f"{stem}.tex"), latex.floats(*around, self._texts(), self.keys))
        return {
            " ".join(filter(None, (entry.value for entry in row[: self.keys]))): {
                column: list(entry.runs)
                for column, entry in zip(wide.columns[self.keys :], row[self.keys :], strict=True)
            }
            for row in wide.rows
        }

    def _with_deviations(self) -> "Table":
        varied = [i for i in range(len(self.columns)) if any(row[i].std for row in self.rows)]
        columns = self.columns + [f"std of {self.columns[i]}" for i in varied]
        rows = [row + [replace(row[i], value=row[i].std) for i in varied] for row in self.rows]
        return replace(self, columns=columns, rows=rows)

    def _csv(self, notice: str) -> str:
        text = io.StringIO()
        lines = [[*self.columns, "source"]]
        lines += [[*(entry.value for entry in row), notice] for row in self.rows]
        csv.writer(text, lineterminator="\n").writerows(map(_inert, line) for line in lines)
        return text.getvalue()

    def _texts(self) -> list[list[str]]:
        return [self.columns, *([entry.text for entry in row] for row in self.rows)]

    def _markdown(self, remark: str) -> str:
        def escaped(text: str) -> str:
            return MARKUP.sub(r"\\\g<0>", _one_line(text))

        lines = ["| " + " | ".join(map(escaped, row)) + " |" for row in self._texts()]
        lines.insert(1, "|" + "---|" * len(self.columns))
        return "\n".join([f"**{escaped(self.title)}**", "", *lines, "", escaped(remark), ""])


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _inert(text: str) -> str:
    """With an apostrophe before what a spreadsheet would evaluate."""
    return f"'{text}" if re.search(FORMULA, text) and not re.search(SIGNED_NUMBER, text) else text
