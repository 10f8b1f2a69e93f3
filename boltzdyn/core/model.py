"""What every model has: one `fit`, a file, and a clear no to the calls that it cannot answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import wraps
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numpy as np

from boltzdyn import registry, storage
from boltzdyn.core.alarms import FALSE_ALARM_RATE, Alarms
from boltzdyn.core.forecast import Forecast
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.linearisation import Linearisation
from boltzdyn.core.tracker import Tracker
from boltzdyn.data.arrays import from_frames, is_pandas
from boltzdyn.data.labels import as_labels, find_classes
from boltzdyn.data.schema import Alignment, Encoding, Schema
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import BoltzdynError, InputError, UnsupportedCallError
from boltzdyn.options import CommonOptions, checked, checked_threads
from boltzdyn.storage import Groups
from boltzdyn.training.phases import Training, fingerprint
from boltzdyn_kernels.backend import Backend, DeviceError
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.portable import Array

Method = TypeVar("Method", bound=Callable[..., Any])
NOT_INHERITED = "rule", "epochs", "updates", "seed"  # by a warm start from the fit before it


class _Capability:
    def __init__(self, method: Callable[..., Any]) -> None:
        self.method, self.__doc__ = method, method.__doc__

    def __get__(self, model: "Model | None", owner: type) -> Any:
        if model is not None and self.method.__name__ not in model.entry.can:
            raise model.refusal(self.method.__name__)
        return self.method.__get__(model, owner)


def capability(method: Method) -> Method:
    """Mark a call that a model has only if its entry declares it, so that `hasattr` tells."""
    first = [*signature(method).parameters.values()][1]
    if first.annotation not in (Trajectories, "Trajectories"):
        return cast(Method, _Capability(method))

    @wraps(method)
    def also_of_frames(model: "Model", *given: Any, **options: Any) -> Any:
        if first.name in options:
            options[first.name] = _without_pandas(options[first.name], model.schema)
        given = (*(_without_pandas(data, model.schema) for data in given[:1]), *given[1:])
        return method(model, *given, **options)

    return cast(Method, _Capability(also_of_frames))


def _without_pandas(data: Any, schema: Schema | None) -> Any:
    """Data frames as trajectories: of a model's own columns, if it has learned any."""
    if not is_pandas(data):
        return data
    known = (schema.states, schema.actions) if schema else ()
    return from_frames(data, *(columns.names for columns in known if columns))


@dataclass(frozen=True)
class TrainingSets:
    """The data of one fit, checked, and with its columns in the model's order."""

    data: Trajectories
    validation: Trajectories | None = None
    monitor: Trajectories | None = None


class Model(ABC):
    """A model, trained or not. `boltzdyn.create` and `boltzdyn.load` give one.

    Attributes:
        name, options: as given to `create`.
        entry: what the model declares, such as the calls that it `can` answer.
        device, threads: where it computes. Both may be changed at any time; neither is saved.
        computed_on: the device and threads of the last call.
        training: the rule of the last fit, and its options.
        curves: the numbers that were measured after each epoch.
        seconds: the time that those epochs took. It is not saved.
        reading: how the command line read the training files.
    """

    def __init__(
        self, name: str, options: Any, device: str = "auto", threads: int | None = None
    ) -> None:
        self.name, self.options, self.entry = name, options, registry.find_model(name)
        self.device, self.threads, self.computed_on = device, checked_threads(threads), ("cpu", 1)
        self.training: dict[str, Any] = {}
        self.reading: dict[str, Any] = {}
        self.curves: list[dict[str, float]] = []
        self.seconds = 0.0
        self._arrays: dict[str, Array] = {}
        self._schema: Schema | None = None

    @abstractmethod
    def _encoding(self, data: Trajectories) -> Encoding:
        """How it wants its data."""

    @abstractmethod
    def _learn(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        """Run its phases, or solve its closed form, and leave the result in `training.arrays`."""

    @abstractmethod
    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        """The reverse of `_stored`. It raises ValueError or KeyError if a file's parts disagree."""

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        """What its file holds besides options, schema and parameters."""
        return {}, {}

    def _resumed_rule(self, checkpoint: Path) -> str | None:
        """The rule of a stopped run, if that was the default when the run began."""
        return None

    def _accept(self, data: Any, name: str, labels: Any = None) -> Trajectories:
        """What a user gave, as trajectories."""
        data = _without_pandas(data, self._schema)
        if not isinstance(data, Trajectories):
            raise InputError(
                f"{name} must be boltzdyn.Trajectories or a data frame, not {type(data).__name__}."
            )
        if not self.entry.uneven_times:
            data.require_even_times(self.name)
        return data if labels is None else data.replace(labels=labels)

    def _classes(self, data: Trajectories) -> list[Any]:
        return (
            find_classes(as_labels(data.labels, len(data), "trajectories")) if data.labels else []
        )

    @property
    def parameters(self) -> dict[str, Array]:
        """The trained arrays by name, in the model's own units."""
        measured = "_centre", "frame_whitening"
        if not any(name.endswith(measured) for name in self._arrays):
            return self._arrays
        return {name: a for name, a in self._arrays.items() if not name.endswith(measured)}

    @property
    def schema(self) -> Schema:
        """The names, units, scaling and ranges of the columns that it was trained on."""
        if self._schema is None:
            raise BoltzdynError(f"This {self.name} has not learned anything yet. Call fit first.")
        return self._schema

    @property
    def classes(self) -> list[Any]:
        """The labels that it knows, in the order of their probabilities."""
        return list(self.schema.classes)

    @property
    def min_warmup(self) -> int:
        """For a model of motion, the rows before the first that it can forecast."""
        return 1

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value}" for name, value in asdict(self.options).items())
        return f"<{self.name}: {options}>"

    def fit(
        self,
        data: Any,
        rule: str | None = None,
        *,
        labels: Any = None,
        validation: Any = None,
        validation_labels: Any = None,
        monitor: Any = None,
        monitor_labels: Any = None,
        warm_start: bool = False,
        checkpoint: str | PathLike[str] | None = None,
        checkpoint_seconds: float = 30.0,
        progress: bool | str = True,
        **options: Any,
    ) -> Self:
        """Learn from data. A fit that is refused leaves the model as it was.

        Args:
            data: `Trajectories`, or a pandas frame whose columns of numbers are the states. For a
                static model or a Hopfield network also an array of cases, which may be sparse.
            rule: the learning rule; by default the model's own.
            labels, validation_labels, monitor_labels: the classes of `data`, `validation` and
                `monitor`, for a model that learns from labels, if they have none of their own.
            validation: held-out data, on which training is stopped and forecasts are calibrated.
            monitor: data whose errors are kept in `curves`. It changes nothing that is learned.
            warm_start: go on from the present weights and scaling, by default with the last rule
                and its options. Otherwise, or if it is untrained, the model starts afresh.
            checkpoint: a file in which to save the run as it goes, and from which to resume.
            checkpoint_seconds: the least time between two checkpoints.
            progress: whether to report on standard error every ten seconds; or a label to do
                so under.
            options: those of the rule. Every rule takes `seed` and `patience`.

        Returns:
            The model itself.

        Raises:
            DivergenceError: if training blows up.

        Example:
            >>> cases = np.random.default_rng(0).integers(2, size=(100, 6))
            >>> model = bd.create("rbm", hidden=4).fit(cases, "cd", epochs=3)
            >>> model.training["rule"]
            'cd'
        """
        warm = checked("warm_start", bool, {}, warm_start) and bool(self._arrays)
        path = None if checkpoint is None else Path(checkpoint).expanduser()
        rule = self._resumed_rule(path) if rule is None and path else rule
        training = self._request(rule, options, warm, validation is not None)
        training.checkpoint = path
        limits = {"least": 0, "most": np.inf}
        seconds = checked("checkpoint_seconds", float, limits, checkpoint_seconds)
        training.checkpoint_seconds, training.progress = seconds, progress
        self._check_takes_labels(labels, validation_labels, monitor_labels)
        before = dict(vars(self))
        try:
            self._schema = self._schema if warm else None
            given = self._accept(data, "data", labels)
            if not warm:
                classes = self._classes(given) if self.entry.labels else ()
                self._schema, self.reading = Schema.fit(given, self._encoding(given), classes), {}
            sets = TrainingSets(
                self._align(given).data,
                self._optional(validation, "validation", validation_labels),
                self._optional(monitor, "monitor", monitor_labels),
            )
            if warm:
                self._schema = self.schema.extended(sets.data)
            self.training = {"rule": training.rule.name, **asdict(training.options)}
            with self._computing() as backend:
                self._train(backend, sets, training)
        except BaseException as error:
            if warm or not training.arrays or isinstance(error, InputError):
                self._reset(before)
            raise
        return self

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write the model, with its scaling and calibration, as one `.npz` file.

        Args:
            path: the file. A model, a checkpoint, or an empty or broken file there is replaced.
            force: whether to replace any other file too.

        Example:
            >>> bd.create("hopfield").fit([[1, 1, -1]]).save("memory.npz")
        """
        path = Path(path).expanduser()
        if not force and storage.holds_other_data(path, ("model", "checkpoint")):
            raise InputError(
                f"{path} exists, and is not a boltzdyn model. Choose another name, or give "
                "force=True."
            )
        (schema, scalers), (own, groups) = self.schema.stored(), self._stored()
        metadata = {
            "name": self.name,
            "options": asdict(self.options),
            "training": self.training,
            "reading": self.reading,
            "schema": schema,
            **own,
            "curves": self.curves,
        }
        arrays = storage.flattened({"parameters": self._arrays, **scalers, **groups})
        storage.write_arrays(path, "model", metadata, arrays)

    def restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        """Take on the content of a model's file. `boltzdyn.load` calls this."""
        self._arrays, self.curves = groups["parameters"], metadata["curves"]
        self.training, self.reading = dict(metadata["training"]), dict(metadata["reading"])
        self._schema = Schema.restore(metadata["schema"], groups)
        self._restore(metadata, groups)

    def refusal(self, call: str, reason: str = "") -> UnsupportedCallError:
        """The error for a call that this model cannot answer."""
        able, because = ", ".join(registry.models_that_can(call)), reason and f", as {reason}"
        return UnsupportedCallError(
            f"{self.name} cannot answer {call}{because}. These can: {able}."
        )

    def linearise(self, states: Any = None, actions: Any = None) -> Linearisation:
        """The linear system that a model of motion follows near an operating point.

        Args:
            states: a value for each column, in the order of training or as a mapping by name. By
                default the steady state under the actions, or without one the training mean.
            actions: likewise. By default those that hold the given states, or else their mean.

        Returns:
            `.A`, `.B`, `.C`, `.D` and `.dt`, in the user's units and with the input delay.

        Example:
            >>> pump = np.random.default_rng(0).normal(size=200)
            >>> level = np.convolve(pump, np.r_[0, 0.5 ** np.arange(40)])[:200]
            >>> model = bd.create("arx", history=1).fit(bd.Trajectories(level, pump))
            >>> model.linearise().A.round(2)
            array([[0.5]])
        """
        raise UnsupportedCallError(f"{self.name} cannot be linearised: it is no model of motion.")

    def alarms(
        self,
        data: Trajectories,
        false_alarm_rate: float = FALSE_ALARM_RATE,
        *,
        reference: Trajectories | None = None,
    ) -> Alarms:
        """A model of motion's residuals, and alarms for a sensor's spike, bias or drift.

        A row's alarm rests on that row and those before it.

        Args:
            data: the trajectories to watch.
            false_alarm_rate: the share of fault-free rows that may have an alarm, over all sensors.
            reference: fault-free recordings that set the thresholds. By default those come from
                the rows on which the model was calibrated.

        Returns:
            `.residuals`, `.levels` and `.by_sensor`, each a (T, d) array for each trajectory, and
            `.raised`, a (T,) array for each.

        Example:
            >>> sound, new = np.random.default_rng(0).normal(size=(2, 1000))
            >>> model = bd.create("var").fit(bd.Trajectories(sound))
            >>> new[500:] += 1
            >>> (raised,) = model.alarms(bd.Trajectories(new)).raised
            >>> bool(raised[600:].all())
            True
        """
        raise UnsupportedCallError(f"{self.name} gives no alarms: it is no model of motion.")

    def to_onnx(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write one step of the model's mean as an ONNX file, whose metadata says how to call it.

        Args:
            path: the file. It replaces an earlier export, and any other file only with `force`.
            force: whether any file may be replaced.

        Example:
            >>> import tempfile
            >>> model = bd.create("var").fit(bd.Trajectories(np.sin(np.arange(99) / 5)))
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     model.to_onnx(f"{folder}/wave.onnx")
        """
        raise UnsupportedCallError(f"{self.name} cannot be exported: it is no model of motion.")

    # The calls that some models answer. Their families' pages in the manual describe them.

    @capability
    def predict(self, data: Trajectories, *, adaptive: bool = True) -> Forecast:
        raise NotImplementedError

    @capability
    def simulate(
        self, data: Trajectories, warmup: int | None = None, samples: int = 32, seed: int = 0
    ) -> Forecast:
        raise NotImplementedError

    @capability
    def track(self, history: Trajectories, *, samples: int = 32, seed: int = 0) -> Tracker:
        raise NotImplementedError

    @capability
    def infer_actions(self, data: Trajectories) -> Forecast:
        raise NotImplementedError

    @capability
    def log_likelihood(self, *arguments: Any, **options: Any) -> Likelihood:
        raise NotImplementedError

    @capability
    def reconstruct(self, *arguments: Any, **options: Any) -> list[Array]:
        raise NotImplementedError

    @capability
    def fill(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError

    @capability
    def denoise(self, data: Any, *, noise: Any = None) -> Any:
        raise NotImplementedError

    @capability
    def sample(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError

    @capability
    def transform(self, data: Any) -> Any:
        raise NotImplementedError

    @capability
    def classify(self, *arguments: Any, **options: Any) -> Array:
        raise NotImplementedError

    @capability
    def drift(self, *arguments: Any, **options: Any) -> Array:
        raise NotImplementedError

    @capability
    def recall(self, cues: Any, seed: int = 0) -> Array:
        raise NotImplementedError

    @capability
    def energy(self, states: Any) -> Array:
        raise NotImplementedError

    def _request(
        self, rule: str | None, given: Mapping[str, Any], warm: bool, has_validation: bool
    ) -> Training:
        if not isinstance(rule, str | None):
            raise InputError("The second argument of fit is a rule's name. Give labels as labels=.")
        rule = rule or (self.training["rule"] if warm else self.entry.default_rule)
        entry, common = registry.find_rule(rule, self.name), CommonOptions.names()
        # A closed form has no use for the common options, but a loop over models may pass them.
        shared = CommonOptions(**{name: given[name] for name in common if name in given})
        own = {n: v for n, v in given.items() if n not in common or n in entry.options.names()}
        if shared.patience and not has_validation:
            raise InputError("patience needs validation data, on which to stop.")
        if warm and rule == self.training["rule"]:
            own = {n: v for n, v in self.training.items() if n not in NOT_INHERITED} | own
        options, start = registry.rule_options(rule, self.name, own), self._arrays if warm else {}
        settings = {"model": self.name, **asdict(self.options), "rule": rule, **asdict(options)}
        settings["start"] = fingerprint(start[name] for name in sorted(start)) if warm else None
        return Training(entry, options, start, settings)

    def _train(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        began = backend.seconds()
        try:
            self._learn(backend, sets, training)
        finally:
            self._arrays, self.curves = training.arrays, training.curves
            self.seconds = training.seconds or backend.seconds() - began

    def _check_takes_labels(self, *labels: Any) -> None:
        if not self.entry.labels and any(own is not None for own in labels):
            able = ", ".join(name for name, entry in registry.models().items() if entry.labels)
            raise InputError(f"{self.name} takes no labels. These do: {able}.")

    def _optional(self, data: Any, name: str, labels: Any = None) -> Trajectories | None:
        return None if data is None else self._align(data, name, labels).data

    def _align(
        self, data: Any, name: str = "data", labels: Any = None, needs_actions: bool = True
    ) -> Alignment:
        schema, uneven = self.schema, self.entry.uneven_times
        given = self._accept(data, name, labels)
        return schema.align(given, name, uneven=uneven, needs_actions=needs_actions)

    def _reset(self, state: Mapping[str, Any]) -> None:
        vars(self).clear()
        vars(self).update(state)

    def _open_backend(self) -> Backend:
        return open_backend(self.device, checked_threads(self.threads))

    @contextmanager
    def _computing(self, backend: Backend | None = None, double: bool = False) -> Iterator[Backend]:
        """With `double`, it computes on the CPU in float64, unless the user asked for a GPU."""
        try:
            if double and self.device in ("auto", "cpu"):
                backend = open_backend("cpu", checked_threads(self.threads), np.float64)
            backend = backend or self._open_backend()
            self.computed_on = backend.name, backend.threads
            with backend.active():
                yield backend
        except DeviceError as error:
            raise BoltzdynError(str(error)) from error
