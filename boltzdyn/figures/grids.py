"""Tables I and II: SMcCD's errors by history and gain, beside the paper's and the baselines'."""

from dataclasses import replace

from boltzdyn.figures import paper, units
from boltzdyn.figures.closeness import deviation
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.readings import Reading, keys_of, labels_of, readings
from boltzdyn.figures.tables import SEEDS, Table, plain, scored


def states(numbers: Numbers) -> Table:
    return _grid(numbers, "SSE of the predicted next state", "state_sse", (*paper.STILL, "mean"))


def actions(numbers: Numbers) -> Table:
    return _grid(numbers, "SSE of the inferred action", "action_sse", ("mean",))


def _grid(numbers: Numbers, title: str, metric: str, constant: tuple[str, ...]) -> Table:
    """The `constant` baselines have one value for all histories."""
    baselines: dict[str, list[Cell]] = {}
    for model in (*paper.REGRESSIONS, *constant):
        for cell in (cell for cell in numbers.cells(every_dataset=True) if cell["model"] == model):
            baselines.setdefault(f"{model} {cell['variant']}".strip(), []).append(cell)
    listed = readings(numbers)
    bare = {c["dataset"] for own in baselines.values() for c in own} - {r.dataset for r in listed}
    listed += [Reading(numbers, name, "", {}) for name in numbers.study["datasets"] if name in bare]
    quotes, keys = any(own.is_on_the_papers_data for own in listed), keys_of(listed)
    gains = sorted({gain for own in listed for _, gain in own.cells} | {*paper.GAINS * quotes})

    columns = [*keys, "t_N"]
    for gain in gains:
        columns += [f"g = {gain:g}"] + [f"paper, g = {gain:g}"] * quotes
    columns += [*baselines] + ["deviation %"] * quotes
    table = Table(title, columns, len(keys) + 1, note=_note(numbers, listed, metric, quotes))
    for own in listed:
        published = paper.TABLES[metric] if own.is_on_the_papers_data else {}
        rivals = [[c for c in cells if c["dataset"] == own.dataset] for cells in baselines.values()]
        histories = {history for history, _ in (*own.cells, *published)}
        histories |= {
            c["history"] for cells in rivals for c in cells if c["model"] in paper.REGRESSIONS
        }
        far = deviation(own, metric) if published else plain("")
        for index, history in enumerate(sorted(histories) or [1]):
            row = [*map(plain, labels_of(own, keys)), plain(history)]
            for gain in gains:
                reported = published.get((history, gain))
                row += [scored(own.cell(history, gain), metric)]
                row += [plain("" if reported is None else f"{reported:.2f}")] * quotes
            for cells in rivals:
                alike = (c for c in cells if c["model"] in constant or c["history"] == history)
                row.append(scored(next(alike, numbers.nothing), metric))
            table.rows.append(row + [replace(far, text="") if index else far] * quotes)
    return table


def _note(numbers: Numbers, listed: list[Reading], metric: str, quotes: bool) -> str:
    cells = [cell for own in listed for cell in numbers.cells_on(own.dataset)]
    variants = {own.variant for own in listed}
    name = f" ({variants.pop()})" if len(variants) == 1 and any(variants) else ""
    text = f"The fRBM by SMcCD{name}, by history t_N and gain g. "
    text += f"{units.note(cells, metric)} {SEEDS}"
    if quotes:
        text += (
            f" The paper's values are from its Table {'I' if metric == 'state_sse' else 'II'}. The "
            "deviation is the median of |ours / paper's − 1| over the cells that a reading ran."
        )
    return text
