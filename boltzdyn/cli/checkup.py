"""What `fit` would find in a log, for `inspect`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from boltzdyn.cli.readout import Readout, read_table
from boltzdyn.cli.steps import read_at_one_step
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.table import listed
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn.identification.diagnostics import Finding, Screening, screen
from boltzdyn.identification.diagnostics.findings import grouped
from boltzdyn.identification.diagnostics.roles import is_input

MOST_GUESSED = 4  # columns


@dataclass(frozen=True)
class Diagnosis:
    """Findings with one message. `lines` has those of each file; `text` tells both."""

    kind: str
    column: str
    lines: dict[str, list[int]]
    text: str


def check_up(
    path: Path, states: Sequence[str], actions: Sequence[str], reading: Reading
) -> list[Diagnosis]:
    table = read_at_one_step(partial(read_table, [path], states, actions), reading, "fit", None)
    data, guess = table.data, ""
    if not (states or actions) and (data := _with_guessed_roles(table)).actions:
        guess = f" Taken as actions: {listed((data.names or ())[data.widths[0] :])}; see --actions."
    screening = screen(data)
    # Among many columns, a wrong guess finds some lag at which one resembles another.
    delays = [] if guess and sum(data.widths) > MOST_GUESSED else _dead_times(screening)
    return [
        Diagnosis(
            group[0].kind,
            group[0].column,
            {name: lines for name, _, lines in table.locate(*group)},
            table.describe(*group) + guess * (not group[0].rows),
        )
        for group in grouped([*screening.findings, *delays])
        if not (guess and group[0].kind == "excitation")
    ]


def _dead_times(screening: Screening) -> list[Finding]:
    data, kinds = screening.data, {finding.kind for finding in screening.findings}
    if not data.actions or data.frame_shape or (data.times and not data.dt):
        return []
    from boltzdyn.identification.search import delays_of  # which loads Numba

    try:
        return delays_of(data, "feedback" in kinds)[1]
    except InputError:  # such as states that never change
        return []


def _with_guessed_roles(table: Readout) -> Trajectories:
    data, names = table.data, table.data.names or ()
    columns = np.concatenate(data.states).T
    inputs = [
        index for index, pair in enumerate(zip(names, columns, strict=True)) if is_input(*pair)
    ]
    outputs = [index for index in range(len(names)) if index not in inputs]
    if not (inputs and outputs):
        return data
    return data.replace(
        states=[piece[:, outputs] for piece in data.states],
        actions=[piece[:, inputs] for piece in data.states],
        names=[names[index] for index in (*outputs, *inputs)],
        units=None,
    )
