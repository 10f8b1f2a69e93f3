"""How commands speak: JSON or tables on standard output, and all else on standard error."""

import json
import math
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Plot = Annotated[Path | None, typer.Option(help="Also draw it, in this .png, .pdf or .svg file.")]
Force = Annotated[
    bool, typer.Option("--force", help="Let --out and --plot replace any file, even an input.")
]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """With escapes for the characters that would steer a terminal, or break XML."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Each warning once, as a line without its place in the source."""
    said: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def print_json(content: object) -> None:
    print(json.dumps(_plain(content), indent=1, ensure_ascii=False))


def _plain(value: Any) -> Any:
    """With NumPy's types as Python's, and null for NaN, which JSON lacks."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:  # as Text, so that no name is taken for markup
        if isinstance(value, float):
            return Text(f"{value:.4g}" if math.isfinite(value) else "")
        return Text(str(value))

    table = Table(box=None, pad_edge=False)
    for name in heading:
        table.add_column(cell(name), overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)
