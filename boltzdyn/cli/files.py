"""The options for reading files, written once for all commands that read them.

@app.command()
@reads_files
def score(model: Path, files: Files, reading: Reading) -> None: ...
"""

import csv
import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from boltzdyn.data.readers.options import DateOrder, DecimalMark, Reading, Timing, flag

if TYPE_CHECKING:
    from boltzdyn.cli.readout import Readout
    from boltzdyn.data.schema import Schema

_NAMES = "Separate names with commas, and put a name that has one in double quotes."

Files = Annotated[
    list[Path],
    typer.Argument(help="Text tables, xlsx, Parquet, NumPy or MATLAB files, or folders of images."),
]
States = Annotated[
    list[str] | None, typer.Option(metavar="A,B", help=f"The columns of the states. {_NAMES}")
]
Actions = Annotated[
    list[str] | None, typer.Option(metavar="U,V", help="The columns of the actions, likewise.")
]


def _option(help: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="Reading files")


def _reading(
    time: Annotated[
        list[str] | None,
        _option("The column of times, or DATE,TIME. By default it is looked for.", metavar="NAME"),
    ] = None,
    episode: Annotated[
        str | None, _option("The column that tells trajectories apart.", metavar="NAME")
    ] = None,
    missing: Annotated[
        list[str] | None,
        _option("A number or word that stands for a missing value. Repeatable.", metavar="VALUE"),
    ] = None,
    dt: Annotated[
        float | None, _option("The time step: for a file without times, or to resample at.")
    ] = None,
    timing: Annotated[
        Timing | None,
        _option(
            "auto: equal steps, with NaN in the gaps, resampled if need be. even: refuse gaps. "
            "grid: move any row to the nearest step. resample: hold the actions and interpolate "
            "the states. uneven: keep the times. ignore: take each row as a step."
        ),
    ] = None,
    reverse: Annotated[
        bool | None, _option("The last row is the earliest.", "--reverse/--no-reverse")
    ] = None,
    date_order: Annotated[
        DateOrder | None, _option("The order of day, month and year, if dates do not show it.")
    ] = None,
    decimal: Annotated[
        DecimalMark | None, _option("The decimal mark, if the numbers do not show it.")
    ] = None,
    sheet: Annotated[
        str | None, _option("The worksheet, if a workbook has several tables.", metavar="NAME")
    ] = None,
    axes: Annotated[
        str | None,
        _option(
            "A letter for each axis of an array: t time, e episode, h height, w width, c column "
            "or colour.",
            metavar="LETTERS",
        ),
    ] = None,
    labels: Annotated[str | None, _option("The column of classes.", metavar="NAME")] = None,
) -> Reading:
    return Reading(
        time=column_names(time),
        episode=episode or None,
        missing=tuple(missing or ()),
        dt=dt,
        timing=timing or Reading.timing,
        reverse=bool(reverse),
        date_order=date_order,
        decimal=decimal,
        sheet=sheet or None,
        axes=axes or None,
        labels=labels or None,
    )


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the reading options in place of a command's parameter `reading`.

    A parameter `typed` gets the names of those that were given, even with their default values.
    """
    shared, own = inspect.signature(_reading).parameters, inspect.signature(command).parameters

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        values = {name: given.pop(name) for name in shared}
        if "typed" in own:
            given["typed"] = {name for name, value in values.items() if value not in (None, [])}
        command(**given, reading=_reading(**values))

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in (*own.values(), *shared.values())
        if parameter.name not in ("reading", "typed")
    ]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {
        parameter.name: parameter.annotation for parameter in parameters
    }
    return with_options


def column_names(given: Iterable[str] | None) -> tuple[str, ...]:
    """The names in options such as `--states A,B --states '"C, in mm"'`."""
    rows = (
        next(csv.reader([" ".join(text.split())], skipinitialspace=True)) for text in given or ()
    )
    return tuple(name.strip() for row in rows for name in row if name.strip())


def names_argument(names: Iterable[str]) -> str:
    """The text that `column_names` turns into these names."""
    return ",".join(
        '"' + name.replace('"', '""') + '"' if {",", '"'} & set(name) else name for name in names
    )


def reading_arguments(reading: Reading) -> list[str]:
    """The arguments that repeat a reading. Join them with `shlex.join`."""
    arguments = []
    for field in fields(reading):
        value = getattr(reading, field.name)
        if value is True:
            arguments.append(flag(field.name))
        elif field.name == "missing":
            arguments += [f"--missing={each}" for each in value]
        elif value != field.default:
            text = names_argument(value) if field.name == "time" else value
            arguments.append(f"{flag(field.name)}={text}")
    return arguments


def load_table(
    files: Iterable[Path],
    states: Iterable[str],
    actions: Iterable[str],
    reading: Reading,
    call: str = "fit",
    like: "Schema | None" = None,
) -> "Readout":
    """Read files for a call of a model, and tell the user what was decided on the way.

    Args:
        call: the model's method, or `cases` to fit one to rows that are separate cases.
        like: the schema of a model that moves in equal steps.
    """
    from boltzdyn.cli.readout import read_table
    from boltzdyn.cli.steps import read_at_one_step

    read = functools.partial(read_table, list(files), list(states), list(actions))
    table = read_at_one_step(read, reading, call, like)
    for note in table.notes:
        print(f"Note: {note}", file=sys.stderr)
    for warning in table.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    return table
