"""Trajectories, scaling, windows and the pendulum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import boltzdyn as bd
from boltzdyn.data.images import downscale
from boltzdyn.data.pendulum import swing
from boltzdyn.data.scaling import Moments, Scaler
from boltzdyn_kernels.cpu.backend import CpuBackend
from helpers import as_transitions


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"states": []}, "no trajectory"),
        ({"states": [np.zeros((3, 2)), np.zeros((3, 4))]}, r"states\[1\] has 4 columns"),
        ({"states": [np.zeros((3, 2))], "actions": [np.zeros(2)]}, "3 states but 2 actions"),
        ({"states": [np.zeros(3)] * 2, "actions": [np.zeros(3)]}, "2 trajectories of states but 1"),
        ({"states": [[1.0, np.inf]]}, "infinite in row 1, column 0"),
        ({"states": [[1, 2], [3, 4]]}, "could be rows or trajectories"),
        ({"states": [["a", "b"]]}, "not an array of real numbers"),
        ({"states": [np.zeros((3, 2, 2))]}, r"must be \(steps, columns\)"),
        ({"states": [np.zeros((3, 6))], "frame_shape": (2, 2)}, "does not hold 6"),
        ({"states": [np.zeros(3)], "dt": 0}, "dt must be a positive"),
    ],
)
def test_bad_trajectories_are_refused(arguments, message):
    with pytest.raises(bd.BoltzdynError, match=message):
        bd.Trajectories(**arguments)


def test_trajectories_share_the_callers_memory():
    states = np.zeros((2, 5, 3), np.float32)
    assert all(np.shares_memory(piece, states) for piece in bd.Trajectories(states).states)
    assert [piece.shape for piece in bd.Trajectories(np.zeros(5)).states] == [(5, 1)]


def test_masked_values_are_missing():
    (piece,) = bd.Trajectories(np.ma.masked_equal([1, -9999, 3], -9999)).states
    assert_array_equal(piece[:, 0], [1, np.nan, 3])


def test_moments_skip_gaps_and_keep_their_digits_far_from_zero():
    random = np.random.default_rng(0)
    values = random.normal([1e9, 0], [1, 1e-9], (50, 2))
    values[random.random(values.shape) < 0.2] = np.nan
    values[:3, 0] = np.nan
    moments = Moments.of(np.split(values, [3, 20]), "states")
    assert_allclose(moments.mean, np.nanmean(values, axis=0))
    assert_allclose(moments.variance, np.nanvar(values, axis=0), rtol=1e-6)


def test_pixels_share_one_scale_and_constant_ones_come_back():
    frames = np.random.default_rng(0).normal(3, [1, 0, 5], (200, 3))
    scaler = Scaler.fit([frames], "states", standardise=True, shared=True)
    assert_allclose(
        scaler.forward(frames),
        ((frames - frames.mean(0)) / (frames - frames.mean(0)).std())[:, [0, 2]],
    )
    assert_allclose(scaler.inverse(scaler.forward(frames)), frames)


@given(
    lengths=st.lists(st.integers(1, 9), min_size=1, max_size=4),
    history=st.integers(1, 3),
    delay=st.integers(0, 2),
    ahead=st.sampled_from([(1, 1), (0, 1), (1, 0), (3, 3)]),
    seed=st.integers(0, 99),
)
def test_windows_are_exactly_those_inside_a_trajectory_without_gaps(
    lengths, history, delay, ahead, seed
):
    random, lengths = np.random.default_rng(seed), [*lengths, 12]
    states, actions = ([random.normal(size=(n, 2)) for n in lengths] for _ in range(2))
    for piece in (*states, *actions):
        piece[random.random(len(piece)) < 0.08, 0] = np.nan
    expected, offset = {}, 0
    for own_states, own_actions in zip(states, actions, strict=True):
        for now in range(history + max(delay - 1, 0), len(own_states) + 1 - max(*ahead, 1)):
            first = now - delay - history + 1
            read = (
                own_states[now - history : now + ahead[0]],
                own_actions[first : now - delay + ahead[1]],
            )
            if not any(np.isnan(part).any() for part in read):
                expected[offset + now] = (
                    own_states[now - history : now],
                    own_actions[first : first + history],
                    own_states[now],
                )
        offset += len(own_states)

    data = as_transitions(CpuBackend(np.float64), states, actions, history, delay)
    assert list(data.positions(*ahead)) == list(expected)
    for position, parts in expected.items():
        batch = data.batch(np.array([position]))
        for rows, part in zip((batch.past, batch.actions, batch.target), parts, strict=True):
            assert_array_equal(rows.dense()[0], part.ravel())


@pytest.mark.parametrize("drawn", [np.s_[:, :], np.s_[30:201, 333:499], np.s_[:0]])
def test_downscaling_averages_areas(drawn):
    grey = np.full((500, 500), 200, np.uint8)
    grey[drawn] = np.random.default_rng(0).integers(0, 256, (500, 500), np.uint8)[drawn]
    expected = grey.repeat(7, 0).repeat(7, 1).reshape(35, 100, 35, 100).mean(axis=(1, 3))
    assert np.abs(downscale(np.dstack([grey] * 3), 35) - expected).max() <= 0.501


def test_the_pendulum_obeys_its_equation_and_starts_at_all_angles():
    steps = list(swing(0, "train", 4, range(4), frames=5))
    angle, speed, torque = (
        np.reshape([getattr(step, name) for step in steps], (4, 5))
        for name in ("angle", "speed", "action")
    )
    assert steps[0].frame.shape == (500, 500, 3)
    assert_array_equal((angle[:, 0] + np.pi) // (np.pi / 2), range(4))
    assert np.abs(torque[:, :-1]).max() <= 2
    assert np.isnan(torque[:, -1]).all()
    assert_allclose(np.diff(speed), 0.05 * (15 * np.sin(angle) + 3 * torque)[:, :-1], atol=1e-6)


def test_a_frame_shows_the_angle_and_speed_and_nothing_else():
    import gymnasium

    *_, step = swing(0, "test", 3, range(1, 2), frames=8)
    with gymnasium.make("Pendulum-v1", render_mode="rgb_array").unwrapped as environment:
        environment.reset()
        environment.state = np.array([step.angle, 0.0])
        without_arrow = environment.render()
        environment.last_u = step.speed
        assert_array_equal(step.frame, environment.render())
    assert (step.frame != without_arrow).sum() > 1000


def test_trajectories_do_not_depend_on_sharding_and_differ_between_splits():
    def torques(split, trajectories):
        return [step.action for step in swing(0, split, 2, trajectories, frames=2)][-2]

    assert torques("train", range(2)) == torques("train", range(1, 2)) != torques("test", range(2))
