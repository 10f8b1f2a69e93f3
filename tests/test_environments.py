"""A Gymnasium environment's episodes, and the paper's scores on them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import boltzdyn as bd
from boltzdyn.data.environments import episodes
from boltzdyn.data.excerpts import spread_excerpts
from boltzdyn.evaluation import metrics
from boltzdyn.evaluation.scores import Scores
from small_studies import run_study, write_log

STUDY = """
title: CartPole from pixels
datasets:
  cart: { source: gymnasium, id: CartPole-v1, observe: pixels, size: 12, warmup: 3,
          train: 6, validation: 3, test: 3, steps: 14 }
options: { input_delay: 2 }
runs:
  - model: frbm
    history: 2
    epochs: 2
    options: { hidden: 4, action_factors: 3, state_factors: 3 }
evaluation: { free_run_steps: 20 }
"""


def collected(name, steps, count=1):
    counts = {"train": count, "validation": 1, "test": 1}
    return episodes(None, name, "vector", 8, steps, 0, counts)[0].data


def test_an_episode_has_the_length_asked_for_and_the_environments_step():
    data = collected("Pendulum-v1", 300)
    assert (len(data.states[0]), data.dt, data.time_unit) == (301, 0.05, "s")


def test_the_first_action_is_independent_of_the_start():
    data = collected("Pendulum-v1", 1, 200)
    angles = [np.arctan2(piece[0, 1], piece[0, 0]) for piece in data.states]
    assert abs(np.corrcoef(angles, [piece[0, 0] for piece in data.actions])[0, 1]) < 0.25


@pytest.mark.parametrize("count", [50, 100, 51, 10])
def test_excerpts_of_like_episodes_start_all_along_them(count):
    rows = bd.Trajectories([np.arange(103.0 - i % 3)[:, None] for i in range(count)])
    starts = [piece[0, 0] for piece in spread_excerpts(rows, 3, 5, 50).states]
    shares = np.histogram(starts, bins=5, range=(0, 100))[0] / 50
    assert_allclose(shares, 0.2, atol=0.05)


def test_a_studys_scores_are_those_of_its_model(tmp_path):
    (tmp_path / "cart.yaml").write_text(STUDY)
    run_study(tmp_path / "cart.yaml", tmp_path)
    results = bd.open_study(tmp_path / "cart")
    run, rows = results.metrics["run"][0], results.metrics
    model, data = results.model(run), results.data(run)

    def reported(metric, method=None):
        chosen = (rows["metric"] == metric) & (method is None or rows["method"] == method)
        return rows.loc[chosen, "value"].to_numpy()

    def scored(pieces, first=3, last=None):
        return np.concatenate([piece[first:last] for piece in pieces])

    errors = scored(model.predict(data).mean) - scored(data.states)
    assert_allclose(reported("state_sse"), [(errors**2).sum(axis=1).mean()], rtol=1e-5)
    shares, taken = (scored(own, 1, -2) for own in (model.infer_actions(data).mean, data.actions))
    assert_allclose(reported("action_accuracy"), [np.mean(shares.argmax(1) == taken.argmax(1))])
    assert_allclose(reported("action_log_loss"), [-np.log(shares[taken == 1]).mean()], rtol=1e-5)
    assert len(reported("free_run_sse")) == max(map(len, data.states)) - 3

    # The true state obeys the pushes, and the pictures show its position.
    true = results.true_states(run)
    assert_array_equal(np.diff(true[0][:, 1]) > 0, data.actions[0][:-1, 1])
    assert reported("state_size") == model.transform(data)[0].shape[1] == 10
    assert np.isfinite(
        [reported("probe_r2", own) for own in ("learned", "principal-components")]
    ).all()


def test_free_runs_are_scored_all_along_the_episodes_with_an_error_over_those(tmp_path):
    study = STUDY[: STUDY.index("options")] + "runs: [{ model: last-frame }]\n"
    (tmp_path / "cart.yaml").write_text(study + "evaluation: { free_run_steps: 1 }")
    run_study(tmp_path / "cart.yaml", tmp_path)
    rows = bd.open_study(tmp_path / "cart").metrics.set_index("metric")[["value", "stderr"]]
    # Runs of one step from every row are the one-step forecasts.
    assert_allclose(rows.loc["free_run_sse"], rows.loc["state_sse"], rtol=1e-4)


@pytest.mark.parametrize("every", [3, 4])
def test_a_study_runs_whether_or_not_its_test_rows_hold_a_transition(every, tmp_path):
    write_log(log := tmp_path / "log.csv", 0)
    rows = log.read_text().splitlines()
    rows[97::every] = [row.split(",")[0] + "," for row in rows[97::every]]
    log.write_text("\n".join(rows))
    (tmp_path / "gaps.yaml").write_text(
        "title: Gaps\n"
        "datasets: { a: { source: files, paths: [log.csv], states: [level], actions: [valve] } }\n"
        "runs: [{ model: mlp, history: 3, epochs: 1, options: { hidden: 2 } }]\n"
    )
    run_study(tmp_path / "gaps.yaml", tmp_path)
    results = bd.open_study(tmp_path / "gaps")
    assert "state_sse" in set(results.metrics["metric"])
    assert ("state_sse" in results.model(results.metrics["run"][0]).curves[0]) == (every > 3)


def test_scores_by_rank_agree_with_scipys_where_values_tie():
    one, other = np.random.default_rng(0).integers(6, size=(2, 40)).astype(float)
    assert metrics.rank_correlation(one, one + other) == pytest.approx(
        stats.spearmanr(one, one + other).statistic
    )
    assert metrics.auroc(one, other[:25]) == stats.mannwhitneyu(one, other[:25]).statistic / 1000
    assert np.isnan(metrics.auroc(np.append(one, np.nan), other))


def test_trajectories_count_by_their_known_steps():
    scores = Scores()
    scores.add_steps("test", "error", [np.array([1.0, 1, 1]), np.array([5, np.nan]), np.array([])])
    # The ratio estimator's standard error: its residuals are 3 · (1 − 2) and 1 · (5 − 2).
    assert (scores.rows[0]["value"], scores.rows[0]["stderr"]) == pytest.approx((2, 1.5))


def test_the_calibration_error_weighs_each_bins_gap():
    confidence, right = np.array([0.55, 0.55, 0.95, 1.0, np.nan]), np.array([1, 0, 0, 1, 1])
    table = metrics.reliability(confidence, right)
    assert metrics.calibration_error(table) == pytest.approx((0.05 + 0.475) / 2)


@pytest.mark.parametrize(
    ("name", "options", "width"),
    [("ridge", {}, 4), ("crbm", {"hidden": 3}, 3), ("mlp", {"hidden": 5}, 5), ("frbm", {}, 500)],
)
def test_the_learned_state_follows_the_row_that_it_stands_in(name, options, width):
    states, actions = np.random.default_rng(0).normal(size=(2, 60, 1))
    data, model = bd.Trajectories(states, actions), bd.create(name, history=2, **options)
    model.fit(data, validation=data, **({} if name == "ridge" else {"epochs": 1}))
    moved = data.replace(states=states + (np.arange(60) == 59)[:, None])
    (before,), (after,) = model.transform(data), model.transform(moved)
    assert before.shape == (60, width)
    assert np.isnan(before[0]).all()
    assert_array_equal(before[:-1], after[:-1])
    assert np.abs(before[-1] - after[-1]).max() > 1e-6
