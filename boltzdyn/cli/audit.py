"""The commands that check, explain, reproduce and export results."""

from pathlib import Path
from typing import Annotated

import typer

from boltzdyn.errors import InputError
from boltzdyn.systems import require_posix

Row = Annotated[
    str | None, typer.Option(help="A table's row, by its label; in metrics.csv, a line number.")
]
Column = Annotated[str | None, typer.Option(help="A table's column, by its heading.")]
Data = Annotated[Path | None, typer.Option(help="A folder with the study's own data files.")]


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
        require_posix("boltzdyn verify --recompute")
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
        for line in (*findings.problems, *findings.unrecorded, *findings.stale):
            print(line)
        if findings.absent:
            print(f"not here: {findings.absent}")
        faults = len(findings.problems) + len(findings.unrecorded) + strict * len(findings.stale)
        verdict = f"{faults or 'no'} fault{'s' * (faults != 1)}"
        print(f"{folder}: {findings.checked} files checked, {verdict}.")
        failed |= faults > 0
    if benchmarks.is_table(table := path / benchmarks.TABLE) and benchmarks.has_changed(table):
        print(f"changed: {table}")
        failed = True
    raise typer.Exit(int(failed))


def explain(
    file: Annotated[Path, typer.Argument(help="A figure, a table or any other result.")],
    row: Row = None,
    column: Column = None,
    commands: Annotated[bool, typer.Option(help="Show each job's command.")] = False,
) -> None:
    """Say what a result is, and print the chain of jobs from it back to the raw data."""
    from boltzdyn.provenance.explain import explain as chain

    print(*chain(file, row, column, commands), sep="\n")


def diff(
    one: Annotated[str, typer.Argument(help="A run's key or folder, or a study's folder.")],
    other: Annotated[str, typer.Argument(help="Likewise.")],
    results: Annotated[Path, typer.Option(help="Where to look keys up.")] = Path("results"),
) -> None:
    """Tell which parameters, code, packages and metrics differ between two runs."""
    from boltzdyn.provenance.diff import diff as differences

    print(*differences(one, other, results), sep="\n")


def export(
    study: Annotated[Path, typer.Argument(help="A study's folder.")],
    out: Annotated[Path, typer.Option(help="A new folder, or a .zip file.")],
    licence: Annotated[
        str | None,
        typer.Option(help="Of the results and data: an SPDX identifier, or a web address."),
    ] = None,
    data: Data = None,
) -> None:
    """Package a study as a Workflow Run RO-Crate."""
    from boltzdyn.provenance.crate import export as write_crate

    write_crate(study, out, licence, data)
    print(f"The crate is in {out}")


def reproduce(
    file: Annotated[Path, typer.Argument(help="A study's table, figure or metrics.csv.")],
    row: Row = None,
    column: Column = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only state the cost.")] = False,
    cores: Annotated[
        int | None, typer.Option(min=1, help="How many to use; by default all.")
    ] = None,
    data: Data = None,
    results: Annotated[
        Path | None,
        typer.Option(help="Where to keep the jobs; by default the results folder that holds FILE."),
    ] = None,
) -> None:
    """Compute a result again from the raw data, and compare. Exits with 1 if it differs."""
    require_posix("boltzdyn reproduce")
    from boltzdyn.studies.reproduce import reproduce as compute_again

    def say(line: str) -> None:
        print(line, flush=True)

    agrees = compute_again(
        file, row, column, say, dry_run=dry_run, cores=cores, data=data, results=results
    )
    raise typer.Exit(int(agrees is False))
