"""A table, written as CSV, Markdown and LaTeX."""

import csv
import io
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from boltzdyn import storage
from boltzdyn.figures.numbers import Cell

NOT_RUN = "not run"
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "≤": r"$\le$", "<": "$<$", ">": "$>$", "×": r"$\times$"}
)


@dataclass(frozen=True)
class TableEntry:
    """What stands in one place of a table: a plain value for CSV, and a text for people."""

    value: str
    text: str
    runs: tuple[str, ...] = ()


def plain(value: object, *cells: Cell) -> TableEntry:
    """Text, with the cells that it was derived from."""
    return TableEntry(str(value), str(value), tuple(run for cell in cells for run in cell.runs))


def measured(cell: Cell, metric: str, digits: int, method: str | None = None) -> TableEntry:
    """The mean over seeds, with their standard deviation if there are several."""
    if not cell:
        return plain(NOT_RUN)
    if not cell.finished:
        return plain("diverged", cell)
    values = cell.select(metric, method)["value"]
    if values.empty or not math.isfinite(values.mean()):
        return plain("", cell)
    value = text = f"{values.mean():.{digits}f}"
    if len(values) > 1:
        text += f" ± {values.std():.{digits}f}"
    if lost := len(cell.runs) - len(cell.finished):
        remark = f" ({lost} of {len(cell.runs)} diverged)"
        value, text = value + remark, text + remark
    return TableEntry(value, text, tuple(cell.runs))


@dataclass
class Table:
    """The first `keys` columns name the rows."""

    title: str
    columns: list[str]
    keys: int = 1
    rows: list[list[TableEntry]] = field(default_factory=list)
    note: str = ""

    def without_empty_columns(self) -> "Table":
        places = range(len(self.columns))
        kept = [i for i in places if i < self.keys or any(row[i].value for row in self.rows)]
        rows = [[row[index] for index in kept] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)

    def save(self, stem: Path, notice: str) -> dict[str, dict[str, list[str]]]:
        """Write the three files, and return the runs behind each entry."""
        remark = f"{self.note} {notice}".strip()
        storage.write_text(stem.with_suffix(".csv"), self._csv(notice))
        storage.write_text(stem.with_suffix(".md"), self._markdown(remark))
        storage.write_text(stem.with_suffix(".tex"), self._latex(remark))
        return {
            " ".join(filter(None, (entry.value for entry in row[: self.keys]))): {
                column: list(entry.runs)
                for column, entry in zip(self.columns[self.keys :], row[self.keys :], strict=True)
            }
            for row in self.rows
        }

    def _csv(self, notice: str) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*self.columns, "source"])
        writer.writerows([*(entry.value for entry in row), notice] for row in self.rows)
        return text.getvalue()

    def _texts(self) -> list[list[str]]:
        return [self.columns, *([entry.text for entry in row] for row in self.rows)]

    def _markdown(self, remark: str) -> str:
        lines = [
            "| " + " | ".join(t.replace("|", r"\|") for t in row) + " |" for row in self._texts()
        ]
        lines.insert(1, "|" + "---|" * len(self.columns))
        return "\n".join([f"**{self.title}**", "", *lines, "", remark, ""])

    def _latex(self, remark: str) -> str:
        def escaped(text: str) -> str:
            return text.translate(LATEX).replace(r"t\_N", "$t_N$")

        header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in self._texts())
        alignment = "l" * self.keys + "r" * (len(self.columns) - self.keys)
        return "\n".join(
            [
                r"\begin{table*}",
                r"\centering",
                rf"\caption{{{escaped(f'{self.title}. {remark}')}}}",
                rf"\begin{{tabular}}{{{alignment}}}",
                *(r"\hline", header, r"\hline", *body, r"\hline"),
                r"\end{tabular}",
                r"\end{table*}",
                "",
            ]
        )
