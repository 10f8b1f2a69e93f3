"""Tables with a row for each setting of a study."""

from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.tables import Table, TableEntry, measured, plain

LABELS = ["dataset", "model", "rule", "variant", "t_N", "g"]
NOTE = "Mean over seeds, ± their standard deviation where there are several."


def errors(numbers: Numbers) -> Table:
    columns = ["seeds", "epochs", "state SSE", "action SSE", "weights", "training seconds"]
    metrics = {"epochs": 0, "state_sse": 1, "action_sse": 3, "parameters": 0, "train_seconds": 0}
    table = Table("One-step errors", LABELS + columns, len(LABELS), note=NOTE)
    for cell in numbers.cells(every_dataset=True):
        entries = [measured(cell, metric, digits) for metric, digits in metrics.items()]
        for index in (0, 3, 4):  # their deviation over seeds is of no interest
            entries[index] = plain(entries[index].value, cell)
        table.rows.append([*_labels(cell), plain(len(cell.runs), cell), *entries])
    return table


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
    table = Table("Uncertainty", LABELS + list(columns), len(LABELS), note=note)
    for cell in numbers.cells(every_dataset=True):
        entries = [measured(cell, metric, 3, method) for metric, method in columns.values()]
        table.rows.append(_labels(cell) + entries)
    return table


def _labels(cell: Cell) -> list[TableEntry]:
    names = ("dataset", "model", "rule", "variant", "history")
    return [*(plain(cell[name]) for name in names), plain(f"{cell['gain']:g}")]
