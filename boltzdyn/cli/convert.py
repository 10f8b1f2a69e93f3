"""The command `convert`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from boltzdyn.cli.output import Force, say


class Format(StrEnum):
    ONNX = "onnx"


def convert(
    model: Annotated[Path, typer.Argument(help="A file that `boltzdyn fit` wrote.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    to: Annotated[Format, typer.Option(help="The format.", case_sensitive=False)] = Format.ONNX,
    force: Force = False,
) -> None:
    """Export one step of a model, so that it can be run without boltzdyn."""
    from boltzdyn.cli.destinations import Destinations
    from boltzdyn.core.export import is_export
    from boltzdyn.core.loading import load

    destination = Destinations(out, None, force)
    destination.check([model])
    destination.check_own(f"an {to.name} file that boltzdyn wrote", is_export)
    load(model, device="cpu").to_onnx(out.absolute(), force=True)
    say(f"Wrote {out}. Its metadata says how to call it.")
