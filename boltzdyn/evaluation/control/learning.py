"""The return after equal steps of experience, as an agent or random actions gathered them.

Each learns a new model with the run's settings.
"""

from collections.abc import Iterator
from contextlib import closing

from boltzdyn.control.agent import STREAM, Agent
from boltzdyn.core.model import Model
from boltzdyn.data.environments import Episode, episode_seeds
from boltzdyn.evaluation.control.trials import CORRELATION, Trials, returns
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

CURIOSITY = 1.0


def evaluate(run: TrainedRun, scores: Scores) -> None:
    with closing(Trials(run)) as trials:
        budgets = trials.control["budgets"]
        for method in trials.control["gatherers"]:
            learn = _by_agent if method.endswith("agent") else _by_noise
            for steps, model in zip(budgets, learn(trials, method), strict=True):
                episodes = trials.episodes(trials.controller(model))
                place = {"method": method, "horizon": steps}
                scores.add_mean(trials.split, "learning_return", returns(episodes), **place)
            trials.score(scores, method, episodes)
        trials.score_equations(scores)


def _by_agent(trials: Trials, method: str) -> Iterator[Model]:
    (model, fitting), budgets, taken = trials.untrained(), trials.control["budgets"], 0
    every, curiosity = trials.control["refit_every"], CURIOSITY * (method == "curious-agent")
    pace = {"random_steps": min(every, budgets[0]), "refit_every": every}
    agent = Agent(
        model, trials.id, curiosity=curiosity, seed=trials.seed, **pace, **trials.observing
    )
    for steps in budgets:
        yield agent.learn(steps - taken, **fitting).model
        taken = steps


def _by_noise(trials: Trials, method: str) -> Iterator[Model]:
    """From the agent's starts."""
    recorder, budgets, episodes = trials.recorder, trials.control["budgets"], list[Episode]()
    starts = iter(episode_seeds(trials.seed, STREAM, budgets[-1]))
    for steps in budgets:
        while (excess := sum(len(own.actions) for own in episodes) - steps) < 0:
            start, seed = next(starts)
            noise = recorder.noise(CORRELATION * (method == "correlated-noise"), seed)
            episodes.append(recorder.run(noise, start, seed))
        spans = [(index, 0, len(own.states)) for index, own in enumerate(episodes)]
        spans[-1] = len(episodes) - 1, 0, len(episodes[-1].states) - excess
        (model, fitting), data = trials.untrained(), recorder.trajectories(episodes).excerpt(spans)
        yield model.fit(data, seed=trials.seed, progress=False, **fitting)
