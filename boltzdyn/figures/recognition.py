"""Classifiers of trajectories side by side, with less training data and with rows missing."""

import numpy as np
from matplotlib.axes import Axes

from boltzdyn.figures import ranks
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import BAND, BLACK, WIDE, Picture, style
from boltzdyn.figures.tables import SEEDS, Table, measured, plain

BASELINE, WHOLE = "logistic regression", "0 % missing"
NOTE = "Logistic regression reads 8 resampled rows of each trajectory, interpolated across gaps."

Point = tuple[float, np.ndarray]  # a place along the axis, and each seed's accuracy there


def _groups(numbers: Numbers) -> dict[str, list[Cell]]:
    found = {name: numbers.cells_on(name) for name in numbers.study["datasets"]}
    found = {name: [cell for cell in own if cell.has("accuracy")] for name, own in found.items()}
    return {name: cells for name, cells in found.items() if cells}


def _methods(groups: dict[str, list[Cell]]) -> list[str]:
    return [
        m for own in [*groups.values()][:1] for m in own[0].select("accuracy")["method"].unique()
    ]


def table(numbers: Numbers) -> Table:
    methods = _methods(groups := _groups(numbers))
    columns = ["dataset", "model", "setting", "rule", "training trajectories", "rank", *methods]
    note = f"The share of trajectories that are named rightly. {SEEDS} {NOTE} {ranks.NOTE}"
    result = Table("Recognition", columns, 3, note=f"{note} It is that with no row missing.")
    for dataset, cells in groups.items():
        merits = [cell.values("accuracy", WHOLE).to_numpy(float) for cell in cells]
        for cell, place in zip(cells, ranks.ranks(cells, merits), strict=True):
            result.rows.append(
                [
                    *map(plain, (dataset, cell["model"], cell.setting, cell["rule"])),
                    plain(f"{cell.mean('training_trajectories'):.0f}", cell),
                    plain(place, cell),
                    *(measured(cell, "accuracy", 3, method) for method in methods),
                ]
            )
        first = cells[0]
        result.rows.append(
            [
                *map(plain, (dataset, BASELINE, "", "")),
                plain(f"{first.mean('training_trajectories'):.0f}", first),
                plain(""),
                *(plain(f"{first.mean('baseline_accuracy', m):.3f}", first) for m in methods),
            ]
        )
    return result.without_empty_columns()


def curves(numbers: Numbers) -> Picture:
    picture, groups = Picture((WIDE, 2.4), 1, 2, sharey=True), _groups(numbers)
    sizes = {name: cells[0].mean("training_trajectories") for name, cells in groups.items()}
    largest = max(sizes, key=lambda name: sizes[name], default="")
    by_size: dict[str, list[Point]] = {}
    by_gaps: dict[str, list[Point]] = {}
    for dataset, cells in groups.items():
        lines = [(f"{cell.title} ({cell['rule']})", cell, "accuracy") for cell in cells]
        for name, cell, metric in [*lines, (BASELINE, cells[0], "baseline_accuracy")]:
            seeds = {m: cell.values(metric, m).to_numpy(float) for m in _methods(groups)}
            by_size.setdefault(name, []).append((sizes[dataset], seeds[WHOLE]))
            if dataset == largest:
                by_gaps[name] = [(float(m.split()[0]), own) for m, own in seeds.items()]
    for index, name in enumerate(by_size):
        look = style(index) | ({"color": BLACK} if name == BASELINE else {})
        for axes, points in zip(picture.axes, (by_size, by_gaps), strict=True):
            _line(axes, points.get(name, []), label=name, **look)
    picture.label(picture.axes[0], "training trajectories", "accuracy (share)")
    picture.label(picture.axes[1], "rows missing (%)")
    picture.legend(0)
    picture.title = "Accuracy by the training data, and by the rows that are missing in the test"
    picture.note = (
        f"The right panel is of the data set {largest}. Bands run from the lowest seed to the "
        f"highest. {NOTE}"
    )
    return picture


def _line(axes: Axes, points: list[Point], **look: str) -> None:
    points = sorted(points, key=lambda point: point[0])
    places = [place for place, _ in points]
    mean, low, high = ([f(seeds) for _, seeds in points] for f in (np.mean, np.min, np.max))
    axes.plot(places, mean, **look)  # type: ignore[arg-type]
    axes.fill_between(places, low, high, color=look["color"], alpha=BAND, linewidth=0)
