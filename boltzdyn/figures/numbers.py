"""A study's numbers, as figures and tables look them up."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from boltzdyn import registry, storage
from boltzdyn.errors import InputError
from boltzdyn.figures.names import CHOSEN, SHORTENED
from boltzdyn.provenance.study_file import read_study

# The columns of metrics.csv that are no setting. The others are labels, and the options that vary.
NO_SETTING = "run", "seed", "split", "horizon", "metric", "method", "value", "stderr", "status"
ONE_SETTING = (
    "Of a model's histories and gains, the best on validation data is shown, or the first if that "
    "data was not scored."
)


@dataclass(frozen=True)
class Cell:
    """The runs of one setting, which differ only in their seeds. It is false if there are none."""

    numbers: "Numbers"
    rows: pd.DataFrame

    def __bool__(self) -> bool:
        return not self.rows.empty

    def __getitem__(self, label: str) -> Any:
        return self._first[label]

    @cached_property
    def _first(self) -> dict[str, Any]:
        return dict(self.rows.iloc[0])

    @cached_property
    def runs(self) -> list[str]:
        return list(self.rows["run"].unique())

    @cached_property
    def finished(self) -> list[str]:
        """The runs that did not diverge."""
        return list(self.rows.loc[self.rows["status"] == "ok", "run"].unique())

    @property
    def is_baseline(self) -> bool:
        entry = registry.models().get(self["model"])
        return entry is not None and entry.family == "baseline"

    @property
    def is_chosen(self) -> bool:
        """Whether it won a choice on validation data, and these are its new seeds."""
        return str(self["variant"]).endswith(CHOSEN)

    @property
    def form(self) -> str:
        """Its model's. Where that is a plugin's which is not installed, the metrics tell it."""
        if entry := registry.models().get(self["model"]):
            return entry.form
        if self.rows["metric"].isin(["one_step_rmse", "free_run_rmse", "state_sse"]).any():
            return "recordings"
        return "memories" if self.rows["metric"].eq("overlap").any() else "static"

    @cached_property
    def title(self) -> str:
        """The model, with whatever tells this setting from the model's others."""
        others = self.numbers.metrics
        others = others[(others["model"] == self["model"]) & (others["dataset"] == self["dataset"])]
        words = {"rule": "{}", "history": "t_N = {:g}", "gain": "g = {:g}", "variant": "{}"}
        details = [form.format(self[n]) for n, form in words.items() if others[n].nunique() > 1]
        return ", ".join([self["model"], *filter(None, details)])

    @property
    def setting(self) -> str:
        """The title without the model."""
        return self.title.removeprefix(self["model"]).strip(", ")

    def select(
        self,
        metric: str,
        method: str | None = None,
        split: str | None = None,
        horizon: int | None = None,
    ) -> pd.DataFrame:
        """A metric's rows from the runs that finished, by default on the reported split."""
        key = metric, method, split or self.numbers.split, horizon
        if key not in self._selected:
            own = self._columns
            chosen = (own["metric"] == metric) & (own["status"] == "ok")
            chosen &= (own["split"] == "") | (own["split"] == key[2])
            rows = self.rows[chosen if method is None else chosen & (own["method"] == method)]
            self._selected[key] = rows if horizon is None else rows[rows["horizon"].isin([horizon])]
        return self._selected[key]

    @cached_property
    def _selected(self) -> dict[tuple[Any, ...], pd.DataFrame]:
        """A large table asks some thousand times, and pandas takes milliseconds to answer."""
        return {}

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        return {
            name: self.rows[name].to_numpy() for name in ("metric", "status", "split", "method")
        }

    def has(self, metric: str, method: str | None = None) -> bool:
        """Whether a run that finished has a finite value of it."""
        return bool(np.isfinite(self.select(metric, method)["value"].astype(float)).any())

    def values(
        self,
        metric: str,
        method: str | None = None,
        split: str | None = None,
        horizon: int | None = None,
    ) -> pd.Series:
        """One for each seed that finished. Several methods or horizons are refused."""
        rows = self.select(metric, method, split, horizon)
        if not rows["run"].is_unique:
            raise InputError(
                f"{self.title} has several values of {metric}. Give a method or a horizon."
            )
        return rows["value"]

    def mean(
        self,
        metric: str,
        method: str | None = None,
        split: str | None = None,
        horizon: int | None = None,
    ) -> float:
        """Over seeds; NaN if no run has the metric."""
        return float(self.values(metric, method, split, horizon).mean())

    def by_trajectory(self, metric: str) -> np.ndarray:
        """(seeds, trajectories)."""
        table = self.numbers.trajectories
        chosen = (table["metric"] == metric) & (table["split"] == self.numbers.split)
        table = table[chosen & table["run"].isin(self.finished)]
        return np.asarray(table.pivot_table("value", "run", "trajectory"))

    def curve(self, metric: str) -> pd.DataFrame:
        """A column for each run, and a row for each epoch."""
        table = self.numbers.curves
        table = table[(table["metric"] == metric) & table["run"].isin(self.runs)]
        return table.pivot_table("value", "epoch", "run")

    def example(self, name: str) -> np.ndarray | None:
        """From the first seed that finished."""
        return self._example(self.finished[0], name) if self.finished else None

    def examples(self, name: str) -> list[np.ndarray]:
        """From every seed that has it."""
        return [own for run in self.finished if (own := self._example(run, name)) is not None]

    def _example(self, run: str, name: str) -> np.ndarray | None:
        examples = self.numbers.examples
        return examples.get(f"{run}/{self['dataset']}/{name}", examples.get(f"{run}/{name}"))


@dataclass(frozen=True)
class Numbers:
    """What an exhibit is drawn from.

    Attributes:
        study: the study's file, with every default filled in.
        metrics: the rows of metrics.csv.
        curves: the `run`, `epoch`, `metric` and `value` of all that was kept during training.
        trajectories: the errors of each trajectory, for models of motion.
        examples: the arrays that the study's exhibits declare; see `Cell.example`.
    """

    study: dict[str, Any]
    metrics: pd.DataFrame
    curves: pd.DataFrame
    trajectories: pd.DataFrame
    examples: dict[str, np.ndarray]

    @classmethod
    def read(cls, folder: Path) -> Self:
        tables = {
            name: storage.read_table(folder / f"{name}.parquet", name).to_pandas()
            for name in ("metrics", "curves", "trajectories")
        }
        _, examples = storage.read_arrays(folder / "examples.npz", "examples")
        return cls(read_study(folder), **tables, examples=examples)

    @property
    def columns(self) -> list[str]:
        """Those of the metrics that tell runs apart."""
        return [name for name in self.metrics if name not in NO_SETTING or name == "seed"]

    @property
    def split(self) -> str:
        """The split that figures and tables report."""
        return str(self.study["evaluation"]["splits"][-1])

    @property
    def notice(self) -> str:
        """The line that every figure and table carries."""
        return self.notice_of(self.split)

    def notice_of(self, split: str) -> str:
        """The same for another split, or for none."""
        text = f"Study {self.study['name']}" + f", {split} data" * bool(split)
        return f"{text}. {SHORTENED}" if self.study["shortened"] else f"{text}."

    @property
    def nothing(self) -> Cell:
        """A setting that was not run."""
        return Cell(self, self.metrics[:0])

    def cell(self, **labels: Any) -> Cell:
        """One setting; by default of the first data set, and the plain variant."""
        rows = self._reported
        for name, value in {
            "dataset": next(iter(self.study["datasets"])),
            "variant": "",
            **labels,
        }.items():
            rows = rows[rows[name] == value]
        return next(self._split_up(rows), Cell(self, rows))

    def cells(self, every_dataset: bool = False) -> list[Cell]:
        """The settings on the reported split, in order; by default those of the first data set."""
        first = next(iter(self.study["datasets"]))
        return [cell for cell in self._cells if every_dataset or cell["dataset"] == first]

    def cells_on(self, dataset: str) -> list[Cell]:
        return [cell for cell in self._cells if cell["dataset"] == dataset]

    def cells_of(self, form: str) -> list[Cell]:
        """On all data sets, the settings of the models that are scored in one way."""
        return [cell for cell in self.cells(True) if cell.form == form]

    def paper_cell(self, history: int, gain: float, rule: str = "smccd", variant: str = "") -> Cell:
        return self.cell(model="frbm", rule=rule, history=history, gain=gain, variant=variant)

    def example(self, dataset: str, name: str) -> np.ndarray | None:
        """One that a data set's runs share, such as its true frames."""
        found = (cell.example(name) for cell in self.cells_on(dataset))
        return next((array for array in found if array is not None), None)

    def one_of_each_model(self, *metrics: str) -> dict[str, list[Cell]]:
        """By data set, one setting of each model, rule and variant with one of these errors.

        It has the lowest such error on validation data. Without those scores it is the first.
        """

        def error(cell: Cell) -> float:
            rows = cell.select(next(filter(cell.has, metrics)), split="validation")
            return float(np.nan_to_num(rows["value"].astype(float).mean(), nan=np.inf))

        rivals: dict[str, dict[tuple[str, ...], list[Cell]]] = {}
        for dataset in self.study["datasets"]:
            for cell in self.cells_on(dataset):
                if any(map(cell.has, metrics)):
                    key = cell["model"], cell["rule"], cell["variant"]
                    rivals.setdefault(dataset, {}).setdefault(key, []).append(cell)
        return {
            dataset: [min(cells, key=error) for cells in own.values()]
            for dataset, own in rivals.items()
        }

    @cached_property
    def _cells(self) -> list[Cell]:
        return list(self._split_up(self._reported))

    @cached_property
    def _reported(self) -> pd.DataFrame:
        """Without the runs that were scored on another split only, as a choice's candidates are."""
        rows = self.metrics
        splits = pd.DataFrame({"own": rows["split"] == self.split, "any": rows["split"] != ""})
        runs = [rows[name] for name in ("run", "dataset", "variant")]
        scored = splits.groupby(runs).transform("any")
        return rows[scored["own"] | ~scored["any"]]

    def _split_up(self, rows: pd.DataFrame) -> Iterator[Cell]:
        setting = [name for name in self.columns if name != "seed"]
        return (Cell(self, group) for _, group in rows.groupby(setting, sort=False, dropna=False))
