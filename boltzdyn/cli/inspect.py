"""`boltzdyn inspect`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boltzdyn import storage
from boltzdyn.cli.files import Actions, States, column_names, reads_files
from boltzdyn.data.readers.options import Reading

if TYPE_CHECKING:
    from boltzdyn.cli.summary import Summary


@reads_files
def inspect(
    file: Annotated[Path, typer.Argument(help="A table, a file of arrays, a folder, or a model.")],
    reading: Reading,
    states: States = None,
    actions: Actions = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead.")] = False,
) -> None:
    """Show a file's columns and time step, and what is doubtful in it; or describe a model."""
    if file.is_file() and storage.kind_of(file) == "model":
        from boltzdyn.cli.description import show

        show(file, as_json)
        return
    from boltzdyn.cli.summary import summarise

    summary = summarise(file, reading, column_names(states), column_names(actions))
    if as_json:
        print(json.dumps(asdict(summary), indent=1))
    else:
        _show(summary)


def _show(summary: "Summary") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, emoji=False, highlight=False)  # names are the user's text

    def plain(text: str) -> str:
        shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
        return shown.encode(console.encoding, "backslashreplace").decode(console.encoding)

    facts = [f"{summary.rows:,} rows"]
    if summary.trajectories > 1:
        facts.append(f"{summary.trajectories:,} trajectories")
    if summary.frame_shape:
        facts.append(f"images of the shape {summary.frame_shape}")
    in_seconds = any(summary.columns[name].kind in ("date", "clock") for name in summary.time)
    unit = " s" * in_seconds
    facts.append(f"time step {summary.dt:g}{unit}" if summary.dt else "time step unknown")
    console.print(", ".join(facts))

    numeric = (Column(name, justify="right") for name in ("Missing", "Mean", "Min", "Max"))
    table = Table(Column("Column", overflow="fold"), "Holds", *numeric, box=None, pad_edge=False)
    for name, column in summary.columns.items():
        role = "time" if name in summary.time else "episode" if name == summary.episode else None
        figures = ("" if x is None else f"{x:.6g}" for x in (column.mean, column.min, column.max))
        table.add_row(plain(name), role or column.kind, f"{column.missing:,}", *figures)
    console.print(table)
    for finding in summary.findings:
        console.print(f"\n{plain(finding)}", soft_wrap=True)
