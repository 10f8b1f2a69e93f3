"""The data sets that are timed. The pipeline and the downloader are imported only when needed."""

import sys
from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from boltzdyn import registry, storage
from boltzdyn.data.split import Split
from boltzdyn.provenance import environment


def public(name: str) -> list[Split]:
    """The training, validation and test splits of a public data set."""
    from boltzdyn.data.public.fetch import fetch

    entry = registry.find(registry.DatasetEntry, name)
    files = {PurePath(file).name: fetch(file, **source) for file, source in entry.files.items()}
    return list(entry.implementation()(files))


def pendulum(results: Path) -> tuple[str, dict[str, Any]]:
    """The quick study's training frames in one file, and its first training job."""
    from boltzdyn.studies.config import Settings, load_study
    from boltzdyn.studies.plan import Plan
    from boltzdyn.studies.run import run

    studies = environment.SOURCE_ROOT / "workflow" / "studies"
    jobs = Plan(load_study(Settings.model_validate({}), studies)).stored
    train = next(job for job in jobs.values() if job.stage == "train")
    print("Making the quick study's data, if it is not there", file=sys.stderr)
    for job in jobs.values():
        if job is train:
            break
        run(job, results)
    shards = [storage.read_arrays(results / path, "shard")[1] for path in train.inputs["train"]]
    path = results / ".state" / "benchmark-frames.npz"
    arrays = {
        name: np.concatenate([shard[name] for shard in shards]) for name in ("states", "actions")
    }
    storage.write_arrays(path, "shard", {}, arrays)
    return str(path), asdict(train)
