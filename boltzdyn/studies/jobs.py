"""A job: one command that makes some files from others."""

import json
import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from boltzdyn import registry
from boltzdyn.figures.names import CAPTION
from boltzdyn.provenance.code import code_hash
from boltzdyn.provenance.records import LINEAGE, STORE, SUFFIX, job_key
from boltzdyn.registry import SEARCH, DatasetEntry, Entry, EvaluatorEntry, ExhibitEntry
from boltzdyn.studies.learners import models_behind, rules_behind

NUMBERS = (
    "metrics.csv",
    "metrics.parquet",
    "curves.parquet",
    "trajectories.parquet",
    "examples.npz",
    "study.json",
)

FIGURES = "png", "pdf", "gif"  # an exhibit with one of these also has a caption

OUTPUTS = {
    "generate": ("frames.parquet",),
    "downscale": ("small.npz",),
    "statistics": ("statistics.npz",),
    "standardise": ("data.npz",),
    "prepare": ("train.npz", "validation.npz", "test.npz"),
    "train": ("model.npz", "training.json"),
    "evaluate": ("evaluation.npz",),
    "choose": ("choice.json",),
    "collect": (*NUMBERS, LINEAGE),
}


@dataclass(frozen=True)
class Job:
    """`inputs` holds, for each role, paths as records write them.

    A job with a `study` writes in that study's folder, and any other in the store, under its key.
    One with the input `choice` has `candidates` for parameters, and runs the chosen one's.
    """

    stage: str
    parameters: dict[str, Any]
    inputs: dict[str, list[str]]
    study: str | None = None

    @property
    def name(self) -> str:
        return str(self.parameters["exhibit"]) if self.stage == "draw" else self.stage

    @property
    def is_search(self) -> bool:
        """Whether it is the training of a run of `fit`, which has a stage module of its own."""
        return self.stage == "train" and self.parameters.get("model") == SEARCH

    def alternatives(self) -> list["Job"]:
        """The plain jobs of which it will be one."""
        if "candidates" not in self.parameters:
            return [self]
        return [replace(self, parameters=own) for own in self.parameters["candidates"]]

    @property
    def modules(self) -> tuple[str, ...]:
        """The modules that it runs; they import the rest."""
        named = (module for job in self.alternatives() for module in job.named_modules())
        stage = "identify" if self.is_search else self.stage
        return tuple(dict.fromkeys([f"boltzdyn.studies.stages.{stage}", *named]))

    def named_modules(self) -> list[str]:
        """Those that its stage finds through the registry."""
        given = self.parameters
        entries: list[Entry] = []
        if self.stage == "prepare":
            public = registry.named(DatasetEntry).get(given["source"])
            return public.modules() if public else [given["module"]]
        if self.stage == "draw":
            entries.append(registry.find(ExhibitEntry, given["kind"]))
        if self.stage in ("train", "evaluate"):
            entries += models_behind(given["model"])
        if self.stage == "train":
            entries += rules_behind(given["rule"], given["model"])
        if self.stage == "evaluate":
            entries += [registry.find(EvaluatorEntry, name) for name in given["evaluators"]]
        return [module for entry in entries for module in entry.modules()]

    @cached_property
    def key(self) -> str:
        """The paths of inputs in the store hold their keys, so this covers all that is upstream."""
        return job_key(self.stage, self.parameters, self.inputs, code_hash(self.modules))

    @property
    def folder(self) -> str:
        return self.study or f"{STORE}/{self.key}"

    @property
    def outputs(self) -> tuple[str, ...]:
        if self.stage == "draw":
            suffixes = registry.find(ExhibitEntry, self.parameters["kind"]).suffixes
            captions = [CAPTION] * any(suffix in FIGURES for suffix in suffixes)
            return tuple(f"{self.name}.{suffix}" for suffix in (*suffixes, *captions))
        return OUTPUTS[self.stage]

    @property
    def record(self) -> str:
        return self.name + SUFFIX

    def path(self, index: int = 0) -> str:
        """One of its outputs, as the input of another job."""
        return f"{self.folder}/{self.outputs[index]}"

    def spec(self) -> dict[str, Any]:
        """All that `python -m boltzdyn.studies.run` needs to know of it."""
        if self.stage == "collect":  # thousands of runs would overflow a command line
            return {"parameters": {"study": self.parameters["study"]}}
        return {"parameters": self.parameters, "inputs": self.inputs, "study": self.study}

    def arguments(self) -> str:
        """What follows that in its command."""
        spec = json.dumps(self.spec(), separators=(",", ":"))
        return shlex.join([self.stage, "--key", self.key, spec])
