"""The public way to read files."""

import warnings
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, TypeAlias

from boltzdyn.data.readers.formats import Source
from boltzdyn.data.readers.joining import join
from boltzdyn.data.readers.options import DateOrder, DecimalMark, Reading, Timing, texts
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import ReadingWarning

Names: TypeAlias = str | int | Iterable[str | int]


def read(
    paths: Source | Iterable[Source],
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
    """Read tables, files of arrays, images or pandas frames.

    Args:
        paths: a file, a folder or a data frame, or several. Each is at least one trajectory.
        states: the names of columns or arrays, in any letter case, with or without their units.
            Without a header, columns are called 1, 2, … By default the images, or else all
            columns of numbers that have no other role.
        actions: likewise. By default none.
        time: the column of times, or those of the date and the time of day. By default it is
            found by its dates or its name. Dates give seconds; numbers keep their unit.
        episode: the column that tells trajectories apart. By default one called `episode`,
            and flags such as `done` or `terminals`.
        missing: numbers or words that stand for a missing value, beside the usual spellings.
        dt: the time step, for a file without times, for the grid, or to keep one row in so many.
        timing: "auto" finds equal steps despite jitter and drift, and leaves NaN in the gaps.
            "even" refuses gaps, "grid" moves any row to the nearest step, "resample" does what
            `boltzdyn.resample` does, "uneven" keeps the times, and "ignore" takes each row as a
            step.
        reverse: whether the last row is the earliest. Times that rise, as ages do, are negated.
        date_order: "dmy", "mdy" or "ymd", where the dates do not show their order.
        decimal: the decimal mark, where the numbers do not show it.
        sheet: the worksheet, if a workbook has several tables.
        axes: a letter for each axis of an array whose shape does not show them: t for time, e for
            episodes, h and w for an image's height and width, c for columns or colours.
        labels: the column of classes, which become `data.labels`, one for each trajectory. A new
            trajectory starts wherever the label changes, so in a table of independent cases
            every row keeps its own: `np.repeat(data.labels, [len(s) for s in data.states])`.

    Raises:
        BoltzdynError: with the file, line and column, and the option that settles an ambiguity.

    Returns:
        The `Trajectories`, with the columns' names and units and the time step.

    Example:
        >>> np.savetxt("log.csv", [[0, 1], [0.4, 1], [0.7, 0]], header="level pump", comments="")
        >>> bd.read("log.csv", states="level", actions="pump", dt=0.5).names
        ('level', 'pump')
    """
    arguments = locals()
    reading = Reading.of(**{option.name: arguments[option.name] for option in fields(Reading)})
    is_one = isinstance(paths, Source) or not isinstance(paths, Iterable)
    sources: Any = [paths] if is_one else paths
    joined = join(sources, texts(states), texts(actions), reading)
    for note in joined.notes:
        warnings.warn(note, ReadingWarning, stacklevel=2)
    return joined.data
