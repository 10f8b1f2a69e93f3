"""A crate's README: what it holds, and how to check it and run it again."""

import re
from collections.abc import Iterator

from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.crate_study import FOLDER, PortableStudy
from boltzdyn.provenance.environment import git_state, package_versions
from boltzdyn.provenance.records import Record, records_in

OURS = "boltzdyn", "boltzdyn_kernels"


def readme(archive: Archive, study: PortableStudy, licence: str | None, stale: bool) -> str:
    records = list(archive.upstream(records_in(archive.folder)))
    paragraphs = [
        f"# {_plain(study.content['title'])}",
        *_contents(study, archive.has_store),
        "## Checking it and running it again",
        *_instructions(study, records, archive.has_store),
        "## Software",
        *_software(records, stale),
        "## Licence",
        f"The results and the data are under the licence at <{licence}>."
        if licence
        else "No licence is stated for the results or the data. Ask their owner about reuse.",
        "The files of boltzdyn's workflow (`Snakefile`, `workflow/`, `profiles/` and `envs/`) are "
        "under the MIT licence.",
    ]
    if any(record.parameters.get("files") for record in records if record.stage == "prepare"):
        paragraphs.append("Public data sets stay under the terms of those who published them.")
    return "\n\n".join(paragraphs) + "\n"


def _contents(study: PortableStudy, has_store: bool) -> Iterator[str]:
    yield (
        f"This is the study `{study.name}`, run with boltzdyn, a Snakemake pipeline that learns "
        "how a system moves with Boltzmann machines. It is packaged as a "
        "[Workflow Run RO-Crate](https://w3id.org/ro/wfrun/workflow/0.5)."
    )
    rows = {
        f"results/{study.name}/": "The figures, tables and metrics, with their jobs' records",
        "results/store/": "The prepared data and the trained models" if has_store else "",
        study.place: "The study, with every default filled in",
        f"{FOLDER}/": "Beside the study, the data files that it reads" if study.data else "",
        "Snakefile": "The workflow, with `config.yaml`, `workflow/`, `profiles/` and `envs/`",
        "ro-crate-metadata.json": "Every file with its hash, and every job",
    }
    lines = (f"| `{place}` | {text} |" for place, text in rows.items() if text)
    yield "\n".join(["| Place | Holds |", "|---|---|", *lines])
    if not has_store:
        yield "The prepared data and trained models are known by their hashes, and not included."


def _instructions(study: PortableStudy, records: list[Record], has_store: bool) -> Iterator[str]:
    yield "With boltzdyn installed, this checks every file against its record, from this folder:"
    yield f"```sh\nboltzdyn verify results/{study.name}\n```"
    yield "This sets the results aside and makes them all again:"
    yield "```sh\nmv results results-as-exported\nsnakemake --cores 1\n```"
    seconds = sum(record.seconds for record in records)
    took = f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{seconds:.0f} seconds"
    yield f"Its {len(records)} jobs took {took} in all. More cores run several at a time."
    if has_store:
        yield "If the results stay where they are, `snakemake` reuses their data and models."
    if any(record.parameters.get("files") for record in records if record.stage == "prepare"):
        yield "A new run downloads the public data sets that the study uses."


def _software(records: list[Record], stale: bool) -> Iterator[str]:
    made = sorted({_release(r.packages.get("boltzdyn"), **r.git) for r in records})
    yield f"The results were made by {'; '.join(made)}."
    exporter = _release(package_versions().get("boltzdyn"), **git_state())
    yield f"The workflow here is from {exporter}."
    if stale:
        yield (
            "The code of some jobs changed between the two. Those jobs will run again, and their "
            "numbers may differ."
        )
    roots = {root.partition(".")[0] for record in records for root in record.code["roots"]}
    if plugins := sorted(roots.difference(OURS)):
        yield (
            f"The study needs these plugins, which are not included: `{'`, `'.join(plugins)}`. "
            "Install each as a package, or else put it on Python's path and name the module that "
            "registers it in the environment variable `BOLTZDYN_PLUGINS`."
        )
    else:
        yield "The study needs no plugin."
    versions = {pair for record in records for pair in record.packages.items()}
    used = (f"{name} {version}" for name, version in sorted(versions) if name != "boltzdyn")
    yield f"The jobs used {_plain(', '.join(used))}."


def _release(version: str | None, commit: str | None, dirty: bool | None) -> str:
    name = f"boltzdyn {version}" if version else "boltzdyn"
    if commit is None:
        return f"{name}, with no commit on record"
    return f"{name} at commit {commit}" + (" with uncommitted changes" if dirty else "")


def _plain(text: str) -> str:
    """On one line, and with nothing that Markdown would act on."""
    return re.sub(r"[\\`*_\[\]<>&#|~$]", r"\\\g<0>", " ".join(text.split()))
