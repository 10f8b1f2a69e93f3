"""Detectors of faults side by side."""

import math

from boltzdyn.figures import ranks
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.tables import SEEDS, Table, measured, plain

RATES = "f1", "false_alarm_rate", "missed_alarm_rate"
NOTE = (
    "Shares of the rows. No threshold has seen a label. The order is that of F1 on faults that "
    f"were planted in the validation data, so the first row is the chosen detector. {SEEDS}"
)


def table(numbers: Numbers) -> Table:
    columns = ["dataset", "model", "setting", "detector", "rule", "rank", "planted F1"]
    columns += ["F1", "false alarms", "missed alarms"]
    result = Table("Detection of faults", columns, 4, note=f"{NOTE} {ranks.NOTE}")
    for dataset in numbers.study["datasets"]:
        cells = [cell for cell in numbers.cells_on(dataset) if cell.has("f1")]
        rows = [(cell, method) for cell in cells for method in cell.select("f1")["method"].unique()]
        rows.sort(key=lambda row: -_planted(*row) if math.isfinite(_planted(*row)) else 0)
        merits = [cell.values("f1", method).to_numpy(float) for cell, method in rows]
        places = ranks.ranks([cell for cell, _ in rows], merits)
        for (cell, method), place in zip(rows, places, strict=True):
            planted = f"{_planted(cell, method):.3f}".replace("nan", "")
            names = dataset, cell["model"], cell.setting, method, cell["rule"]
            result.rows.append(
                [
                    *map(plain, names),
                    *(plain(text, cell) for text in (place, planted)),
                    *(measured(cell, metric, 3, method) for metric in RATES),
                ]
            )
        if cells:
            share = cells[0].mean("faulty_share")
            always = (plain(f"{v:.3f}", cells[0]) for v in (2 * share / (1 + share), 1, 0))
            result.rows.append([*map(plain, (dataset, "always alarm", *[""] * 5)), *always])
    return result.without_empty_columns()


def _planted(cell: Cell, method: str) -> float:
    return cell.mean("f1", method, "validation")
