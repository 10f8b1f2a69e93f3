"""Tables with a row for each setting of a study."""

import math
from collections.abc import Sequence

import pandas as pd

from boltzdyn.figures.names import metric_name
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.tables import Table, TableEntry, measured, plain

LABELS = ["dataset", "model", "rule", "variant", "t_N", "g"]
NOTE = "Mean over seeds, ± their standard deviation where there are several."
PENDULUM = {"state_sse": 1, "action_sse": 3}  # with their decimals
DETAILS = "annealed_likelihood", "scored_steps"
DIGITS = 4  # significant ones, as the data sets' units differ

Score = tuple[str, str, int | None]  # a metric, its method, and its horizon if it has several


def errors(numbers: Numbers) -> Table:
    """On the pendulum the paper's two errors, and on other data every score."""
    cells = numbers.cells(every_dataset=True)
    written = [_scores(cell) for cell in cells]
    found = list(dict.fromkeys(score for own in written for score in own))
    metrics = [metric for metric, _, _ in found]
    scores = sorted(found, key=lambda score: metrics.index(score[0]))
    columns = [*LABELS, "seeds", "epochs", *map(_heading, scores), "weights", "training seconds"]
    is_paper = all(map(_is_rendered, cells))
    table = Table("One-step errors" if is_paper else "Summary", columns, len(LABELS), note=NOTE)
    for cell, own in zip(cells, written, strict=True):
        shown = own if cell.finished else scores
        table.rows.append(
            [
                *_labels(cell),
                plain(len(cell.runs), cell),
                _cost(cell, "epochs", 0),
                *(_score(cell, *score) if score in shown else plain("", cell) for score in scores),
                _cost(cell, "parameters", 0),
                _cost(cell, "train_seconds", 0 if _is_rendered(cell) else 1),
            ]
        )
    return table


def _is_rendered(cell: Cell) -> bool:
    return bool(cell.numbers.study["datasets"][cell["dataset"]]["source"] == "pendulum")


def _scores(cell: Cell) -> Sequence[Score]:
    if _is_rendered(cell):
        return [(metric, "", None) for metric in PENDULUM]
    rows = cell.rows[(cell.rows["split"] == cell.numbers.split) & (cell.rows["status"] == "ok")]
    found: list[Score] = []
    for (metric, method), own in rows.groupby(["metric", "method"], sort=False):
        horizons = [None] if own["run"].is_unique else own["horizon"].dropna().unique()
        found += [(metric, method, horizon) for horizon in horizons if metric not in DETAILS]
    return found


def _heading(score: Score) -> str:
    metric, method, horizon = score
    details = [] if method in ("", "state") else [method]
    details += [] if horizon is None else [f"horizon {horizon:.0f}"]
    return metric_name(metric) + f" ({', '.join(details)})" * bool(details)


def _score(cell: Cell, metric: str, method: str, horizon: int | None) -> TableEntry:
    if _is_rendered(cell) and metric in PENDULUM:
        return measured(cell, metric, PENDULUM[metric])
    size = abs(cell.mean(metric, method, horizon=horizon))
    if cell.finished and not math.isfinite(size):
        return plain("not finite", cell)
    decimals = DIGITS - 1 - math.floor(math.log10(size)) if size > 0 else 0
    return measured(cell, metric, max(decimals, 0), method, horizon)


def _cost(cell: Cell, metric: str, decimals: int) -> TableEntry:
    """Its deviation over seeds is of no interest."""
    return plain(measured(cell, metric, decimals).value, cell)


def uncertainty(numbers: Numbers) -> Table:
    columns = {
        "90 % coverage": ("coverage_90", None),
        "interval score": ("interval_score", None),
        "Spearman": ("spread_spearman", None),
        "AUROC": ("novelty_auroc", "spread"),
        "AUROC of nearest neighbour": ("novelty_auroc", "nearest-neighbour"),
    }
    note = (
        "Coverage and score are of 90 % intervals for the action; a lower score is better. "
        "Spearman is between a state's predicted variance and its error. AUROC is for telling "
        f"left-out angles from familiar ones, before the outcome is seen. {NOTE}"
    )
    cells = numbers.cells_of("recordings")
    if not all(map(_is_rendered, cells)):
        note += " On other data than the pendulum, the coverage is of the next state."
    table = Table("Uncertainty", LABELS + list(columns), len(LABELS), note=note)
    for cell in cells:
        entries = [measured(cell, metric, 3, method) for metric, method in columns.values()]
        table.rows.append(_labels(cell) + entries)
    return table


def _labels(cell: Cell) -> list[TableEntry]:
    texts = [cell[name] for name in LABELS[:4]]
    texts += ["" if pd.isna(cell[name]) else f"{cell[name]:g}" for name in ("history", "gain")]
    return [plain(text) for text in texts]
