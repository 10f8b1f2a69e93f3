"""All the jobs of a study. Planning hashes source, and imports no Numba."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from boltzdyn import registry
from boltzdyn.errors import InputError, unknown
from boltzdyn.provenance.archive import key_in
from boltzdyn.provenance.study_file import exhibits_of
from boltzdyn.registry import SEARCH, DatasetEntry, ExhibitEntry, Outline
from boltzdyn.studies.jobs import NUMBERS, Job
from boltzdyn.studies.learners import DECLARED, candidates_hash
from boltzdyn.studies.matrix import Choice, Run, choices, expand
from boltzdyn.studies.outline import checked_exhibits, labels_of, outline_of

Paths = dict[str, list[str]]  # split → paths

LONGEST_SPEC = 100_000  # characters; Linux takes no argument above 128 KiB


@dataclass(frozen=True)
class PlannedRun:
    """With a `choice`, which of the `candidates` is trained is not yet known. Else there is one."""

    candidates: list[Run]
    train: Job
    evaluate: Job
    choice: Job | None = None


class Plan:
    """The jobs of a study, from its data to its exhibits.

    Attributes:
        stored: the jobs of the store by their keys, inputs first.
        locations: of the user's files, by their hashes.
    """

    def __init__(self, study: Mapping[str, Any]) -> None:
        self.study = {key: value for key, value in study.items() if key != "locations"}
        self.locations: dict[str, str] = dict(study.get("locations", {}))
        self.stored: dict[str, Job] = {}
        self._data: dict[tuple[str, bool], Paths] = {}
        self.runs = [self._plain(run) for run in expand(self.study)]
        self.runs += [run for choice in choices(self.study) for run in self._chosen(choice)]
        outline = outline_of(self.study, [run for own in self.runs for run in own.candidates])
        self.collect = self._collect(outline)
        self.exhibits = {
            stem: drawing(stem, kind, options, self.study["name"], self.collect.key)
            for stem, (kind, options) in checked_exhibits(outline).items()
        }

    @property
    def jobs(self) -> list[Job]:
        return [*self.stored.values(), self.collect, *self.exhibits.values()]

    def needed(self, jobs: Iterable[Job]) -> list[Job]:
        """Some stored jobs and all that they are made from, inputs first."""
        keys = {job.key for job in jobs}
        for key, job in reversed(self.stored.items()):
            if key in keys:
                keys |= {key_in(path) for paths in job.inputs.values() for path in paths}
        return [job for key, job in self.stored.items() if key in keys]

    def _store(self, stage: str, parameters: dict[str, Any], **inputs: list[str]) -> Job:
        job = Job(stage, parameters, inputs)
        return self.stored.setdefault(job.key, job)

    def _plain(self, run: Run) -> PlannedRun:
        parameters, inputs = self._training(run)
        train = self._store("train", parameters, **inputs)
        parameters, inputs = self._evaluation(run, train)
        return PlannedRun([run], train, self._store("evaluate", parameters, **inputs))

    def _chosen(self, choice: Choice) -> list[PlannedRun]:
        trials = [[self._plain(run).evaluate for run in runs] for runs in choice.trials]
        for runs in choice.trials:
            if choice.metric not in (metrics := runs[0].metrics(self.study)):
                raise unknown(f"metric of {runs[0].model!r} to choose by", choice.metric, metrics)
        keys = [[job.key for job in jobs] for jobs in trials]
        chooser = self._store(
            "choose",
            {"metric": choice.metric, "best": choice.best, "settings": keys},
            evaluation=[job.path() for jobs in trials for job in jobs],
        )
        planned = []
        for candidates in choice.finals:
            train = self._undecided("train", chooser, [*map(self._training, candidates)])
            evaluations = [self._evaluation(run, train) for run in candidates]
            evaluate = self._undecided("evaluate", chooser, evaluations)
            planned.append(PlannedRun(candidates, train, evaluate, chooser))
        return planned

    def _undecided(self, stage: str, chooser: Job, jobs: list[tuple[dict[str, Any], Paths]]) -> Job:
        inputs = {role: paths for _, own in jobs for role, paths in own.items()}
        parameters = {"candidates": [own for own, _ in jobs]}
        job = self._store(stage, parameters, choice=[chooser.path()], **inputs)
        if (length := len(job.arguments())) > LONGEST_SPEC:
            most = len(jobs) * LONGEST_SPEC // length
            raise InputError(f"A block can choose among about {most} settings, not {len(jobs)}.")
        return job

    def _collect(self, outline: Outline) -> Job:
        listed = []
        for run in self.runs:
            labels = [labels_of(own, outline.columns) for own in run.candidates]
            known = {"choice": run.choice.key, "candidates": labels} if run.choice else labels[0]
            listed.append({"run": run.train.key, "evaluation": run.evaluate.key, **known})
        inputs = {
            "training": [run.train.path(1) for run in self.runs],
            "evaluation": [run.evaluate.path() for run in self.runs],
            "choice": [run.choice.path() for run in self.runs if run.choice],
        }
        inputs = {role: list(dict.fromkeys(paths)) for role, paths in inputs.items() if paths}
        entries = (registry.find(ExhibitEntry, own) for own, _ in exhibits_of(self.study).values())
        parameters = {
            "study": self.study,
            "runs": listed,
            "columns": outline.columns,
            "examples": sorted({name for entry in entries for name in entry.examples}),
        }
        return Job("collect", parameters, inputs, self.study["name"])

    def _splits(self, run: Run) -> Paths:
        if (key := (run.dataset, run.rejoined)) not in self._data:
            dataset = self.study["datasets"][run.dataset]
            if dataset["source"] == "pendulum":
                self._data[key] = self._rendered(dataset)
            else:
                self._data[key] = self._prepared(dataset, run.rejoined)
        return self._data[key]

    def _rendered(self, dataset: Mapping[str, Any]) -> Paths:
        small: Paths = {}
        for split in dict.fromkeys(["train", "validation", *self.study["evaluation"]["splits"]]):
            count, frames = dataset[split], dataset["lead_in"] + dataset["steps"] + 1
            for first in range(0, count, dataset["shard"]):
                shard = {"first": first, "stop": min(first + dataset["shard"], count)}
                whole = {"split": split, "count": count, "frames": frames}
                whole |= {name: dataset[name] for name in ("seed", "arrow")}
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

    def _prepared(self, dataset: Mapping[str, Any], rejoined: bool) -> Paths:
        thinning = {name: dataset[name] for name in ("source", "every", "limit")}
        thinning |= {"per_class": dataset["per_class"]} if dataset.get("per_class") else {}
        job = self._store("prepare", thinning | _loading(dataset) | {"rejoined": rejoined})
        return {name.removesuffix(".npz"): [job.path(i)] for i, name in enumerate(job.outputs)}

    def _training(self, run: Run) -> tuple[dict[str, Any], Paths]:
        traits, data = run.traits(self.study), self._splits(run)
        parameters: dict[str, Any] = {
            "model": run.model,
            "rule": run.rule,
            "model_options": run.model_options,
            "rule_options": run.rule_options,
            "entries": {
                "model_code": traits.model.code,
                "rule_code": traits.rule.code,
                "needs": traits.rule.needs,
                **{name: getattr(traits.model, name) for name in DECLARED},
            },
        }
        inputs = {"train": data["train"]}
        if run.model == SEARCH:
            parameters["entries"]["candidates"] = candidates_hash()
        elif not run.rejoined:
            inputs["validation"] = data["validation"]
        if traits.rendered:
            parameters |= {name: traits.settings[name] for name in ("lead_in", "leave_out")}
        if "epochs" in run.rule_options and (traits.rendered or traits.is_transition):
            parameters["monitor"] = traits.settings["monitor"]
            inputs["monitor"] = data[run.splits[-1]]
        return parameters, inputs

    def _evaluation(self, run: Run, train: Job) -> tuple[dict[str, Any], Paths]:
        traits, chosen = run.traits(self.study), run.evaluators(self.study)
        read = ["lead_in"] if traits.rendered else []
        if not traits.rendered and any(entry.rendered is None for entry in chosen):
            read = ["warmup", "scored_rows"]  # by which `TrainedRun.episodes` cuts
        read += [name for entry in chosen for name in entry.settings]
        parameters = {
            "model": run.model,
            "rule": run.rule,
            "evaluators": {entry.name: entry.code for entry in chosen},
            **{name: traits.settings[name] for name in read},
        }
        splits = [*run.splits] + ["train"] * any(e.reads_training for e in chosen)
        trained = {"model": [train.path(0)], "training": [train.path(1)]}
        return parameters, trained | {split: self._splits(run)[split] for split in splits}


def _loading(dataset: Mapping[str, Any]) -> dict[str, Any]:
    """The function that loads a data set, the files that it reads, and its arguments."""
    arguments: dict[str, Any] = {}
    own: dict[str, Any] = {}
    if entry := registry.named(DatasetEntry).get(dataset["source"]):
        code = entry.code
    elif dataset["source"] == "files":
        code = "boltzdyn.data.logs:logs"
        named = zip(dataset["paths"], dataset["hashes"], strict=True)
        own["user_files"] = [[PurePath(path).name, sha] for path, sha in named]
        arguments["reading"] = {n: dataset[n] for n in ("states", "actions")} | dataset["reading"]
        arguments["shares"] = [dataset["validation"], dataset["test"]]
    else:
        code = "boltzdyn.data.environments:episodes"
        arguments = {name: dataset[name] for name in ("observe", "size", "steps", "seed")}
        arguments["counts"] = {name: dataset[name] for name in ("train", "validation", "test")}
        arguments |= {"correlation": dataset["correlation"]} if dataset.get("correlation") else {}
        arguments["environment"] = dataset["id"]
    module, function = code.split(":")
    files = {name: dict(source) for name, source in entry.files.items()} if entry else {}
    return {"module": module, "function": function, "files": files, "arguments": arguments} | own


def drawing(stem: str, kind: str, options: Mapping[str, Any], folder: str, numbers_key: str) -> Job:
    """The job that makes a figure or a table from the numbers in its own folder."""
    parameters = {
        "exhibit": stem,
        "kind": kind,
        "code": registry.find(ExhibitEntry, kind).code,
        "options": dict(options),
        "numbers": numbers_key,
    }
    return Job("draw", parameters, {"numbers": list(NUMBERS)}, folder)
