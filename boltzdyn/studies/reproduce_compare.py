"""Whether reproduced values agree with the recorded ones."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from boltzdyn import storage
from boltzdyn.provenance.explain import describe_metric
from boltzdyn.provenance.records import Record
from boltzdyn.provenance.selection import METRIC_LABELS, Selection, read_lines, read_rows
from boltzdyn.studies.recompute import GREY_TOLERANCE, arrays_agree, grey_distance
from boltzdyn.studies.reproduce_numbers import TIMINGS, read

NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
ABSENT = "(absent)"

Tolerances = Mapping[str, float]  # relative, for each run that was reproduced


@dataclass(frozen=True)
class Compared:
    name: str
    recorded: str
    reproduced: str
    agrees: bool

    @property
    def is_same(self) -> bool:
        return self.agrees and self.recorded == self.reproduced


def texts_agree(one: str, other: str, tolerance: float, rounded: bool = False) -> bool:
    """The same words, and numbers within the tolerance or, if rounded, one in the last decimal."""
    first, second = NUMBER.split(one), NUMBER.split(other)
    if first[::2] != second[::2]:
        return False
    for old, new in zip(map(Decimal, first[1::2]), map(Decimal, second[1::2]), strict=True):
        place = min(int(number.as_tuple().exponent) for number in (old, new))
        last_digit = Decimal(10) ** place if rounded and tolerance and place < 0 else 0
        if abs(new - old) > max(abs(old) * Decimal(str(tolerance)), last_digit):
            return False
    return True


def cells(
    selection: Selection,
    wanted: Iterable[tuple[str, str]],
    folder: Path,
    redrawn: Record,
    tolerances: Tolerances,
) -> Iterator[Compared]:
    """Each table is read by its own record, since today's may have gained a column."""
    record = selection.record
    before, after = read_rows(selection.path.parent, record), read_rows(folder, redrawn)
    for row, column in wanted:
        old = before.get(row, {}).get(column, ABSENT)
        # A table may leave out a column without values, but a row only goes if another has won.
        new = after[row].get(column, "") if row in after else ABSENT
        tolerance = max(tolerances[run] for run in record.cells[row][column])
        if old or new:
            agrees = ABSENT not in (old, new) and texts_agree(old, new, tolerance, rounded=True)
            yield Compared(f"row {row!r}, column {column!r}", old or ABSENT, new or ABSENT, agrees)


def metrics(
    study: Path,
    folder: Path,
    tolerances: Tolerances,
    line: int | None = None,
    column: str = "value",
) -> Iterator[Compared]:
    """One line of metrics.csv, or all lines of the reproduced runs."""
    text = read(folder, "metrics").to_csv(index=False, float_format="%.7g")
    storage.write_text(folder / "metrics.csv", text)
    after = dict(_identified(read_lines(folder / "metrics.csv")))
    for number, (identity, old) in enumerate(_identified(read_lines(study / "metrics.csv")), 2):
        if line in (None, number) and old["run"] in tolerances and old["metric"] not in TIMINGS:
            one, other = _shown(old, column), _shown(after.get(identity), column)
            name = f"line {number}, {describe_metric(old)}"
            yield Compared(name, one, other, texts_agree(one, other, tolerances[old["run"]]))


def _identified(lines: Iterable[dict[str, str]]) -> Iterator[tuple[object, dict[str, str]]]:
    seen = Counter[object]()
    for line in lines:
        names = "run", "dataset", "model", "variant", *METRIC_LABELS
        seen[labels := tuple(line.get(name, "").removeprefix("'") for name in names)] += 1
        yield (labels, seen[labels]), line


def _shown(line: Mapping[str, str] | None, column: str) -> str:
    if line is None:
        return ABSENT
    return line[column] or ("(empty)" if line["status"] == "ok" else line["status"])


def arrays(path: Path, folder: Path, tolerances: Tolerances) -> Iterator[Compared]:
    """Of examples.npz, or each curve or set of trajectories in a Parquet file."""
    before, after = _arrays(path), _arrays(folder / path.name)
    for name, old in before.items():
        if (new := after.get(name)) is None and path.suffix == ".npz":
            continue  # today's code keeps only the examples that an exhibit shows
        if new is not None and old.shape == new.shape and old.tobytes() == new.tobytes():
            yield Compared(name, _outline(old), _outline(old), True)
        else:
            agrees = new is not None and arrays_agree(old, new, tolerances[name.partition("/")[0]])
            other = ABSENT if new is None else f"other values, {_outline(new)}"
            yield Compared(name, _outline(old), other, agrees)


def _arrays(path: Path) -> dict[str, Any]:
    if path.suffix == ".npz":
        return storage.read_arrays(path, path.stem)[1]
    table = read(path.parent, path.stem)
    groups = table.groupby([name for name in ("run", "split", "metric") if name in table])
    return {"/".join(labels): rows["value"].to_numpy(float) for labels, rows in groups}


def _outline(array: np.ndarray) -> str:
    known = array[np.isfinite(array)]
    return f"mean {known.mean() if known.size else math.nan:.7g}"


def picture(path: Path, folder: Path, exact: bool) -> Compared:
    distance = grey_distance(path, folder / path.name)
    other = f"{distance:.2g}" if math.isfinite(distance) else "at another size"
    agrees = distance <= (0 if exact else GREY_TOLERANCE)
    return Compared("grey levels from the recorded picture", "0", other, agrees)
