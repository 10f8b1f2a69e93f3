"""A model under test: its tiny settings, its data, and the fits that checks share."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np

from boltzdyn import registry
from boltzdyn.core.loading import create
from boltzdyn.core.model import Model
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.options import Options
from boltzdyn.testing import examples

SIZES = "hidden", "factors", "action_factors", "state_factors", "codes", "memory", "styles"
LARGEST = dict.fromkeys(SIZES, 4) | {"particles": 32, "epochs": 2, "k": 2, "chains": 16}
# Turned on, so that a warm start has something to skip.
PRETRAINING = {"pretraining_epochs": 1, "pretraining_updates": 2}


class Subject:
    """`options` and `training` are the arguments of `create` and of `fit`."""

    def __init__(self, name: str, options: Mapping[str, Any], training: Mapping[str, Any]) -> None:
        self.name, self.entry = name, registry.find_model(name)
        rule = training.get("rule", self.entry.default_rule)
        self.rule_options = registry.find_rule(rule, name).options.names()
        self.options = _tiny(self.entry.options) | dict(options)
        self.training = _tiny(registry.find_rule(rule, name).options) | {**training, "rule": rule}
        self.moves, self.iterates = self.entry.form == "recordings", "epochs" in self.rule_options
        if self.iterates:
            self.training["epochs"] = self.training["epochs"] or LARGEST["epochs"]
        visible = self.options.get("visible", self.entry.profile and self.entry.profile.visible)
        self.values = "bits" if visible == "binary" or self.entry.form == "memories" else "reals"

    def can(self, call: str) -> bool:
        return call in self.entry.can

    def example(self, split: str, values: str | None = None, sign: int = 1) -> Trajectories:
        make = examples.recordings if self.moves else examples.cases
        data = make(split, values or self.values, sign)
        return examples.labelled(data) if self.entry.labels else data

    def create(self, **options: Any) -> Model:
        return create(self.name, **self.options | options)

    def fit(
        self,
        model: Model | None = None,
        /,
        alter: Callable[[Trajectories], Trajectories] = lambda data: data,
        **arguments: Any,
    ) -> Model:
        """Fit a model, by default a new one, to the examples as `alter` changes them."""
        sets: dict[str, Any] = {name: alter(self.example(name)) for name in ("data", "validation")}
        return (model or self.create()).fit(**sets | self.training | arguments, progress=False)

    @property
    def test(self) -> Trajectories:
        return self.example("test")

    @property
    def model(self) -> Model:
        """A copy of the usual fit, which a check is free to change."""
        return copy.deepcopy(self._fitted)

    @cached_property
    def _fitted(self) -> Model:
        return self.fit()


def _tiny(options: type[Options]) -> dict[str, Any]:
    defaults: dict[str, Any] = {option.name: option.default for option in fields(options)}
    sizes = {n: np.minimum(defaults[n], LARGEST[n]).tolist() for n in defaults if n in LARGEST}
    return sizes | {name: value for name, value in PRETRAINING.items() if name in defaults}
