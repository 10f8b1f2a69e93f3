"""Gather a study's numbers in its own folder, with the records of all that led to them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from boltzdyn import storage
from boltzdyn.provenance.lineage import write_lineage
from boltzdyn.provenance.records import LINEAGE, Record, records_in
from boltzdyn.studies.stages.task import Task

LABELS = ["run", "dataset", "model", "variant", "rule", "history", "gain", "seed"]
METRICS = [*LABELS, "split", "horizon", "metric", "method", "value", "stderr", "status"]
# These examples are large, and exhibits show them only for a setting's first seed that finished.
FRAMES = "true", "predicted", "free_run", "clean", "noisy", "denoised", "reward", "target"
ONE_SEED = "free_run", "path", "recorded", "samples", "filters", *(f"{n}_frames" for n in FRAMES)
OF_THE_RUN = "run", "evaluation", "seed", "candidates"


def run(task: Task) -> None:
    study = task.parameters["study"]
    rows: list[dict[str, Any]] = []
    examples: dict[str, Any] = {}
    curves, trajectories, messages, doubts, searches = [], [], {}, {}, {}
    # Data sets that differ only in their scoring share a training, but not its evaluation.
    files = {path.parent.name: path for paths in task.inputs.values() for path in paths}
    seen: set[str] = set()
    illustrated: set[str] = set()
    shown = {f"examples/{name}" for name in task.parameters["examples"]}
    for labels in task.parameters["runs"]:
        key, splits = labels["run"], _splits(files[labels["evaluation"]])
        if "choice" in labels:
            index = storage.read_json(files[labels["choice"]], "choice")["index"]
            labels = labels | labels["candidates"][index]
        training = storage.read_json(files[key], "training")
        metadata, arrays = storage.read_arrays(files[labels["evaluation"]], "evaluation")
        # Examples hold rows of the user's data.
        arrays = {n: a for n, a in arrays.items() if n in shown or n.startswith("trajectories/")}
        setting = repr({name: own for name, own in labels.items() if name not in OF_THE_RUN})
        if setting in illustrated:
            arrays = {n: a for n, a in arrays.items() if n.partition("/")[2] not in ONE_SEED}
        elif training["status"] == "ok":
            illustrated.add(setting)
        own = [*metadata["rows"], {"metric": "train_seconds", "value": training["seconds"]}]
        if "step_seconds" in training:
            own.append({"metric": "step_seconds", "value": training["step_seconds"]})
        if metadata["curves"]:
            own.append({"metric": "epochs", "value": len(metadata["curves"])})
        if training["status"] != "ok":
            messages[key] = training["message"]
            source = study["datasets"][labels["dataset"]]["source"]
            missed = ["state_sse", "action_sse"] if source in ("pendulum", "gymnasium") else []
            missed += ["log_likelihood"] * (source != "pendulum")
            own += [
                {"split": split, "horizon": 1, "metric": metric}
                for split in splits
                for metric in missed
            ]
        if training.get("warnings"):
            doubts[key] = training["warnings"]
        if "search" in training:
            searches[key] = training["search"]
        rows += [{**labels, **row, "status": training["status"]} for row in own]
        if key in seen:
            prefix = f"{key}/{labels['dataset']}"
            examples |= {f"{prefix}/{n.split('/')[1]}": a for n, a in arrays.items() if n in shown}
            continue
        seen.add(key)
        curves += [
            (key, numbers["epoch"], metric, value)
            for numbers in metadata["curves"]
            for metric, value in numbers.items()
            if metric != "epoch"
        ]
        for name, array in arrays.items():
            group, *rest = name.split("/")
            if group == "trajectories":
                trajectories += [(key, *rest, index, value) for index, value in enumerate(array)]
            else:
                examples[f"{key}/{rest[0]}"] = array

    metrics = pd.DataFrame(rows, columns=METRICS).astype(
        {"history": "Int64", "gain": float, "seed": "Int64", "horizon": "Int64"}
    )
    for name in task.parameters["columns"]:
        if name not in METRICS:
            metrics[name] = _column([row[name] for row in rows])
    metrics[["split", "method"]] = metrics[["split", "method"]].fillna("")
    tables = {
        "metrics": metrics,
        "curves": pd.DataFrame(curves, columns=["run", "epoch", "metric", "value"]),
        "trajectories": pd.DataFrame(
            trajectories, columns=["run", "split", "metric", "trajectory", "value"]
        ),
    }
    for name, table in tables.items():
        storage.write_table(task.folder / f"{name}.parquet", name, pa.Table.from_pandas(table))
    storage.write_text(
        task.folder / "metrics.csv", metrics.to_csv(index=False, float_format="%.7g")
    )
    storage.write_arrays(task.folder / "examples.npz", "examples", {}, examples, compress=True)
    outcomes = {"diverged": messages, "warnings": doubts, "searches": searches}
    storage.write_json(task.folder / "study.json", "study", {**study, **outcomes})
    write_lineage(task.folder / LINEAGE, _lineage(task.inputs["evaluation"], task.results))


def _splits(evaluation: Path) -> list[str]:
    (record,) = records_in(evaluation.parent)
    return [name for name in ("validation", "test") if name in record.inputs]


def _column(values: list[Any]) -> Any:
    """Of an option. It is a number in some models, and in others text, such as `500-100`."""
    if any(isinstance(value, str) for value in values):
        values = [value if value is None else str(value) for value in values]
    return pd.array(values)


def _lineage(files: Iterable[Path], results: Path) -> Iterable[Record]:
    records: dict[str, Record] = {}
    pending = {path.parent.name: path.parent for path in files}
    while pending:
        key, folder = pending.popitem()
        (record,) = records_in(folder)
        records[key] = record
        upstream = {Path(name).parent.name: (results / name).parent for name in record.input_hashes}
        pending |= {key: folder for key, folder in upstream.items() if key not in records}
    return records.values()
