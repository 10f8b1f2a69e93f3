"""Exporting a study as a Workflow Run RO-Crate (https://w3id.org/ro/wfrun/workflow/0.5).

The crate is laid out like a checkout, so `boltzdyn verify` and `snakemake` work inside it. Its
facts come from the records, which name no person, host or absolute path.
"""

import json
import mimetypes
import tempfile
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from rocrate.model import ContextEntity
from rocrate.rocrate import ROCrate

from boltzdyn import storage
from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.code import digest
from boltzdyn.provenance.environment import SOURCE_ROOT
from boltzdyn.provenance.records import STORE, SUFFIX, Record, file_hash, records_in
from boltzdyn.provenance.verify import describe_commit, verify

PROFILES = {
    "https://w3id.org/ro/wfrun/process/0.5": "Process Run Crate",
    "https://w3id.org/ro/wfrun/workflow/0.5": "Workflow Run Crate",
    "https://w3id.org/workflowhub/workflow-ro-crate/1.0": "Workflow RO-Crate",
}
TERMS = "https://w3id.org/ro/terms/workflow-run/context"  # defines sha256
LICENCE = "https://spdx.org/licenses/MIT"

# Not config.yaml and workflow/profiles, in which users write their folders and accounts.
WORKFLOW_PARTS = (
    "profiles/default/config.yaml",
    "workflow/rules/*.smk",
    "workflow/report/*.rst",
    "envs/*.yaml",
    "envs/*.txt",
)


def export(study: Path, out: Path) -> None:
    """Write a new folder or .zip file. It holds the study's part of the store, if there is one."""
    archive = Archive(study)
    if out.exists() or out.is_symlink():
        raise InputError(f"{out} exists already. Remove it, or choose another name.")
    if any(out.resolve().is_relative_to(p) for p in (study.resolve(), archive.results / STORE)):
        raise InputError(f"{out} would lie among the results. Choose a place outside them.")
    findings = verify(study)
    if findings.problems:
        raise BoltzdynError("\n".join([f"{study} does not verify:", *findings.problems]))
    if not (study / "study.json").is_file():
        raise InputError(f"{study} is not a study's folder, such as results/quick.")

    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
            crate = _Description(archive, Path(scratch)).build(findings.stale)
            draft = Path(scratch, "crate")
            (crate.write_zip if out.suffix.lower() == ".zip" else crate.write)(draft)
            draft.rename(out)
    except OSError as error:
        raise BoltzdynError(f"Cannot write {out}: {error.strerror or error}.") from error


class _Description:
    """One action for the whole study, and one for each of its jobs."""

    def __init__(self, archive: Archive, scratch: Path) -> None:
        self.archive, self.scratch = archive, scratch
        self.study = storage.read_json(archive.folder / "study.json", "study")
        self.name: str = self.study["name"]
        self.crate = ROCrate(version="1.1")  # the version that these profiles extend
        self.crate.metadata.extra_contexts.append(TERMS)

    def build(self, stale: list[str]) -> Any:
        own = records_in(self.archive.folder)
        records = list(self.archive.upstream(own))[::-1]
        jobs = [self._job(record) for record in records]
        workflow, settings = self._workflow(), self._settings()
        results = [self._file(record, name) for record in own for name in record.outputs]
        workflow["input"] = [self._parameter("study", settings[:1])]
        workflow["output"] = [self._parameter("results", results, multipleValues="True")]
        run = self.crate.add_action(
            workflow,
            f"#run-{digest([(record.key, record.started) for record in records])}",
            settings,
            results,
            {"name": f"The study {self.name}", **_times(records)},
        )

        root = self.crate.root_dataset
        root["name"] = self.study["title"]
        root["description"] = " ".join(self._summary(stale))
        root["license"] = self._entity(LICENCE, "CreativeWork", name="MIT License")
        root["mentions"] = [run, *jobs]
        root["conformsTo"] = [
            self._entity(address, "CreativeWork", name=name, version=address.rpartition("/")[2])
            for address, name in PROFILES.items()
        ]
        return self.crate

    def _summary(self, stale: list[str]) -> Iterable[str]:
        yield f"The boltzdyn study {self.name}, with the record of every job behind its results."
        if not self.archive.has_store:
            yield "Its data and models are known by their hashes, and are not included."
        if stale:
            yield "Its jobs ran other code than that from which the workflow here was exported."

    def _entity(self, identifier: str, kind: str, **properties: Any) -> Any:
        return self.crate.get(identifier) or self.crate.add(
            ContextEntity(self.crate, identifier, {"@type": kind, **properties})
        )

    def _add_file(self, source: Path, place: str) -> Any:
        properties = {
            "name": source.name,
            "sha256": file_hash(source),
            "contentSize": str(source.stat().st_size),
            "encodingFormat": mimetypes.guess_type(place)[0] or "application/octet-stream",
        }
        return self.crate.add_file(source, place, properties=properties)

    def _workflow(self) -> Any:
        installed = Path(__file__).parents[1] / "_pipeline"
        root = installed if installed.is_dir() else SOURCE_ROOT
        workflow = self.crate.add_workflow(
            root / "Snakefile", "Snakefile", main=True, lang="snakemake"
        )
        workflow["name"] = "The boltzdyn pipeline"
        workflow["hasPart"] = [
            self._add_file(path, path.relative_to(root).as_posix())
            for pattern in WORKFLOW_PARTS
            for path in sorted(root.glob(pattern))
        ]
        return workflow

    def _settings(self) -> list[Any]:
        """The study with every default filled in, and the configuration that chooses it."""
        given = {
            key: value
            for key, value in self.study.items()
            if key not in ("name", "diverged", "warnings")
        }
        place = f"workflow/studies/{self.name}.yaml"
        files = []
        for name, content in ((place, given), ("config.yaml", {"study": self.name})):
            storage.write_text(self.scratch / name, json.dumps(content, indent=1) + "\n")  # is YAML
            files.append(self._add_file(self.scratch / name, name))
        return files

    def _parameter(self, name: str, files: list[Any], **properties: str) -> Any:
        parameter = self._entity(
            f"#{name}", "FormalParameter", name=name, additionalType="File", **properties
        )
        for file in files:
            file["exampleOfWork"] = parameter
        return parameter

    def _file(self, maker: Record, name: str) -> Any:
        """One of a job's files; or, where the store is absent, what is known of it."""
        stored = maker.stage not in ("collect", "draw")
        folder = f"{STORE}/{maker.key}" if stored else self.name
        place = f"results/{folder}/{name}"
        if stored and not self.archive.has_store:
            return self._entity(f"#{place}", "CreativeWork", name=name, sha256=maker.outputs[name])
        source = (self.archive.results / folder if stored else self.archive.folder) / name
        return self.crate.get(place) or self._add_file(source, place)

    def _software(self, record: Record) -> Any:
        libraries = [
            self._entity(f"#{name}-{version}", "SoftwareApplication", name=name, version=version)
            for name, version in record.packages.items()
            if name != "boltzdyn"
        ]
        software = self._entity(
            f"#boltzdyn-{digest([record.git, record.packages])}",
            "SoftwareApplication",
            name="boltzdyn",
            version=record.packages.get("boltzdyn") or record.git["commit"] or record.code["hash"],
            description=f"boltzdyn at {describe_commit(record)}",
        )
        software["softwareRequirements"] = libraries
        return software

    def _job(self, record: Record) -> Any:
        makers = {name: self.archive.maker(name) for name in record.input_hashes}
        action = self.crate.add_action(
            self._software(record),
            f"#job-{record.key}",
            [self._file(maker, Path(name).name) for name, maker in makers.items() if maker],
            [self._file(record, name) for name in record.outputs],
            {"name": record.name, "description": record.command, **_times([record])},
        )
        if self.archive.has_store or record.key not in self.archive.lineage:
            self._file(record, record.name + SUFFIX)["about"] = action
        return action


def _times(records: list[Record]) -> dict[str, str]:
    starts = [datetime.fromisoformat(record.started) for record in records]
    ends = [start + timedelta(seconds=r.seconds) for start, r in zip(starts, records, strict=True)]
    return {
        "startTime": min(starts).isoformat(timespec="seconds"),
        "endTime": max(ends).isoformat(timespec="seconds"),
    }
