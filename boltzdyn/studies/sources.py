"""The data sets of a study file: the keys that each source takes."""

import math
from dataclasses import fields
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from boltzdyn import registry
from boltzdyn.data.readers.options import Reading
from boltzdyn.errors import InputError, unknown
from boltzdyn.options import checked
from boltzdyn.registry import DatasetEntry
from boltzdyn.studies.sections import Count, Section, Seed, Several

Gatherer = Literal["agent", "curious-agent", "white-noise", "correlated-noise"]
Angle = Annotated[float, Field(ge=-math.pi, le=math.pi)]


class Pendulum(Section):
    """Rendered trajectories of Gymnasium's Pendulum-v1."""

    source: Literal["pendulum"]
    train: Count = Field(300, description="Trajectories for training.")
    validation: Count = Field(100, description="Trajectories for validation.")
    test: Count = Field(300, description="Trajectories for the test.")
    steps: Count = Field(50, description="Transitions that are scored in each trajectory.")
    lead_in: int = Field(
        4,
        ge=0,
        description="Frames before those transitions, so that every history up to 1 + this meets "
        "the same ones. An `input_history` is here at most the `history`, and by "
        "default equal to it.",
    )
    size: int = Field(35, ge=2, le=500, description="Pixels along a side of the small frames.")
    arrow: float = Field(1.0, ge=0, le=4, description="The arrow's size for each rad/s.")
    seed: Seed = Field(0, description="The seed of the start states and the torques.")
    shard: Count = Field(50, description="Trajectories in one job.")
    leave_out: Annotated[list[Angle], Field(min_length=2, max_length=2)] | None = Field(
        None,
        description="`[low, high]`: angles that no training or validation window holds. The mean "
        "frame still includes them.",
    )

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.leave_out and self.leave_out[0] >= self.leave_out[1]:
            raise InputError("leave_out must give the lower angle first.")
        return self


class Prepared(Section):
    """How any data set but the pendulum is thinned and scored."""

    every: Count = Field(1, description="Keep one row in so many.")
    limit: Count | None = Field(None, description="Keep so many rows of each split.")
    per_class: Count | None = Field(
        None,
        description="Keep so many training trajectories of each label, and a quarter as many for "
        "validation.",
    )
    learn_from: Literal["train", "estimation"] = Field(
        "train",
        description="What the runs learn from. The estimation record is the training and "
        "validation splits, joined again.",
    )
    exact: bool = Field(
        False, description="Enumerate for a static model's likelihood even where that is slow."
    )
    annealing_steps: Count = Field(2000, description="Steps of AIS and of its reverse.")
    annealing_chains: int = Field(100, ge=2, description="Their chains, for a static model.")
    warmup: Count = Field(10, description="Rows before the first that is scored.")
    horizon: int = Field(
        0,
        ge=0,
        description="The step at which free runs are scored; 0 scores all steps of whole runs.",
    )
    scored_rows: Count | None = Field(
        None,
        description="Roughly how many rows are scored: for one-step errors from the starts of "
        "trajectories, and for annealing from all over the split. By default all.",
    )
    rank_by: Literal["free_run_rmse", "log_likelihood"] = Field(
        "free_run_rmse",
        description="The metric that picks a model's setting on validation data. Of AIS and its "
        "reverse, the lower counts.",
    )


def _list_datasets(schema: dict[str, Any]) -> None:
    schema["enum"] = list(registry.named(DatasetEntry))


class Public(Prepared):
    """A data set from the registry."""

    source: str = Field(json_schema_extra=_list_datasets)


class Logs(Prepared):
    """A user's files."""

    source: Literal["files"]
    paths: Several[str] = Field(description="Files or folders, relative to the study's own file.")
    states: Several[str] | None = Field(None, description="The columns of the states.")
    actions: Several[str] | None = Field(None, description="The columns of the actions.")
    reading: dict[str, Any] = Field({}, description="The other options of `boltzdyn.read`.")
    validation: float = Field(
        0.2,
        gt=0,
        lt=0.5,
        description="The share that is held out for validation: of the trajectories if there are "
        "ten, or else of each one's rows.",
    )
    test: float = Field(
        0.2, gt=0, lt=0.5, description="The share after that, which is held out for the test."
    )

    @model_validator(mode="after")
    def _check_reading(self) -> Self:
        known = [option.name for option in fields(Reading)]
        for name in self.reading.keys() - known:
            raise unknown("option of reading", name, known)
        for name, kind in (("dt", float), ("reverse", bool)):
            if self.reading.get(name) is not None:
                checked(name, kind, {"least": -math.inf, "most": math.inf}, self.reading[name])
        if not isinstance(self.reading.get("axes") or "", str):
            raise InputError("axes is one word, with a letter for each axis, such as tc.")
        Reading.of(**self.reading)
        return self


class Control(Section):
    """How each run's model is scored by acting in its environment."""

    tasks: Several[Literal["reward", "target", "learning", "exploration"]] = Field(
        ["reward"],
        description="To maximise the learned reward; to hold `target`; to learn from more and more "
        "steps, which are gathered in each way of `gatherers`; or to explore until an episode "
        "terminates.",
    )
    starts: Count = Field(50, description="Episodes for each score, the same for every run.")
    steps: Count = Field(200, description="The most steps in such an episode.")
    target: Several[float] | None = Field(
        None,
        description="A state. With pixels it is the environment's own `state`, which is drawn.",
    )
    disturbance: dict[str, float] = Field(
        {},
        description="Attributes of the environment to set halfway through the task `target`.",
    )
    budgets: Several[Count] = Field(
        [1000],
        description="The steps of experience after which learning is scored. Exploration gives up "
        "after the last.",
    )
    gatherers: Several[Gatherer] = Field(
        list(get_args(Gatherer)), description="What chooses the actions of that experience."
    )
    refit_every: Count = Field(200, description="An agent's steps before each fit.")

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if "target" in self.tasks and not self.target:
            raise InputError("The task 'target' needs the key target.")
        self.budgets = sorted(set(self.budgets))
        return self


class Environment(Prepared):
    """Episodes of a Gymnasium environment under random actions."""

    source: Literal["gymnasium"]
    id: str = Field(description="The environment's name, such as `CartPole-v1`.")
    observe: Literal["vector", "pixels"] = Field(
        "vector", description="Whether the state is the environment's observation or its picture."
    )
    size: int = Field(32, ge=2, le=500, description="Pixels along a side of a frame.")
    train: Count = Field(200, description="Episodes for training.")
    validation: Count = Field(50, description="Episodes for validation.")
    test: Count = Field(50, description="Episodes for the test.")
    steps: Count = Field(100, description="The most steps in an episode.")
    seed: Seed = Field(0, description="The seed of the starts and the actions.")
    correlation: float = Field(
        0, ge=0, description="The correlation time of the random actions, in steps."
    )
    control: Control | None = Field(None, description="Tasks in which each run's model acts.")
    warmup: Count = Field(3, description="Rows before the first that is scored.")


def _by_source(given: Any) -> Any:
    """Checks a data set as its own kind, so that an error names one cause."""
    if not isinstance(given, dict):
        raise InputError("A data set must be a mapping, such as { source: pendulum }.")
    kinds: dict[str, type[Section]] = {
        "pendulum": Pendulum,
        "files": Logs,
        "gymnasium": Environment,
    }
    kinds |= dict.fromkeys(registry.named(DatasetEntry), Public)
    if not isinstance(source := given.get("source"), str) or source not in kinds:
        raise unknown("source", source, kinds)
    return kinds[source].model_validate(given)


Dataset = Annotated[Pendulum | Public | Logs | Environment, BeforeValidator(_by_source)]
