"""Planning in a model: its rollouts, its costs, its offsets, and the agent that refits it."""

from functools import cache
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import boltzdyn as bd
from boltzdyn.control.search import Search
from boltzdyn.core.dynamics import History
from boltzdyn.errors import ExtrapolationWarning, InputError
from boltzdyn.evaluation.control import equations
from boltzdyn.models.transition import closure
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.weights import Weights

EXAMPLES = Path(__file__).parents[1] / "examples" / "trained"


def tank(pole=0.8, delay=1, rows=200, choices=None, **more):
    """level′ = pole · level + pump, and a column that never changes."""
    random = np.random.default_rng(0)
    pump = random.integers(choices, size=rows) if choices else random.uniform(0, 1, rows)
    level = np.convolve(pump, [*[0] * delay, *pole ** np.arange(rows)])[:rows]
    states = np.column_stack([level + 1e-3 * random.normal(size=rows), np.full(rows, 7.0)])
    names = ["level", "room", "pump"]
    return bd.Trajectories(states, pump, names=names, choices=choices, **more)


@cache
def linear(pole=0.8, delay=1):
    return bd.create("arx", history=1, input_delay=delay).fit(tank(pole, delay))


def run(controller, steps, plant=lambda level, pump: 0.8 * level + pump, delay=1, level=2.0):
    levels, pumps = [], [0.5] * (delay - 1)
    for _ in range(steps):
        pumps.append(np.ravel(controller.act([level, 7.0]))[0])
        levels.append(level := plant(level, pumps[-max(delay, 1)]))
    return np.array(levels), np.array(pumps)


@pytest.mark.parametrize(
    ("name", "options", "training"),
    [
        ("arx", {"input_delay": 3}, {}),
        ("narx", {"hidden": 4}, {"updates": 5}),
        ("rnn-rbm", {"hidden": 3, "memory": 3}, {"rule": "prediction-error", "updates": 2}),
        ("mlp", {"hidden": 4, "history": 2}, {"epochs": 1}),
        ("linear-gaussian", {}, {"epochs": 1}),
    ],
)
def test_a_planner_foresees_what_a_tracker_does(name, options, training):
    data = tank(rows=60)
    model = bd.create(name, **options).fit(data, validation=data, **training)
    controller = bd.Controller(model, target=[3, np.nan], horizon=4)
    controller.reset(data.excerpt([(0, 0, 9)]))
    tracker = model.track(data.excerpt([(0, 0, 10)]))
    tracker.step(controller.act(data.states[0][9]))
    tracker.observe(data.states[0][10])
    controller.act(data.states[0][10])
    planner = controller._planner
    expected = tracker.rollout(planner.actions.columns(planner.search.plan[None])).mean[0]
    assert_allclose(model.schema.states.scaler.inverse(planner.forecast), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("delay", "plant"),
    [
        (1, lambda level, pump: 0.8 * level + pump - 0.3),
        (1, lambda level, pump: 0.9 * level + 0.6 * pump**2),
        (0, lambda level, pump: 0.8 * level + pump + 0.2),
        (4, lambda level, pump: 0.8 * level + 1.2 * pump),
    ],
)
def test_a_disturbance_or_a_wrong_model_leaves_no_offset(delay, plant):
    controller = bd.Controller(linear(delay=delay), 0.1, 1.1, target={"level": 3})
    levels, pumps = run(controller, 150, plant, delay)
    assert_allclose(levels[-20:], 3, atol=0.02)
    assert 0.1 <= pumps.astype(float).min() <= pumps.astype(float).max() <= 1.1


def test_a_target_out_of_reach_winds_nothing_up():
    controller = bd.Controller(linear(), 0, 0.5, target={"level": 4})
    levels, pumps = run(controller, 60)
    assert_allclose(pumps[10:], 0.5, atol=0.01)
    controller.target = {"level": 2}
    assert_allclose(run(controller, 20, level=levels[-1])[0][10:], 2, atol=0.05)


def test_the_horizon_follows_the_system_and_the_cost_has_no_scale():
    slow, fast = (
        bd.Controller(linear(pole), 0.45, 0.55, target={"level": 2}) for pole in (0.97, 0.5)
    )
    run(slow, 1), run(fast, 1)
    assert slow.horizon > 1.5 * fast.horizon
    small, large = (
        run(bd.Controller(linear(), cost=lambda s, a, k=k: k * (s[..., 0] - 3) ** 2), 15)[0]
        for k in (2.0**-40, 2.0**40)
    )
    assert_array_equal(small, large)
    assert_allclose(small[-5:], 3, atol=0.1)


def test_an_infinite_cost_is_a_constraint():
    def cost(states, actions):
        return np.where(states[..., 0] > 3, np.inf, -states[..., 0])

    levels = run(bd.Controller(linear(), cost=cost), 30)[0]
    assert 2.7 < levels[-10:].min() <= levels.max() < 3.02


def test_a_missing_observation_is_forecast_and_a_reset_repeats_everything():
    controller = bd.Controller(linear(), target={"level": 3})
    first = run(controller, 25)[1]
    blind = [controller.act([np.nan, np.nan])[0] for _ in range(5)]
    assert_allclose(blind, 0.6, atol=0.05)
    controller.reset()
    assert controller.act(pd.Series({"room": 7.0, "level": 2.0}))[0] == first[0]
    controller.reset()
    assert_array_equal(run(controller, 25)[1], first)


def test_discrete_actions_are_what_the_environment_takes():
    model = bd.create("arx", history=1).fit(tank(choices=3))
    levels, pumps = run(bd.Controller(model, target={"level": 5}), 25)
    assert_allclose(levels[-8:], 5, atol=0.5)
    assert pumps.dtype.kind == "i"
    assert set(run(bd.Controller(model, choices=[0, 2], target={"level": 5}), 15)[1]) == {0, 2}
    assert set(run(bd.Controller(linear(), choices=[0, 1], target={"level": 3}), 15)[1]) == {0, 1}

    shifted = gymnasium.wrappers.TransformAction(
        gymnasium.make("CartPole-v1"), lambda a: a - 5, gymnasium.spaces.Discrete(2, start=5)
    )
    model = bd.create("arx", history=1).fit(bd.collect(shifted, 20))
    # Every step earns 1, so only the learned end of an episode can keep the pole up.
    assert len(bd.collect(shifted, 1, 50, policy=bd.Controller(model)).states[0]) == 51


@pytest.mark.parametrize("target", [[0, 0, 0, 0], [0, np.nan, 0, np.nan]])
def test_an_unstable_target_is_held_beyond_the_horizon(target):
    controller = bd.Controller(bd.create("arx").fit(bd.collect("CartPole-v1", 20)), target=target)
    assert bd.collect("CartPole-v1", 1, 150, policy=controller).terminated == [False]


@pytest.mark.parametrize("angle", [-0.3, 0.0, 0.05])
def test_an_upset_plan_is_mended_by_a_pulse_at_its_front(angle):
    def costs_of(plans):
        """Where x′ = 1.25 x + u ends, in units of its growth."""
        return np.abs(angle + plans[..., 0] @ 1.25 ** -np.arange(1, 21))

    actions = bd.Controller(linear(), target=[3, np.nan])._actions
    search = Search(actions, 20, 64, np.random.default_rng(0))
    search.plan[:] = 0
    search.mend(costs_of)
    assert costs_of(search.plan) <= abs(angle) / 3
    assert np.abs(search.plan[6:]).max() <= abs(angle) / 50


def test_a_constant_push_on_an_unstable_system_is_taken_for_an_input():
    pushes = np.random.default_rng(0).uniform(-1, 1, (40, 6, 1))
    angles = np.zeros_like(pushes)
    for row in range(5):
        angles[:, row + 1] = 1.15 * angles[:, row] + pushes[:, row]
    model = bd.create("arx", history=1).fit(bd.Trajectories(angles, pushes))
    controller, angle = bd.Controller(model, target=0), 0.0
    for _ in range(100):
        angle = 1.15 * angle + controller.act(angle)[0] + 0.2
    assert abs(angle) < 3
    found = controller._planner.offsets.inputs * model.schema.actions.scaler.scale
    assert_allclose(found, 0.2, atol=0.08)


def test_a_learned_reward_is_saved_and_maximised(tmp_path):
    data = tank()
    rewards = -((data.states[0][:, 0] - 3) ** 2) - 25 * (data.actions[0][:, 0] - 0.4) ** 2
    model = bd.create("arx", history=1).fit(data.replace(rewards=rewards))
    model.save(tmp_path / "tank.npz")
    levels = run(bd.Controller(model), 40)[0]
    assert_allclose(levels[-10:].mean(), 2.46, atol=0.12)  # 2.5 without the planner's discount
    assert_array_equal(run(bd.Controller(bd.load(tmp_path / "tank.npz")), 5)[0], levels[:5])
    bd.Controller(model.fit(data, warm_start=True))
    with pytest.raises(InputError, match="learned no reward"):
        bd.Controller(model.fit(data))


def test_caution_keeps_a_plan_where_the_model_has_data():
    def highest(caution):
        given = {"cost": lambda s, a: -s[..., 0], "caution": caution, "horizon": 8}
        return run(bd.Controller(linear(), 0, 4, **given), 12)[0].max()

    assert highest(5) < 7 < 14 < highest(0)


@pytest.mark.parametrize(
    ("given", "observation", "message"),
    [
        ({"cost": lambda s, a: s.sum(axis=(1, 2))}, [2, 7], r"shape \(n, horizon\)"),
        ({"cost": lambda s, a: s[..., 0] * np.nan}, [2, 7], "NaN at every step"),
        ({"cost": 3}, None, "must be a function"),
        ({"cost": abs, "target": [3, 7]}, None, "either cost or target"),
        ({"target": [3]}, None, "must have 2 values"),
        ({"target": [np.nan, 7]}, None, "a state that changed"),
        ({"target": {"levle": 3}}, None, "Did you mean 'level'"),
        ({"target": [3, 7], "low": 2}, None, "low is 2 and high is 0.99"),
        ({"target": [3, 7], "high": [1, 2]}, None, "one for each of the 1 actions"),
        ({"target": [3, 7], "high": np.inf}, None, "high is infinite"),
        ({"target": [3, 7], "horizon": 0}, None, "nearest valid value is 1"),
        ({"target": [3, 7]}, [np.nan, 7], "first observation lacks the state 'level'"),
        ({"target": [3, 7]}, np.array([np.inf, 7]), "observation is infinite"),
        ({"target": [3, 7]}, [1, 2, 3], "must have 2 values"),
    ],
)
def test_bad_input_is_refused(given, observation, message):
    with pytest.raises(InputError, match=message):
        bd.Controller(linear(), **given).act(observation)


def test_a_model_that_cannot_act_is_refused_and_other_units_are_noticed():
    with pytest.raises(InputError, match="needs a model of motion"):
        bd.Controller(bd.create("rbm"), target=1)
    with pytest.raises(InputError, match="without actions"):
        bd.Controller(bd.create("var").fit(tank()), target=[3, 7])
    with pytest.raises(bd.BoltzdynError, match="Call fit first"):
        bd.Controller(bd.create("arx"), target=1)
    with pytest.warns(ExtrapolationWarning, match="In the target, the state 'level'"):
        bd.Controller(linear(), target=[300, 7])


def test_the_planner_swings_up_the_pendulum_by_its_true_equations():
    plant = equations.pendulum()
    data = bd.collect("Pendulum-v1", 1, 30)
    (states,), (actions,), simulator = data.states, data.actions, plant.simulator
    belief = simulator.start(History(states[None, :1], actions[None, :1], None, None))
    found = simulator.run(belief, actions[None, :-1])
    assert_allclose(found[0], states[1:], atol=1e-3)
    assert_allclose(
        plant.reward(states[0], found, actions[None, :-1])[0], data.rewards[0][:-1], 1e-2
    )
    controller = bd.Controller(plant, -2, 2)
    assert bd.collect("Pendulum-v1", 1, 120, policy=controller).states[0][-1, 0] > 0.95


def test_without_latent_dynamics_the_folded_codes_are_those_of_the_predicted_frames(monkeypatch):
    model = bd.load(EXAMPLES / "latent-frbm.npz")
    monkeypatch.setattr(model, "_closure", None)
    with np.load(EXAMPLES / "pendulum-sample.npz") as sample:
        frames, actions = (sample[name][0, :5] for name in ("states", "actions"))
    for row in (3, 4):
        frames[row] = model.predict(bd.Trajectories(frames, actions)).mean[0][row]
    schema, folded = model.schema, model.plant().simulator
    codes = folded.encode(schema.states.scaler.forward(frames))
    inputs = schema.actions.scaler.forward(np.roll(actions, 1, axis=0))[None]
    belief = folded.start(History(codes[None, :3], inputs[:, :3], None, None))
    assert_allclose(folded.run(belief, inputs[:, 3:])[0], codes[3:], atol=2e-3)


@pytest.mark.parametrize(
    ("name", "options", "training"),
    [("ridge", {}, {}), *(("mlp", {"hidden": n}, {"epochs": 2}) for n in (5, 7))],
)
@pytest.mark.parametrize("history", [1, 3])
def test_the_baselines_runs_of_frames_are_those_of_single_steps(
    monkeypatch, name, options, training, history
):
    random = np.random.default_rng(0)
    pushes = random.normal(size=(80, 2))
    frames = np.sin(pushes.cumsum(axis=0) @ random.normal(size=(2, 6)) / 3)
    data = bd.Trajectories(frames, pushes, frame_shape=(2, 3))
    model = bd.create(name, history=history, **options).fit(data, validation=data, **training)
    past = History(*(random.normal(size=(1, 4, n)) for n in (6, 2)), *np.ones((2, 1, 4)))
    bounded = model.plant().simulator
    far = bounded.run(bounded.start(past), np.full((1, 5, 2), 1e4))
    ends = model.schema.states.scaler.inverse(far[0])
    assert np.abs(ends).max() == pytest.approx(1, abs=0.01)

    monkeypatch.setattr(model, "_bounds", lambda is_linear: np.repeat([[-1e9], [1e9]], 6, axis=1))
    quick = model.plant().simulator
    monkeypatch.setattr(model, "_quick_simulator", None)
    stepped = model.plant().simulator
    for rows in (2, 7, 4):
        inputs = random.normal(size=(3, rows, 2))
        found, expected = (own.run(own.start(past), inputs) for own in (quick, stepped))
        assert_allclose(found, expected, atol=1e-3, rtol=1e-3)


def test_the_gradient_of_closed_dynamics_agrees_with_finite_differences(monkeypatch):
    monkeypatch.setattr(closure, "SHRINKAGE", 0.0)  # which the gradient treats as a constant
    random, backend = np.random.default_rng(0), open_backend("cpu", 1, np.float64)
    slow, inputs = random.normal(size=(5, 20, 4)), random.normal(size=(3, 20, 2))
    shapes = {name: p.shape for name, p in closure._parameters(np.zeros((2, 7)), 3).items()}
    values = {name: 0.2 * random.normal(size=shape) for name, shape in shapes.items()}

    def information(v):
        states = slow @ v["direct"] + np.tanh(slow @ v["first"]) @ v["second"]
        run, total, floor = list(states[:2]), 0, closure.FINEST * np.eye(2)
        for step, actions in enumerate(inputs):
            context = np.hstack([*run[-2:], actions, np.ones((20, 1))])
            hidden = 1 / (1 + np.exp(-context @ v["gates"]))
            run.append(context @ v["linear"].T + hidden @ v["readout"].T)
            errors = states[2 + step] - run[-1]
            total -= np.linalg.slogdet(errors.T @ errors / 20 + floor)[1] / 2 / 3
        covariance = states.reshape(-1, 2).T @ states.reshape(-1, 2) / 100
        total += np.linalg.slogdet(covariance + floor)[1] / 2
        return 20 * (total - closure.WHITENING * np.sum((covariance - np.eye(2)) ** 2) / 4)

    weights = {name: Weights(backend, own) for name, own in values.items()}
    model = SimpleNamespace(weights=weights, bounds=[np.full((1, 2), end) for end in (-99.0, 99.0)])
    state = SimpleNamespace(data=SimpleNamespace(backend=backend, history=2))
    closure.PredictiveInformation(None, model).add_gradient(model, (slow, inputs), state)
    for name, own in values.items():
        step = 1e-6 * random.normal(size=own.shape)
        change = information(values | {name: own + step}) - information(values | {name: own - step})
        assert np.sum(weights[name].gradient * step) == pytest.approx(change / 2, rel=1e-3), name


def test_latent_dynamics_learn_alike_from_places_however_long_they_are_held():
    stays = [900, 60, 39, 1]
    features = np.repeat(5 * np.eye(4), [rows + 1 for rows in stays], axis=0)
    pieces = [(own, own[:, :1]) for own in np.split(features, np.cumsum(np.add(stays, 1))[:-1])]
    segments = closure.Segments(open_backend("cpu", 1), pieces, history=1, horizon=1)
    shares = features[segments.training_positions(1)].mean(axis=0) / 5
    # The lone segment is rarer than the limit, by a factor of four.
    assert_allclose(shares, np.array([4, 4, 4, 1]) / 13, atol=1e-3)
    assert segments.each_epoch == sum(stays)


def test_a_corrupt_frame_is_no_rare_place():
    features = np.zeros((1001, 2))
    features[500] = 9
    segments = closure.Segments(open_backend("cpu", 1), [(features, features)], 1, 1)
    assert_allclose(np.bincount(segments.training_positions(1)), closure.COPIES)


@pytest.mark.parametrize(
    ("model_options", "fit_options"), [({}, {}), ({"latent_states": 3}, {"batch_size": 100})]
)
def test_a_spot_is_steered_to_a_goal_frame_without_decoding(
    model_options, fit_options, tmp_path, monkeypatch
):
    def frame(place):
        return np.exp(-((np.arange(16) - np.asarray(place)[..., None]) ** 2) / 2)

    pushes = np.random.default_rng(0).uniform(-1, 1, (30, 31))
    places = (np.linspace(1, 14, 30)[:, None] + pushes.cumsum(axis=1) - pushes).clip(0, 15)
    data = bd.Trajectories(frame(places), pushes[..., None], frame_shape=(4, 4))
    sizes = {"codes": 24, "hidden": 4, "action_factors": 4, "state_factors": 4}
    model = bd.create("latent-frbm", latent_horizon=3, **sizes, **model_options)
    model.fit(data, validation=data.excerpt([(0, 0, 9)]), epochs=20, **fit_options)
    model.save(tmp_path / "spot.npz")
    monkeypatch.setattr("boltzdyn.models.transition.latent.decode", None)
    controller, place = bd.Controller(bd.load(tmp_path / "spot.npz"), target=frame(12)), 3.0
    seen = frame(place)
    for _ in range(25):
        place += controller.act(seen.reshape(4, 4))[0]
        seen = np.where(np.arange(16), frame(place), np.nan)  # a dead pixel
    assert place == pytest.approx(12, abs=0.7)

    def latent_states():
        return model.plant().simulator.encode(model.schema.states.scaler.forward(data.states[9]))

    monkeypatch.undo()
    monkeypatch.setattr(closure, "RATE", 1e-9)
    before, others = latent_states(), data.excerpt([(index, 0, 31) for index in range(5, 25)])
    model.fit(others, validation=others, warm_start=True, epochs=1, learning_rate=1e-9)
    assert_allclose(latent_states(), before, atol=0.02)


def test_an_agent_tries_every_action_before_it_plans():
    agent = bd.Agent(bd.create("arx"), "Acrobot-v1", seek="novelty", random_steps=8, refit_every=8)
    with pytest.warns(bd.errors.TrainingWarning):
        agent.learn(80)
    assert np.nansum(agent.data.actions[0], axis=0).all()
    with pytest.raises(InputError, match="plans"):
        bd.Agent(bd.create("arx"), "Acrobot-v1", plans=3)


def test_a_warm_start_on_steps_that_teach_no_reward_keeps_the_old_one():
    data = bd.collect("CartPole-v1", 10)
    model = bd.create("arx").fit(data)
    model.fit(bd.collect("CartPole-v1", 10, steps=7, seed=1), warm_start=True)
    assert model.plant().reward is not None
    with pytest.raises(InputError, match=r"choices holds 2, but the actions are \[0, 1\]"):
        bd.Controller(model, choices=[1, 2])
    with pytest.raises(InputError, match="no names of states"):
        bd.Controller(model, target={"x": 0})


def test_an_agent_that_seeks_novelty_leaves_the_valley():
    model = bd.create("arx", history=1)
    agent = bd.Agent(
        model,
        "MountainCarContinuous-v0",
        seek="novelty",
        steps=999,
        refit_every=100,
        random_steps=100,
    )
    agent.learn(700, until=lambda episode: episode.terminated)
    assert agent.data.terminated == [True]
    assert agent.returns == [
        (len(agent.data.states[0]) - 1, pytest.approx(np.nansum(agent.data.rewards[0])))
    ]
    assert model.schema.states.scaler.high[0] >= 0.45  # its last fit saw the flag
