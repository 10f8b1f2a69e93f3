"""The fRBM paper's claims, each with a verdict that is computed from the results.

A claim is that some quantity lies above a bound. Its interval comes from resampling each
setting's seeds, and the trajectories, which all settings share. The claim holds if the whole
interval is above the bound, and fails if it is below.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boltzdyn.figures import paper
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.readings import Reading, keys_of, labels_of, readings
from boltzdyn.figures.tables import NOT_RUN, Table, TableEntry, plain

RESAMPLES = 2000
LEVEL = 0.95
TIE = 1.1  # errors within this ratio count as the same

Term = tuple[Cell, str]  # a setting and a metric


@dataclass(frozen=True)
class Claim:
    """`ratio` gets the terms' means along its first axis. A diverged run's error is infinite."""

    text: str
    measure: str
    terms: Sequence[Term]
    ratio: Callable[[np.ndarray], np.ndarray]
    bound: float
    below: bool = False


def verdicts(numbers: Numbers) -> Table:
    """Each claim's rows stand together, one for each reading."""
    judged = readings(numbers)
    keys, quotes = keys_of(judged), any(own.is_on_the_papers_data for own in judged)
    note = (
        f"{100 * LEVEL:.0f} % intervals from {RESAMPLES} resamples of seeds and trajectories. They "
        "understate the spread between seeds where there are few, and leave it out where there is "
        "one. A run that diverged counts as an infinite error. "
        + "The column 'paper' is the same measure of the paper's own tables. "
        * quotes
        + "A higher k and momentum also take larger steps, and k is also the number of steps in "
        "prediction."
    )
    columns = ["claim", *keys, "verdict", "measure", "needs", "value", "interval"]
    columns += ["paper"] * quotes + ["fewest seeds"]
    rows: dict[str, list[list[TableEntry]]] = {}
    for reading in judged:
        for claim in listed(reading):
            cells = [cell for cell, _ in claim.terms]
            needs = f"{'<' if claim.below else '>'} {claim.bound:g}"
            verdict, *figures = judge(claim)
            figures += [reported(claim, reading)] * quotes
            entries = verdict, claim.measure, needs, *figures, min(len(c.runs) for c in cells)
            labels = map(plain, [claim.text, *labels_of(reading, keys)])
            rows.setdefault(claim.text, []).append([*labels, *(plain(e, *cells) for e in entries)])
    body = [row for own in rows.values() for row in own]
    return Table("The paper's claims", columns, 1 + len(keys), body, note)


def judge(claim: Claim) -> tuple[str, str, str]:
    """The verdict, the ratio and its interval."""
    if not all(c and (not c.finished or len(c.select(metric))) for c, metric in claim.terms):
        return NOT_RUN, "", ""
    errors = [_errors(*term) for term in claim.terms]
    count = max(e.shape[1] for e in errors)
    random = np.random.Generator(np.random.Philox(0))
    shares = random.multinomial(count, np.full(count, 1 / count), RESAMPLES) / count
    resampled = []
    for own in errors:
        seeds = random.integers(len(own), size=(RESAMPLES, len(own)))
        lost = np.isinf(own[:, 0])
        means = np.where(
            lost,
            np.inf,
            shares @ np.broadcast_to(np.where(np.isinf(own), 0, own), (len(own), count)).T,
        )
        resampled.append(np.take_along_axis(means, seeds, axis=1).mean(axis=1))
    with np.errstate(invalid="ignore"):
        value = claim.ratio(np.array([own.mean() for own in errors]))
        ratios = claim.ratio(np.array(resampled))
    low, high = np.quantile(ratios, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], method="nearest")
    verdict = "inconclusive"
    if low > claim.bound or high < claim.bound:
        verdict = "holds" if (high < claim.bound) == claim.below else "fails"
    has_low, has_high = (0 < end < np.inf for end in (low, high))
    interval = f"above {low:.3g}" if has_low else f"below {high:.3g}" if has_high else ""
    if has_low and has_high:
        interval = f"{low:.3g} to {high:.3g}"
    is_lost = any(np.isinf(own).any() for own in errors) and not 0 < value < np.inf
    return verdict, "diverged" if is_lost else f"{value:.3g}", interval


def reported(claim: Claim, reading: Reading) -> str:
    """The ratio from the paper's tables, if they are of this data and hold all its terms."""
    errors = [
        paper.TABLES[metric].get((cell["history"], cell["gain"]))
        if cell and (cell["rule"], cell["variant"]) == ("smccd", reading.variant)
        else None
        for cell, metric in claim.terms
    ]
    if None in errors or not reading.is_on_the_papers_data:
        return ""
    return f"{claim.ratio(np.array(errors)):.3g}"


def _errors(cell: Cell, metric: str) -> np.ndarray:
    """(seeds, trajectories)."""
    finished = cell.by_trajectory(metric) if cell.finished else np.zeros((0, 1))
    lost = np.full((len(cell.runs) - len(cell.finished), finished.shape[1]), np.inf)
    return np.concatenate([finished, lost])


def _levels(reading: Reading, side: int, published: Sequence[float]) -> list[Any]:
    """The paper's histories or gains, unless the study compares others."""
    own = sorted({place[side] for place in reading.cells})
    is_partial = reading.is_on_the_papers_data and {*own} <= {*published}
    return own if len(own) > 1 and not is_partial else sorted({*published, *own})


def listed(reading: Reading) -> list[Claim]:
    cell, state, action = reading.cell, "state_sse", "action_sse"
    (shortest, *longer), gains = (
        _levels(reading, 0, paper.HISTORIES),
        _levels(reading, 1, paper.GAINS),
    )
    rules = [cell(shortest, gains[0], rule) for rule in paper.RULES]  # SMcCD first
    ends = cell(longer[-1], gains[0]), cell(shortest, gains[0])
    by_history = f"SSE at t_N = {shortest} / at {longer[-1]}, g = {gains[0]:g}"
    blind = (own for own in reading.numbers.cells_on(reading.dataset) if own["model"] == "mean")

    def of(metric: str, *cells: Cell) -> list[Term]:
        return [(one, metric) for one in cells]

    def lead(means: np.ndarray) -> np.ndarray:
        """How many times the first error the lowest of the others is."""
        return np.asarray(means[1:].min(axis=0) / means[0])

    def range_of(means: np.ndarray) -> np.ndarray:
        return np.asarray(means.max(axis=0) / means.min(axis=0))

    def worse_of_two(means: np.ndarray) -> np.ndarray:
        return np.asarray((means[2:] / means[:2]).max(axis=0))

    def short(**options: float) -> list[Term]:
        return [(reading.short_run(**options), metric) for metric in (state, action)]

    def best_gain(name: str, metric: str, gain: float, history: int) -> Claim:
        ranked = sorted(gains, key=lambda other: other != gain)
        terms = of(metric, *(cell(history, other) for other in ranked))
        return Claim(f"{name}: g = {gain:g} is best at t_N = {history}", others, terms, lead, 1)

    others, extremes = "lowest other SSE / its SSE", "highest SSE / lowest"
    return [
        Claim(
            "State: SMcCD predicts better than CD, aCD and cCD", others, of(state, *rules), lead, 1
        ),
        Claim(
            "State: CD, aCD and cCD reconstruct well",
            "their highest reconstruction SSE / the mean frame's",
            of(state, next(blind, reading.numbers.nothing))
            + of("state_reconstruction_sse", *rules[1:]),
            lambda means: means[1:].max(axis=0) / means[0],
            bound=0.25,
            below=True,
        ),
        Claim(
            "State: CD, aCD and cCD lie within 10 %",
            extremes,
            of(state, *rules[1:]),
            range_of,
            TIE,
            True,
        ),
        Claim(
            "State: history helps",
            by_history,
            of(state, *ends),
            lead,
            1,
        ),
        *(best_gain("State", state, gains[-1], history) for history in longer),
        Claim("Action: all rules tie", extremes, of(action, *rules), range_of, TIE, True),
        Claim(
            "Action: history alone does not help",
            by_history,
            of(action, *ends),
            lead,
            TIE,
            below=True,
        ),
        *(best_gain("Action", action, gains[len(gains) // 2], history) for history in longer),
        *(
            Claim(
                f"{name}: gain barely matters at t_N = {shortest}",
                extremes,
                of(metric, *(cell(shortest, gain) for gain in gains)),
                range_of,
                TIE,
                below=True,
            )
            for name, metric in (("State", state), ("Action", action))
        ),
        *(
            Claim(
                text,
                f"SSE with {option}={value} / with {option}={usual}, the worse of state and action",
                short() + short(**{option: value}),
                worse_of_two,
                TIE,
            )
            for text, option, value, usual in (
                ("SMcCD is less stable at high k", "k", 10, 1),
                ("Momentum destabilises", "momentum", 0.9, 0),
            )
        ),
    ]
