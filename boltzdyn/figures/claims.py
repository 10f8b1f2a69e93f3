"""The fRBM paper's claims, each with a verdict that is computed from the results.

A claim is that some quantity lies above a bound. Its interval comes from resampling each
setting's seeds, and the trajectories, which all settings share. The claim holds if the whole
interval is above the bound, and fails if it is below.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from boltzdyn.figures import paper
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.tables import NOT_RUN, Table, plain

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
    note = (
        f"{LEVEL:.0%} intervals from {RESAMPLES} resamples of seeds and trajectories. They "
        "understate the spread between seeds where there are few, and leave it out where there is "
        "one. The column 'paper' is the same measure of the paper's own tables. A higher k and "
        "momentum also take larger steps, which the study choices controls for, and k is also the "
        "number of steps in prediction."
    )
    columns = ["claim", "verdict", "measure", "needs", "value", "interval", "paper", "fewest seeds"]
    table = Table("The paper's claims", columns, note=note.replace("%", " %"))
    for claim in listed(numbers):
        cells = [cell for cell, _ in claim.terms]
        needs = f"{'<' if claim.below else '>'} {claim.bound:g}"
        verdict, *figures = judge(claim)
        seeds = min(len(cell.runs) for cell in cells)
        entries = verdict, claim.measure, needs, *figures, reported(claim), seeds
        table.rows.append([plain(claim.text), *(plain(entry, *cells) for entry in entries)])
    return table


def judge(claim: Claim) -> tuple[str, str, str]:
    """The verdict, the ratio and its interval."""
    if not all(cell for cell, _ in claim.terms):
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
    return verdict, f"{value:.3g}", f"{low:.3g} to {high:.3g}"


def reported(claim: Claim) -> str:
    """The ratio from the paper's tables, if they hold all its terms."""
    tables = {"state_sse": paper.STATE_SSE, "action_sse": paper.ACTION_SSE}
    if not all(cell and cell["rule"] == "smccd" and not cell["variant"] for cell, _ in claim.terms):
        return ""
    errors = [tables[metric][cell["history"], cell["gain"]] for cell, metric in claim.terms]
    return f"{claim.ratio(np.array(errors)):.3g}"


def _errors(cell: Cell, metric: str) -> np.ndarray:
    """(seeds, trajectories)."""
    finished = cell.by_trajectory(metric) if cell.finished else np.zeros((0, 1))
    lost = np.full((len(cell.runs) - len(cell.finished), finished.shape[1]), np.inf)
    return np.concatenate([finished, lost])


def listed(numbers: Numbers) -> list[Claim]:
    cell, state, action = numbers.paper_cell, "state_sse", "action_sse"
    rules = [cell(1, 1, rule) for rule in paper.RULES]  # SMcCD first

    def of(metric: str, *cells: Cell) -> list[Term]:
        return [(one, metric) for one in cells]

    def lead(means: np.ndarray) -> np.ndarray:
        """How many times the first error the lowest of the others is."""
        return np.asarray(means[1:].min(axis=0) / means[0])

    def range_of(means: np.ndarray) -> np.ndarray:
        return np.asarray(means.max(axis=0) / means.min(axis=0))

    def worse_of_two(means: np.ndarray) -> np.ndarray:
        return np.asarray((means[2:] / means[:2]).max(axis=0))

    def short(variant: str) -> list[Term]:
        return [(cell(1, 1, variant=variant), metric) for metric in (state, action)]

    def best_gain(name: str, metric: str, gain: int, history: int) -> Claim:
        gains = sorted(paper.GAINS, key=lambda other: other != gain)
        terms = of(metric, *(cell(history, other) for other in gains))
        return Claim(f"{name}: g = {gain} is best at t_N = {history}", others, terms, lead, 1)

    others, extremes = "lowest other SSE / its SSE", "highest SSE / lowest"
    return [
        Claim(
            "State: SMcCD predicts better than CD, aCD and cCD", others, of(state, *rules), lead, 1
        ),
        Claim(
            "State: CD, aCD and cCD reconstruct well",
            "their highest reconstruction SSE / the mean frame's",
            of(state, numbers.cell(model="mean")) + of("state_reconstruction_sse", *rules[1:]),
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
            "SSE at t_N = 1 / at 5, g = 1",
            of(state, cell(5, 1), cell(1, 1)),
            lead,
            1,
        ),
        *(best_gain("State", state, 10, history) for history in (3, 5)),
        Claim("Action: all rules tie", extremes, of(action, *rules), range_of, TIE, True),
        Claim(
            "Action: history alone does not help",
            "SSE at t_N = 1 / at 5, g = 1",
            of(action, cell(5, 1), cell(1, 1)),
            lead,
            TIE,
            below=True,
        ),
        *(best_gain("Action", action, 5, history) for history in (3, 5)),
        *(
            Claim(
                f"{name}: gain barely matters at t_N = 1",
                extremes,
                of(metric, *(cell(1, gain) for gain in paper.GAINS)),
                range_of,
                TIE,
                below=True,
            )
            for name, metric in (("State", state), ("Action", action))
        ),
        *(
            Claim(
                text,
                f"SSE with {variant} / with k=1, the worse of state and action",
                short("k=1") + short(variant),
                worse_of_two,
                TIE,
            )
            for text, variant in (
                ("SMcCD is less stable at high k", "k=10"),
                ("Momentum destabilises", "momentum=0.9"),
            )
        ),
    ]
