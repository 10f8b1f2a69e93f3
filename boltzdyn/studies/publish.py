"""Publishing a study's folder, and drawing published studies again from their numbers."""

import argparse
import shutil
import sys
from pathlib import Path

from boltzdyn import storage
from boltzdyn.errors import BoltzdynError
from boltzdyn.provenance.archive import study_folders
from boltzdyn.provenance.records import PUBLISHED, STATE, SUFFIX, Record
from boltzdyn.provenance.verify import verify
from boltzdyn.studies.plan import drawing
from boltzdyn.studies.run import run


def publish(results: Path, study: str) -> None:
    """Replace the published copy of a study by its present results, if those are sound."""
    if problems := verify(results / study).problems:
        raise BoltzdynError("\n".join([f"{results / study} does not verify:", *problems]))
    target = results / PUBLISHED / study
    draft = target.with_name(f".{study}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(results / study, draft, ignore=shutil.ignore_patterns(STATE))
    shutil.rmtree(target, ignore_errors=True)
    draft.rename(target)
    print(f"Published {target}", file=sys.stderr)


def redraw(results: Path) -> None:
    """Draw every exhibit of every published study with today's code. Nothing is trained."""
    for folder in study_folders(results / PUBLISHED):
        numbers = Record.read(folder / f"collect{SUFFIX}").key
        for exhibit in storage.read_json(folder / "study.json", "study")["exhibits"]:
            run(drawing(exhibit, f"{PUBLISHED}/{folder.name}", numbers), results, again=True)
        shutil.rmtree(folder / STATE)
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
