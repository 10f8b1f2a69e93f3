"""Rewards in trajectories, and episodes from Gymnasium."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import boltzdyn as bd
from boltzdyn.data import pendulum
from boltzdyn.data.images import downscale
from boltzdyn.data.split import Split
from boltzdyn.errors import InputError, ReadingWarning, TrainingWarning


def test_a_reward_stands_in_the_row_of_its_state_and_action():
    data = bd.collect("Pendulum-v1", episodes=2, steps=20)
    (cos, sin, speed), torque = data.states[1].T, data.actions[1][:, 0]
    expected = -(np.arctan2(sin, cos) ** 2 + 0.1 * speed**2 + 0.001 * torque**2)
    assert_allclose(data.rewards[1], expected, rtol=1e-4)
    assert np.isnan(data.rewards[1][-1])
    assert data.terminated == [False, False]


def test_rewards_follow_their_rows(tmp_path):
    data = bd.collect("CartPole-v1", episodes=2)
    assert data.terminated == [True, True]
    parts = data.excerpt([(0, 2, 5), (1, 3, 500)])
    assert (parts.terminated, len(parts.rewards[0])) == ([False, True], 3)
    assert data.replace(states=[2 * own for own in data.states]).rewards
    assert data.replace(states=[own[:3] for own in data.states], actions=None).rewards is None
    Split(data).write(tmp_path / "split.npz")
    read = Split.read(tmp_path / "split.npz").data
    assert_array_equal(read.rewards[1], data.rewards[1])
    assert read.terminated == data.terminated

    frame = pd.DataFrame({"x": np.arange(6.0)}, pd.Index([0.0, 1, 2, 4, 5, 6], name="time"))
    with pytest.warns(ReadingWarning, match="gaps"):
        gapped = bd.Trajectories(frame, rewards=np.arange(6))
    assert_array_equal(gapped.rewards[0], [0, 1, 2, np.nan, 3, 4, 5])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rewards": np.zeros(3)}, "4 states but 3 rewards"),
        ({"rewards": np.zeros((4, 2))}, r"one \(T,\) array"),
        ({"terminated": True}, "True or False for each"),
    ],
)
def test_rewards_that_do_not_fit_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        bd.Trajectories(np.zeros(4), **given)


def test_a_policy_meets_the_same_starts_and_its_actions_are_recorded():
    random = bd.collect("Pendulum-v1", 2, 3, seed=4)
    steered = bd.collect("Pendulum-v1", 2, 3, policy=lambda state: 9 * state[1], seed=4)
    assert_array_equal(random.states[1][0], steered.states[1][0])
    assert_allclose(steered.actions[1][:-1, 0], np.clip(9 * steered.states[1][:-1, 1], -2, 2))


def test_a_length_passes_a_time_limit_and_any_other_cut_is_told():
    assert len(bd.collect(gymnasium.make("Pendulum-v1"), 1, 230).states[0]) == 231

    class Cut(gymnasium.Wrapper):
        def step(self, action):
            return *self.env.step(action)[:3], True, {}

    with pytest.warns(TrainingWarning, match="truncated an episode before its 9 steps"):
        assert len(bd.collect(Cut(gymnasium.make("Pendulum-v1")), 1, 9).states[0]) == 2


def test_the_pendulums_frames_are_the_papers():
    (step,) = pendulum.swing(0, "train", 1, range(1), 1)

    class Placed(gymnasium.Wrapper):
        def reset(self, seed):
            found = self.env.reset(seed=seed)
            self.unwrapped.state = np.array([step.angle, step.speed])
            return found

    data = bd.collect(
        Placed(gymnasium.make("Pendulum-v1", render_mode="rgb_array")), 1, 1, "pixels"
    )
    assert data.frame_shape == (35, 35)
    assert_allclose(255 * data.states[0][0], downscale(step.frame, 35).ravel(), atol=1e-3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"environment": "Pendulum-v99"}, "cannot make"),
        ({"environment": 3}, "must be an id"),
        ({"environment": gymnasium.make("Pendulum-v1"), "observe": "pixels"}, "render_mode"),
        ({"observe": "pixel"}, "Did you mean 'pixels'"),
        ({"steps": 0}, "nearest valid value is 1"),
        ({"policy": "random"}, "a Controller or a function"),
        ({"policy": lambda state: np.nan}, "The policy gave nan"),
        ({"environment": "CartPole-v1", "policy": lambda state: 2}, r"Discrete\(2\)"),
    ],
)
def test_a_wrong_request_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        bd.collect(**{"environment": "Pendulum-v1"} | given)
