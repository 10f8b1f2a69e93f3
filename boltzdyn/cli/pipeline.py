"""The commands that list models and run studies."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from boltzdyn.cli.output import Json, print_json, print_table


def models(as_json: Json = False) -> None:
    """List the models, with the rules that train each and the calls that it answers."""
    from boltzdyn import registry

    listed = [
        {"name": name, "family": entry.family, "rules": registry.rules_for(name), "can": entry.can}
        for name, entry in registry.models().items()
    ]
    if as_json:
        print_json(listed)
    else:
        rows = (
            [m["name"], m["family"], ", ".join(m["rules"]), ", ".join(m["can"])] for m in listed
        )
        print_table(["name", "family", "rules", "can"], rows)


def run(
    context: typer.Context,
    study: Annotated[str, typer.Argument(help="A study's name, such as quick, or a YAML file.")],
    cores: Annotated[str, typer.Option(metavar="N", help="How many to use, or all.")] = "all",
) -> None:
    """Run a study, with its results under the working folder. Other options go to Snakemake."""
    package = Path(__file__).parents[1]
    root = package / "_pipeline" if (package / "_pipeline").is_dir() else package.parent
    others = ["--config" if word == "-C" else word for word in context.args]
    # Snakemake heeds only the last --config, so the study joins the user's.
    if "--config" not in others:
        others.append("--config")
    others.insert(len(others) - others[::-1].index("--config"), f"study={study}")
    quiet = (
        []
        if {"-n", "--dry-run", "--quiet", "-q"} & {*others}
        else ["--quiet", "rules", "reason", "host"]
    )
    words = ["-m", "snakemake", *quiet, "--snakefile", str(root / "Snakefile"), "--cores", cores]
    os.execv(sys.executable, [sys.executable, *words, *others])
