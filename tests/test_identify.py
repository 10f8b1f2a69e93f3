"""The search finds known plants, also from logs that mislead."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal

import boltzdyn as bd
from boltzdyn.identification.folds import held_out_spans
from boltzdyn.identification.rails import rails
from boltzdyn.identification.search import delays_of
from boltzdyn.models.state_rbm.records import Records

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.ExtrapolationWarning")


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr("boltzdyn.identification.effort.WORK", 1.0)


def moves(rows, seed=0, hold=4):
    return np.random.default_rng(seed).uniform(-1, 1, rows // hold + 1).repeat(hold)[:rows]


def answer(inputs, delay=1, pole=0.8, noise=0.01):
    exact = signal.lfilter([0] * delay + [1 - pole], [1, -pole], inputs)
    return exact + noise * np.random.default_rng(9).normal(size=len(inputs))


def step_response(model, step, rows=80, warmup=40):
    actions = np.outer(np.arange(warmup + rows) >= warmup, step)
    forecast = model.simulate(bd.Trajectories(np.zeros(warmup + rows), actions), warmup)
    return forecast.mean[0][warmup:, 0], forecast.std[0][warmup:, 0]


@pytest.mark.parametrize("delays", [[0], [1], [3], [40], [12, 1]])
def test_each_actions_dead_time_is_found(delays):
    inputs = np.column_stack([moves(600, seed) for seed in range(len(delays))])
    level = sum(answer(own, delay) for own, delay in zip(inputs.T, delays, strict=True))
    found, findings = delays_of(bd.Trajectories(level, inputs), has_feedback=False)
    assert found == delays
    assert len(findings) == (max(delays) > 3)


def test_a_slow_noisy_plant_is_given_no_dead_time():
    inputs = moves(400, hold=25)
    level = answer(answer(inputs, pole=0.9, noise=0), pole=0.95, noise=0.1)
    assert delays_of(bd.Trajectories(level, inputs), has_feedback=False) == ([1], [])


def test_two_dead_times_give_their_step_responses_and_actions():
    inputs = np.column_stack([moves(500), moves(500, 1)])
    data = bd.Trajectories(answer(inputs[:, 0], 12) - answer(inputs[:, 1], 2, noise=0), inputs)
    model = bd.identify(data).model
    assert_allclose(step_response(model, [1, 0])[0], answer(np.ones(80), 12, noise=0), atol=0.02)
    assert_allclose(step_response(model, [0, 1])[0], -answer(np.ones(80), 2, noise=0), atol=0.02)
    errors = model.infer_actions(data).mean[0] - inputs
    assert (np.nanstd(errors, axis=0) < 0.8 * inputs.std(axis=0)).all()


def test_an_unstable_plant_is_found_under_its_controller():
    random, (angle, force) = np.random.default_rng(0), np.zeros((2, 500))
    for t in range(499):
        force[t] = -0.9 * angle[t] + 0.2 * random.normal()
        angle[t + 1] = 1.15 * angle[t] + 0.6 * force[t] + 0.03 * random.normal()
    found = bd.identify(bd.Trajectories(angle[:-1], force[:-1]))
    assert "feedback" in [own.kind for own in found.findings]
    expected = signal.lfilter([0, 0.6], [1, -1.15], np.full(6, 0.1))
    assert_allclose(step_response(found.model, [0.1], 6)[0], expected, atol=0.03)


def test_a_store_with_a_curved_gauge_is_followed_far_longer_than_its_record(monkeypatch):
    monkeypatch.setattr("boltzdyn.identification.effort.WORK", 12.0)

    def cell(rows, seed):
        current = np.sign(np.sin(np.arange(rows) / 25)) * 0.7 + 0.3 * moves(rows, seed)
        current -= np.repeat(current.reshape(-1, 157).mean(axis=1), 157)
        volts = np.tanh((current.cumsum() - 28) / 25) + 0.2 * answer(current, noise=0.01)
        return bd.Trajectories(volts, current)

    test = cell(157 * 20, 1)
    found = bd.identify(cell(157 * 3, 0), validation=cell(157 * 2, 2))
    assert np.nanstd(found.model.simulate(test, 50).mean[0] - test.states[0]) < 0.05
    assert not found.is_refitted


def test_the_band_covers_what_twin_inputs_leave_open_and_only_that():
    pump = moves(300)
    found = bd.identify(bd.Trajectories(answer(pump), np.c_[pump, 3 * pump]))
    assert "collinear" in [own.kind for own in found.findings]
    (alone, alone_std), (_, both_std) = (step_response(found.model, s) for s in ([1, 0], [1, 3]))
    assert abs(alone[-1] - 1) < 1.6 * alone_std[-1]
    assert both_std[-1] < 0.03


def test_bands_cover_new_data_and_threads_change_nothing(tmp_path):
    data, test = (bd.Trajectories(answer(u, noise=0.05), u) for u in (moves(400), moves(2000, 1)))
    for threads in (1, 2):
        bd.identify(data, threads=threads).model.save(tmp_path / f"{threads}.npz")
    assert (tmp_path / "1.npz").read_bytes() == (tmp_path / "2.npz").read_bytes()
    run = bd.load(tmp_path / "1.npz").simulate(test, 20)
    inside = abs(test.states[0] - run.mean[0]) < run.quantile(0.95)[0] - run.mean[0]
    assert 0.85 < inside[20:].mean() < 0.99


def test_a_rail_is_told_from_a_plant_that_has_settled():
    def found(inputs, outputs):
        return rails(Records([inputs[:, None]], [outputs[:, None]], [np.zeros(len(inputs), bool)]))

    inputs, steps = moves(600), np.sign(moves(600, hold=60))
    assert found(inputs, answer(inputs).clip(max=0.3))[1] == 0.3
    assert found(inputs, answer(inputs)) is None
    assert found(np.roll(steps, 1), answer(steps, noise=0)) is None


@pytest.mark.parametrize("rows", [20, 45])
def test_the_shortest_logs_and_those_without_actions_get_a_model(rows):
    level = answer(moves(rows, hold=1))
    for data in (bd.Trajectories(level, moves(rows, hold=1)), bd.Trajectories(level)):
        assert np.isfinite(bd.identify(data).model.predict(data).std[0][-1]).all()


def test_the_command_names_bad_lines_heeds_validation_and_repeats_itself(
    typed, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name, pump in (("log", moves(300)), ("other", moves(100, 1))):
        level = np.where(np.arange(len(pump)) == 0.4 * len(pump), -9999, answer(pump))
        pd.DataFrame({"level": level, "pump": pump}).to_csv(f"{name}.csv", index=False)
    line = "fit log.csv --states level --actions pump --validation other.csv"
    assert "would overwrite" in typed(f"{line} --out other.csv", 2).err
    result = json.loads(typed(f"{line} --out m.npz --json --plot m.png").out)
    assert "log.csv, line 122" in result["findings"][0]
    assert "other.csv, line 42" in result["findings"][1]
    assert (result["model"], result["skipped"]) == ("state-space", [])
    first = Path("m.npz").read_bytes()
    assert "ARX wins" in typed(result["command"]).out
    assert Path("m.npz").read_bytes() == first


def test_a_budget_says_what_it_skipped():
    found = bd.identify(bd.Trajectories(answer(moves(300)), moves(300)), budget=0.01)
    assert any("state RBMs" in line for line in found.skipped)
    assert found.chosen.score < 0.1


def test_a_periodic_action_with_an_immediate_effect_has_no_dead_time():
    current = np.sign(np.sin(np.arange(1500) * np.pi / 60 + 0.01))
    volts = current + answer(current, pole=0.97)
    assert delays_of(bd.Trajectories(volts, current), has_feedback=False) == ([0], [])


def test_an_output_with_a_wide_range_is_not_neglected_for_another(monkeypatch):
    monkeypatch.setattr("boltzdyn.identification.effort.WORK", 8.0)

    def log(seed):
        pump = 2 * moves(400, seed)
        count = np.cumsum(np.r_[0, 8 * pump[:-1] + 6]) + answer(0 * pump, noise=0.1)
        return bd.Trajectories(np.c_[np.tanh(1.5 * answer(pump)), count], pump)

    test = log(1)
    errors = bd.identify(log(0)).model.simulate(test, 30).mean[0] - test.states[0]
    assert np.sqrt(np.nanmean(errors[:, 1] ** 2)) < 1


@pytest.mark.parametrize("periods", [2, 4, 8])
def test_a_periodic_log_is_learned_and_judged_at_several_phases(periods):
    rows, period = 32_000, 32_000 // periods
    records = Records([np.zeros((rows, 1))], [np.zeros((rows, 1))], [np.zeros(rows, bool)])
    (held,) = held_out_spans([rows], 1)
    for spans in (held, records.segments(0, 4000).spans):
        assert len({first % period for _, first, _ in spans}) > 1
