"""The steps until an episode first terminates, without a reward: by novelty, and by chance."""

from contextlib import closing

import numpy as np

from boltzdyn.control.agent import STREAM, Agent
from boltzdyn.data.environments import episode_seeds
from boltzdyn.evaluation.control.trials import CORRELATION, Trials
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

MOST_AGENT_STEPS = 5000  # after which it is counted as having needed the whole budget


def evaluate(run: TrainedRun, scores: Scores) -> None:
    with closing(Trials(run)) as trials:
        most = trials.control["budgets"][-1]
        for method in ("novelty", "white-noise", "correlated-noise"):
            explore = _by_agent if method == "novelty" else _by_noise
            found = np.array([explore(trials, method, seed, most) for seed, _ in trials.starts])
            scores.add_mean(trials.split, "steps_to_end", np.minimum(found, most), method=method)
            scores.add_mean(trials.split, "ended", 1.0 * (found <= most), method=method)


def _by_agent(trials: Trials, method: str, seed: int, most: int) -> float:
    (model, fitting), every = trials.untrained(), trials.control["refit_every"]
    pace = {"random_steps": every, "refit_every": every}
    agent = Agent(model, trials.id, seek="novelty", seed=seed, **pace, **trials.observing)
    steps = min(most, MOST_AGENT_STEPS)
    agent.learn(steps, until=lambda episode: episode.terminated, seed=trials.seed, **fitting)
    return agent.returns[-1][0] if any(agent.data.terminated or ()) else np.inf


def _by_noise(trials: Trials, method: str, seed: int, most: int) -> float:
    """From the agent's starts, and if correlated with its first actions."""
    recorder, taken = trials.recorder, 0
    noise = recorder.noise(CORRELATION * (method == "correlated-noise"), seed)
    for own in episode_seeds(seed, STREAM, most):
        episode = recorder.run(noise, *own)
        if (taken := taken + len(episode.actions)) >= most or episode.terminated:
            break
    return taken if episode.terminated else np.inf
