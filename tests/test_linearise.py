"""Linear models about an operating point, and forecasts that are smooth enough to optimise."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, signal

import boltzdyn as bd
from helpers import committee, plant
from stored.questions import VERSION1

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")


def stored(case):
    return bd.load(VERSION1 / "models" / f"{case}.npz")


def lag(delay=1, pole=0.8, **facts):
    """level[t] = pole · level[t − 1] + 30 · pump[t − delay], far from zero."""
    pump = np.random.default_rng(0).uniform(-0.5, 0.5, 300)
    level = signal.lfilter(np.r_[np.zeros(delay), 30], [1, -pole], pump)
    return bd.Trajectories(1000 + level, 2 + pump, names=["level", "pump"], **facts)


def step_response(linear, steps):
    return np.stack(signal.dstep((linear.A, linear.B, linear.C, linear.D, 1), n=steps)[1], -1)


@pytest.mark.parametrize("delay", [0, 1, 4])
def test_a_known_plant_comes_out_in_its_units_with_its_delay(delay):
    linear = bd.create("arx", history=2, input_delay=delay).fit(lag(delay, dt=0.5)).linearise()
    truth = signal.lfilter(np.r_[np.zeros(delay), 30], [1, -0.8], np.ones(20))
    assert_allclose(step_response(linear, 20)[:, 0, 0], truth, 1e-3, 1e-3)
    assert (linear.dt, linear.is_steady) == (0.5, True)


def test_a_first_order_model_has_one_state_and_either_half_of_the_point_gives_the_other():
    model = bd.create("arx", history=1).fit(lag())
    linear = model.linearise(states={"level": 1030})
    found = np.block([[linear.A, linear.B], [linear.C, linear.D]])
    assert_allclose(found, [[0.8, 30], [1, 0]], 1e-4)
    assert_allclose(linear.actions, [2.2], 1e-4)
    assert_allclose(model.linearise(actions=2.2).states, [1030], 1e-4)
    assert linear.dt == 1
    assert linear.is_steady
    assert not model.linearise(1030, 2).is_steady


def test_an_integrator_is_taken_at_its_training_mean():
    data = lag(pole=1.0)
    linear = bd.create("arx", history=1).fit(data).linearise()
    assert_allclose(linear.A, [[1]], 1e-4)
    assert_allclose(linear.states, data.states[0].mean(axis=0))
    assert not linear.is_steady


@pytest.mark.parametrize(
    "case",
    [
        "committee",
        "crbm",
        "crbm.constant",
        "rnn-rbm",
        "gated-rbm.delayed",
        "mlp",
        "linear-gaussian",
    ],
)
def test_it_follows_the_models_own_response_to_a_small_step(case):
    model = committee(plant(0, 3), 1, (2,)) if case == "committee" else stored(case)
    linear = model.linearise(actions=model.schema.actions.scaler.mean + 0.3)
    states, actions = (np.tile(own, (120, 1)) for own in (linear.states, linear.actions))
    stepped = actions + 0.003 * (np.arange(120) >= 100)[:, None]
    runs = model.simulate(bd.Trajectories([states] * 2, [actions, stepped]), 10, 1).mean
    assert_allclose(runs[0][100:], states[100:], atol=1e-3)
    expected = (runs[1] - runs[0])[100:] / 0.003
    assert_allclose(step_response(linear, 20)[..., 0], expected, atol=0.01 * abs(expected).max())


def test_a_density_has_the_gain_of_the_plant_that_it_learned():
    data = lag()
    noisy = data.replace(states=data.states[0] + np.random.default_rng(1).normal(size=(300, 1)))
    linear = bd.create("crbm", hidden=4).fit(noisy, "cd", updates=20).linearise()
    assert_allclose(step_response(linear, 40)[-1], [[150]], 0.05)


def test_python_control_takes_it_also_without_a_time_step_or_actions():
    import control

    linear = bd.create("arx").fit(lag()).linearise()
    system = control.ss(linear.A, linear.B, linear.C, linear.D, linear.dt)
    assert_allclose(control.dcgain(system), 150, 1e-3)
    free = bd.create("var", history=1).fit(plant(0)).linearise()
    assert control.ss(free.A, free.B, free.C, free.D, free.dt).poles().imag.max() > 0.2


def test_a_named_point_may_be_in_any_order():
    model = bd.create("arx").fit(plant(0).replace(names=["x", "v", "push"]))
    assert_allclose(model.linearise(pd.Series({"v": 1.0, "x": 0.5}), 0).states, [0.5, 1])
    with pytest.raises(bd.BoltzdynError, match="'x', 'v'"):
        model.linearise({"v": 1.0, "y": 0.5})


@pytest.mark.parametrize(
    ("case", "point", "message"),
    [
        ("rbm", {}, "no model of motion"),
        ("crbm.film", {}, "images"),
        ("crbm.binary", {}, "bits"),
        ("trbm.cd", {}, "drawn at random"),
        ("diffusion-network.visible", {}, "drawn at random"),
        ("var", {"actions": 1}, "without actions"),
        ("arx", {"states": 1}, "must have 2 values"),
        ("arx", {"actions": np.nan}, "finite"),
    ],
)
def test_a_refusal_names_its_cause(case, point, message):
    with pytest.raises(bd.BoltzdynError, match=message):
        stored(case).linearise(**point)


@pytest.mark.parametrize("case", ["arx", "crbm", "crbm.cd", "rnn-rbm", "frbm", "mlp"])
def test_scipys_default_differences_give_a_forecasts_gradient(case):
    model, states = stored(case), np.r_[np.zeros((2, 2)), np.full((2, 2), np.nan)]

    def run(plan):
        data = bd.Trajectories(states, np.r_[0, plan, 0])
        return model.simulate(data, 2, samples=2).mean[0][2:].ravel()

    def step(plan):
        return model.predict(bd.Trajectories(np.zeros((4, 2)), np.r_[0, plan, 0])).mean[0][3]

    for function in (run, step):
        fine, coarse = (optimize.approx_fprime([1.0, 0.5], function, h) for h in (1.5e-8, 1e-6))
        assert fine.any()
        assert_allclose(fine, coarse, atol=1e-3 * abs(coarse).max())
