"""The readings of SMcCD in a study: each variant of `frbm` by `smccd`, over histories and gains."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from boltzdyn.figures import paper
from boltzdyn.figures.numbers import Cell, Numbers

Place = tuple[int, float]  # a history and a gain
STABILITY = {"k": 1.0, "momentum": 0.0}  # the options of the short runs, and the paper's values


@dataclass(frozen=True)
class Reading:
    """One variant on one data set."""

    numbers: Numbers
    dataset: str
    variant: str
    cells: dict[Place, Cell]

    @property
    def name(self) -> str:
        if self.variant or not self.cells:
            return self.variant
        name = str(self.numbers.study.get("options", {}).get("reading", "shared"))
        return "default" if self.numbers.metrics["variant"].eq(name).any() else name

    @property
    def is_on_the_papers_data(self) -> bool:
        return paper.is_its_data(self.numbers.study["datasets"][self.dataset])

    def cell(self, history: int, gain: float, rule: str = "smccd") -> Cell:
        """Another rule's is of this variant, or else of none, or else of no other reading."""
        if rule == "smccd":
            return self.cells.get((history, gain), self.numbers.nothing)
        found = {
            cell["variant"]: cell
            for cell in _frbms(self.numbers, self.dataset, rule)
            if (cell["history"], cell["gain"]) == (history, gain)
        }
        order = self.variant, "", *sorted(found, key=lambda variant: "=" not in variant)
        return next((found[name] for name in order if name in found), self.numbers.nothing)

    def short_run(self, **options: float) -> Cell:
        """Its run for the claims on stability that departs from the paper in these options."""
        for cell in _frbms(self.numbers, self.dataset, "smccd"):
            name, own = _parsed(cell["variant"])
            if name == self.variant and own and STABILITY | own == STABILITY | options:
                return cell
        return self.numbers.nothing

    def best_and_plainest(self) -> list[Place]:
        """The paper's two, or else the longest history at a middle gain, and the shortest."""
        places = sorted(self.cells)
        longest = [place for place in places if place[0] == places[-1][0]]
        best = paper.BEST if paper.BEST in places else longest[len(longest) // 2]
        return list(dict.fromkeys([best, places[0]]))

    def error(self, metric: str, place: Place) -> float:
        """Infinite if a seed diverged."""
        cell = self.cells[place]
        value = cell.mean(metric) if cell.finished == cell.runs else math.inf
        return value if math.isfinite(value) else math.inf

    def deviation(self, *metrics: str) -> float:
        """The median of |ours / paper's − 1| over its cells; NaN if the paper has none of them."""
        found = [
            abs(self.error(metric, place) / reported - 1)
            for metric in metrics
            for place, reported in paper.TABLES[metric].items()
            if place in self.cells
        ]
        return statistics.median(found) if found else math.nan


def variants(numbers: Numbers) -> list[Reading]:
    """Every one, in the order of the data sets."""
    found: dict[tuple[str, str], Reading] = {}
    for dataset in numbers.study["datasets"]:
        for cell in _frbms(numbers, dataset, "smccd"):
            key = dataset, cell["variant"]
            own = found.setdefault(key, Reading(numbers, *key, {}))
            own.cells.setdefault((int(cell["history"]), float(cell["gain"])), cell)
    return list(found.values())


def readings(numbers: Numbers) -> list[Reading]:
    """The variants, without the short runs that test another's stability."""
    listed = variants(numbers)
    names = {(own.dataset, own.variant) for own in listed}

    def is_short_run(own: Reading) -> bool:
        name, options = _parsed(own.variant)
        return bool(options) and len(own.cells) == 1 and (own.dataset, name) in names

    return [own for own in listed if not is_short_run(own)]


def keys_of(listed: Iterable[Reading]) -> list[str]:
    """What tells them apart: their data set, their name, both or nothing."""
    pairs = [(own.dataset, own.variant) for own in listed]
    named = zip(("dataset", "reading"), zip(*pairs, strict=True), strict=False)
    return [key for key, values in named if len(set(values)) > 1]


def labels_of(reading: Reading, keys: Iterable[str]) -> list[str]:
    return [reading.dataset if key == "dataset" else reading.name for key in keys]


def place_name(place: Place) -> str:
    return f"t_N = {place[0]}, g = {place[1]:g}"


def _frbms(numbers: Numbers, dataset: str, rule: str) -> list[Cell]:
    return [c for c in numbers.cells_on(dataset) if (c["model"], c["rule"]) == ("frbm", rule)]


def _parsed(variant: str) -> tuple[str, dict[str, float]]:
    """What is left of it besides the options of stability, and those."""
    words = [word.partition("=") for word in variant.split()]
    options = {name: float(value) for name, _, value in words if name in STABILITY and value}
    return " ".join("".join(word) for word in words if word[0] not in options), options
