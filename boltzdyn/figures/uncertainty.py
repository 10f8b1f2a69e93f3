"""Figures on whether predicted variances can be trusted."""

import numpy as np

from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import BLACK, GREY, Picture


def calibration(numbers: Numbers) -> Picture:
    picture = Picture((9.5, 3.8), columns=2)
    coverage, score = picture.axes
    cells = [
        c for c in numbers.one_of_each_model("interval_score") if c["model"] not in ("last-frame",)
    ]
    coverage.plot([0, 1], [0, 1], ":", color=GREY, label="perfect")
    for index, cell in enumerate(cells):
        names = sorted({name for name in cell.rows["metric"] if name.startswith("coverage_")})
        levels = [int(name.removeprefix("coverage_")) / 100 for name in names]
        (line,) = coverage.plot(
            levels, [cell.mean(name) for name in names], ".-", lw=1, label=cell.title
        )
        bar = score.barh(-index, cell.mean("interval_score"), color=line.get_color())
        score.bar_label(bar, fmt="%.2f", padding=2)
    coverage.set(
        xlabel="Promised coverage",
        ylabel="Share of actions covered",
        title="Intervals for the action",
    )
    score.set(xlabel="Interval score (lower is better)", yticks=[], title="90 % intervals")
    score.margins(x=0.12)
    picture.legend()
    return picture


def novelty(numbers: Numbers) -> Picture:
    picture = Picture((8.4, 5.0), rows=2, sharex=True)
    own, neighbour = picture.axes
    cells = [c for c in numbers.cells(every_dataset=True) if c.example("own_novelty") is not None]
    for cell in cells:
        label = f"{cell.title}: AUROC {cell.mean('novelty_auroc', 'spread'):.3f}"
        lines = [(own, "own_novelty", {"label": label})]
        if cell is cells[0]:
            lines.append((neighbour, "neighbour_novelty", {"color": BLACK}))
            area = cell.mean("novelty_auroc", "nearest-neighbour")
            neighbour.set_title(f"Distance to the nearest training frame: AUROC {area:.3f}")
            for axes in picture.axes:
                left_out = numbers.study["datasets"][cell["dataset"]]["leave_out"]
                axes.axvspan(*left_out, color=GREY, alpha=0.2, lw=0, label="angles left out")
        for axes, name, style in lines:
            low, median, high = np.asarray(cell.example(name)).T
            angles = (np.arange(len(median)) + 0.5) / len(median) * 2 * np.pi - np.pi
            (line,) = axes.plot(angles, median, **style)  # type: ignore[arg-type]
            axes.fill_between(angles, low, high, color=line.get_color(), alpha=0.15, lw=0)
    own.set(ylabel="Predicted variance, summed", title="Uncertainty before the outcome is seen")
    own.set_yscale("log" if cells else "linear")
    neighbour.set(xlabel="Angle from upright (median, and 10–90 % band)", ylabel="Distance")
    picture.legend()
    return picture
