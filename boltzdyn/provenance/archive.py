"""The records around one folder of results, on disk or in its lineage."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from boltzdyn.errors import InputError
from boltzdyn.provenance.lineage import read_lineage
from boltzdyn.provenance.records import LINEAGE, PUBLISHED, STORE, Record, record_of, records_in


class Archive:
    """A study's folder, published or not, or a folder of the store."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}.")
        self.folder, whole = folder, folder.resolve()
        self.results = whole.parents[1 if whole.parent.name in (STORE, PUBLISHED) else 0]
        # A store beside a published study is from another run, with bytes of its own.
        self.has_store = whole.parent.name != PUBLISHED and (self.results / STORE).is_dir()

    @cached_property
    def lineage(self) -> dict[str, Record]:
        path = self.folder / LINEAGE
        return read_lineage(path) if path.exists() else {}

    def stored(self, key: str) -> Record | None:
        """The record of a job in the store, as it was when this folder's results were made."""
        if key in self.lineage:
            return self.lineage[key]
        return next(iter(records_in(self.results / STORE / key)), None) if self.has_store else None

    def maker(self, name: str) -> Record | None:
        """The record of the job that made an input."""
        return self.stored(key_in(name)) if "/" in name else record_of(self.folder / name)

    def upstream(self, records: Iterable[Record]) -> Iterator[Record]:
        """These records and all that they were made from, each once and before its inputs."""
        seen: dict[str, Record] = {}

        def visit(record: Record | None) -> None:
            if record is not None and record.key not in seen:
                for name in reversed(record.input_hashes):
                    visit(self.maker(name))
                seen[record.key] = record

        for record in reversed(list(records)):
            visit(record)
        return reversed(seen.values())


def key_in(name: str) -> str:
    """The key in a path like `store/<key>/model.npz`."""
    return Path(name).parent.name


def study_folders(folder: Path) -> list[Path]:
    """The studies in a results folder, the published ones last."""
    found = [*sorted(folder.glob("*/")), *sorted(folder.glob(f"{PUBLISHED}/*/"))]
    skipped = (STORE, PUBLISHED, "logs")
    return [path for path in found if path.name not in skipped and not path.name.startswith(".")]
