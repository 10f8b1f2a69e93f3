"""All the jobs of a study. Planning hashes source and users' files, and imports no Numba."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from boltzdyn import registry
from boltzdyn.provenance.records import content_hash
from boltzdyn.registry import DatasetEntry, ExhibitEntry
from boltzdyn.studies.jobs import NUMBERS, Job
from boltzdyn.studies.matrix import Run, expand

Shards = dict[str, list[str]]  # split → paths

SCORING: dict[str, tuple[str, ...]] = {
    "memories": (),
    "static": ("exact", "annealing_steps", "annealing_chains"),
    "recordings": ("annealing_steps", "warmup", "horizon", "scored_rows"),
}


@dataclass
class Plan:
    study: Mapping[str, Any]
    stored: dict[str, Job] = field(default_factory=dict)  # by key, inputs first
    collect: Job = field(init=False)
    exhibits: dict[str, Job] = field(init=False)

    def __post_init__(self) -> None:
        runs, data = expand(self.study), dict[str, Shards]()
        listed, trainings, evaluations = [], dict[str, str](), dict[str, str]()
        for run in runs:
            source = self.study["datasets"][run.dataset]
            if run.dataset not in data:
                make = self._rendered if source["source"] == "pendulum" else self._prepared
                data[run.dataset] = make(source)
            plan_run = self._pendulum_run if source["source"] == "pendulum" else self._prepared_run
            train, evaluate = plan_run(run, data[run.dataset])
            trainings[train.key], evaluations[evaluate.key] = train.path(1), evaluate.path()
            listed.append({"run": train.key, "evaluation": evaluate.key, **run.labels})
        inputs = {"training": list(trainings.values()), "evaluation": list(evaluations.values())}
        parameters = {"study": self.study, "runs": listed}
        self.collect = Job("collect", parameters, inputs, self.study["name"])
        self.exhibits = {
            name: drawing(name, self.study["name"], self.collect.key)
            for name in self.study["exhibits"]
        }

    def _store(self, stage: str, parameters: dict[str, Any], **inputs: list[str]) -> Job:
        job = Job(stage, parameters, inputs)
        return self.stored.setdefault(job.key, job)

    def _rendered(self, dataset: Mapping[str, Any]) -> Shards:
        small: Shards = {}
        for split in dict.fromkeys(["train", "validation", *self.study["evaluation"]["splits"]]):
            count, frames = dataset[split], dataset["lead_in"] + dataset["steps"] + 1
            for first in range(0, count, dataset["shard"]):
                shard = {"first": first, "stop": min(first + dataset["shard"], count)}
                whole = {"split": split, "count": count, "frames": frames, "seed": dataset["seed"]}
                large = self._store("generate", whole | shard)
                job = self._store("downscale", {"size": dataset["size"]}, frames=[large.path()])
                small.setdefault(split, []).append(job.path())
        statistics = [self._store("statistics", {}, train=small["train"]).path()]
        return {
            split: [
                self._store("standardise", {}, frames=[p], statistics=statistics).path()
                for p in paths
            ]
            for split, paths in small.items()
        }

    def _prepared(self, dataset: Mapping[str, Any]) -> Shards:
        thinning = {name: dataset[name] for name in ("source", "every", "limit")}
        job = self._store("prepare", thinning | _loading(dataset))
        return {name.removesuffix(".npz"): [job.path(i)] for i, name in enumerate(job.outputs)}

    def _prepared_run(self, run: Run, data: Shards) -> tuple[Job, Job]:
        dataset = self.study["datasets"][run.dataset]
        form = registry.find_model(run.model).form
        view = {"form": form, "model": run.model, "rule": run.rule}
        options = {"model_options": run.model_options, "rule_options": run.rule_options}
        train = self._store(
            "train", view | options, train=data["train"], validation=data["validation"]
        )
        scoring = {name: dataset[name] for name in SCORING[form]}
        scored = {split: data[split] for split in self.study["evaluation"]["splits"]}
        if "drift" in registry.find_model(run.model).can:  # which is drawn beside its data
            scored["train"] = data["train"]
        trained = {"model": [train.path(0)], "training": [train.path(1)]}
        return train, self._store("evaluate", view | scoring, **trained, **scored)

    def _pendulum_run(self, run: Run, data: Shards) -> tuple[Job, Job]:
        dataset, evaluation = self.study["datasets"][run.dataset], self.study["evaluation"]
        view = {
            "model": run.model,
            "lead_in": dataset["lead_in"],
            "leave_out": dataset["leave_out"],
        }
        learning = {
            "rule": run.rule,
            "model_options": run.model_options,
            "rule_options": run.rule_options,
        }
        inputs = {"train": data["train"], "validation": data["validation"]}
        if "epochs" in run.rule_options:
            learning["monitor"] = evaluation["monitor"]
            inputs["monitor"] = data[evaluation["splits"][-1]]
        train = self._store("train", view | learning, **inputs)

        scored = {split: data[split] for split in evaluation["splits"]}
        scored |= {"train": data["train"]} if dataset["leave_out"] else {}
        parameters = view | {"rule": run.rule, "free_run_steps": evaluation["free_run_steps"]}
        trained = {"model": [train.path(0)], "training": [train.path(1)]}
        return train, self._store("evaluate", parameters, **trained, **scored)


def _loading(dataset: Mapping[str, Any]) -> dict[str, Any]:
    """The function that loads a data set, the public files that it reads, and its arguments."""
    arguments: dict[str, Any] = {}
    if entry := registry.named(DatasetEntry).get(dataset["source"]):
        code = entry.code
    elif dataset["source"] == "files":
        code = "boltzdyn.data.logs:logs"
        columns = {name: dataset[name] for name in ("states", "actions")}
        arguments["paths"] = {name: content_hash(Path(name)) for name in dataset["paths"]}
        arguments["reading"] = columns | dataset["reading"]
        arguments["shares"] = [dataset["validation"], dataset["test"]]
    else:
        code = "boltzdyn.data.environments:episodes"
        arguments = {name: dataset[name] for name in ("observe", "size", "steps", "seed")}
        arguments["counts"] = {name: dataset[name] for name in ("train", "validation", "test")}
        arguments["environment"] = dataset["id"]
    module, function = code.split(":")
    files = {name: dict(source) for name, source in entry.files.items()} if entry else {}
    return {"module": module, "function": function, "files": files, "arguments": arguments}


def drawing(exhibit: str, folder: str, numbers_key: str) -> Job:
    """The job that makes a figure or a table from the numbers in its own folder."""
    parameters = {
        "exhibit": exhibit,
        "function": registry.find(ExhibitEntry, exhibit).attribute,
        "numbers": numbers_key,
    }
    return Job("draw", parameters, {"numbers": list(NUMBERS)}, folder)
