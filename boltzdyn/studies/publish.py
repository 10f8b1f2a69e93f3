"""Publishing a study's folder, and drawing published studies again from their numbers."""

import argparse
import shutil
import sys
from pathlib import Path

from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.provenance.archive import study_folders
from boltzdyn.provenance.records import PUBLISHED, STATE, SUFFIX, Record, readable_records
from boltzdyn.provenance.study_file import exhibits_of, read_study
from boltzdyn.provenance.verify import verify
from boltzdyn.studies import ownership
from boltzdyn.studies.plan import drawing
from boltzdyn.studies.run import run


def publish(results: Path, study: str) -> None:
    """Replace the published copy of a study by its present results, if those are sound.

    Only files that a record lists are copied or removed, so notes beside them stay as they are.
    """
    source, folder = results / study, f"{PUBLISHED}/{study}"
    if problems := verify(source).problems:
        raise BoltzdynError("\n".join([f"{source} does not verify:", *problems]))
    marks, target = ownership.owners(results).get(study, []), results / folder
    ownership.check_owner(results, folder, read_study(source), marks)
    old, new = _recorded(target), _recorded(source)
    for name in (name for name in new if name not in old and (target / name).exists()):
        if (target / name).read_bytes() != (source / name).read_bytes():
            raise InputError(f"{target / name} is no result, and would be replaced. Move it first.")
    shutil.rmtree(draft := results / STATE / f"{study}.publishing", ignore_errors=True)
    try:
        draft.mkdir(parents=True)
        for name in new:
            shutil.copy2(source / name, draft / name)
        target.mkdir(parents=True, exist_ok=True)
        for name in (name for name in old if name not in new):
            (target / name).unlink(missing_ok=True)
        for name in new:
            shutil.move(draft / name, target / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    ownership.claim(results, folder, marks)
    print(f"Published {target}", file=sys.stderr)


def _recorded(folder: Path) -> list[str]:
    return [name for r in readable_records(folder) for name in (*r.outputs, r.name + SUFFIX)]


def redraw(results: Path) -> None:
    """Draw every exhibit of every published study with today's code. Nothing is trained."""
    for folder in study_folders(results / PUBLISHED):
        numbers = Record.read(folder / f"collect{SUFFIX}").key
        drawn = {record.name: record.parameters for record in readable_records(folder)}
        for stem, (kind, options) in exhibits_of(read_study(folder)).items():
            options = drawn.get(stem, {}).get("options", options)  # with their defaults
            job = drawing(stem, kind, options, f"{PUBLISHED}/{folder.name}", numbers)
            run(job, results, again=True)
        shutil.rmtree(folder / STATE, ignore_errors=True)
        print(f"Redrew {folder}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=Path("results"))
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--study", help="publish this study")
    action.add_argument("--redraw", action="store_true")
    given = parser.parse_args()
    try:
        if given.redraw:
            redraw(given.results)
        else:
            publish(given.results, given.study)
    except (BoltzdynError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
