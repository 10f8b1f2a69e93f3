"""A model in continuous time as its systems: one for each class, with their steps and files."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from boltzdyn.core.model import Groups, Model, check_shapes
from boltzdyn.data.scaling import Scaler
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn.models.diffusion.em import unstacked
from boltzdyn.models.diffusion.filters import Evidence, FilteredMoments
from boltzdyn.models.diffusion.options import StateSpaceOptions
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn.models.diffusion.units import Units
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

Answer = TypeVar("Answer")


class Filter(Protocol):
    def beliefs(self) -> FilteredMoments: ...

    def evidence(self) -> Evidence: ...

    def smoothed(self) -> Array: ...


class SystemsModel(Model):
    """Gives each trajectory to the system of its label."""

    classes: list[Any] | None = None
    _options: StateSpaceOptions
    _system: type
    _units: Units
    _class_sizes: list[int]
    _persistence: Array

    @abstractmethod
    def _shapes(self, units: int) -> dict[str, tuple[int, ...]]:
        """Those parameters that only this kind of system has."""

    @abstractmethod
    def _filter(
        self, backend: Backend, system: Any, timeline: Steps, samples: int = 0, seed: int = 0
    ) -> Filter:
        """One that draws, if it does, at least `samples` paths."""

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        units = self._units
        groups = {"state_scaler": vars(units.states)}
        if units.actions:
            groups["action_scaler"] = vars(units.actions)
            groups["action_prior"] = {"persistence": self._persistence}
        own = {"spacing": units.spacing, "classes": self.classes, "class_sizes": self._class_sizes}
        return own, groups

    def _recall(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        actions = Scaler(**groups["action_scaler"]) if "action_scaler" in groups else None
        self._units = Units(Scaler(**groups["state_scaler"]), actions, metadata["spacing"])
        self.classes, self._class_sizes = metadata["classes"], metadata["class_sizes"]
        visible, inputs = len(self._units.states.kept), self._units.inputs
        prior = groups["action_prior"] if actions else {"persistence": np.zeros(0)}
        check_shapes(prior, {"persistence": (inputs,)})
        self._persistence, units = prior["persistence"], visible + self._options.hidden
        shapes = self._shapes(units) | {
            "bias": (units,),
            "weights": (units, units),
            "input_weights": (inputs, units),
            "observation_noise": (visible,),
            "initial_mean": (units,),
            "initial_covariance": (units, units),
        }
        lead = (len(self.classes),) if self.classes else ()
        check_shapes(self.parameters, {name: (*lead, *shape) for name, shape in shapes.items()})

    @property
    def _systems(self) -> list[Any]:
        if self.classes:
            return unstacked(self._system, self.parameters)
        return [self._system(**self.parameters)]

    def _system_of(self, label: Any) -> Any:
        self._require_fit()
        if label is not None and not self.classes:
            raise InputError(f"This {self.name} was trained without labels, so it takes none.")
        return self._systems[self._class_of(label)]

    def _class_of(self, label: Any) -> int:
        if self.classes and label not in self.classes:
            problem = "a label is needed" if label is None else f"{label!r} is not among them"
            raise InputError(
                f"This {self.name} has a system for each of the labels {self.classes}, and "
                f"{problem}. classify finds the labels of trajectories."
            )
        return self.classes.index(label) if self.classes else 0

    def _check(self, data: Trajectories) -> None:
        self._require_fit()
        self._units.check(data)

    def _members(self, data: Trajectories) -> dict[int, list[int]]:
        """The trajectories of each class."""
        members: dict[int, list[int]] = {}
        for index, label in enumerate(data.labels or [None] * len(data)):
            members.setdefault(self._class_of(label), []).append(index)
        return members

    def _timeline(self, data: Trajectories, members: Sequence[int]) -> Steps:
        return self._units.timeline(
            data, members, self._options.input_delay, self._options.substeps
        )

    def _learnable(self, data: Trajectories, name: str) -> dict[int, Steps]:
        self._units.check(data, name)
        timelines = {own: self._timeline(data, part) for own, part in self._members(data).items()}
        for own, timeline in timelines.items():
            units = timeline.observations.shape[1] + self._options.hidden
            least = units + self._units.inputs + 3 if name == "data" else 1
            if (found := int(timeline.scored.sum())) < least:
                part = f" with the label {self.classes[own]!r}" if self.classes else ""
                raise InputError(
                    f"{name}{part} has {found} observed rows after its trajectories' first ones, "
                    f"and needs at least {least}."
                )
        return timelines

    def _ask(
        self,
        data: Trajectories,
        question: Callable[[Filter], Answer],
        samples: int = 0,
        seed: int = 0,
    ) -> list[tuple[Any, list[int], Steps, Answer]]:
        """For each class in the data: its system, trajectories and steps, and a filter's answer."""
        self._check(data)
        answers = []
        with self._computing() as backend:
            for own, members in self._members(data).items():
                system, timeline = self._systems[own], self._timeline(data, members)
                answer = question(self._filter(backend, system, timeline, samples, seed))
                answers.append((system, members, timeline, answer))
        return answers
