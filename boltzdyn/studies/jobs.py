"""A job: one command that makes some files from others."""

import json
import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from boltzdyn import registry
from boltzdyn.provenance.code import code_hash
from boltzdyn.provenance.records import LINEAGE, STORE, SUFFIX, job_key
from boltzdyn.registry import Entry, EvaluatorEntry, ExhibitEntry

NUMBERS = (
    "metrics.csv",
    "metrics.parquet",
    "curves.parquet",
    "trajectories.parquet",
    "examples.npz",
    "study.json",
)

OUTPUTS = {
    "generate": ("frames.parquet",),
    "downscale": ("small.npz",),
    "statistics": ("statistics.npz",),
    "standardise": ("data.npz",),
    "prepare": ("train.npz", "validation.npz", "test.npz"),
    "train": ("model.npz", "training.json"),
    "evaluate": ("evaluation.npz",),
    "collect": (*NUMBERS, LINEAGE),
}


@dataclass(frozen=True)
class Job:
    """`inputs` holds, for each role, paths as records write them.

    A job with a `study` writes in that study's folder, and any other in the store, under its key.
    """

    stage: str
    parameters: dict[str, Any]
    inputs: dict[str, list[str]]
    study: str | None = None

    @property
    def name(self) -> str:
        return str(self.parameters["exhibit"]) if self.stage == "draw" else self.stage

    @property
    def modules(self) -> tuple[str, ...]:
        """The modules that it runs; they import the rest."""
        loader = [self.parameters["module"]] if self.stage == "prepare" else []
        named = (entry.module for entry in self._entries())
        return f"boltzdyn.studies.stages.{self.stage}", *loader, *named

    def _entries(self) -> list[Entry]:
        given = self.parameters
        if self.stage == "draw":
            return [registry.find(ExhibitEntry, self.name)]
        if self.stage == "train":
            rule = registry.find_rule(given["rule"], given["model"])
            return [registry.find_model(given["model"]), rule]
        if self.stage == "evaluate":
            evaluators = (registry.find(EvaluatorEntry, name) for name in given["evaluators"])
            return [registry.find_model(given["model"]), *evaluators]
        return []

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
            return registry.find(ExhibitEntry, self.name).files
        return OUTPUTS[self.stage]

    @property
    def record(self) -> str:
        return self.name + SUFFIX

    def path(self, index: int = 0) -> str:
        """One of its outputs, as the input of another job."""
        return f"{self.folder}/{self.outputs[index]}"

    def arguments(self) -> str:
        """What follows `python -m boltzdyn.studies.run` in its command."""
        spec = {"parameters": self.parameters, "inputs": self.inputs, "study": self.study}
        if self.stage == "collect":  # thousands of runs would overflow a command line
            spec = {"parameters": {"study": self.parameters["study"]}}
        return shlex.join([self.stage, "--key", self.key, json.dumps(spec, separators=(",", ":"))])
