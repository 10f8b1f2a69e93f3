"""Checking files against their records, by hashes alone."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from boltzdyn.errors import InputError
from boltzdyn.provenance.archive import Archive, key_in
from boltzdyn.provenance.code import MissingCodeError, code_hash
from boltzdyn.provenance.records import LINEAGE, STATE, STORE, SUFFIX, Record, file_hash, locate
from boltzdyn.provenance.study_file import exhibits_of, read_study


@dataclass
class Findings:
    checked: int = 0
    problems: list[str] = field(default_factory=list)
    unrecorded: list[str] = field(default_factory=list)  # such as a user's notes; no result is hurt
    stale: list[str] = field(default_factory=list)
    absent: str | None = None  # what was not there to be checked, and need not be


def verify(folder: Path) -> Findings:
    """Check a folder and everything in the store that it was made from."""
    return _Check(Archive(folder)).run()


class _Check:
    def __init__(self, archive: Archive) -> None:
        self.archive, self.findings = archive, Findings()
        self.hash = cache(lambda path: file_hash(path) if path.is_file() else None)
        self.records: dict[str, Record] = {}

    def run(self) -> Findings:
        own = self._check_folder(self.archive.folder)
        if not (own or self.findings.problems or self.findings.unrecorded):
            raise InputError(f"{self.archive.folder} holds no results and no records.")
        self._check_exhibits(own)
        try:
            lineage = self.archive.lineage
        except InputError as error:
            self._add("damaged", self.archive.folder / LINEAGE, str(error))
            lineage = {}

        visited, pending = set[str](), _upstream_keys(own) | lineage.keys()
        while pending:
            key = pending.pop()
            visited.add(key)
            if self.archive.has_store:
                records = self._check_stored(key, lineage.get(key))
            else:
                records = [lineage[key]] if key in lineage else []
            self.records |= {record.key: record for record in records}
            pending |= _upstream_keys(records) - visited
        if not self.archive.has_store:
            self._check_lineage(lineage, visited)
        self._find_stale()
        self.findings.problems.sort()
        self.findings.unrecorded.sort()
        return self.findings

    def _add(self, kind: str, path: Path, detail: str = "") -> None:
        shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        lines = self.findings.unrecorded if kind == "unrecorded" else self.findings.problems
        lines.append(f"{kind}: {shown}" + (f" ({detail})" if detail else ""))

    def _check_folder(self, folder: Path) -> list[Record]:
        records, accounted = [], set()
        for path in sorted(folder.glob(f"*{SUFFIX}")):
            accounted.add(path)
            try:
                records.append(Record.read(path))
            except InputError as error:
                self._add("damaged", path, str(error))
        for record in records:
            self.records[record.key] = record
            other_inputs = self._other_inputs(record, folder)
            for name, expected in record.outputs.items():
                accounted.add(path := folder / name)
                self.findings.checked += 1
                if self.hash(path) != expected:
                    self._add("missing" if self.hash(path) is None else "changed", path)
                if other_inputs:
                    self._add("made from other inputs", path, ", ".join(other_inputs))
        if folder.parent.name == STORE:  # no result, though a killed job may leave one behind
            accounted.update(folder.glob("checkpoint*.npz"))
        for path in folder.rglob("*"):
            if path.is_file() and path not in accounted and not path.is_relative_to(folder / STATE):
                self._add("unrecorded", path)
        return records

    def _other_inputs(self, record: Record, folder: Path) -> list[str]:
        """The inputs that are there, but are not the ones that the job read."""
        return [
            name
            for name, expected in record.input_hashes.items()
            if self.archive.has_store or "/" not in name
            if self.hash(locate(name, folder, self.archive.results)) not in (expected, None)
        ]

    def _check_stored(self, key: str, remembered: Record | None) -> list[Record]:
        folder = self.archive.results / STORE / key
        records = self._check_folder(folder)
        if not any(folder.glob(f"*{SUFFIX}")):
            names = [remembered.name + SUFFIX, *remembered.outputs] if remembered else [""]
            for name in names:
                if not (folder / name).is_file():
                    self._add("missing", folder / name)
        return records

    def _check_exhibits(self, records: list[Record]) -> None:
        """Notice a result that has gone together with its record."""
        folder = self.archive.folder
        if not any(record.stage in ("collect", "draw") for record in records):
            return
        try:
            wanted = list(exhibits_of(read_study(folder)))
        except (
            InputError,
            KeyError,
            TypeError,
            ValueError,
        ):  # reported as a file that is missing or changed
            wanted = []
        for name in ("collect", *wanted):
            if not (folder / (name + SUFFIX)).exists():
                self._add("missing", folder / (name + SUFFIX))

    def _check_lineage(self, lineage: dict[str, Record], keys: set[str]) -> None:
        """Without the store, check that the records at least agree with each other."""
        for record in self.records.values():
            for name, expected in record.input_hashes.items():
                maker = lineage.get(key_in(name))
                if "/" in name and (
                    maker is None or maker.outputs.get(Path(name).name) != expected
                ):
                    detail = f"no record there gives the {name} that {record.name} read"
                    self._add("broken lineage", self.archive.folder / LINEAGE, detail)
        files = Counter(name for key in keys & lineage.keys() for name in lineage[key].outputs)
        if files:
            listing = ", ".join(f"{count} {name}" for name, count in sorted(files.items()))
            self.findings.absent = f"the store's files, known by their records alone: {listing}"

    def _find_stale(self) -> None:
        stale = Counter(
            (record.name, describe_commit(record))
            for record in self.records.values()
            if _todays_hash(tuple(record.code["roots"])) != record.code["hash"]
        )
        self.findings.stale = [
            f"stale: {count} × {name}, made by other code than today's, at {commit}"
            for (name, commit), count in sorted(stale.items())
        ]


def _todays_hash(roots: tuple[str, ...]) -> str | None:
    try:
        return code_hash(roots)
    except MissingCodeError:
        return None


def _upstream_keys(records: list[Record]) -> set[str]:
    return {key_in(name) for record in records for name in record.input_hashes if "/" in name}


def describe_commit(record: Record) -> str:
    if record.git["commit"] is None:
        return f"version {record.packages.get('boltzdyn')}, outside a checkout"
    return f"commit {record.git['commit'][:12]}" + (" with changes" if record.git["dirty"] else "")
