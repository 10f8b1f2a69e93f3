"""One metric of the runs that an exhibit selects, and its summary over seeds."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from boltzdyn.figures import units
from boltzdyn.figures.general import layout
from boltzdyn.figures.general.layout import SCORING, Point
from boltzdyn.figures.general.options import Options
from boltzdyn.figures.names import COSTS, metric_name
from boltzdyn.figures.numbers import Numbers

DIVERGED, NOT_FINITE = "diverged", "not finite"
KIN = "dataset", "model", "rule"  # runs that agree in these are scored alike


@dataclass(frozen=True)
class Seeds:
    """The runs of one setting. `failures` says why each of those without a value has none."""

    runs: tuple[str, ...]
    values: list[float]
    failures: list[str]

    @classmethod
    def of(cls, points: Iterable[Point]) -> Self:
        own = {point["run"]: point for point in points}  # two blocks may list one run
        failures = [point["failure"] for point in own.values() if point["failure"]]
        return cls(tuple(own), [p["value"] for p in own.values() if not p["failure"]], failures)

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values) if self.values else math.nan

    @property
    def std(self) -> float:
        return statistics.stdev(self.values) if len(self.values) > 1 else math.nan

    def band(self, kind: str) -> tuple[float, float]:
        """NaN without two values."""
        if kind == "range" and len(self.values) > 1:
            return min(self.values), max(self.values)
        return self.mean - self.std, self.mean + self.std

    @property
    def remark(self) -> str:
        """Such as "1 of 3 diverged", or "diverged" if all did."""
        return ", ".join(
            failure if count == len(self.runs) else f"{count} of {len(self.runs)} {failure}"
            for failure, count in Counter(self.failures).items()
        )

    def texts(self, digits: int) -> tuple[str, str]:
        """The mean to so many significant digits, and any deviation to the same place."""
        if all(value == round(self.mean) for value in self.values):  # a count
            form = ".0f" if abs(self.mean) < 1e15 else f".{digits - 1}e"
        else:
            power = math.floor(math.log10(abs(self.mean) or self.std or 1))
            form = f".{max(digits - 1 - power, 0)}f" if -4 <= power < 7 else f".{digits - 1}e"
        return format(self.mean, form), format(self.std, form) if len(self.values) > 1 else ""


def points_in(numbers: Numbers, rows: pd.DataFrame, where: Options) -> list[dict[str, Any]]:
    """A point for each row of the metrics that passes the filter, with its run and its value."""
    points, columns = [], numbers.columns
    for row in rows.astype(object).where(rows.notna(), None).to_dict("records"):
        is_finite = row["value"] is not None and math.isfinite(row["value"])
        failure = DIVERGED if row["status"] != "ok" else "" if is_finite else NOT_FINITE
        own = {"run": row["run"], "value": row["value"], "failure": failure}
        if layout.passes(point := layout.point_of(row, columns), where):
            points.append(point | own)
    return points


def scores(numbers: Numbers, options: Options, placed: Sequence[str]) -> list[Point]:
    """A diverged run has no scores, so it is given a point wherever runs like it have one."""
    table, split = numbers.metrics, split_of(numbers, options, placed)
    if options["metric"] in COSTS:
        table = table[table["split"] == ""]
    elif split:
        table = table[table["split"].isin([split, ""])]
    is_ok, is_metric = table["status"] == "ok", table["metric"] == options["metric"]
    wanted = {name: options[name] for name in ("method", "horizon") if options[name]}
    found = points_in(numbers, table[is_ok & is_metric], options["where"] | wanted)

    lost = table[~is_ok & ((table["split"] == "") == (options["metric"] in COSTS))]
    lost = lost.drop_duplicates(["run", "dataset", "variant", "split"])
    kin, points = layout.grouped(found, KIN), list[Point](found)
    for point in concerned(numbers, points_in(numbers, lost, options["where"]), found):
        alike = kin.get(tuple(point[name] for name in KIN), [])
        for key in layout.grouped(alike, SCORING[1:]) or [(options["method"], options["horizon"])]:
            points.append({**point, "method": key[0], "horizon": key[1]})
    return in_order(numbers, points)


def concerned(numbers: Numbers, lost: Sequence[Point], found: Sequence[Point]) -> list[Point]:
    """The diverged runs, less those whose finished kin show that they would have had no value."""
    finished = numbers.metrics.loc[numbers.metrics["status"] == "ok", list(KIN)].drop_duplicates()
    silent = {*finished.itertuples(index=False, name=None)} - layout.grouped(found, KIN).keys()
    return [p for p in lost if not found or tuple(p[name] for name in KIN) not in silent]


def in_order(numbers: Numbers, points: Iterable[Point]) -> list[Point]:
    """That of the study's runs, whichever diverged."""
    runs = numbers.metrics[["run", "dataset"]].drop_duplicates().itertuples(index=False, name=None)
    places = {key: place for place, key in enumerate(runs)}
    return sorted(points, key=lambda point: places[point["run"], point["dataset"]])


def split_of(numbers: Numbers, options: Options, placed: Sequence[str]) -> str:
    """Nothing if the exhibit shows several splits, or a number that belongs to none."""
    is_open = "split" in placed or options["metric"] in COSTS
    return "" if is_open else options["split"] or numbers.split


def name_of(options: Options) -> str:
    return str(options["names"].get(options["metric"], metric_name(options["metric"])))


def label_of(numbers: Numbers, points: Iterable[Point], options: Options) -> str:
    """With its unit, unless the study names it."""
    datasets, metric = {point["dataset"] for point in points}, options["metric"]
    return str(options["names"].get(metric) or units.label(numbers, datasets, metric))


def note(points: Sequence[Point], placed: Sequence[str], options: Options, spread: str) -> str:
    """What all the runs share, and what was done with their seeds."""
    if not points:
        return ""
    fixed = [
        column
        for column in dict.fromkeys([*KIN[:2], *options["where"], "chosen", "method", "horizon"])
        if column not in placed and len(layout.grouped(points, [column])) == 1
    ]
    if points[0]["horizon"] == 1 and not options.get("horizon") and "horizon" in fixed:
        fixed.remove("horizon")  # as most scores are
    shared = layout.described(fixed, tuple(points[0][c] for c in fixed), options["names"])
    counts = [len(Seeds.of(own).runs) for own in layout.grouped(points, placed).values()]
    text = f"All runs: {shared}. " if shared else ""
    if (most := max(counts)) == 1:
        return f"{text}One run each."
    seeds = str(most) if min(counts) == most else f"up to {most}"
    lost = ", without those that failed" * any(point["failure"] for point in points)
    return f"{text}Mean {spread} over {seeds} seeds{lost}."
