"""A crate's files and jobs, in the terms of the Workflow Run RO-Crate profile."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from rocrate.model import ContextEntity
from rocrate.rocrate import ROCrate

from boltzdyn import storage
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.code import digest
from boltzdyn.provenance.crate_study import PortableStudy
from boltzdyn.provenance.environment import PIPELINE_ROOT
from boltzdyn.provenance.records import STORE, SUFFIX, Record, file_hash, records_in
from boltzdyn.provenance.verify import describe_commit

PROFILES = {
    "https://w3id.org/ro/wfrun/process/0.5": "Process Run Crate",
    "https://w3id.org/ro/wfrun/workflow/0.5": "Workflow Run Crate",
    "https://w3id.org/workflowhub/workflow-ro-crate/1.0": "Workflow RO-Crate",
}
TERMS = "https://w3id.org/ro/terms/workflow-run/context"  # defines sha256
SPDX = "https://spdx.org/licenses/"

# Not config.yaml and workflow/profiles, in which users write their folders and accounts.
WORKFLOW_PARTS = (
    "profiles/default/config.yaml",
    "workflow/Snakefile",
    "workflow/rules/*.smk",
    "workflow/report/*.rst",
    "envs/*.yaml",
    "envs/*.txt",
)

# Not `mimetypes`, whose answers differ between machines, and which takes .smk for a video.
MEDIA_TYPES = {
    ".bmp": "image/bmp",
    ".csv": "text/csv",
    ".gif": "image/gif",
    ".gz": "application/gzip",
    ".html": "text/html",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".json": "application/json",
    ".mat": "application/x-matlab-data",
    ".md": "text/markdown",
    ".npz": "application/zip",
    ".parquet": "application/vnd.apache.parquet",
    ".pdf": "application/pdf",
    ".png": "image/png",
    ".rst": "text/x-rst",
    ".smk": "text/plain",
    ".svg": "image/svg+xml",
    ".tex": "text/x-tex",
    ".tif": "image/tiff",
    ".tiff": "image/tiff",
    ".tsv": "text/tab-separated-values",
    ".txt": "text/plain",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".yaml": "application/yaml",
    ".zip": "application/zip",
    "Snakefile": "text/plain",
}


class Description:
    """One action for the whole study, and one for each of its jobs."""

    def __init__(self, archive: Archive, study: PortableStudy, scratch: Path) -> None:
        self.archive, self.study, self.scratch = archive, study, scratch
        self.crate = ROCrate(version="1.1")  # the version that these profiles extend
        self.crate.metadata.extra_contexts.append(TERMS)

    def build(self, readme: str, licence: str | None, stale: bool) -> Any:
        own = records_in(self.archive.folder)
        records = list(self.archive.upstream(own))[::-1]
        data = {place: self._add_data(source, place) for place, source in self.study.data.items()}
        jobs = [self._job(record, data) for record in records]
        workflow = self._workflow()
        settings = [self._add_text(text, place) for place, text in self.study.texts().items()]
        results = [self._file(record, name) for record in own for name in record.outputs]
        files = [file for members in data.values() for file in members]
        workflow["input"] = [self._parameter("study", settings[:1])]
        if files:
            workflow.append_to("input", self._parameter("data", files, multipleValues="True"))
        workflow["output"] = [self._parameter("results", results, multipleValues="True")]
        run = self.crate.add_action(
            workflow,
            f"#run-{digest([(record.key, record.started) for record in records])}",
            [*settings, *files],
            results,
            {"name": f"The study {self.study.name}", **_times(records)},
        )

        root = self.crate.root_dataset
        root["name"] = self.study.content["title"]
        root["description"] = " ".join(self._summary(stale))
        root["license"] = self._licence(licence)
        root["mentions"] = [run, *jobs]
        root["conformsTo"] = [
            self._entity(address, "CreativeWork", name=name, version=address.rpartition("/")[2])
            for address, name in PROFILES.items()
        ]
        self._add_text(readme, "README.md")["about"] = root
        return self.crate

    def _summary(self, stale: bool) -> Iterable[str]:
        name = self.study.name
        yield f"The boltzdyn study {name}, with the record of every job behind its results."
        if not self.archive.has_store:
            yield "Its prepared data and models are known by their hashes, and are not included."
        if stale:
            yield "Its jobs ran other code than that from which the workflow here was exported."

    def _licence(self, address: str | None) -> Any:
        if address:
            return self._entity(address, "CreativeWork", name=address.removeprefix(SPDX))
        return self._entity(
            "#no-licence",
            "CreativeWork",
            name="No licence stated",
            description="No licence is stated for the results or the data. Ask their owner.",
        )

    def _entity(self, identifier: str, kind: str, **properties: Any) -> Any:
        return self.crate.get(identifier) or self.crate.add(
            ContextEntity(self.crate, identifier, {"@type": kind, **properties})
        )

    def _add_file(self, source: Path, place: str) -> Any:
        return self.crate.get(quote(place)) or self.crate.add_file(
            source, place, properties=_facts(source, place)
        )

    def _add_text(self, text: str, place: str) -> Any:
        storage.write_text(self.scratch / place, text)
        return self._add_file(self.scratch / place, place)

    def _add_data(self, source: Path, place: str) -> list[Any]:
        if not source.is_dir():
            return [self._add_file(source, place)]
        return [
            self._add_file(member, f"{place}/{member.relative_to(source).as_posix()}")
            for member in sorted(source.rglob("*"))
            if member.is_file()
        ]

    def _workflow(self) -> Any:
        source = PIPELINE_ROOT / "Snakefile"
        facts = _facts(source, source.name) | {"name": "The boltzdyn pipeline"}
        workflow = self.crate.add_workflow(
            source, source.name, properties=facts, main=True, lang="snakemake"
        )
        parts = [
            self._add_file(path, path.relative_to(PIPELINE_ROOT).as_posix())
            for pattern in WORKFLOW_PARTS
            for path in sorted(PIPELINE_ROOT.glob(pattern))
        ]
        workflow["hasPart"] = parts
        for file in (workflow, *parts):
            file["license"] = self._licence(f"{SPDX}MIT")
        return workflow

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
        folder = f"{STORE}/{maker.key}" if stored else self.study.name
        place = f"results/{folder}/{name}"
        if stored and not self.archive.has_store:
            return self._entity(f"#{place}", "CreativeWork", name=name, sha256=maker.outputs[name])
        source = (self.archive.results / folder if stored else self.archive.folder) / name
        return self._add_file(source, place)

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

    def _job(self, record: Record, data: dict[str, list[Any]]) -> Any:
        makers = {name: self.archive.maker(name) for name in record.input_hashes}
        used = [self._file(maker, Path(name).name) for name, maker in makers.items() if maker]
        used += [file for place in self.study.read_by(record) for file in data[place]]
        action = self.crate.add_action(
            self._software(record),
            f"#job-{record.key}",
            used,
            [self._file(record, name) for name in record.outputs],
            {"name": record.name, "description": record.command, **_times([record])},
        )
        if self.archive.has_store or record.key not in self.archive.lineage:
            self._file(record, record.name + SUFFIX)["about"] = action
        return action


def _facts(source: Path, place: str) -> dict[str, str]:
    path = PurePosixPath(place)
    media_type = MEDIA_TYPES.get(path.suffix.lower() or path.name, "application/octet-stream")
    return {
        "name": path.name,
        "sha256": file_hash(source),
        "contentSize": str(source.stat().st_size),
        "encodingFormat": media_type,
    }


def _times(records: list[Record]) -> dict[str, str]:
    starts = [datetime.fromisoformat(record.started) for record in records]
    ends = [start + timedelta(seconds=r.seconds) for start, r in zip(starts, records, strict=True)]
    return {
        "startTime": min(starts).isoformat(timespec="seconds"),
        "endTime": max(ends).isoformat(timespec="seconds"),
    }
