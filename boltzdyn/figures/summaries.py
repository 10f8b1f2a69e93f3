"""Tables with a row for each setting of a study."""

from collections.abc import Sequence

import pandas as pd

from boltzdyn.figures import units
from boltzdyn.figures.names import COVERAGE, metric_name
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.tables import PENDULUM, SEEDS, Table, TableEntry, measured, plain, scored

LABELS = ["dataset", "model", "rule", "variant", "t_N", "g"]
# These have exhibits of their own.
DETAILS = (
    "annealed_likelihood", "scored_steps", "free_run_sse", "free_run_variance", "interval_score",
    "spread_spearman", "state_reconstruction_sse", "action_reconstruction_sse", "denoising_sse",
    "noise_sse", "probe_r2", "state_size",
)  # fmt: skip
FIRST = "state_sse", "action_sse", "action_accuracy"
UNCERTAINTY = {
    "90 % coverage": ("coverage_90", "action"),
    "interval score": ("interval_score", None),
    "action accuracy": ("action_accuracy", None),
    "action log loss": ("action_log_loss", None),
    "calibration error": ("action_calibration_error", None),
    "state's 90 % coverage": ("coverage_90", "state"),
    "Spearman": ("spread_spearman", None),
    "AUROC": ("novelty_auroc", "spread"),
    "AUROC of nearest neighbour": ("novelty_auroc", "nearest-neighbour"),
}
REMARKS = {
    "interval score": "Coverage and score are of 90 % intervals for the action; a lower score is "
    "better.",
    "action log loss": "Discrete actions have an accuracy, a log loss, and an expected "
    "calibration error, which is the mean gap between confidence and accuracy.",
    "state's 90 % coverage": "The state's coverage is of 90 % intervals for the next state; of "
    "images, over the pixels that move.",
    "Spearman": "Spearman is between a state's predicted variance and its error.",
    "AUROC": "AUROC is for telling left-out angles from familiar ones, before the outcome is seen.",
}

Score = tuple[str, str, int | None]  # a metric, its method, and its horizon if it has several


def errors(numbers: Numbers) -> Table:
    """On the pendulum the paper's two errors, and on other data every main score."""
    cells = numbers.cells(every_dataset=True)
    written = [_scores(cell) for cell in cells]
    found = list(dict.fromkeys(score for own in written for score in own))
    metrics = [*FIRST, *(metric for metric, _, _ in found)]
    scores = sorted(found, key=lambda score: metrics.index(score[0]))
    columns = [*LABELS, "seeds", "epochs", *map(_heading, scores), "weights", "training seconds"]
    is_paper = all(map(_is_rendered, cells))
    names = dict.fromkeys(metric for metric, _, _ in scores)
    note = f"{SEEDS} {units.note(cells, *names)}".strip()
    table = Table("One-step errors" if is_paper else "Summary", columns, len(LABELS), note=note)
    for cell, own in zip(cells, written, strict=True):
        shown = own if cell.finished else scores
        table.rows.append(
            [
                *_labels(cell),
                plain(len(cell.runs), cell),
                _cost(cell, "epochs", 0),
                *(scored(cell, *score) if score in shown else plain("", cell) for score in scores),
                _cost(cell, "parameters", 0),
                _cost(cell, "train_seconds", 0 if _is_rendered(cell) else 1),
            ]
        )
    return table


def _is_rendered(cell: Cell) -> bool:
    return units.is_pendulum(cell.numbers, cell["dataset"])


def _scores(cell: Cell) -> Sequence[Score]:
    if _is_rendered(cell):
        return [(metric, "", None) for metric in PENDULUM]
    rows = cell.rows[(cell.rows["split"] == cell.numbers.split) & (cell.rows["status"] == "ok")]
    found: list[Score] = []
    for (metric, method), own in rows.groupby(["metric", "method"], sort=False):
        if metric in DETAILS or (COVERAGE.fullmatch(metric) and method == "action"):
            continue
        horizons = [None] if own["run"].is_unique else own["horizon"].dropna().unique()
        found += [(metric, method, horizon) for horizon in horizons]
    return found


def _heading(score: Score) -> str:
    metric, method, horizon = score
    details = [] if method in ("", "state") else [method]
    details += [] if horizon is None else [f"horizon {horizon:.0f}"]
    return metric_name(metric) + f" ({', '.join(details)})" * bool(details)


def _cost(cell: Cell, metric: str, decimals: int) -> TableEntry:
    """Its deviation over seeds is of no interest."""
    return plain(measured(cell, metric, decimals).value, cell)


def uncertainty(numbers: Numbers) -> Table:
    cells = numbers.cells_of("recordings")
    columns = {n: own for n, own in UNCERTAINTY.items() if any(cell.has(*own) for cell in cells)}
    remarks = [remark for name, remark in REMARKS.items() if name in columns]
    remarks += [units.note(cells, "interval_score", "action_log_loss"), SEEDS]
    columns = columns or {"90 % coverage": UNCERTAINTY["90 % coverage"]}  # all diverged
    note = " ".join(filter(None, remarks))
    table = Table("Uncertainty", LABELS + list(columns), len(LABELS), note=note)
    for cell in cells:
        entries = [measured(cell, metric, 3, method) for metric, method in columns.values()]
        table.rows.append(_labels(cell) + entries)
    return table


def _labels(cell: Cell) -> list[TableEntry]:
    texts = [cell[name] for name in LABELS[:4]]
    texts += ["" if pd.isna(cell[name]) else f"{cell[name]:g}" for name in ("history", "gain")]
    return [plain(text) for text in texts]
