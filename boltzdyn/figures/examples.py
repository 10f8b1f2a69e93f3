"""Figures 4 and 5, and denoising: what models make of one trajectory."""

from collections.abc import Mapping

import numpy as np

from boltzdyn.figures import paper
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import BLACK, RED, SKY, Picture, typeset

STEPS = 20


def frames(numbers: Numbers) -> Picture:
    rows = {name: cell.example("predicted_frames") for name, cell in _compared(numbers).items()}
    truth = _any_example(numbers, "true_frames")
    rows["truth"] = None if truth is None else truth[:STEPS]
    return _strips(
        f"The next frame at {STEPS} consecutive steps, each predicted from the true past", rows, 12
    )


def actions(numbers: Numbers) -> Picture:
    picture = Picture((8.4, 3.2))
    (axes,) = picture.axes
    if (truth := _any_example(numbers, "true_actions")) is not None:
        axes.plot(truth, color=BLACK, label="truth")
    for (name, cell), colour in zip(_compared(numbers).items(), (RED, SKY), strict=True):
        inferred = cell.example("inferred_actions")
        remark = f" ({_absence(cell)})" if inferred is None else ""
        axes.plot([] if inferred is None else inferred, "--", color=colour, label=name + remark)
    axes.set(
        xlabel="Step", ylabel="Torque $a_t$", title="Actions inferred by SMcCD along one trajectory"
    )
    picture.legend()
    return picture


def denoising(numbers: Numbers) -> Picture:
    rows = {"noisy": _any_example(numbers, "noisy_frames")}
    firsts = [c for c in numbers.one_of_each_model("denoising_sse") if not c["variant"]]
    # Every rule is shown at each of these settings that it ran at, so that like stands by like.
    settings = {(cell["history"], cell["gain"]) for cell in firsts}
    for cell in numbers.cells():
        scored = np.isfinite(cell.mean("denoising_sse")) and not cell["variant"]
        if scored and (cell["history"], cell["gain"]) in settings:
            rule = paper.RULES.get(cell["rule"], cell["rule"])
            name = f"{rule}, t_N = {cell['history']}, g = {cell['gain']:g}"
            rows[f"{name}\nSSE {cell.mean('denoising_sse'):.0f}"] = cell.example("denoised_frames")
            noise = cell.mean("noise_sse")
    if len(rows) > 1:
        rows = {f"noisy\nSSE {noise:.0f}": rows.pop("noisy"), **rows}
    rows["clean"] = _any_example(numbers, "clean_frames")
    return _strips(
        "Frames reconstructed from a noisy copy, given the past and the action", rows, 7.5
    )


def _compared(numbers: Numbers) -> dict[str, Cell]:
    """The paper's chosen model, and its plainest."""
    return {f"t_N = {n}, g = {gain}": numbers.paper_cell(n, gain) for n, gain in ((5, 5), (1, 1))}


def _any_example(numbers: Numbers, name: str) -> np.ndarray | None:
    return next((found for c in numbers.cells() if (found := c.example(name)) is not None), None)


def _absence(cell: Cell) -> str:
    return "diverged" if cell else "not run"


def _strips(title: str, rows: Mapping[str, np.ndarray | None], width: float) -> Picture:
    count = max((len(strip) for strip in rows.values() if strip is not None), default=STEPS)
    picture = Picture((width, 0.6 + len(rows) * (0.1 + (width - 1.2) / count)), rows=len(rows))
    for axes, (name, strip) in zip(picture.axes, rows.items(), strict=True):
        if strip is None:
            axes.text(0.5, 0.5, "not run, or diverged", ha="center", va="center")
        else:
            framed = np.pad(strip, ((0, 0), (1, 1), (1, 1)), constant_values=225)
            axes.imshow(np.hstack(list(framed)), cmap="gray", vmin=0, vmax=255)
        axes.set_ylabel(typeset(name), rotation=0, ha="right", va="center")
        axes.set(xticks=[], yticks=[], frame_on=False)
    picture.axes[0].set_title(title)
    return picture
