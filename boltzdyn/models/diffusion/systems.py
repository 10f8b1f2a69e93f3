"""A model in continuous time as its systems: one for each class, with their training and files."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from boltzdyn.core.calibration import mean_known
from boltzdyn.core.model import TrainingSets
from boltzdyn.core.motion import MotionModel
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import check_size
from boltzdyn.errors import InputError, TrainingWarning
from boltzdyn.models.diffusion.em import EmPhase, unstacked
from boltzdyn.models.diffusion.filters import Filter
from boltzdyn.models.diffusion.inverse import persistence
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn.storage import Groups, check_shapes
from boltzdyn.training.phases import Training, fingerprint
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

MOST_COLLAPSED = 0.05  # the share of observations, beyond which a warning is due
FARTHEST = 1e6  # standard deviations from the training mean; float32 cannot weigh what lies beyond


class SystemsModel(MotionModel):
    """Gives each trajectory to the system of its label."""

    options: Any
    _system: type
    _class_sizes: list[int]
    _persistence: Array

    @abstractmethod
    def _shapes(self, units: int) -> dict[str, tuple[int, ...]]:
        """Of one system's parameters. `units` counts the visible and the hidden ones."""

    @abstractmethod
    def _filter(
        self, backend: Backend, system: Any, timeline: Steps, samples: int = 0, seed: int = 0
    ) -> Filter:
        """One that draws, if it does, at least `samples` paths."""

    def _classes(self, data: Trajectories) -> list[Any]:
        """In the order in which they first appear."""
        return sorted(super()._classes(data), key=(data.labels or []).index)

    def _learn(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        units = self.schema.size + self.options.hidden
        check_size("weights", Parameter((units, units)))
        members = self._members(sets.data)
        for label in (label for own, label in enumerate(self.classes) if own not in members):
            raise InputError(f"data has no trajectory with the label {label!r}.")
        self._class_sizes = [len(own) for own in members.values()]
        self._persistence = persistence(list(self.schema.scaled_actions(sets.data)))
        data, validation, monitor = (
            self._learnable(own, name) if own else {} for name, own in vars(sets).items()
        )
        read = [*data.values(), *validation.values()]
        training.identify(lambda: {"classes": self.classes or None, "data": _fingerprint(read)})
        rule = training.rule.implementation()(backend, training.options, self.options)
        start = self._unstacked(training.start) if training.start else []
        measure = partial(self._monitor, backend, monitor)
        try:
            loop = training.run(EmPhase(rule, list(data.values()), validation, start, measure))
        finally:
            if not self.classes:
                training.arrays = {name: array[0] for name, array in training.arrays.items()}
        warn_of_collapse(training.curves[loop.progress.best_epoch - 1]["collapsed"])

    def _require_calibration(self) -> None:
        """Its own variance is all of its noise, so it can forecast even after a divergence."""

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        metadata, groups = super()._stored()
        if self.schema.action_size:
            groups["action_prior"] = {"persistence": self._persistence}
        return metadata | {"class_sizes": self._class_sizes}, groups

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        super()._restore(metadata, groups)
        visible, inputs = self.schema.size, self.schema.action_size
        prior = groups["action_prior"] if inputs else {"persistence": np.zeros(0)}
        check_shapes(prior, {"persistence": (inputs,)})
        self._class_sizes, self._persistence = metadata["class_sizes"], prior["persistence"]
        shapes = self._shapes(visible + self.options.hidden)
        lead = (len(self.classes),) if self.classes else ()
        check_shapes(self._arrays, {name: (*lead, *shape) for name, shape in shapes.items()})

    @property
    def _burn_in(self) -> int:
        return 20 if self.options.hidden or self.options.observation_noise else 0

    @property
    def _fewest_rows(self) -> int:
        """From which one system can be learned."""
        return self.schema.size + self.options.hidden + self.schema.action_size + 3

    @property
    def _is_linear(self) -> bool:
        """The network is not, but its leak bounds its paths, so that no run is ever held."""
        return True

    def _unstacked(self, arrays: Mapping[str, Array]) -> list[Any]:
        return unstacked(self._system, arrays) if self.classes else [self._system(**arrays)]

    def _system_of(self, label: Any) -> Any:
        if label is not None and not self.classes:
            raise InputError(f"This {self.name} was trained without labels, so it takes none.")
        return self._unstacked(self._arrays)[self._class_of(label)]

    def _systems_by_shares(self) -> Callable[[Array], Any]:
        systems, classes = self._unstacked(self._arrays), self.classes or [None]
        return lambda shares: systems[
            self._class_of(classes[shares.argmax()] if shares.max() == 1 else None)
        ]

    def _class_of(self, label: Any) -> int:
        if (classes := self.classes) and label not in classes:
            problem = "a label is needed" if label is None else f"{label!r} is not among them"
            raise InputError(
                f"This {self.name} has a system for each of the labels {classes}, and "
                f"{problem}. classify finds the labels of trajectories."
            )
        return classes.index(label) if classes else 0

    def _members(self, data: Trajectories) -> dict[int, list[int]]:
        """The trajectories of each class."""
        members: dict[int, list[int]] = {}
        for index, label in enumerate(data.labels or [None] * len(data)):
            members.setdefault(self._class_of(label), []).append(index)
        return dict(sorted(members.items()))

    def _timeline(self, data: Trajectories, members: Sequence[int]) -> Steps:
        signals = self._signals(data)
        for index in members:
            check_near(signals.states[index], f"states[{index}]")
            check_near(signals.actions[index], f"actions[{index}]")
        return Steps.of(
            [signals.states[index] for index in members],
            [signals.inputs(index) for index in members],
            [signals.intervals(index)[1:] for index in members],
            1 / self.options.substeps,
        )

    def _learnable(self, data: Trajectories, name: str) -> dict[int, Steps]:
        timelines = {own: self._timeline(data, part) for own, part in self._members(data).items()}
        least = self._fewest_rows if name == "data" else 1
        for own, timeline in timelines.items():
            if (found := int(timeline.scored.sum())) < least:
                part = f" with the label {self.classes[own]!r}" if self.classes else ""
                raise InputError(
                    f"{name}{part} has {found} observed rows after its trajectories' first ones, "
                    f"and needs at least {least}."
                )
        return timelines

    def _monitor(
        self, backend: Backend, timelines: Mapping[int, Steps], systems: Sequence[Any]
    ) -> dict[str, float]:
        if not timelines:
            return {}
        errors, scaler = [], self.schema.states.scaler
        for own, timeline in timelines.items():
            forecast = self._filter(backend, systems[own], timeline).moments().forecast
            errors.append((timeline.observations - forecast)[timeline.scored])
        squares = mean_known(np.concatenate(errors) ** 2)
        return {"state_sse": float(np.nansum(squares * scaler.scale[scaler.kept] ** 2))}

    def _filters(
        self, backend: Backend, data: Trajectories, samples: int = 0, seed: int = 0
    ) -> Iterator[tuple[Any, list[int], Steps, Filter]]:
        """For each class in the data: its system, trajectories, steps and filter."""
        systems = self._unstacked(self._arrays)
        for own, members in self._members(data).items():
            system, timeline = systems[own], self._timeline(data, members)
            yield system, members, timeline, self._filter(backend, system, timeline, samples, seed)

    def _by_row(
        self,
        backend: Backend,
        data: Trajectories,
        question: Callable[[Filter, Steps], Any],
        samples: int = 0,
        seed: int = 0,
    ) -> list[Any]:
        """What a filter says of each step, for each trajectory's rows."""
        found: dict[int, Any] = {}
        for _, members, timeline, own in self._filters(backend, data, samples, seed):
            found.update(zip(members, timeline.by_row(question(own, timeline)), strict=True))
        return [found[index] for index in range(len(data))]


def check_near(scaled: Array, name: str) -> Array:
    if (far := np.abs(scaled) > FARTHEST).any():
        raise InputError(
            f"Row {far.any(axis=1).argmax()} of {name} is over {FARTHEST:g} standard deviations "
            "from the training data. Is it in other units, or a mark for a missing value?"
        )
    return scaled


def warn_of_collapse(share: float) -> None:
    if share > MOST_COLLAPSED:
        warnings.warn(
            f"The effective sample size collapsed at {share:.0%} of the observations, so hidden "
            "paths are unreliable and the likelihood is too low. Raise particles, set "
            "observation_noise, or use fewer hidden units.",
            TrainingWarning,
            stacklevel=4,
        )


def _fingerprint(timelines: Sequence[Steps]) -> str:
    """Rounded, as another processor may resume the run."""
    parts = (part for own in timelines for part in (own.lengths, own.inputs, own.observations))
    return fingerprint(part.astype(np.float32) for part in parts)
