"""How a sequence model sees a user's trajectories: scaled, with the columns and labels it knows."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boltzdyn.core.model import Groups, check_shapes
from boltzdyn.data.labels import as_labels, find_classes, one_hot
from boltzdyn.data.scaling import Moments, Scaled, Scaler
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError, TrainingWarning
from boltzdyn.models.sequence.segments import Lags, Timeline
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array


@dataclass(frozen=True)
class View:
    """`actions` is None for a model that reads none, and `classes` is empty without labels."""

    states: Scaler
    actions: Scaler | None
    binary: bool
    is_image: bool
    dt: float | None
    classes: list[Any]

    @classmethod
    def fit(cls, data: Trajectories, options: Any, reads_actions: bool, reads_labels: bool) -> Self:
        units, is_image = getattr(options, "visible", "gaussian"), data.frame_shape is not None
        if units == "auto":
            plain = all(((p == 0) | (p == 1) | np.isnan(p)).all() for p in data.states)
            units = "binary" if plain else "gaussian"
        if units == "binary":
            zeros, ones = np.zeros(data.states[0].shape[1]), np.ones(data.states[0].shape[1])
            moments = Moments.of(data.states, "states")
            states = Scaler(zeros, ones, moments.mean, moments.variance, zeros, ones)
        else:
            states = Scaler.fit(data.states, "states", options.standardise, is_image)
        actions = None
        if reads_actions and data.actions:
            moments = Moments.of(data.actions, "actions")
            if not (moments.low < moments.high).all():
                warnings.warn(
                    f"Action column {np.argmin(moments.low < moments.high)} never changes, so its "
                    "effect cannot be learned, and it is ignored.",
                    TrainingWarning,
                    stacklevel=4,
                )
            if (moments.low < moments.high).any():
                actions = Scaler.fit(
                    data.actions, "actions", options.standardise, False, options.gain
                )
        labelled = reads_labels and data.labels is not None
        classes = (
            find_classes(as_labels(data.labels, len(data), "trajectories")) if labelled else []
        )
        return cls(states, actions, units == "binary", is_image, data.dt, classes)

    @property
    def size(self) -> int:
        return len(self.states.kept)

    @property
    def action_size(self) -> int:
        return len(self.actions.kept) if self.actions else 0

    @property
    def has_limits(self) -> bool:
        """Whether states cannot leave their training range."""
        return self.is_image or self.binary

    @property
    def bounds(self) -> tuple[Array, Array]:
        """Of what is fed back, in the model's units."""
        low, high = self.states.forward(self.states.low), self.states.forward(self.states.high)
        margin = 0 if self.has_limits else high - low  # a plant may go further
        return low - margin, high + margin

    def timeline(self, backend: Backend, data: Trajectories, lags: Lags, name: str) -> Timeline:
        if self.actions and data.actions is None:
            raise InputError(f"{name} has no actions, and this model was trained with them.")
        for kind, scaler, pieces in (
            ("state", self.states, data.states),
            ("action", self.actions, data.actions),
        ):
            if scaler and pieces and (found := pieces[0].shape[1]) != len(scaler.centre):
                raise InputError(
                    f"{name} has {found} {kind} columns, and the model {len(scaler.centre)}."
                )
        if data.dt and self.dt and not np.isclose(data.dt, self.dt, rtol=1e-3, atol=0):
            raise InputError(f"{name} has the time step {data.dt}, and the model {self.dt}.")
        if self.binary and any(((p != 0) & (p != 1) & ~np.isnan(p)).any() for p in data.states):
            raise InputError(
                f"This model has binary states, and {name} holds other values than 0 and 1. Round "
                "them, or fit with visible='gaussian'."
            )
        if max(map(len, data.states)) <= lags.lead:
            raise InputError(
                f"No trajectory of {name} has the {lags.lead + 1} rows of one step. Shorten the "
                "history, or give more rows."
            )
        inputs = [np.zeros((len(piece), 0)) for piece in data.states]
        actions = Scaled(data.actions, self.actions) if self.actions and data.actions else inputs
        return Timeline(
            backend, Scaled(data.states, self.states), actions, self._labels(data), lags
        )

    def _labels(self, data: Trajectories) -> Array:
        """A mapping from labels to shares mixes them. Without labels, all classes are mixed."""
        count = max(len(self.classes), 1)
        if data.labels is None or not self.classes:
            return np.full((len(data), count), 1 / count)
        mixes = [own if isinstance(own, Mapping) else {own: 1} for own in data.labels]
        return np.stack(
            [np.array([*mix.values()]) @ one_hot([*mix], self.classes) for mix in mixes]
        )

    def stored(self) -> tuple[dict[str, Any], Groups]:
        scalers = {"state_scaler": self.states, "action_scaler": self.actions}
        metadata = {name: getattr(self, name) for name in ("binary", "is_image", "dt", "classes")}
        return metadata, {name: vars(scaler) for name, scaler in scalers.items() if scaler}

    @classmethod
    def recall(cls, metadata: Mapping[str, Any], groups: Groups) -> Self:
        def scaler(name: str) -> Scaler:
            check_shapes(groups[name], dict.fromkeys(groups[name], (len(groups[name]["centre"]),)))
            return Scaler(**groups[name])

        facts = (metadata[name] for name in ("binary", "is_image", "dt", "classes"))
        actions = scaler("action_scaler") if "action_scaler" in groups else None
        return cls(scaler("state_scaler"), actions, *facts)
