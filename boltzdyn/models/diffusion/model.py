"""The calls that models with a hidden state in continuous time share."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boltzdyn.core.dynamics import Prediction
from boltzdyn.core.model import capability
from boltzdyn.data.arrays import table
from boltzdyn.data.gaps import delayed, held
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn.models.diffusion.filtered import FilteredModel
from boltzdyn.models.diffusion.inverse import infer_inputs
from boltzdyn.models.diffusion.options import PathOptions
from boltzdyn.models.diffusion.systems import check_near
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

MOST_VALUES = 2**29  # in the paths of one call


class StateSpaceModel(FilteredModel):
    """Visible and hidden units that drift under the actions, and are shaken by noise.

    Trained on trajectories with labels, it holds one system for each of its `classes`, along the
    first axis of the `parameters`.
    """

    @abstractmethod
    def _paths(
        self, backend: Backend, system: Any, starts: Array, inputs: Array, options: PathOptions
    ) -> Array:
        """(paths, rows, units), in the model's units."""

    @capability
    def sample(
        self,
        count: int = 1,
        rows: int = 100,
        *,
        start: ArrayLike | None = None,
        actions: ArrayLike | None = None,
        dt: float | None = None,
        scheme: str = "euler",
        label: Any = None,
        seed: int = 0,
    ) -> Array:
        """Draw paths of the learned equation, without observation noise.

        Args:
            count: the number of paths.
            rows: the length of each.
            start: the states of the first row. What is NaN, or not given, is drawn.
            actions: (rows, actions); by default their mean in training.
            dt: the time between rows; by default the usual one in training.
            scheme: the integrator, `euler` or `sra1`.
            label: the class, for a model that has any.
            seed: the seed of the noise.

        Returns:
            An array of the shape (count, rows, states + hidden).

        Example:
            >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=60)])
            >>> model = bd.create("linear-gaussian", hidden=0).fit(data, epochs=2)
            >>> model.sample(3, rows=20).shape
            (3, 20, 1)
        """
        system, scaler, usual = self._system_of(label), self.schema.states.scaler, self._usual_step
        dt = usual if dt is None else dt
        settings = PathOptions(count=count, rows=rows, dt=dt, scheme=scheme, seed=seed)
        if (values := settings.count * settings.rows * len(system.bias)) > MOST_VALUES:
            raise InputError(
                f"These paths hold {values:,} values, and the limit is {MOST_VALUES:,}. Lower "
                "count or rows."
            )
        first = table("start", [np.nan] * scaler.width if start is None else start, scaler.width, 1)
        exact = replace(system, observation_noise=0 * system.observation_noise)
        mean, root = exact.initial(check_near(scaler.forward(first), "start")[0])
        draws = np.random.default_rng(settings.seed).standard_normal((settings.count, len(mean)))
        inputs = held(delayed(self._inputs(actions, settings.rows), self.options.input_delay))[1:]
        with self._computing() as backend:
            settings = replace(settings, dt=settings.dt / usual)
            paths = self._paths(backend, system, mean + draws @ root.T, inputs, settings)
        visible, hidden = np.split(paths, [self.schema.size], axis=-1)
        return np.concatenate([scaler.inverse(visible), hidden], axis=-1)

    @capability
    def drift(
        self, states: ArrayLike, actions: ArrayLike | None = None, *, label: Any = None
    ) -> Array:
        """The learned dx/dt without its noise, at some points.

        Args:
            states: (N, states + hidden), with the columns of `sample`.
            actions: those that act at the points.
            label: the class, for a model that has any.

        Returns:
            An array with the shape of `states`.

        Example:
            >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=60)])
            >>> model = bd.create("linear-gaussian", hidden=0).fit(data, epochs=2)
            >>> model.drift([[-1.0], [1.0]]).shape
            (2, 1)
        """
        system, scaler, hidden = (
            self._system_of(label),
            self.schema.states.scaler,
            self.options.hidden,
        )
        name = "states, with the hidden units after them," if hidden else "states"
        seen, unseen = np.hsplit(table(name, states, scaler.width + hidden), [scaler.width])
        points = np.hstack([scaler.forward(seen), unseen])
        rates = system.drift(points, self._inputs(actions, len(points))) / self._usual_step
        seen, unseen = np.hsplit(rates, [self.schema.size])
        return np.hstack([scaler.inverse_std(seen), unseen])

    def _shapes(self, units: int) -> dict[str, tuple[int, ...]]:
        return {
            "bias": (units,),
            "weights": (units, units),
            "input_weights": (self.schema.action_size, units),
            "observation_noise": (self.schema.size,),
            "initial_mean": (units,),
            "initial_covariance": (units, units),
        }

    def _inferred_actions(self, backend: Backend, data: Trajectories) -> list[Prediction]:
        found, given, delay = {}, self.schema.scaled_actions(data), self.options.input_delay
        for system, members, timeline, own in self._filters(backend, data):
            moments, scored = own.moments(), timeline.scored
            for index, rows in zip(members, timeline.rows, strict=True):
                mean, variance = np.full((2, *given[index].shape), np.nan)
                effects = np.arange(max(delay, 1), len(rows))
                if len(effects):
                    earlier = np.insert(given[index], 0, np.nan, axis=0)[effects - delay]
                    carried = self._persistence * ~np.isnan(earlier)
                    prior = carried * np.nan_to_num(earlier), 1 - carried**2
                    ends = rows[effects[0] - 1 :]
                    posterior = infer_inputs(system.drift, timeline, moments, ends, *prior)
                    defined = scored[ends[1:]]
                    causes = effects[defined] - delay
                    mean[causes], variance[causes] = (part[defined] for part in posterior)
                found[index] = Prediction(mean, variance)
        return [found[index] for index in range(len(data))]

    @property
    def _usual_step(self) -> float:
        return self.schema.dt or 1.0

    def _inputs(self, actions: ArrayLike | None, rows: int) -> Array:
        """Of actions that come as one array, or of the mean action."""
        if actions is None:
            return np.zeros((rows, self.schema.action_size))
        if not self.schema.actions:
            raise InputError("The model was trained without actions, so it takes none.")
        scaler = self.schema.actions.scaler
        return check_near(scaler.forward(table("actions", actions, scaler.width, rows)), "actions")
