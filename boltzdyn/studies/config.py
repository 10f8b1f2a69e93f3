"""The configuration and the study files, checked before any job runs."""

import json
import math
import os
import re
import sys
from datetime import date
from pathlib import Path
from reprlib import repr as brief
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    field_validator,
    model_validator,
)

from boltzdyn import registry
from boltzdyn.errors import InputError, unknown
from boltzdyn.provenance.records import content_hash
from boltzdyn.registry import EvaluatorEntry, ExhibitEntry
from boltzdyn.studies import limits
from boltzdyn.studies.sections import Count, Section, Seed, Several, validate
from boltzdyn.studies.sources import Dataset, Pendulum
from boltzdyn.studies.yaml_files import read_yaml

RESERVED_NAMES = ("store", "published", "logs")
RESERVED_STEMS = ("collect", "curves", "examples", "lineage", "metrics", "study", "trajectories")


class Settings(Section):
    """config.yaml: which study to run, where, and on which device."""

    study: str = Field(
        "quick", description="A name in `workflow/studies`, or the path of a YAML file."
    )
    results: str = Field(
        "results",
        min_length=1,
        description="The folder for all results, which one run uses at a time. It may start with "
        "`~` or `$NAME`, and may hold no braces.",
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where training and evaluation compute."
    )
    threads: Count = Field(
        1,
        description="Threads of each training job. Many jobs with one thread finish a study "
        "soonest.",
    )
    seeds: Several[Seed] | None = Field(None, description="Seeds that replace those of every run.")

    @field_validator("seeds", mode="before")
    @classmethod
    def _read_digits(cls, given: Any) -> Any:
        """Snakemake gives `--config seeds=0,1` as text, and `seeds=[0,1]` as a list of texts."""
        given = given.split(",") if isinstance(given, str) else given
        if not isinstance(given, list):
            return given
        return [int(s) if isinstance(s, str) and s.strip().isdecimal() else s for s in given]

    @field_validator("study", "results", mode="before")
    @classmethod
    def _read_name(cls, given: Any) -> Any:
        """Snakemake takes a name for a number or a date if it can."""
        if type(given) in (int, date):
            return str(given)
        if not isinstance(given, str):
            raise InputError(f"{brief(given)} is not a name. Put it in quotes, or ./ before it.")
        return given

    @field_validator("results")
    @classmethod
    def _check_folder(cls, given: str) -> str:
        folder = str(_expanded(os.path.expandvars(given) if given[0] == "$" else given))
        if given[0] == folder[0] == "$":
            raise InputError(f"The variable at the start of {folder!r} is not set.")
        if re.search(r"[{}\x00-\x1f]", folder):
            raise InputError(
                f"Choose a folder without braces or control characters, not {folder!r}. Snakemake "
                "takes braces for wildcards."
            )
        return folder


class Choose(Section):
    """Scores a block's settings on validation data, and only the best on the test data."""

    metric: str = Field(description="The metric whose mean over the block's seeds decides.")
    best: Literal["lowest", "highest"] | None = Field(
        None,
        description="By default `highest` for likelihoods, accuracies, R², F1, returns, `overlap`, "
        "`novelty_auroc` and `spread_spearman`, and otherwise `lowest`. A coverage has no default.",
    )
    seeds: Several[Seed] | None = Field(
        None,
        description="The seeds with which the best setting is trained again; by default the three"
        " after the block's.",
    )


class Runs(Section):
    """A block of the matrix: one run for every combination of the values."""

    model: Several[str] = Field(description="The models' names.")
    rule: Several[str] | None = Field(
        None, description="The learning rules; by default each model's own."
    )
    dataset: Several[str] | None = Field(
        None,
        description="Names from `datasets`; by default all that suit the model. Your own files "
        "are assumed to suit it.",
    )
    history: Several[Count] | None = Field(
        None, description="The model's option `history`, the paper's t_N."
    )
    gain: Several[Annotated[float, Field(gt=0)]] | None = Field(
        None, description="The model's option `gain`, the paper's g."
    )
    seed: Several[Seed] = Field([0], description="The seeds of training.")
    epochs: Count | None = Field(None, description="The rule's option `epochs`.")
    options: dict[str, Several[Any]] = Field(
        {}, description="Any other options of the model or the rule. They name the run's variant."
    )
    variant: str = Field(
        "",
        pattern=r"^(\w[\w.-]*)?$",
        description="A name that stands for the options that have one value.",
    )
    choose: Choose | None = Field(
        None, description="Chooses among the block's settings on validation data."
    )


class Evaluation(Section):
    """How every run is scored."""

    splits: Several[Literal["validation", "test"]] = Field(
        default=["test"],
        description="The splits to score. Exhibits and curves use `test` if it is listed.",
    )
    monitor: Count = Field(
        default=10,
        description="Trajectories of that split that are scored after every epoch. Those without "
        "a whole transition are passed over.",
    )
    free_run_steps: int = Field(
        default=0,
        ge=0,
        description="The length of a free run from the start of each trajectory; with fewer than "
        "eight trajectories, also from all along them.",
    )
    probe: bool = Field(default=True, description="Scores a linear probe of each learned state.")
    only: Several[str] | None = Field(
        default=None,
        description="The evaluators to apply, besides `axes`. By default all that suit a run.",
    )

    @field_validator("only")
    @classmethod
    def _check_names(cls, given: list[str] | None) -> list[str] | None:
        return given and [registry.find(EvaluatorEntry, name).name for name in given]


class Study(Section):
    """A study file: data sets, the runs to train on them, and what to draw."""

    title: str = Field(description="The study's subject, which heads its report.")
    shortened: bool = Field(False, description="Labels every figure and table as shortened.")
    datasets: dict[str, Dataset] = Field(
        min_length=1, description="The data sets, each under a name of your choice."
    )
    options: dict[str, Any] = Field(
        {}, description="One value for every run that has the option. These name no variant."
    )
    runs: list[Runs] = Field(min_length=1, description="The blocks of runs.")
    evaluation: Evaluation = Field(Evaluation(), description="How the runs are scored.")
    exhibits: list[str | dict[str, Any]] = Field(
        ["summary"],
        description="The figures and tables: names, or mappings with a `kind`, its options and a "
        "`name` for its files.",
    )

    @model_validator(mode="after")
    def _check_as_a_whole(self) -> Self:
        for name in self.datasets:  # names go into file names, cells and commands
            if not re.fullmatch(r"\w[\w .-]*", name):
                raise InputError(f"Rename the data set {name!r}: use letters, digits, '.' and '-'.")
        limits.check("It has", len(self.exhibits), limits.EXHIBITS, "exhibits")
        self.exhibits = [x for i, x in enumerate(self.exhibits) if x not in self.exhibits[:i]]
        _check_exhibits(self.exhibits)
        if "test" not in self.evaluation.splits and any(runs.choose for runs in self.runs):
            raise InputError("choose scores the best setting on test data. Add test to the splits.")
        self.evaluation.splits = sorted(set(self.evaluation.splits), reverse=True)  # test last
        rendered = (d.steps for d in self.datasets.values() if isinstance(d, Pendulum))
        steps = min(rendered, default=math.inf)
        if self.evaluation.free_run_steps > steps:
            raise InputError(f"free_run_steps is too long. The nearest valid value is {steps}.")
        return self


def _check_exhibits(exhibits: list[str | dict[str, Any]]) -> None:
    taken = set(RESERVED_STEMS)
    for given in exhibits:
        own = {"kind": given} if isinstance(given, str) else given
        if "kind" not in own:
            raise InputError(f"The exhibit {own} needs a kind, such as sweep.")
        stem = own.get("name", registry.find(ExhibitEntry, own["kind"]).name)
        if not isinstance(stem, str) or not re.fullmatch(r"\w[\w.-]*", stem):
            raise InputError(f"Rename the exhibit {stem!r}: use letters, digits, '.' and '-'.")
        if (plain := re.sub(r"\W", "_", stem.lower())) in taken:  # as files and rules have it
            raise InputError(f"The name {stem!r} is taken. Give the exhibit another `name`.")
        taken.add(plain)


def _expanded(typed: str) -> Path:
    try:
        return Path(typed).expanduser()
    except RuntimeError:
        raise InputError(f"{typed!r} is in no known home. Write ~/… or ./{typed}") from None


def study_path(study: str, studies: Path) -> Path:
    """The file that a setting names; `studies` is the folder of the shipped ones."""
    path = _expanded(study)
    if path.suffix.lower() not in (".yaml", ".yml"):
        path = studies / f"{study}.yaml"
        if not path.is_file():
            raise unknown("study", study, (p.stem for p in studies.glob("*.yaml")))
    if path.stem in RESERVED_NAMES or not re.fullmatch(r"\w[\w.-]*", path.stem):
        raise InputError(
            f"Rename {path.name}. A study's name is that of its results folder: letters, digits, "
            f"'.', '-' and '_', and none of {', '.join(RESERVED_NAMES)}."
        )
    return path


def load_study(settings: Settings, studies: Path) -> dict[str, Any]:
    """The study that the settings name, as plain data with every default filled in.

    Only its `locations` say where the user's files lie.
    """
    path = study_path(settings.study, studies)
    limits.check("seeds has", len(settings.seeds or ()), limits.RUNS, "values")
    given = validate(Study, read_yaml(path), path.name)
    for index, runs in enumerate(given.runs):
        runs.seed = list(settings.seeds or runs.seed)
        if choose := runs.choose:
            choose.seeds = choose.seeds or [max(runs.seed) + step for step in (1, 2, 3)]
            if both := set(choose.seeds) & set(runs.seed):
                raise InputError(
                    f"{path.name}: runs.{index}: choose.seeds must be new, but {min(both)} is "
                    "also a seed of the block."
                )
    study, locations = given.model_dump(), dict[str, str]()
    try:
        limits.check_study(study)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    for dataset in study["datasets"].values():
        if dataset["source"] == "files":
            files = [path.parent / _expanded(typed) for typed in dataset["paths"]]
            dataset["paths"] = [_anonymous(typed, path.parent) for typed in dataset["paths"]]
            dataset["hashes"] = [content_hash(file) for file in files]
            locations |= dict(zip(dataset["hashes"], map(str, files), strict=True))
    return {"name": path.stem, **study, "locations": locations}


def _anonymous(typed: str, folder: Path) -> str:
    """A path from the study's folder. Of an absolute one that leads elsewhere, only the name."""
    if not (path := Path(typed).expanduser()).is_absolute():
        return Path(os.path.normpath(path)).as_posix()
    whole, base = path.parent.resolve() / path.name, folder.resolve()
    return whole.relative_to(base).as_posix() if whole.is_relative_to(base) else path.name


if __name__ == "__main__":  # writes the schemas, with which editors check these files
    for name, section in (("config", Settings), ("study", Study)):
        schema = json.dumps(section.model_json_schema(), indent=1, ensure_ascii=False)
        Path(sys.argv[1], f"{name}.json").write_text(schema + "\n", encoding="utf-8")
