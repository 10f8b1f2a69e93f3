"""Making a result again in a scratch folder, and comparing the two."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from boltzdyn import storage
from boltzdyn.errors import InputError
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.code import source_file
from boltzdyn.provenance.records import Record, file_hash
from boltzdyn.provenance.selection import recorded
from boltzdyn.provenance.verify import describe_commit
from boltzdyn.studies.jobs import Job
from boltzdyn.studies.plan import drawing
from boltzdyn.studies.run import checked_inputs, perform

# Where bytes may differ. Training amplifies rounding, so only its errors are compared.
TRAINING_TOLERANCE = 0.1  # relative, on the mean errors of the last tenth of the epochs
NUMBER_TOLERANCE = 1e-2  # relative to an array's largest value, or to a metric
GREY_TOLERANCE = 2.0  # levels of 255, in the mean over a picture

PICTURES = ".png", ".pdf", ".gif"


def recompute(path: Path, threads: int | None = None) -> tuple[bool, str]:
    """Whether the file comes out as it is, and a sentence that says how that was judged."""
    record, archive = recorded(path), Archive(path.parent)
    if file_hash(path) != record.outputs[path.name]:
        return False, f"{path} has changed since it was recorded."
    if not archive.has_store and any("/" in name for name in record.input_hashes):
        raise InputError(
            f"{path} was made from files in a store that is not here. `boltzdyn reproduce` "
            "computes it again from the raw data."
        )
    job = recorded_job(record, path, str(path.parent.resolve().relative_to(archive.results)))
    hashes = checked_inputs(job, path.parent, archive.results)
    if hashes != record.inputs:
        return False, f"{path} was made from other inputs than those present."
    with tempfile.TemporaryDirectory(prefix="boltzdyn-") as scratch:
        device = "auto" if record.device == "cuda" else record.device
        again = perform(
            job, hashes, Path(scratch), archive.results, device, threads or record.threads
        )
        copy, reasons = Path(scratch) / path.name, list(differences(record, again))
        if file_hash(copy) == file_hash(path):
            return True, f"{path} came out with the same bytes."
        if path.name == "training.json":
            same = _outcome(copy) == _outcome(path)
            return same, f"{path} came out {'the same, its timing aside' if same else 'different'}."
        if not reasons:
            return False, f"{path} came out different, with the same code, machine and threads."
        close = _is_close(path, copy, record.stage)
    verdict = "within" if close else "outside"
    return close, f"{path} came out {verdict} the tolerance for other {' and '.join(reasons)}."


def recorded_job(record: Record, path: Path, folder: str) -> Job:
    """Other code may do a job again, but only if its stage is there and takes those parameters."""
    given = record.parameters
    try:
        if record.stage == "draw":  # before exhibits had options, each was named after its kind
            kind, options = given.get("kind", record.name), given.get("options", {})
            job = drawing(record.name, kind, options, folder, given["numbers"])
        else:
            inputs = {role: list(names) for role, names in record.inputs.items()}
            job = Job(record.stage, given, inputs, folder)
        is_same_stage = job.modules[0] == record.code["roots"][0]
        has_paths = "paths" in given.get("arguments", ())  # users' files are now known by hash
        if is_same_stage and not has_paths and all(map(source_file, job.modules)):
            return job
    except (InputError, KeyError):  # an entry that has gone, or a parameter that came later
        pass
    raise InputError(
        f"{path} was made by code that this version no longer has. Recompute it at "
        f"{describe_commit(record)}, or give one of its study's results to `boltzdyn reproduce`."
    )


def differences(old: Record, new: Record) -> Iterator[str]:
    if old.code["hash"] != new.code["hash"]:
        yield "code"
    if any(new.packages.get(name, version) != version for name, version in old.packages.items()):
        yield "packages"
    yield from (n for n in ("processor", "device", "threads") if getattr(old, n) != getattr(new, n))


def _outcome(path: Path) -> object:
    return storage.read_json(path, "training")["status"]


def grey_distance(old: Path, new: Path) -> float:
    """The mean difference of two pictures. A PDF is judged by its PNG."""
    if old.suffix == ".pdf":
        old, new = old.with_suffix(".png"), new.with_suffix(".png")
    with storage.reading(old, "figure"), Image.open(old) as first, Image.open(new) as second:
        one, other = (np.asarray(image.convert("L"), float) for image in (first, second))
    return float(np.abs(one - other).mean()) if one.shape == other.shape else np.inf


def _is_close(old: Path, new: Path, stage: str) -> bool:
    if old.suffix in PICTURES:
        return grey_distance(old, new) <= GREY_TOLERANCE
    if old.suffix == ".csv":  # a table may have gained columns since
        was, now = (pd.read_csv(path, dtype=str) for path in (old, new))
        return bool(was.equals(now.reindex(columns=was.columns)))
    if old.suffix not in (".npz", ".parquet"):
        return False  # text only rounds and copies numbers
    before, after = _numbers(old, stage), _numbers(new, stage)
    tolerance = TRAINING_TOLERANCE if stage == "train" else NUMBER_TOLERANCE
    return before.keys() == after.keys() and all(
        arrays_agree(np.asarray(before[name]), np.asarray(after[name]), tolerance)
        for name in before
    )


def _numbers(path: Path, stage: str) -> dict[str, Any]:
    """What is compared of a file."""
    if path.suffix == ".parquet":
        table = storage.read_table(path, path.stem)
        if "value" in table.column_names:  # each row is a metric with a size of its own
            return {f"row {index}": value for index, value in enumerate(table["value"].to_numpy())}
        # Frames are packed; an error in them shows in the downscaled ones.
        return {name: table[name].to_numpy() for name in table.column_names if name != "frame"}
    kinds = {
        "downscale": "shard",
        "standardise": "shard",
        "prepare": "split",
        "train": "model",
        "evaluate": "evaluation",
    }
    metadata, arrays = storage.read_arrays(path, kinds.get(stage, path.stem))
    if stage == "train" and (curves := metadata["curves"]):
        last = curves[-max(len(curves) // 10, 1) :]
        return {name: np.mean([epoch[name] for epoch in last]) for name in last[0]}
    return arrays | {
        f"row {index}": row["value"] for index, row in enumerate(metadata.get("rows", ()))
    }


def arrays_agree(one: np.ndarray, other: np.ndarray, tolerance: float) -> bool:
    if one.shape != other.shape or one.dtype.kind == "O":
        return bool(np.array_equal(one, other))
    scale = np.abs(np.nan_to_num(one.astype(float))).max(initial=0)
    return bool(
        np.allclose(one, other.astype(float), rtol=0, atol=tolerance * scale, equal_nan=True)
    )
