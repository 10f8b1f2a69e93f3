"""Reaching a state or a frame, and holding it against a disturbance."""

from contextlib import closing

import numpy as np

from boltzdyn.control.controller import Controller
from boltzdyn.data.environments import Episode
from boltzdyn.errors import InputError
from boltzdyn.evaluation.control.trials import Trials
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

SETTLED_SHARE = 0.2  # of an episode's rows, at its end


def evaluate(run: TrainedRun, scores: Scores) -> None:
    with closing(Trials(run)) as trials:
        target, world = np.array(trials.control["target"]), trials.recorder.world.unwrapped
        if is_image := run.model.schema.is_image:
            trials.recorder.start(0)
            if np.shape(getattr(world, "state", ())) != target.shape:
                raise InputError(f"{trials.id} has no `state` of {len(target)} values to draw.")
            world.state = target
            target = trials.recorder.frame()
        controller = trials.controller(run.model, target=target)
        episodes = [_disturbed(trials, controller, start) for start, _ in trials.starts]
        if any(any(own.rewards) for own in episodes):
            trials.score(scores, "target", episodes)
        if not is_image:
            ends = (own.states[int(len(own.states) * (1 - SETTLED_SHARE)) :] for own in episodes)
            offsets = np.array([np.nanmax(np.abs(np.mean(own, axis=0) - target)) for own in ends])
            scores.add_mean(trials.split, "target_offset", offsets, method="target")
        trials.keep_frames(scores, "target", episodes)
        trials.score_equations(scores)


def _disturbed(trials: Trials, controller: Controller, seed: int) -> Episode:
    recorder, changes = trials.recorder, trials.control["disturbance"]
    world, episode = recorder.world.unwrapped, recorder.start(seed)
    if missing := [name for name in changes if not hasattr(world, name)]:
        raise InputError(f"{trials.id} has no attribute {missing[0]!r} to disturb.")
    usual = {name: getattr(world, name) for name in changes}
    controller.reset()
    while not episode.is_over:
        if len(episode.actions) == trials.control["steps"] // 2:
            vars(world).update(changes)
        recorder.step(episode, controller.act(episode.states[-1]))
    vars(world).update(usual)
    return episode
