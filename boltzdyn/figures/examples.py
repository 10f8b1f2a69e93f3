"""Figures 4 and 5, and denoising: what models make of one trajectory."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from boltzdyn.figures import paper, strips, units
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import BLACK, GREY, Picture, at_most, few_ticks, panels, style
from boltzdyn.figures.readings import Reading, place_name, readings
from boltzdyn.figures.tables import scored

FRAMES, STEPS = 20, 50
MOST_STRIPS, MOST_PANELS = 16, 12
FIRST_SEED = "Each model is its setting's first seed that did not diverge."

Lines = dict[str, Cell]


def frames(numbers: Numbers) -> Picture:
    blocks, more = [], ""
    shown = [n for n in numbers.study["datasets"] if numbers.example(n, "true_frames") is not None]
    for dataset in shown:
        groups = _compared(numbers, dataset, "predicted_frames")
        named = [
            ("\n".join([reading] * (len(groups) > 1) + [name]), cell)
            for reading, cells in groups.items()
            for name, cell in cells.items()
        ]
        named, cut = at_most(max(MOST_STRIPS // len(shown), 2), named, f"models on {dataset}")
        rows = {name: _strip(cell, "predicted_frames") for name, cell in named}
        rows["truth"] = truth = np.asarray(numbers.example(dataset, "true_frames"))[:FRAMES]
        ticks, unit = units.times(numbers, dataset, np.arange(1, len(truth) + 1))
        blocks.append(strips.Block(_title(numbers, dataset), rows, [*ticks], f"time ({unit})"))
        more += cut
    picture = strips.stacked(blocks)
    picture.title = "Predicted next frames along one trajectory"
    picture.note = f"Each is predicted from the true past. {FIRST_SEED}{more}"
    return picture


def actions(numbers: Numbers) -> Picture:
    """Inferred values are lines. Of discrete actions, the probability of the true one is."""
    listed = []
    for dataset in numbers.study["datasets"]:
        if (truth := numbers.example(dataset, "true_actions")) is not None:
            groups = _compared(numbers, dataset, "inferred_actions")
            for reading, cells in groups.items():
                names = _title(numbers, dataset), reading * (len(groups) > 1)
                listed.append((dataset, ", ".join(filter(None, names)), truth[:STEPS], cells))
    listed, more = at_most(MOST_PANELS, listed, "panels")
    picture = panels(len(listed), 1 if len(listed) < 5 else 2, 1.7, is_wide=True)
    names = list(dict.fromkeys(name for *_, cells in listed for name in cells))
    for axes, (dataset, title, truth, cells) in zip(picture.axes, listed, strict=False):
        times, unit = units.times(numbers, dataset, np.arange(len(truth)))
        draw = _choices if units.has_choices(numbers, dataset) else _values
        label = draw(axes, times, truth, {n: (c, names.index(n)) for n, c in cells.items()})
        lost = ", ".join(name for name, cell in cells.items() if not cell.finished)
        title = f"{title} (diverged: {lost})".strip() if lost else title
        picture.label(axes, f"time ({unit})", label or units.action(numbers, dataset), title)
        axes.xaxis.set_major_locator(few_ticks(unit == "steps"))
    picture.legend()
    picture.title, picture.note = "Actions inferred along one trajectory", FIRST_SEED + more
    return picture


Ranked = dict[str, tuple[Cell, int]]  # by name, with its place in the legend


def _values(axes: Axes, times: np.ndarray, truth: np.ndarray, lines: Ranked) -> str:
    axes.plot(times, truth, color=BLACK, linewidth=0.8, label="truth")
    _draw_lines(axes, times, lines, lambda cell: cell.example("inferred_actions"))
    return ""


def _choices(axes: Axes, times: np.ndarray, truth: np.ndarray, lines: Ranked) -> str:
    """Lines between the numbers of choices would show nothing but a tangle."""

    def of_truth(cell: Cell) -> np.ndarray | None:
        if (found := cell.example("action_probabilities")) is None:
            return None
        axes.axhline(1 / found.shape[1], color=GREY, linewidth=0.6, label="chance", zorder=0)
        known = np.isfinite(truth)
        chosen = found[np.arange(len(truth)), np.where(known, truth, 0).astype(int)]
        return np.where(known, chosen, np.nan)

    _draw_lines(axes, times, lines, of_truth)
    axes.set_ylim(-0.04, 1.04)
    return "probability given to the true action"


def _draw_lines(
    axes: Axes, times: np.ndarray, lines: Ranked, of: Callable[[Cell], np.ndarray | None]
) -> None:
    for name, (cell, rank) in lines.items():
        if (values := of(cell)) is not None:
            look = style(rank + 1) | {"markersize": 2.6, "linewidth": 0.8}
            axes.plot(times, values[: len(times)], label=name, **look)


def denoising(numbers: Numbers) -> Picture:
    blocks, more, groups = [], "", numbers.one_of_each_model("denoising_sse")
    shown = [name for name in groups if numbers.example(name, "noisy_frames") is not None]
    for dataset in shown:
        listed = _denoisers(numbers, dataset)
        listed, cut = at_most(max(MOST_STRIPS // len(shown), 2), listed, f"models on {dataset}")
        first = listed[0][1]
        rows = {"noisy": _strip(first, "noisy_frames")}
        rows |= {name: _strip(cell, "denoised_frames") for name, cell in listed}
        rows["clean"] = clean = _strip(first, "clean_frames")
        errors = [
            scored(first, "noise_sse"),
            *(scored(cell, "denoising_sse") for _, cell in listed),
        ]
        remarks = [f"SSE\n{error.value.split()[0]}" for error in errors]
        ticks = range(1, len(clean) + 1)
        blocks.append(strips.Block(_title(numbers, dataset), rows, ticks, "example", remarks))
        more += cut
    picture = strips.stacked(blocks)
    picture.title = "Frames reconstructed from a noisy copy, given the past and the action"
    picture.note = f"{FIRST_SEED} The SSE is the mean over seeds and over all examples. "
    picture.note += (
        units.note([cell for name in shown for cell in groups[name]], "denoising_sse") + more
    )
    return picture


def _denoisers(numbers: Numbers, dataset: str) -> list[tuple[str, Cell]]:
    """Every rule is shown at each of some settings that it ran at, so that like stands by like."""
    own = [reading for reading in readings(numbers) if reading.dataset == dataset]
    names = {reading.variant: reading.name for reading in own}
    places = {place for reading in own for place in reading.best_and_plainest()}
    cells = [
        cell
        for cell in numbers.cells_on(dataset)
        if cell.has("denoising_sse") and (not _is_smccd(cell) or cell["variant"] in names)
    ]
    firsts = {(c["model"], c["rule"], c["variant"]): c for c in cells[::-1] if not _is_smccd(c)}
    places |= {(cell["history"], cell["gain"]) for cell in firsts.values()}
    listed = []
    for cell in (c for c in cells if (c["history"], c["gain"]) in places) if places else cells:
        alike = {c["variant"] for c in cells if c["rule"] == cell["rule"]}
        variant = names[cell["variant"]] if _is_smccd(cell) else cell["variant"]
        words = [cell["model"]] * (cell["model"] != "frbm")
        words += [paper.RULES.get(cell["rule"], cell["rule"]), variant * (len(alike) > 1)]
        place = place_name((cell["history"], cell["gain"]))
        listed.append((f"{', '.join(filter(None, words))}\n{place}", cell))
    return listed or [
        (cell.title, cell) for cell in numbers.one_of_each_model("denoising_sse")[dataset]
    ]


def _is_smccd(cell: Cell) -> bool:
    return (cell["model"], cell["rule"]) == ("frbm", "smccd")


def _compared(numbers: Numbers, dataset: str, example: str) -> dict[str, Lines]:
    """Each reading's best setting and its plainest. Without SMcCD, each model's first."""

    def of(reading: Reading) -> Lines:
        return {place_name(place): reading.cells[place] for place in reading.best_and_plainest()}

    if own := {r.name: of(r) for r in readings(numbers) if r.dataset == dataset}:
        return own
    cells = numbers.one_of_each_model("state_sse", "action_sse").get(dataset, [])
    cells = [cell for cell in cells if cell.example(example) is not None]
    return {"": {cell.title: cell for cell in [c for c in cells if not c.is_baseline] or cells}}


def _strip(cell: Cell, name: str) -> np.ndarray | str:
    return "diverged" if (found := cell.example(name)) is None else found


def _title(numbers: Numbers, dataset: str) -> str:
    return dataset if len(numbers.study["datasets"]) > 1 else ""
