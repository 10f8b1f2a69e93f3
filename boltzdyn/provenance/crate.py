"""Exporting a study as a Workflow Run RO-Crate (https://w3id.org/ro/wfrun/workflow/0.5).

The crate is laid out like a checkout, so `boltzdyn verify` and `snakemake` work inside it. Its
facts come from the records, which name no person, host or absolute path.
"""

import re
import tempfile
from pathlib import Path

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.crate_metadata import SPDX, Description
from boltzdyn.provenance.crate_readme import readme
from boltzdyn.provenance.crate_study import PortableStudy
from boltzdyn.provenance.records import STORE
from boltzdyn.provenance.study_file import STUDY_FILE
from boltzdyn.provenance.verify import verify


def export(study: Path, out: Path, licence: str | None = None, data: Path | None = None) -> None:
    """Write a study's results, with all that is needed to make them again.

    Args:
        study: a study's folder. Its part of the store goes with it, if that is there.
        out: a new folder or .zip file.
        licence: of the results and data, as an SPDX identifier or a web address.
        data: a folder in which to look for the user's files, if they have moved.
    """
    archive = Archive(study)
    address = None if licence is None else _address_of(licence)
    if out.exists() or out.is_symlink():
        raise InputError(f"{out} exists already. Remove it, or choose another name.")
    if data is not None and not data.exists():
        raise InputError(f"There is no folder {data}.")
    _refuse_inside(out, [study, archive.results / STORE], "the results")
    findings = verify(study)
    if findings.problems:
        raise BoltzdynError("\n".join([f"{study} does not verify:", *findings.problems]))
    if not (study / STUDY_FILE).is_file():
        raise InputError(f"{study} is not a study's folder, such as results/quick.")
    portable = PortableStudy.of(archive, data)
    _refuse_inside(out, list(portable.data.values()), "the study's data")
    stale = bool(findings.stale)
    text = readme(archive, portable, address, stale)

    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
            crate = Description(archive, portable, Path(scratch)).build(text, address, stale)
            draft = Path(scratch, "crate")
            (crate.write_zip if out.suffix.lower() == ".zip" else crate.write)(draft)
            draft.rename(out)
    except OSError as error:
        raise BoltzdynError(f"Cannot write {out}: {error.strerror or error}.") from error


def _refuse_inside(out: Path, folders: list[Path], what: str) -> None:
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in folders):
        raise InputError(f"{out} would lie among {what}. Choose another place.")


def _address_of(licence: str) -> str:
    if re.fullmatch(r"https?://[^\s<>]+", licence):
        return licence
    try:
        if re.fullmatch(r"(?i)(?!LicenseRef)[\w.-]+", licence):  # only these have an address
            return SPDX + canonicalize_license_expression(licence)
    except InvalidLicenseExpression:
        pass
    raise InputError(
        f"Unknown licence {licence!r}. Give an SPDX identifier, such as CC-BY-4.0 or CC0-1.0, "
        "or the web address of the licence's text."
    )
