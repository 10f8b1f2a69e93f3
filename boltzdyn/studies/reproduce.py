"""Computing a study's result again from the raw data with today's code, and comparing the two."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import joblib
import pandas as pd

from boltzdyn import caches
from boltzdyn.errors import InputError
from boltzdyn.provenance import benchmarks
from boltzdyn.provenance.explain import WITHOUT_RESULTS, counted, headline
from boltzdyn.provenance.records import Record, file_hash
from boltzdyn.provenance.selection import METRICS, Selection, is_quoted, read_rows, select
from boltzdyn.provenance.verify import describe_commit
from boltzdyn.studies import reproduce_compare as compare
from boltzdyn.studies import reproduce_numbers as numbers
from boltzdyn.studies.jobs import Job
from boltzdyn.studies.recompute import (
    NUMBER_TOLERANCE,
    PICTURES,
    TRAINING_TOLERANCE,
    differences,
    recorded_job,
)
from boltzdyn.studies.reproduce_compare import Compared
from boltzdyn.studies.reproduce_jobs import (
    choose_results,
    describe_cost,
    pending_jobs,
    run_jobs,
    stored_record,
)
from boltzdyn.studies.reproduce_plan import Replanned, find_files, replan

MOST_SHOWN = 20  # values
TIMING = "Timings depend on the machine, and are not compared."

Cells = list[tuple[str, str]]  # rows and columns


def reproduce(
    path: Path,
    row: str | None = None,
    column: str | None = None,
    say: Callable[[str], None] = print,
    *,
    dry_run: bool = False,
    cores: int | None = None,
    data: Path | None = None,
    results: Path | None = None,
) -> bool | None:
    """Whether the result agrees; None after a dry run."""
    selection, study = _select(path, row, column), path.parent
    if data is not None and not data.is_dir():
        raise InputError(f"There is no folder {data}, which --data names.")
    if not _is_intact(selection, say):
        return False
    say(headline(selection))
    with tempfile.TemporaryDirectory(prefix="boltzdyn-") as name:
        scratch, exhibit, cells, runs = Path(name), None, Cells(), selection.runs
        caches.make_writable(scratch / "cache")
        if selection.record.stage == "draw":
            exhibit = recorded_job(selection.record, path, study.name)
        if exhibit and selection.record.cells:
            cells = _measured_cells(selection, exhibit, scratch)
        elif exhibit and not _shows_runs(selection, exhibit, scratch):
            runs = []

        replanned = replan(selection, runs)
        results = choose_results(selection.archive, replanned, results)
        pending = pending_jobs(replanned.jobs, results)
        say(describe_cost(replanned, pending, results) if runs else "It needs no run.")
        if dry_run:
            return None
        files = find_files(replanned.plan, pending, selection.archive, data)
        run_jobs(pending, replanned.records, results, files, cores or joblib.cpu_count(), say)

        folder = scratch / "spliced"
        if runs:
            fresh = numbers.collect(replanned, results, scratch / "fresh")
            numbers.spliced(study, fresh, replanned.pairs, folder)
        else:
            numbers.copied(study, folder)
        reasons = set(_differences(replanned, results))
        redrawn = numbers.draw(exhibit, folder) if exhibit else None
        if redrawn:
            reasons.update(differences(selection.record, redrawn))
        tolerances = {
            old["run"]: _tolerance(old["run"], selection) if reasons else 0.0
            for old, _ in replanned.pairs
        }
        compared = list(_compare(selection, cells, folder, redrawn, tolerances, bool(reasons)))
        if path.suffix in PICTURES and runs:  # much can change in a plot within its tolerance
            behind = list(compare.metrics(study, folder, tolerances))
            agreeing = sum(value.agrees for value in behind)
            say(f"Of the study's {len(behind)} values in {METRICS}, {agreeing} agree.")
    if not compared:
        raise InputError(f"{selection.place} holds no value that today's code could compare.")
    for line in _report(selection, replanned, compared, sorted(reasons), tolerances):
        say(line)
    return all(value.agrees for value in compared)


def _select(path: Path, row: str | None, column: str | None) -> Selection:
    if benchmarks.is_table(path):
        raise InputError(
            f"{path} holds benchmarks. {TIMING} `boltzdyn explain` has their commands."
        )
    selection = select(path, row, column)
    if selection.collected is None:
        raise InputError(f"{path} is in the store. Check it with `boltzdyn verify --recompute`.")
    if path.name in WITHOUT_RESULTS:
        raise InputError(f"{path} holds no results. Give a table, a figure or {METRICS}.")
    is_empty = column and selection.record.cells and not selection.values.get(column)
    if row is not None and (is_empty or not selection.runs):
        raise InputError(selection.why_unmeasured())
    if path.name == METRICS and row is not None:
        if column not in (None, "value", "stderr"):
            raise InputError(f"The column {column!r} is a label. Choose from: value, stderr.")
        if selection.values["metric"] in numbers.TIMINGS:
            raise InputError(f"{headline(selection)} {TIMING}")
    return selection


def _is_intact(selection: Selection, say: Callable[[str], None]) -> bool:
    """A changed file is judged as it stands, unless its values are read from another file."""
    path, record = selection.path, selection.record
    read = path.with_suffix({".pdf": ".png"}.get(path.suffix, path.suffix))
    if record.cells or path.stem == "metrics":
        read = path.with_suffix(".csv")
    for own in dict.fromkeys([path, read]):
        if file_hash(own) != record.outputs.get(own.name):
            say(f"{own} has changed since it was recorded.")
            if read != path:
                return False
    return True


def _measured_cells(selection: Selection, exhibit: Job, scratch: Path) -> Cells:
    """A cell holds a timing if it changes with the timings: only the drawing knows."""
    study, record = selection.path.parent, selection.record
    cells = [
        (row, column)
        for row, columns in record.cells.items()
        for column, runs in columns.items()
        if runs and not is_quoted(column) and selection.row in (None, row)
        if selection.column in (None, column)
    ]

    def slower(table: pd.DataFrame) -> pd.DataFrame:
        is_timing = table["metric"].isin(numbers.TIMINGS)
        return table.assign(value=table["value"].mask(is_timing, 3 * table["value"] + 1000))

    def values(folder: Path, drawn: Record) -> list[str | None]:
        rows = read_rows(folder, drawn)
        return [rows.get(row, {}).get(column) for row, column in cells]

    folder = numbers.altered(study, scratch / "slower", slower)
    slow, usual = values(folder, numbers.draw(exhibit, folder)), values(study, record)
    if slow != usual:  # either by the timings, or because today's code draws it otherwise
        folder = numbers.copied(study, scratch / "same")
        usual = values(folder, numbers.draw(exhibit, folder))
    if None in usual:
        row, column = cells[usual.index(None)]
        raise InputError(
            f"Today's code draws {selection.path.name} without the row {row!r} or the column "
            f"{column!r}. Reproduce a line of {METRICS}, or check out {describe_commit(record)}."
        )
    measured = [cell for cell, one, other in zip(cells, usual, slow, strict=True) if one == other]
    if not measured:
        raise InputError(TIMING if cells else selection.why_unmeasured())
    return measured


def _shows_runs(selection: Selection, exhibit: Job, scratch: Path) -> bool:
    """A diagram comes out the same without any run."""
    study = selection.path.parent
    empty = numbers.altered(study, scratch / "empty", lambda table: table[:0])
    try:
        without = numbers.draw(exhibit, empty)
    except Exception:  # a drawing need not cope with that
        return True
    return without.outputs != numbers.draw(exhibit, numbers.copied(study, scratch / "same")).outputs


def _differences(replanned: Replanned, results: Path) -> Iterator[str]:
    for job in replanned.jobs:
        old, new = replanned.records.get(job.key), stored_record(job, results)
        yield from differences(old, new) if old and new else ["code"]


def _tolerance(run: str, selection: Selection) -> float:
    """Training amplifies rounding, and a closed-form fit does not."""
    record: Record | None = selection.archive.stored(run)
    fits = record.parameters.get("candidates", [record.parameters]) if record else [{}]
    is_exact = all(fit.get("rule") == "closed-form" for fit in fits)
    return NUMBER_TOLERANCE if is_exact else TRAINING_TOLERANCE


def _compare(
    selection: Selection,
    cells: Cells,
    folder: Path,
    redrawn: Record | None,
    tolerances: compare.Tolerances,
    lenient: bool,
) -> Iterator[Compared]:
    path = selection.path
    if cells and redrawn:
        yield from compare.cells(selection, cells, folder, redrawn, tolerances)
    elif path.suffix in PICTURES:
        yield compare.picture(path, folder, exact=not lenient)
    elif selection.record.stage == "draw":  # a caption, or a plugin's own kind of file
        old, new = (f"hash {file_hash(own)[:12]}" for own in (path, folder / path.name))
        yield Compared("the file", old, new, old == new)
    elif path.stem == "metrics":
        line = int(selection.row) if selection.row else None
        yield from compare.metrics(
            path.parent, folder, tolerances, line, selection.column or "value"
        )
    else:
        yield from compare.arrays(path, folder, tolerances)


def _report(
    selection: Selection,
    replanned: Replanned,
    compared: list[Compared],
    reasons: list[str],
    tolerances: compare.Tolerances,
) -> Iterator[str]:
    ordered = sorted(compared, key=lambda value: (value.agrees, value.is_same))
    for value in ordered[:MOST_SHOWN]:
        verdict = "the same" if value.is_same else "close" if value.agrees else "DIFFERENT"
        both = f"recorded {value.recorded}, reproduced {value.reproduced}"
        yield f"    {value.name}: {both} ({verdict})"
    if len(ordered) > MOST_SHOWN:
        yield f"    and {len(ordered) - MOST_SHOWN} more"

    shares = " or ".join(f"{100 * share:g} %" for share in sorted(set(tolerances.values())))
    size = "" if selection.path.suffix in PICTURES else f" of {shares}"
    tolerance = f"the tolerance{size} for other {' and '.join(reasons)}"
    wrong = sum(not value.agrees for value in compared)
    if all(value.is_same for value in compared):
        yield f"It agrees: {counted(len(compared), 'value')} came out the same."
    elif not wrong:
        yield f"It agrees, within {tolerance}."
    else:
        some = f" in {wrong} of {len(compared)} values" * (len(compared) > 1)
        how = f"beyond {tolerance}" if reasons else "with the same code, machine and threads"
        made = [r for r in replanned.records.values() if r.stage in ("train", "evaluate")]
        commit = " and ".join(sorted(set(map(describe_commit, made or [selection.record]))))
        yield f"It differs{some}, {how}. It was recorded at {commit}."
