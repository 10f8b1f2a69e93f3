"""Checkpoints: all that a run needs to go on as if it had never stopped."""

import json
import logging
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from boltzdyn import storage
from boltzdyn.errors import CheckpointError, InputError
from boltzdyn_kernels.portable import Array

logger = logging.getLogger(__name__)


@dataclass
class Progress:
    """Where a run stands, besides its arrays."""

    epoch: int = 0  # completed
    seconds: float = 0.0
    curves: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_score: float | None = None


class Checkpoints:
    """The newest checkpoint of one run, and the one before in case that gets damaged.

    A file from other settings is refused, unless it is `disposable`, and then it is replaced.
    """

    def __init__(self, path: Path, settings: Mapping[str, Any], disposable: bool = False) -> None:
        self.disposable = disposable
        self.path, self.previous = checkpoint_files(path)
        self.settings = json.loads(json.dumps(settings))  # as a file gives them back
        self._newest_is_sound = False

    def save(self, progress: Progress, arrays: Mapping[str, Array]) -> None:
        if moves := self._newest_is_sound and self.path.exists():
            self.path.resolve().replace(self.previous.resolve())  # either may be a link
        metadata = {"settings": self.settings, "progress": vars(progress)}
        storage.write_arrays(self.path, "checkpoint", metadata, arrays)
        self._newest_is_sound = True
        if moves:
            with suppress(PermissionError):  # some file systems have no modes
                shutil.copymode(self.previous, self.path)

    def check_writable(self) -> None:
        for path in (self.path, self.previous):
            storage.check_writable(path)

    def load(self) -> tuple[Progress, dict[str, Array]] | None:
        """The newest that can be read, or None if there has been none."""
        damage = []
        for path in (self.path, self.previous):
            _refuse_another_kind(path)
        for path in filter(Path.exists, (self.path, self.previous)):
            try:
                metadata, arrays = storage.read_arrays(path, "checkpoint", [_from_version_1])
            except InputError as error:
                damage.append(error)
                continue
            if not self._agrees(path, metadata["settings"]):
                return None
            for problem in damage:
                logger.warning("%s. Using the checkpoint before it.", problem)
            self._newest_is_sound = path == self.path
            return Progress(**metadata["progress"]), arrays
        if damage:
            raise CheckpointError(
                f"{damage[0]}. No earlier checkpoint can be read. Give checkpoint= another name, "
                "or, if that file was a checkpoint, delete it to train afresh."
            )
        return None

    def _agrees(self, path: Path, stored: Mapping[str, Any]) -> bool:
        # Only what the file knows is compared, so that a release may add options.
        differences = [
            f"{name} was {value} and is now {self.settings.get(name)}"
            for name, value in stored.items()
            if self.settings.get(name) != value
        ]
        if differences and not self.disposable:
            raise CheckpointError(
                f"The checkpoint {path} is from other settings: {'; '.join(differences)}. "
                "Restore them, or delete it to train afresh."
            )
        return not differences


def stored_settings(path: Path) -> dict[str, Any]:
    """Those of the run that a checkpoint holds. They are empty if none can be read."""
    for own in filter(Path.is_file, checkpoint_files(path)):
        with suppress(InputError):
            return dict(storage.read_arrays(own, "checkpoint", [_from_version_1])[0]["settings"])
    return {}


def _refuse_another_kind(path: Path) -> None:
    if not path.exists():
        return
    kind = storage.kind_of(path) if path.is_file() else ""
    if kind not in (None, "checkpoint"):
        what = f"a {kind} file, not" if kind else "not"
        raise CheckpointError(f"{path} is {what} a checkpoint. Give checkpoint= another name.")


def checkpoint_files(path: Path) -> tuple[Path, Path]:
    return path, path.with_name(f"{path.stem}.previous{path.suffix}")


def _from_version_1(metadata: dict[str, Any], arrays: dict[str, Array]) -> storage.Content:
    """No start was warm, and a sequence model kept its best epoch even at a patience of 0."""
    settings, arrays = metadata["settings"] | {"start": None}, dict(arrays)
    if "updates" in settings and not settings["patience"]:
        del settings["patience"]
    if "records" in arrays:
        arrays["records/likelihoods"] = arrays.pop("records")
    return metadata | {"settings": settings}, arrays
