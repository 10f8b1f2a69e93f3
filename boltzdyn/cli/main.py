"""The `boltzdyn` command. Each command imports what it needs, so that `--help` is quick."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from boltzdyn.cli import apply, audit, pipeline
from boltzdyn.cli.classify import classify
from boltzdyn.cli.convert import convert
from boltzdyn.cli.ending import plain_endings
from boltzdyn.cli.fit import fit
from boltzdyn.cli.inspect import inspect
from boltzdyn.cli.output import plain_warnings
from boltzdyn.cli.report import report

app = typer.Typer(
    help="Learn how a system moves with Boltzmann machines, and audit the results.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (inspect, fit, apply.predict, apply.simulate, apply.infer_actions):
    app.command()(command)
for command in (apply.score, apply.fill, apply.evaluate, classify, pipeline.models):
    app.command()(command)
app.command()(report)
app.command()(convert)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    pipeline.run
)
app.command()(pipeline.clean)
for command in (audit.verify, audit.explain, audit.reproduce, audit.diff, audit.export):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from boltzdyn.provenance.environment import git_state, package_versions

        version, git = package_versions().get("boltzdyn", "(not installed)"), git_state()
        commit = f"commit {git['commit']}" if git["commit"] else "commit unknown"
        print(f"boltzdyn {version}, {commit}" + " with changes" * bool(git["dirty"]))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_print_version,
            is_eager=True,
            help="Print the version and commit.",
        ),
    ] = False,
) -> None:
    pass


def _with_home(word: str) -> str:
    """A shell expands the ~ of `--out ~/x`, but leaves that of `--out=~/x` and `"~/x"`."""
    return re.sub(r"^(--[\w-]+=)?~(?=/)", lambda found: f"{found[1] or ''}{Path.home()}", word)


def main() -> None:
    with plain_endings(), plain_warnings():
        app([_with_home(word) for word in sys.argv[1:]])
