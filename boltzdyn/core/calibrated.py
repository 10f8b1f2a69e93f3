"""What a model of motion supplies, and how its errors on unseen rows become its calibration."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from boltzdyn.core import softmax
from boltzdyn.core.bands import Bands
from boltzdyn.core.calibration import Calibration, mean_known
from boltzdyn.core.dynamics import Dynamics, Prediction, follow
from boltzdyn.core.ensemble import Sampling
from boltzdyn.core.model import Model, TrainingSets
from boltzdyn.core.signals import Signals
from boltzdyn.data.excerpts import hold_back, spread_excerpts
from boltzdyn.data.schema import Encoding
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import CheckpointError, DivergenceError, InputError, TrainingWarning
from boltzdyn.storage import Groups
from boltzdyn.training.phases import Training
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

VALUES_A_PARAMETER = 50  # with more, training errors are within 2 % of those on new data
CALIBRATION_ROWS, EXCERPT_ROWS = 5000, 200
RUN_STEPS, IMAGE_RUN_STEPS, MOST_RUNS, RUN_SAMPLES = 100, 20, 50, 8
UNBOUNDED = 1e6  # training ranges; float32 can follow a run no further


class CalibratedModel(Model):
    """The part of `MotionModel` that a family fills in. All is in the model's units.

    Only `_dynamics` is needed. The other hooks are for speed, or for calls that need more.

    Attributes:
        calibrations: of the `state`, and of the `action` if it infers any.
    """

    calibrations: Mapping[str, Calibration] = {}

    @abstractmethod
    def _dynamics(self, backend: Backend, sampling: Sampling) -> Dynamics: ...

    @property
    def _burn_in(self) -> int:
        """The rows that its memory needs, before its errors are the usual ones."""
        return 0

    @property
    def _calibration_rows(self) -> int:
        return CALIBRATION_ROWS

    @property
    def _temperatures(self) -> Sequence[float]:
        """Those that are tried, if it takes the states' errors to be independent for an action."""
        return (1.0,)

    @property
    def _is_linear(self) -> bool:
        """Whether its free runs need no bounds."""
        return False

    def _encoding(self, data: Trajectories) -> Encoding:
        wanted = ("visible", "standardise", "gain")
        given = {
            name: getattr(self.options, name) for name in wanted if hasattr(self.options, name)
        }
        return Encoding(**given, actions=self.entry.actions)

    def _one_step(self, backend: Backend, data: Trajectories, seed: int = 0) -> list[Prediction]:
        """For each trajectory, each row's prediction from those before it; NaN if there is none."""
        signals, lead, size = self._signals(data), self.min_warmup, self.schema.size
        dynamics, found = self._dynamics(backend, self._sampling(32, seed)), []
        for index, rows in enumerate(signals.lengths):
            if rows <= lead:
                found.append(Prediction(*np.full((2, rows, size), np.nan)))
                continue
            belief, states = (
                dynamics.start(signals.history([index], lead, seed)),
                signals.states[index],
            )
            _, own = follow(dynamics, belief, *signals.plans([index], lead), states[None, lead:])
            found.append(own[0].padded(lead))
        return found

    def _free_runs(
        self, backend: Backend, data: Trajectories, warmup: int, sampling: Sampling
    ) -> list[Prediction]:
        """For each trajectory, the rows after the warm-up. All are longer than that."""
        signals, dynamics = self._signals(data), self._dynamics(backend, sampling)
        order, found = np.argsort(signals.lengths, kind="stable").tolist(), {}
        for first in range(0, len(order), dynamics.batch):
            members = order[first : first + dynamics.batch]
            belief = dynamics.start(
                signals.history(members, warmup, (sampling.seed + first) % 2**64)
            )
            runs = dynamics.free_run(belief, *signals.plans(members, warmup))
            for case, index in enumerate(members):
                found[index] = runs[case, : signals.lengths[index] - warmup]
        return [found[index] for index in range(len(data))]

    def _inferred_actions(self, backend: Backend, data: Trajectories) -> list[Prediction]:
        """For a model that can `infer_actions`: each in its own row, NaN where there is none."""
        raise NotImplementedError

    def _learned_states(self, backend: Backend, data: Trajectories) -> list[Array]:
        """For `transform`. By default the window that it reads, of states and then inputs."""
        signals = self._signals(data)
        return [signals.windows(index, max(self.min_warmup, 1)) for index in range(len(data))]

    def adopt_calibration(self, other: Self) -> None:
        """Take the calibration of this model as fitted to fewer rows, if their columns agree."""
        found = dict(self.calibrations)
        pairs = {
            "state": (self.schema.states, other.schema.states),
            "action": (self.schema.actions, other.schema.actions),
        }
        for target, (mine, theirs) in pairs.items():
            if mine and theirs and target in other.calibrations:
                if not np.array_equal(kept := mine.scaler.kept, theirs.scaler.kept):
                    return
                factors = (theirs.scaler.scale / mine.scaler.scale)[kept]
                found[target] = other.calibrations[target].rescaled(factors)
        self.calibrations = found

    def _signals(self, data: Trajectories) -> Signals:
        return Signals(self.schema, data, getattr(self.options, "input_delay", 1))

    def _calibration(self, target: str = "state") -> Calibration:
        size = self.schema.size if target == "state" else self.schema.action_size
        return self.calibrations.get(target) or Calibration.identity(size)

    def _bounds(self, linear: bool) -> tuple[Array, Array]:
        """On what a free run feeds back. Pixels and bits have limits; a plant may go further."""
        schema, scaler = self.schema, self.schema.states.scaler
        low, high = scaler.forward(scaler.low), scaler.forward(scaler.high)
        margin = 0 if schema.is_image or schema.is_binary else UNBOUNDED if linear else 1
        ends = low - margin * (high - low), high + margin * (high - low)
        return ends[0].astype(np.float32), ends[1].astype(np.float32)

    def _bands(self) -> Bands:
        return Bands(self._calibration(), self.schema, self._bounds(self._is_linear))

    def _sampling(self, samples: int, seed: int, independent: bool = False) -> Sampling:
        bounds = self._bounds(self._is_linear)
        return Sampling(self._calibration(), bounds, samples, seed, independent)

    def _train(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        """Without validation data, the same fit is made again with some rows held back."""
        floor = self._floor_if_seen(backend, sets) if training.start and self.calibrations else 0.0
        self.calibrations = {}
        super()._train(backend, sets, training)
        values = self.schema.size * sum(map(len, sets.data.states))
        weights = sum(array.size for array in self.parameters.values())
        if sets.validation or values > VALUES_A_PARAMETER * weights:
            self._calibrate_on(backend, sets.validation or sets.data, {})
        elif not self._calibrate_on_held_back(backend, sets.data, training, floor):
            self._calibrate_on(backend, sets.data, {})
            warnings.warn(
                "The model cannot be fitted with rows held back, so it is calibrated on its "
                "training errors. Its first bands, and those of free runs, may be too narrow.",
                TrainingWarning,
                stacklevel=3,
            )

    def _held_back(self, data: Trajectories) -> tuple[Trajectories, Trajectories]:
        return hold_back(data, self.min_warmup + self._burn_in, by_rows=bool(self.schema.classes))

    def _floor_if_seen(self, backend: Backend, sets: TrainingSets) -> Array | float:
        """Before a warm start: the variance that it expects, where it does far better than that.

        It has then learned the rows that will be held back, and their errors would flatter it.
        """
        _, back = self._held_back(sets.data)
        if sets.validation or max(map(len, back.states)) <= self.min_warmup:
            return 0.0
        whole = Prediction.joined(self._one_step(backend, back))
        squares = (np.concatenate(list(self.schema.scaled_states(back))) - whole.mean) ** 2
        expected = mean_known(self._calibration().variance(whole) + 0 * squares)
        return np.where(mean_known(squares) < expected / 2, expected, 0)

    def _calibrate_on_held_back(
        self, backend: Backend, data: Trajectories, training: Training, floor: Array | float
    ) -> bool:
        """Returns whether that could be done. Nothing but the calibration changes."""
        trained = dict(vars(self))
        # A quiet end must not make the bands narrower than even the training errors ask for.
        if not (least := self._calibrate_on(backend, data, {}, one_step_only=True)):
            return True
        least["state"] = np.maximum(least.get("state", 0.0), floor)
        try:
            (front, back), self.calibrations = self._held_back(data), {}
            super()._train(backend, TrainingSets(front), training.repeated("calibration"))
            found = self._calibrate_on(backend, back, least)
            trained["calibrations"] = self.calibrations if found else {}
            return bool(found)
        except CheckpointError:
            raise
        except (InputError, DivergenceError):
            return False
        finally:
            self._reset(trained)

    def _calibrate_on(
        self,
        backend: Backend,
        data: Trajectories,
        least: Mapping[str, Array],
        one_step_only: bool = False,
    ) -> dict[str, Array]:
        """Returns each target's mean squared errors. None is taken to be below those in `least`."""
        schema, lead, found = self.schema, self.min_warmup, {}
        skipped = min(self._burn_in, max(map(len, data.states)) // 2)
        some = data
        if sum(max(len(piece) - lead, 0) for piece in data.states) > self._calibration_rows:
            steps = min(EXCERPT_ROWS, max(map(len, data.states)) - lead - skipped)
            most = -(-self._calibration_rows // steps)
            some = spread_excerpts(data, lead + skipped, steps, most) or data
        signals = self._signals(some)
        self.calibrations = {"state": self._calibration()}

        def fit(target: str, predictions: list[Prediction], errors: list[Array]) -> None:
            for piece in errors if skipped else ():
                piece[: min(lead + skipped, len(piece) // 2)] = np.nan
            is_state, floor = target == "state", least.get(target, 0.0)
            pooled = is_state and schema.is_image
            unit = (schema.states if is_state else schema.actions or schema.states).scaler.std ** 2
            unit = unit.mean() if pooled else unit
            own = Calibration.fit(
                predictions, errors, pooled=pooled, adaptive=is_state, least=floor, unit=unit
            )
            self.calibrations = {**self.calibrations, target: own}
            if not np.isnan(squares := mean_known(np.concatenate(errors) ** 2)).all():
                found[target] = np.nan_to_num(squares)

        if not schema.is_binary:
            predictions = self._one_step(backend, some)
            errors = [
                np.where(signals.unknown(index)[:, None], np.nan, signals.states[index] - own.mean)
                for index, own in enumerate(predictions)
            ]
            fit("state", predictions, errors)
            if not one_step_only:
                state = self._with_growth(backend, data, lead + skipped)
                added = self._effect_of_actions(backend, some, predictions)
                self.calibrations = {"state": replace(state, unknown_action=added)}
        if schema.action_size and "infer_actions" in self.entry.can:
            inferred = self._tempered_actions(backend, some)
            fit("action", inferred, [signals.actions[i] - p.mean for i, p in enumerate(inferred)])
            if schema.discrete and schema.actions and some.actions:
                taken = np.concatenate(some.actions)[:, schema.actions.scaler.kept]
                weights = softmax.fit(self._logits(Prediction.joined(inferred)), taken)
                action = replace(self.calibrations["action"], softmax=weights)
                self.calibrations = {**self.calibrations, "action": action}
        return found

    def _tempered_actions(self, backend: Backend, data: Trajectories) -> list[Prediction]:
        """The inferred actions at the best of its temperatures, which it then keeps."""
        truth, trials = np.concatenate([*self.schema.scaled_actions(data)]), []
        for temperature in self._temperatures:
            tempered = {"state": replace(self._calibration(), temperature=temperature)}
            self.calibrations = {**self.calibrations, **tempered}
            inferred = self._inferred_actions(backend, data)
            error = np.nansum((truth - Prediction.joined(inferred).mean) ** 2)
            trials.append((error, self.calibrations, inferred))
        _, self.calibrations, inferred = min(trials, key=lambda trial: trial[0])
        return inferred

    def _logits(self, inferred: Prediction) -> Array:
        """Of a discrete action. Without its own, a model's estimate of the one-hot row serves."""
        assert self.schema.actions
        scaler = self.schema.actions.scaler
        if inferred.logits is None:
            return scaler.inverse(inferred.mean)[:, scaler.kept]
        return inferred.logits

    def _effect_of_actions(
        self, backend: Backend, data: Trajectories, predictions: Sequence[Prediction]
    ) -> Array:
        """The mean squared change of the predictions under the actions of another time."""
        if not (data.actions and self.schema.action_size):
            return np.zeros(self.schema.size)
        others = [np.roll(piece, len(piece) // 2, axis=0) for piece in data.actions]
        moved = self._one_step(backend, data.replace(actions=others))
        shifts = [one.mean - other.mean for one, other in zip(moved, predictions, strict=True)]
        return np.nan_to_num(mean_known(np.concatenate(shifts) ** 2))

    def _with_growth(self, backend: Backend, data: Trajectories, warmup: int) -> Calibration:
        calibration, pooled = self._calibration(), self.schema.is_image
        steps = IMAGE_RUN_STEPS if pooled else RUN_STEPS
        most = int(np.clip(2 * self._calibration_rows // steps, 2, MOST_RUNS))
        if (runs := spread_excerpts(data, warmup, steps, most, steps // 10)) is None:
            return calibration
        signals, sampling = self._signals(runs), self._sampling(RUN_SAMPLES, 0, independent=True)
        found, longest = self._free_runs(backend, runs, warmup, sampling), max(signals.lengths)
        whole = Prediction.joined([own.padded(0, longest - warmup) for own in found], axis=0)
        errors = np.full(whole.mean.shape, np.nan)
        for index, own in enumerate(found):
            mean = own.mean.clip(*sampling.bounds) if pooled else own.mean
            errors[index, : len(mean)] = signals.states[index][warmup:] - mean
            errors[index, : len(mean)][signals.unknown(index)[warmup:].cumsum() > 0] = np.nan
        return calibration.with_growth(whole, errors, pooled)

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        return {}, {f"{name}_calibration": own.stored() for name, own in self.calibrations.items()}

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        sizes = {"state": self.schema.size, "action": self.schema.action_size}
        self.calibrations = {
            target: Calibration.restore(groups[f"{target}_calibration"], size)
            for target, size in sizes.items()
            if f"{target}_calibration" in groups
        }
