"""A study's numbers, models and data, for one's own analysis."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boltzdyn import storage
from boltzdyn.core.loading import load
from boltzdyn.core.model import Model
from boltzdyn.data.shards import Shards
from boltzdyn.data.split import SPLITS, Split
from boltzdyn.errors import InputError, unknown
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.records import STORE, SUFFIX, Record, file_hash
from boltzdyn.provenance.study_file import STUDY_FILE, read_study

if TYPE_CHECKING:
    import pandas as pd


def open_study(folder: str | PathLike[str]) -> "StudyResults":
    """Open a study's results for your own analysis.

    Args:
        folder: a study's folder, such as `results/quick`.

    Returns:
        Its `StudyResults`.

    Example:
        >>> metrics = bd.open_study("results/published/paper").metrics
        >>> errors = metrics.query("metric == 'state_sse'").groupby("rule")["value"].min()
    """
    return StudyResults(Path(folder).expanduser())


class StudyResults:
    """A study's numbers, models and data. `open_study` gives one.

    A `run` is a value of the column of that name in `metrics`. Models and data are checked by their
    hashes, and come from the store, which a published study does not include.

    Attributes:
        study: its file, with every default filled in.
    """

    def __init__(self, folder: Path) -> None:
        if not (folder / STUDY_FILE).is_file():
            raise InputError(f"{folder} holds no study's results: it has no {STUDY_FILE}.")
        self.folder, self.study, self._archive = folder, read_study(folder), Archive(folder)

    @cached_property
    def metrics(self) -> "pd.DataFrame":
        """The rows of metrics.csv, unrounded."""
        return storage.read_table(self.folder / "metrics.parquet", "metrics").to_pandas()

    @cached_property
    def curves(self) -> "pd.DataFrame":
        """The columns run, epoch, metric and value."""
        return storage.read_table(self.folder / "curves.parquet", "curves").to_pandas()

    def model(self, run: str, *, device: str = "auto", threads: int | None = None) -> Model:
        """The very model that was scored.

        Args:
            run: the run's key.
            device, threads: as for `create`.

        Returns:
            The trained model.

        Example:
            >>> results = bd.open_study("results/sweep")
            >>> model = results.model(results.metrics["run"][0])
        """
        sha = self._training(run).outputs["model.npz"]
        return load(self._file(f"{STORE}/{run}/model.npz", sha), device=device, threads=threads)

    def data(self, run: str, split: str = "test", dataset: str | None = None) -> Any:
        """A split, as the run's model takes it.

        Args:
            run: the run's key.
            split: `train`, `validation` or `test`.
            dataset: needed where data sets that differ only in their test data share the run.

        Returns:
            `Trajectories`, or for a static model on independent cases an array. The pendulum's come
            without the lead-in that the run's model does not read.

        Example:
            >>> results = bd.open_study("results/sweep")
            >>> data = results.data(results.metrics["run"][0], "train")
        """
        training, paths = self._training(run), self._paths(run, split, dataset)
        given = self._parameters(training)
        if "lead_in" in given:
            shards = Shards.read(paths, given["lead_in"], given["model_options"])
            return shards.trajectories(given["leave_out"] if split == "train" else None)
        found = Split.read(*paths)
        return found.data if self.model(run).entry.form == "recordings" else found.static_form

    def labels(self, run: str, split: str = "test", dataset: str | None = None) -> Any:
        """The class of each case of `data`.

        Args:
            run, split, dataset: as for `data`.

        Returns:
            The labels, or None if the data set has none.

        Example:
            >>> results = bd.open_study("results/sweep")
            >>> labels = results.labels(results.metrics["run"][0], "train")
        """
        is_rendered = "lead_in" in self._parameters(self._training(run))
        return None if is_rendered else Split.read(*self._paths(run, split, dataset)).labels

    def true_states(self, run: str, split: str = "test", dataset: str | None = None) -> Any:
        """The simulator's own state in each row of `data`.

        Args:
            run, split, dataset: as for `data`.

        Returns:
            An array for each trajectory, or None if the data set keeps no such state.

        Example:
            >>> results = bd.open_study("results/sweep")
            >>> truth = results.true_states(results.metrics["run"][0], "train")
        """
        paths, given = self._paths(run, split, dataset), self._parameters(self._training(run))
        if "lead_in" not in given:
            return Split.read(*paths).true_states
        if given["leave_out"] and split == "train":
            raise InputError("The training rows were cut by leave_out. Ask for another split.")
        return Shards.read(paths, given["lead_in"], given["model_options"]).true_states

    def _training(self, run: str) -> Record:
        if run not in (runs := set(self.metrics["run"])):
            raise unknown("run", run, runs)
        return self._archive.lineage[run]

    def _parameters(self, training: Record) -> Any:
        if "candidates" not in training.parameters:
            return training.parameters
        (choice,) = (self._file(*item) for item in training.inputs["choice"].items())
        return training.parameters["candidates"][storage.read_json(choice, "choice")["index"]]

    def _paths(self, run: str, split: str, dataset: str | None) -> list[Path]:
        if split not in SPLITS:
            raise unknown("split", split, SPLITS)
        lineage, training = self._archive.lineage, self._training(run)
        listed = Record.read(self.folder / f"collect{SUFFIX}").parameters["runs"]
        scorings = {
            own.get("candidates", [own])[0]["dataset"]: lineage[own["evaluation"]]
            for own in listed
            if own["run"] == run
        }
        if dataset is not None and dataset not in scorings:
            raise unknown(f"data set of the run {run}", dataset, scorings)
        records = [training] if split in training.inputs else []
        records = records or [r for name, r in scorings.items() if dataset in (None, name)]
        found = {tuple(own.inputs[split].items()) for own in records if split in own.inputs}
        if not found:
            raise InputError(f"The run {run} never saw the {split} data.")
        if len(found) > 1:
            raise InputError(f"The run {run} was scored on {', '.join(scorings)}. Name a dataset.")
        return [self._file(*item) for item in found.pop()]

    def _file(self, name: str, sha: str) -> Path:
        if not (path := self._archive.results / name).is_file() or file_hash(path) != sha:
            raise InputError(
                f"{path} is missing, or is not what these results were made from. A published "
                "study comes without its models and data; run the study to make them."
            )
        return path
