"""A scratch copy of a study's numbers, with new runs in the place of the old ones."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from boltzdyn import storage
from boltzdyn.provenance.archive import key_in
from boltzdyn.provenance.records import Record
from boltzdyn.provenance.selection import Listed, dataset_of
from boltzdyn.studies.jobs import NUMBERS, Job
from boltzdyn.studies.reproduce_plan import Replanned
from boltzdyn.studies.run import checked_inputs, perform

TIMINGS = "train_seconds", "step_seconds"
TABLES = "metrics", "curves", "trajectories"

Pairs = list[tuple[Listed, Listed]]


def read(folder: Path, name: str) -> pd.DataFrame:
    return storage.read_table(folder / f"{name}.parquet", name).to_pandas()


def _write(folder: Path, name: str, table: pd.DataFrame) -> None:
    storage.write_table(
        folder / f"{name}.parquet", name, pa.Table.from_pandas(table.reset_index(drop=True))
    )


def copied(study: Path, folder: Path) -> Path:
    folder.mkdir()
    for name in NUMBERS:
        with storage.reading(study / name, "result"):
            shutil.copyfile(study / name, folder / name)
    return folder


def altered(study: Path, folder: Path, alter: Callable[[pd.DataFrame], pd.DataFrame]) -> Path:
    _write(copied(study, folder), "metrics", alter(read(study, "metrics")))
    return folder


def draw(job: Job, folder: Path) -> Record:
    """An exhibit of the numbers in a folder, into that folder."""
    return perform(replace(job, study=folder.name), {}, folder, folder.parent, "cpu", 1)


def collect(replanned: Replanned, results: Path, folder: Path) -> Path:
    """The numbers of the new runs alone."""
    whole, keys = replanned.plan.collect, {job.key for job in replanned.jobs}
    inputs = {role: [n for n in names if key_in(n) in keys] for role, names in whole.inputs.items()}
    runs = [new for _, new in replanned.pairs]
    job = replace(whole, parameters=whole.parameters | {"runs": runs}, inputs=inputs)
    folder.mkdir()
    perform(job, checked_inputs(job, folder, results), folder, results, "cpu", 1)
    return folder


def spliced(study: Path, fresh: Path, pairs: Pairs, folder: Path) -> Path:
    """The new numbers take the old runs' keys, names and timings, so that only values change."""
    copied(study, folder)
    _write(folder, "metrics", _metrics(read(study, "metrics"), read(fresh, "metrics"), pairs))
    keys = {old["run"]: new["run"] for old, new in pairs}
    for name in TABLES[1:]:
        before, after = read(study, name), read(fresh, name)
        parts = [after[after["run"] == new].assign(run=old) for old, new in keys.items()]
        _write(folder, name, _joined(before, [before[~before["run"].isin(keys)], *parts]))
    before, after = (storage.read_arrays(f / "examples.npz", "examples")[1] for f in (study, fresh))
    arrays = {name: array for name, array in before.items() if name.partition("/")[0] not in keys}
    for old, new in keys.items():
        own = (name for name in after if name.startswith(f"{new}/"))
        arrays |= {old + name.removeprefix(new): after[name] for name in own}
    storage.write_arrays(folder / "examples.npz", "examples", {}, arrays)
    return folder


def _metrics(before: pd.DataFrame, after: pd.DataFrame, pairs: Pairs) -> pd.DataFrame:
    """Each run stays where it was, as the order of rows is that of legends and tables."""
    planned = {(old["run"], dataset_of(old)): new for old, new in pairs}
    parts = []
    for (run, dataset, variant), rows in before.groupby(["run", "dataset", "variant"], sort=False):
        if (new := planned.get((run, dataset))) is None:
            parts.append(rows)
            continue
        own = after[(after["run"] == new["run"]) & (after["dataset"] == dataset)]
        own = own[~own["metric"].isin(TIMINGS)].assign(run=run)
        if "choice" not in new:  # a choice may fall on other labels, and that must show
            own = own[own["variant"] == variant].assign(model=rows["model"].iloc[0])
        timings = rows[rows["metric"].isin(TIMINGS)]
        shared = [name for name in ("status", *_labels(before)) if name in own]
        parts += [own, timings.assign(**{name: own[name].iloc[0] for name in shared})]
    return _joined(before, parts)


def _labels(metrics: pd.DataFrame) -> list[str]:
    measured = "split", "horizon", "metric", "method", "value", "stderr", "status"
    return [name for name in metrics if name not in measured]


def _joined(like: pd.DataFrame, parts: list[pd.DataFrame]) -> pd.DataFrame:
    kept = [part.reindex(columns=like.columns) for part in parts if len(part)]
    if not kept:
        return like[:0]
    return pd.concat(kept).astype(like.dtypes) if len(like) else pd.concat(kept)
