"""A table of any metric, by any parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from boltzdyn.figures.general import layout
from boltzdyn.figures.general.layout import Key, Point
from boltzdyn.figures.general.options import completed
from boltzdyn.figures.general.scores import Seeds, label_of, name_of, note, scores, split_of
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.tables import NOT_RUN, Table, TableEntry, plain


def draw(numbers: Numbers, **given: Any) -> Table:
    options = completed("pivot", given)
    rows, columns, names = options["rows"], options["columns"], options["names"]
    points = scores(numbers, options, rows + columns)
    rows = rows + layout.others_that_vary(points, rows + columns)
    keys, name = list(layout.grouped(points, columns)), name_of(options)
    label = label_of(numbers, points, options)
    table = Table(
        options["title"] or name[:1].upper() + name[1:],
        [names.get(row, row) for row in rows] + [_heading(columns, key, names) for key in keys],
        len(rows),
        note=f"The numbers are the {label}. " * bool(options["title"] or label != name)
        + note(points, rows + columns, options, "± standard deviation"),
        notice=numbers.notice_of(split_of(numbers, options, rows + columns)),
    )
    for labels, own in layout.grouped(points, rows).items():
        cells = layout.grouped(own, columns)
        entries = (_entry(cells.get(key, []), options["digits"]) for key in keys)
        table.rows.append([*(plain(layout.shown(label)) for label in labels), *entries])
    return table


def _heading(columns: Sequence[str], key: Key, names: Mapping[str, str]) -> str:
    pairs = zip(columns, key, strict=True)
    return ", ".join(f"{names.get(name, name)} = {layout.shown(value)}" for name, value in pairs)


def _entry(points: Sequence[Point], digits: int) -> TableEntry:
    seeds = Seeds.of(points)
    if not seeds.values:
        return TableEntry(seeds.remark or NOT_RUN, seeds.remark or NOT_RUN, seeds.runs)
    mean, std = seeds.texts(digits)
    remark = f" ({seeds.remark})" if seeds.failures else ""
    return TableEntry(mean + remark, mean + (std and f" ± {std}") + remark, seeds.runs, std)
