"""Figures 2 and 3: errors during training, on a fixed part of the reported split."""

from collections.abc import Mapping
from typing import Any

from matplotlib.ticker import LogLocator, NullFormatter

from boltzdyn.figures import paper
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import BLACK, GREEN, GREY, ORANGE, PINK, RED, SKY, Picture

AVERAGED_EPOCHS = 5
MARK_SPACING = 0.16  # of the axes' diagonal
STYLES: dict[str, dict[str, Any]] = {
    "prediction": {"linestyle": "-", "marker": "o", "markersize": 4},
    "reconstruction": {"linestyle": "--", "marker": "s", "markersize": 5, "fillstyle": "none"},
}


def rules(numbers: Numbers) -> Picture:
    colours = (BLACK, GREEN, ORANGE, PINK)
    lines = {
        name: (numbers.paper_cell(1, 1, rule), colour)
        for (rule, name), colour in zip(paper.RULES.items(), colours, strict=True)
    }
    return _plot(numbers, "Learning rules, at $t_N$ = 1 and g = 1", lines)


def history(numbers: Numbers) -> Picture:
    lines = {
        f"t_N = {history}, g = {gain}": (numbers.paper_cell(history, gain), colour)
        for history, gain, colour in ((1, 1, BLACK), (5, 1, SKY), (5, 5, RED))
    }
    return _plot(numbers, "SMcCD, by history and gain", lines)


def _plot(numbers: Numbers, title: str, lines: Mapping[str, tuple[Cell, str]]) -> Picture:
    picture = Picture((7.2, 5.6), rows=2, sharex=True)
    labels = {"state": "SSE of $s_{t+1}$", "action": "SSE of $a_t$"}
    for axes, (target, label) in zip(picture.axes, labels.items(), strict=True):
        for rank, (name, (cell, colour)) in enumerate(lines.items()):
            remark = (
                " (not run)" if not cell else "" if cell.finished == cell.runs else " (diverged)"
            )
            axes.plot([], [], color=colour, label=name + remark)
            metrics = f"{target}_sse", f"{target}_reconstruction_sse"
            for kind, (metric, style) in enumerate(zip(metrics, STYLES.values(), strict=True)):
                curve = cell.curve(metric).mean(axis=1).reset_index(name="value")
                blocks = curve.groupby((curve["epoch"] - 1) // AVERAGED_EPOCHS)
                # Some curves coincide, so each has its marks at other places.
                shift = MARK_SPACING * (rank + kind / 2) / len(lines)
                axes.plot(
                    blocks["epoch"].max(),
                    blocks["value"].mean(),
                    color=colour,
                    markevery=(shift, MARK_SPACING) if blocks.ngroups > 2 else None,
                    **style,
                )
        axes.set_ylabel(label)
        if any(len(line.get_xdata()) for line in axes.lines):  # type: ignore[arg-type]
            axes.set_yscale("log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
            axes.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        axes.grid(alpha=0.25)
    for label, style in STYLES.items():
        picture.axes[0].plot([], [], color=GREY, label=label, **style)
    monitored = numbers.study["evaluation"]["monitor"]
    picture.axes[0].set_title(f"{title}, on at most {monitored} trajectories")
    picture.axes[1].set_xlabel(f"Epoch (means of {AVERAGED_EPOCHS} epochs, and of seeds)")
    picture.legend()
    return picture
