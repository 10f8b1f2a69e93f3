"""All the jobs of a study. Planning hashes source and users' files, and imports no Numba."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from boltzdyn import registry
from boltzdyn.provenance.records import content_hash
from boltzdyn.registry import DatasetEntry, EvaluatorEntry, ExhibitEntry, RunTraits
from boltzdyn.studies.jobs import NUMBERS, Job
from boltzdyn.studies.matrix import Run, expand

Paths = dict[str, list[str]]  # split → paths

# What a model reads of its own entry as it runs. Entries are not hashed, so a key holds these.
DECLARED = "actions", "labels", "gaps", "uneven_times"


@dataclass
class Plan:
    study: Mapping[str, Any]
    stored: dict[str, Job] = field(default_factory=dict)  # by key, inputs first
    collect: Job = field(init=False)
    exhibits: dict[str, Job] = field(init=False)

    def __post_init__(self) -> None:
        runs, data = expand(self.study), dict[str, Paths]()
        listed, trainings, evaluations = [], dict[str, str](), dict[str, str]()
        for run in runs:
            traits = run.traits(self.study)
            if run.dataset not in data:
                make = self._rendered if traits.rendered else self._prepared
                data[run.dataset] = make(self.study["datasets"][run.dataset])
            train = self._train(run, traits, data[run.dataset])
            evaluate = self._evaluate(run, traits, data[run.dataset], train)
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

    def _rendered(self, dataset: Mapping[str, Any]) -> Paths:
        small: Paths = {}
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

    def _prepared(self, dataset: Mapping[str, Any]) -> Paths:
        thinning = {name: dataset[name] for name in ("source", "every", "limit")}
        job = self._store("prepare", thinning | _loading(dataset))
        return {name.removesuffix(".npz"): [job.path(i)] for i, name in enumerate(job.outputs)}

    def _train(self, run: Run, traits: RunTraits, data: Paths) -> Job:
        parameters: dict[str, Any] = {
            "model": run.model,
            "rule": run.rule,
            "model_options": run.model_options,
            "rule_options": run.rule_options,
            "entries": {
                "model_code": traits.model.code,
                "rule_code": traits.rule.code,
                **{name: getattr(traits.model, name) for name in DECLARED},
            },
        }
        inputs = {"train": data["train"], "validation": data["validation"]}
        if traits.rendered:
            parameters |= {name: traits.settings[name] for name in ("lead_in", "leave_out")}
            if "epochs" in run.rule_options:
                parameters["monitor"] = traits.settings["monitor"]
                inputs["monitor"] = data[traits.settings["splits"][-1]]
        return self._store("train", parameters, **inputs)

    def _evaluate(self, run: Run, traits: RunTraits, data: Paths, train: Job) -> Job:
        chosen = [entry for entry in registry.entries(EvaluatorEntry) if entry.suits(traits)]
        read = ["lead_in"] * traits.rendered + [name for e in chosen for name in e.settings]
        parameters = {
            "model": run.model,
            "rule": run.rule,
            "evaluators": {entry.name: entry.code for entry in chosen},
            **{name: traits.settings[name] for name in read},
        }
        splits = traits.settings["splits"] + ["train"] * any(e.reads_training for e in chosen)
        trained = {"model": [train.path(0)], "training": [train.path(1)]}
        return self._store("evaluate", parameters, **trained, **{s: data[s] for s in splits})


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
