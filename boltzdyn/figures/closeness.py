"""How near each variant of SMcCD comes to the paper's Tables I and II, from either side."""

import math
from itertools import combinations

from boltzdyn.figures import paper
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.readings import Place, Reading, variants
from boltzdyn.figures.tables import Table, TableEntry, plain

STATE, ACTION = paper.TABLES
Ordering = tuple[str, Place, Place]  # a metric, which is lower at the first than at the second

HISTORY: list[Ordering] = [
    (STATE, (longer, gain), (shorter, gain))
    for gain in paper.GAINS
    for shorter, longer in combinations(paper.HISTORIES, 2)
]
ORDERINGS: list[Ordering] = [
    *HISTORY,
    *((STATE, (history, 10), (history, gain)) for history in (3, 5) for gain in (1, 5)),
    *((ACTION, (history, gain), (history, 1)) for history in (3, 5) for gain in (5, 10)),
    *((ACTION, (history, 5), (history, 10)) for history in (3, 5)),
    *((ACTION, (history, gain), (1, gain)) for history in (3, 5) for gain in (5, 10)),
    *((metric, paper.BEST, paper.PLAINEST) for metric in paper.TABLES),
]
NOTE = (
    "A deviation is the median of |ours / paper's − 1| over a variant's cells of Tables I and II: "
    "of both, and of each. The count of cells is for one table. "
    "An ordering compares two cells. The paper has that history helps the "
    "state; that at t_N = 3 and 5, g = 10 is best for the state, gain helps the action, and g = 5 "
    "is best for it; that at g = 5 and 10 history helps the action; and that t_N = 5 with g = 5 "
    "beats t_N = 1 with g = 1. A cell in which a run diverged is infinitely far, and fails its "
    "orderings. Rows with as many cells stand together, the closest first."
)


def table(numbers: Numbers) -> Table:
    columns = ["dataset", "variant", "cells", "deviation %", "state %", "action %"]
    columns += ["orderings held", "history helps the state", "diverged cells"]
    result = Table("Closeness to the paper's tables", columns, 2, note=NOTE)
    listed = [
        (own, places)
        for own in variants(numbers)
        if paper.is_its_data(numbers.study["datasets"][own.dataset], but="arrow")
        if (places := [place for place in own.cells if place in paper.STATE_SSE])
    ]
    listed.sort(key=lambda pair: (-len(pair[1]), pair[0].deviation(STATE, ACTION)))
    for own, places in listed:
        cells = [own.cells[place] for place in places]
        held, helped = _outcomes(own, ORDERINGS), _outcomes(own, HISTORY)
        counts = (
            f"{sum(held)} of {len(held)}" if held else "",
            "" if not helped else "yes" if all(helped) else "partly" if any(helped) else "no",
            sum(cell.finished != cell.runs for cell in cells),
        )
        result.rows.append(
            [
                *(plain(own.dataset), plain(own.name), plain(len(places), *cells)),
                *(deviation(own, *metrics) for metrics in ((STATE, ACTION), (STATE,), (ACTION,))),
                *(plain(count, *cells) for count in counts),
            ]
        )
    return result


def deviation(reading: Reading, *metrics: str) -> TableEntry:
    """In per cent."""
    value = 100 * reading.deviation(*metrics)
    text = "" if math.isnan(value) else "diverged" if math.isinf(value) else f"{value:.1f}"
    return plain(text, *(c for place, c in reading.cells.items() if place in paper.STATE_SSE))


def _outcomes(reading: Reading, orderings: list[Ordering]) -> list[bool]:
    """Of those that its cells can test."""
    return [
        reading.error(metric, lower) < reading.error(metric, higher) < math.inf
        for metric, lower, higher in orderings
        if lower in reading.cells and higher in reading.cells
    ]
