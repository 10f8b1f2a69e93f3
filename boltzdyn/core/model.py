"""What every model has: a name, a device, a file, and a clear no to calls that it cannot answer."""

import hashlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from boltzdyn import registry, storage
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import BoltzdynError, InputError, UnsupportedCallError
from boltzdyn.options import checked, checked_threads
from boltzdyn_kernels.backend import Backend, DeviceError
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.portable import Array

Groups = dict[str, dict[str, Array]]
Shapes = Mapping[str, tuple[int, ...]]


@dataclass
class Result:
    """What training leaves behind."""

    arrays: dict[str, Array]
    curves: list[dict[str, float]] = field(default_factory=list)
    seconds: float = 0.0  # in updates alone, over all resumptions


class Model(ABC):
    """A model, trained or not.

    Attributes:
        name: as in `boltzdyn.create`.
        device, threads: where it computes. Both may be changed at any time; neither is saved.
        parameters: the trained arrays by name, in the model's own units.
        curves: the numbers that were measured after each epoch.
    """

    def __init__(
        self, name: str, options: Any, device: str = "auto", threads: int | None = None
    ) -> None:
        self.name, self.device, self.threads = name, device, checked_threads(threads)
        self._options = options
        self._result = Result({})
        self._training: dict[str, Any] = {}  # the rule's name and options
        self._columns: dict[str, Any] = {}  # their names, and the actions' range, for commands
        self._computed_on = "cpu", 1  # the device and threads of the last call, for records

    @abstractmethod
    def fit(self, data: Any, rule: str | None = None, **options: Any) -> Self:
        """Learn from scratch."""

    @abstractmethod
    def _stored(self) -> tuple[dict[str, Any], Groups]:
        """What its file holds besides options and parameters: metadata, and groups of arrays."""

    @abstractmethod
    def _recall(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        """The reverse of `_stored`. It raises ValueError or KeyError if the parts disagree."""

    @property
    def parameters(self) -> dict[str, Array]:
        return self._result.arrays

    @property
    def curves(self) -> list[dict[str, float]]:
        return self._result.curves

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value}" for name, value in asdict(self._options).items())
        return f"<{self.name}: {options}>"

    def __getattr__(self, call: str) -> Any:
        if registry.models_that_can(call):
            raise self._refusal(call)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {call!r}")

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, with its scaling and calibration, as one `.npz` file."""
        self._require_fit()
        own, groups = self._stored()
        metadata = {
            "name": self.name,
            "options": asdict(self._options),
            "training": self._training,
            "columns": self._columns,
            **own,
            "curves": self.curves,
        }
        arrays = {
            f"{group}/{name}": array
            for group, members in {"parameters": self._result.arrays, **groups}.items()
            for name, array in members.items()
        }
        storage.write_arrays(Path(path).expanduser(), "model", metadata, arrays)

    def _restore(self, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        groups: Groups = {}
        for key, array in arrays.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = array
        self._result = Result(groups.pop("parameters"), metadata["curves"])
        self._training, self._columns = (
            dict(metadata["training"]),
            dict(metadata.get("columns", {})),
        )
        self._recall(metadata, groups)

    def _adopt_spreads(self, other: Self) -> None:  # noqa: B027
        """Take the calibration of a like model, where that can be done."""

    def _refusal(self, call: str, reason: str = "") -> UnsupportedCallError:
        able = ", ".join(registry.models_that_can(call))
        because = f", as {reason}" if reason else ""
        return UnsupportedCallError(
            f"{self.name} cannot answer {call}{because}. These can: {able}."
        )

    def _require_fit(self) -> None:
        if not self._result.arrays:
            raise BoltzdynError(f"This {self.name} has not learned anything yet. Call fit first.")

    @contextmanager
    def _computing(self) -> Iterator[Backend]:
        try:
            backend = open_backend(self.device, checked_threads(self.threads))
            self._computed_on = backend.name, backend.threads
            with backend.active():
                yield backend
        except DeviceError as error:
            raise BoltzdynError(str(error)) from error

    @contextmanager
    def _learning(
        self, data: Any, rule: str | None, options: Mapping[str, Any], checkpoint_seconds: float
    ) -> Iterator[Any]:
        """Begin a fit, and yield the rule's options. A refused fit costs no trained model."""
        if not isinstance(rule, str | None):
            raise InputError("The second argument of fit is a rule's name. Give labels as labels=.")
        rule = rule or registry.find_model(self.name).default_rule
        settings = registry.rule_options(rule, self.name, options)
        checked("checkpoint_seconds", float, {"least": 0, "most": np.inf}, checkpoint_seconds)
        before = dict(vars(self))
        self._training, self._result = {"rule": rule, **asdict(settings)}, Result({})
        self._columns = _described(data) if isinstance(data, Trajectories) else {}
        try:
            yield settings
        finally:
            if not self._result.arrays:
                vars(self).update(before)

    @property
    def _settings(self) -> dict[str, Any]:
        """All that a checkpoint must agree on, besides the data."""
        return {"model": self.name, **asdict(self._options), **self._training}


def _described(data: Trajectories) -> dict[str, Any]:
    cut, found = data.states[0].shape[1], dict[str, Any]()
    if data.names and not data.frame_shape:
        found |= {"states": data.names[:cut], "actions": data.names[cut:]}
    for name, extreme in (("low", np.fmin), ("high", np.fmax)) if data.actions else ():
        ends = extreme.reduce([extreme.reduce(piece) for piece in data.actions or ()])
        found[name] = np.nan_to_num(ends).tolist()
    return found


def report(progress: bool | str, line: str) -> None:
    """Write a line of progress on standard error, under a label if `progress` is one."""
    if progress:
        print(line if progress is True else f"{progress}: {line}", file=sys.stderr, flush=True)


def fingerprint(arrays: Iterable[Array]) -> str:
    """A name for some data, by which a checkpoint knows it again."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def check_shapes(arrays: Mapping[str, Array], expected: Shapes) -> None:
    """For `_recall`: whether a file's arrays are the ones that its options call for."""
    for name in sorted(arrays.keys() | expected.keys()):
        found = arrays[name].shape if name in arrays else None
        if found != expected.get(name):
            raise ValueError(f"its array {name} has the shape {found}, not {expected.get(name)}")
        if arrays[name].dtype.kind != "f" or not np.isfinite(arrays[name]).all():
            raise ValueError(f"its array {name} does not hold finite numbers")
