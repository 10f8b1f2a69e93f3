"""The public way to read files."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from boltzdyn.data.readers.options import DateOrder, DecimalMark, Reading, Timing
from boltzdyn.data.readers.readout import read_table
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import ReadingWarning

Names: TypeAlias = str | int | Iterable[str | int]


def read(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    states: Names | None = None,
    actions: Names | None = None,
    *,
    time: Names | None = None,
    episode: str | int | None = None,
    missing: float | str | Iterable[float | str] | None = None,
    dt: float | None = None,
    timing: Timing = "auto",
    reverse: bool = False,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    sheet: str | None = None,
    axes: str | None = None,
    labels: str | int | None = None,
) -> Trajectories:
    """Read text tables, xlsx, Parquet, NumPy or MATLAB files, or images. See docs/files.md.

    Args:
        paths: a file or a folder, or several. Each file is at least one trajectory.
        states: the names of columns or arrays, in any letter case, with or without their units.
            Without a header, columns are called 1, 2, … By default the images, or else all
            columns of numbers that have no other role.
        actions: likewise. By default none.
        time: the column of times, or those of the date and the time of day. By default it is
            found by its dates or its name. Dates give seconds; numbers keep their unit.
        episode: the column that tells trajectories apart. By default one called `episode`.
        missing: numbers or words that stand for a missing value, beside the usual spellings.
        dt: the time step, for a file without times or for the grid.
        timing: "even" demands equal steps. "grid" moves each row to the nearest step and leaves
            NaN in the gaps, "uneven" keeps the times, and "ignore" takes each row as a step.
        reverse: whether the last row is the earliest.
        date_order: of day, month and year, where the dates do not show it.
        decimal: the decimal mark, where the numbers do not show it.
        sheet: the worksheet, if a workbook has several tables.
        axes: a letter for each axis of an array whose shape does not show them: t for time, e for
            episodes, h and w for an image's height and width, c for columns or colours.
        labels: the column of classes, which become `data.labels`, one for each trajectory. A new
            trajectory starts wherever the label changes, so in a table of independent cases
            every row keeps its own: `np.repeat(data.labels, [len(s) for s in data.states])`.

    Raises:
        BoltzdynError: with the file, line and column, and the option that settles an ambiguity.
    """
    reading = Reading(
        time=_texts(time),
        episode=None if episode is None else str(episode),
        missing=_texts(missing),
        dt=dt,
        timing=timing,
        reverse=reverse,
        date_order=date_order,
        decimal=decimal,
        sheet=sheet,
        axes=axes,
        labels=None if labels is None else str(labels),
    )
    files = [Path(path) for path in _several(paths)]
    table = read_table(files, _texts(states), _texts(actions), reading)
    for note in table.notes:
        warnings.warn(note, ReadingWarning, stacklevel=2)
    return table.data


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _texts(given: Any) -> tuple[str, ...]:
    return tuple(map(str, _several(given)))
