"""Which jobs have to run. That follows from keys, records and hashes, never from files' times."""

from contextlib import suppress
from pathlib import Path

from boltzdyn import storage
from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.provenance.archive import key_in
from boltzdyn.provenance.records import STATE, Record, file_hash
from boltzdyn.studies.jobs import Job
from boltzdyn.studies.plan import Plan


class FileHashes:
    """Hashes that are kept for as long as the system says that nothing has touched their files."""

    def __init__(self, results: Path) -> None:
        self.results, self._path = results, results / STATE / "hashes.json"
        self._known: dict[str, list[int | str]] = {}
        self._has_news = False
        with suppress(InputError, KeyError):
            self._known = storage.read_json(self._path, "hashes")["files"]

    def of(self, name: str) -> str | None:
        """None for a file that cannot be read."""
        with suppress(OSError, InputError):
            status = (self.results / name).stat()
            stamp: list[int | str] = [status.st_ino, status.st_size, status.st_ctime_ns]
            if self._known.get(name, [])[:-1] != stamp:
                self._known[name], self._has_news = [*stamp, file_hash(self.results / name)], True
            return str(self._known[name][-1])
        return None

    def save(self) -> None:
        if self._has_news:
            with suppress(BoltzdynError):  # it only saves time
                storage.write_json(self._path, "hashes", {"files": self._known})


def pending_jobs(plan: Plan, results: Path) -> dict[str, Job]:
    """By their keys: those with a missing or damaged file, or with inputs that will change."""
    hashes, pending = FileHashes(results), dict[str, Job]()
    outputs: dict[str, dict[str, str]] = {}  # of the jobs that will not run

    def is_current(job: Job, record: Record) -> bool:
        if record.key != job.key or record.outputs.keys() != set(job.outputs):
            return False
        if any(hashes.of(f"{job.folder}/{name}") != sha for name, sha in record.outputs.items()):
            return False
        read = record.input_hashes
        if job.stage == "train":  # data that is about to be remade should come out the same
            choice = record.inputs.get("choice", {})
            read = {n: sha for n, sha in read.items() if key_in(n) not in pending or n in choice}
        makers = {name: key_in(name) or plan.collect.key for name in read}
        return all(outputs.get(makers[n], {}).get(Path(n).name) == read[n] for n in read)

    for job in plan.jobs:
        pending[job.key] = job
        with suppress(InputError):
            if is_current(job, record := Record.read(results / job.folder / job.record)):
                outputs[pending.pop(job.key).key] = record.outputs
    hashes.save()
    return pending
