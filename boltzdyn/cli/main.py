"""The `boltzdyn` command. Each command imports what it needs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from boltzdyn.cli import apply, pipeline
from boltzdyn.cli.fit import fit
from boltzdyn.cli.inspect import inspect
from boltzdyn.cli.output import plain_warnings
from boltzdyn.errors import BoltzdynError, InputError

app = typer.Typer(
    help="Learn how a system moves with Boltzmann machines, and audit the results.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (inspect, fit, apply.predict, apply.simulate, apply.infer_actions):
    app.command()(command)
for command in (apply.score, apply.fill, apply.evaluate, pipeline.models):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    pipeline.run
)


@app.command()
def verify(
    path: Annotated[Path, typer.Argument(help="A study's folder, or a folder of studies.")],
    strict: Annotated[bool, typer.Option(help="Also fail if other code made a result.")] = False,
    recompute: Annotated[
        bool, typer.Option(help="PATH is a file: make it again in a scratch folder, and compare.")
    ] = False,
    threads: Annotated[
        int | None, typer.Option(min=1, help="Recompute with these, not the recorded threads.")
    ] = None,
) -> None:
    """Check results against their records. Exits with 1 if any does not hold."""
    from boltzdyn.provenance import benchmarks
    from boltzdyn.provenance.archive import study_folders
    from boltzdyn.provenance.records import SUFFIX
    from boltzdyn.provenance.verify import verify as check

    if recompute:
        from boltzdyn.studies.recompute import recompute as make_again

        holds, verdict = make_again(path, threads)
        print(verdict)
        raise typer.Exit(0 if holds else 1)
    if path.is_file():
        raise InputError(f"{path} is a file. Give its folder, or add --recompute.")

    failed, is_study = False, any(path.glob(f"*{SUFFIX}")) or (path / "metrics.csv").exists()
    for folder in [path] if is_study else study_folders(path) or [path]:
        try:
            findings = check(folder)
        except InputError as error:
            if folder == path:
                raise
            print(f"{error} Skipped.")  # a study that has not got as far as its results
            continue
        for line in (*findings.problems, *findings.stale):
            print(line)
        if findings.absent:
            print(f"not here: {findings.absent}")
        faults = len(findings.problems) + strict * len(findings.stale)
        verdict = f"{faults or 'no'} fault{'s' * (faults != 1)}"
        print(f"{folder}: {findings.checked} files checked, {verdict}.")
        failed |= faults > 0
    if benchmarks.is_table(table := path / benchmarks.TABLE) and benchmarks.has_changed(table):
        print(f"changed: {table}")
        failed = True
    raise typer.Exit(int(failed))


@app.command()
def explain(
    file: Annotated[Path, typer.Argument(help="A figure, a table or any other result.")],
    row: Annotated[
        str | None, typer.Option(help="A table's row, by its label; in metrics.csv, a line number.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="A table's column, by its heading.")] = None,
    commands: Annotated[bool, typer.Option(help="Show each job's command.")] = False,
) -> None:
    """Print the chain of jobs from a result back to the raw data."""
    from boltzdyn.provenance.explain import explain as chain

    print(*chain(file, row, column, commands), sep="\n")


@app.command()
def diff(
    one: Annotated[str, typer.Argument(help="A run's key or folder, or a study's folder.")],
    other: Annotated[str, typer.Argument(help="Likewise.")],
    results: Annotated[Path, typer.Option(help="Where to look keys up.")] = Path("results"),
) -> None:
    """Tell which parameters, code, packages and metrics differ between two runs."""
    from boltzdyn.provenance.diff import diff as differences

    print(*differences(one, other, results), sep="\n")


@app.command()
def export(
    study: Annotated[Path, typer.Argument(help="A study's folder.")],
    out: Annotated[Path, typer.Option(help="A new folder, or a .zip file.")],
) -> None:
    """Package a study as a Workflow Run RO-Crate."""
    from boltzdyn.provenance.crate import export as write_crate

    write_crate(study, out)
    print(f"The crate is in {out}")


def main() -> None:
    try:
        with plain_warnings():
            app()
    except BoltzdynError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError as error:
        print(f"Error: out of memory. {error} Use a smaller model or file.", file=sys.stderr)
        sys.exit(2)
