"""Tables I and II: SMcCD's errors by history and gain, beside the paper's and the baselines'."""

from collections.abc import Mapping

from boltzdyn.figures import paper
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.tables import Table, measured, plain


def states(numbers: Numbers) -> Table:
    title = "Table I. SSE of the predicted next state"
    return _grid(numbers, title, "state_sse", 1, paper.STATE_SSE, ("ridge", "last-frame", "mean"))


def actions(numbers: Numbers) -> Table:
    title = "Table II. SSE of the inferred action"
    return _grid(numbers, title, "action_sse", 3, paper.ACTION_SSE, ("ridge", "mean"))


def _grid(
    numbers: Numbers,
    title: str,
    metric: str,
    digits: int,
    published: Mapping[tuple[int, int], float],
    baselines: tuple[str, ...],
) -> Table:
    own = [cell for cell in numbers.cells() if (cell["rule"], cell["variant"]) == ("smccd", "")]
    histories = sorted({*paper.HISTORIES, *(cell["history"] for cell in own)})
    gains = sorted({*paper.GAINS, *(cell["gain"] for cell in own)})
    columns = [name for gain in gains for name in (f"g = {gain:g}", f"paper, g = {gain:g}")]
    note = "Mean over seeds, ± their standard deviation where there are several."
    table = Table(title, ["t_N", *columns, *baselines], note=note)
    for history in histories:
        row = [plain(history)]
        for gain in gains:
            reported = published.get((history, gain))
            row.append(measured(numbers.paper_cell(history, gain), metric, digits))
            row.append(plain("" if reported is None else f"{reported:.2f}"))
        for name in baselines:
            own_history = {"history": history} if name == "ridge" else {}
            row.append(measured(numbers.cell(model=name, **own_history), metric, digits))
        table.rows.append(row)
    return table
