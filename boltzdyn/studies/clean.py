"""Freeing the store of what no study and no running job uses."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from boltzdyn import storage
from boltzdyn.errors import InputError
from boltzdyn.locks import try_lock
from boltzdyn.provenance.archive import Archive, key_in, study_folders
from boltzdyn.provenance.records import STATE, STORE, SUFFIX, readable_records
from boltzdyn.studies.jobs import OUTPUTS

PLAN = f"{STATE}/plan.json"  # in a study's folder


@dataclass(frozen=True)
class Freed:
    key: str
    stage: str
    size: int  # bytes


def note_plan(folder: Path, keys: Iterable[str]) -> None:
    """Until a study has collected its results, only this says what it uses."""
    storage.write_json(folder / PLAN, "plan", {"keys": list(keys)})


def clean(results: Path, dry_run: bool = False) -> list[Freed]:
    """Remove the unused entries. Any file of the user's among them stays."""
    if not (results / STORE).is_dir():
        raise InputError(f"There is no store in {results}. Name its folder with --results.")
    entries = [
        p for p in sorted((results / STORE).iterdir()) if re.fullmatch("[0-9a-f]{16}", p.name)
    ]
    freed = []
    with ExitStack() as held:
        # No study can start meanwhile; one that is running has noted its plan.
        if lock := try_lock(results / STATE / "workflow.lock"):
            held.enter_context(lock)
        used = {key for folder in study_folders(results) for key in _keys_of(folder)}
        used |= {key for entry in entries for key in _keys_in_use(entry)}
        for entry in entries:
            if entry.name not in used and not entry.is_symlink() and (files := _own_files(entry)):
                stage = next((record.stage for record in readable_records(entry)), "unfinished")
                freed.append(Freed(entry.name, stage, sum(path.stat().st_size for path in files)))
                if not dry_run:
                    _remove(entry, files)
    return freed


def _keys_of(folder: Path) -> set[str]:
    """A study whose needs cannot be read stops the cleaning, with an error."""
    keys = set(Archive(folder).lineage)
    if (folder / PLAN).exists():
        keys |= set(storage.read_json(folder / PLAN, "plan")["keys"])
    elif not keys and any(folder.glob(f"*{SUFFIX}")):
        raise InputError(f"{folder} has lost its lineage. Run that study again, or remove it.")
    return keys


def _keys_in_use(entry: Path) -> Iterator[str]:
    """An entry's own key and its inputs', if its job is running."""
    for path in (entry / STATE).glob("*.lock"):
        if lock := try_lock(path):
            with lock:
                continue
        yield entry.name
        with suppress(InputError):
            inputs = storage.read_json(path.with_suffix(".reads"), "reads")["inputs"]
            yield from (key_in(name) for names in inputs.values() for name in names)


def _own_files(entry: Path) -> list[Path]:
    """With the record first, as a job without one counts as not done."""
    names = [name for record in readable_records(entry) for name in record.outputs]
    names += [name for outputs in OUTPUTS.values() for name in outputs]
    patterns = f"*{SUFFIX}", *dict.fromkeys(names), "checkpoint*.npz", ".*.partial", f"{STATE}/*"
    return [path for pattern in patterns for path in entry.glob(pattern) if path.is_file()]


def _remove(entry: Path, files: list[Path]) -> None:
    for path in files:
        path.unlink(missing_ok=True)
    shutil.rmtree(entry / STATE, ignore_errors=True)
    with suppress(OSError):  # unless it holds a file of the user's
        entry.rmdir()
