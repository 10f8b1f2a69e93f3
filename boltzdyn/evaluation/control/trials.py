"""Episodes from starts that are the same for every run, and their scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boltzdyn.control.controller import Controller
from boltzdyn.core.loading import create
from boltzdyn.core.model import Model
from boltzdyn.data.environments import CollectOptions, Episode, Recorder, episode_seeds
from boltzdyn.evaluation.control import equations
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

STREAMS = {"validation": 4, "test": 5}  # of seeds, after those of the splits and of an agent
UPRIGHT = np.cos(np.radians(15))
CORRELATION = 10.0  # steps, as of an agent's first actions
TRUE_EQUATIONS = "true-equations"


class Trials:
    """The environment of a run's data set. The split is the one that exhibits show."""

    def __init__(self, run: TrainedRun) -> None:
        self.run, self.control, self.split = run, run.settings["control"], run.scored[-1]
        self.id, self.seed = run.settings["id"], run.model.training.get("seed", 0)
        self.observing = {name: run.settings[name] for name in ("observe", "size")}
        self.observing["steps"] = self.control["steps"]
        self.recorder = Recorder(self.id, CollectOptions(**self.observing))
        self.starts = episode_seeds(0, STREAMS[self.split], self.control["starts"])

    def close(self) -> None:
        self.recorder.close()

    def controller(self, model: Any, **objective: Any) -> Controller:
        if not self.recorder.is_discrete:
            space = self.recorder.space
            objective |= {"low": space.low.ravel(), "high": space.high.ravel()}
        return Controller(model, seed=self.seed, **objective)

    def episodes(self, controller: Controller, recorder: Recorder | None = None) -> list[Episode]:
        return [(recorder or self.recorder).run(controller, *own) for own in self.starts]

    def untrained(self) -> tuple[Model, dict[str, Any]]:
        """A model like the run's, and the arguments with which that was fitted, but its seed."""
        model = self.run.model
        fresh = create(
            model.name, device=model.device, threads=model.threads, **vars(model.options)
        )
        given = {n: v for n, v in model.training.items() if n not in ("seed", "patience")}
        return fresh, given

    def score(self, scores: Scores, method: str, episodes: Sequence[Episode]) -> None:
        scores.add_mean(self.split, "return", returns(episodes), method=method)
        if self.id == equations.PENDULUM:
            ends = np.array([own.observations[-1][0] > UPRIGHT for own in episodes], float)
            scores.add_mean(self.split, "upright", ends, method=method)

    def score_equations(self, scores: Scores) -> None:
        """Once for a run: the same planner on the true equations and state, where we have those."""
        if self.id == equations.PENDULUM and all(
            row.get("method") != TRUE_EQUATIONS for row in scores.rows
        ):
            recorder = Recorder(self.recorder.world, CollectOptions(steps=self.control["steps"]))
            found = self.episodes(self.controller(equations.pendulum()), recorder)
            self.score(scores, TRUE_EQUATIONS, found)

    def keep_frames(self, scores: Scores, task: str, episodes: Sequence[Episode]) -> None:
        """Of the first few episodes, that which starts with the lowest reward."""
        if shape := self.run.model.schema.frame_shape:
            states = np.array(min(episodes[:5], key=lambda own: own.rewards[0]).states)
            frames = np.rint(255 * states).astype(np.uint8).reshape(-1, *shape)
            scores.add_examples({f"{task}_frames": frames})


def returns(episodes: Sequence[Episode]) -> np.ndarray:
    return np.array([sum(own.rewards) for own in episodes])
