"""The pendulum's exhibits on other data: discrete actions, several data sets, units and time."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from boltzdyn.figures import (
    examples,
    forecasts,
    free_runs,
    leaderboard,
    probe,
    summaries,
    uncertainty,
)
from boltzdyn.figures.numbers import Numbers

DATASETS = {
    "arm": {"source": "gymnasium", "observe": "pixels"},
    "tank": {"source": "files"},
}
SCORES = {
    "arm": {
        ("action_accuracy", ""): 0.8,
        ("action_log_loss", ""): 0.5,
        ("probe_r2", "learned"): 0.9,
        ("probe_r2", "principal-components"): 0.7,
        ("state_size", ""): 12,
    },
    "tank": {("coverage_90", "action"): 0.6, ("interval_score", ""): 2},
}
SHARED = {("coverage_90", "state"): 0.95, ("free_run_rmse", ""): 1, ("action_sse", ""): 0.3}
FRAMES = np.arange(3, dtype=np.uint8)[:, None, None] * np.ones((4, 4), np.uint8)
EXAMPLES = {
    "arm": {
        "true_actions": np.array([1, 0, np.nan]),
        "inferred_actions": np.array([1, 1, 0.0]),
        "action_probabilities": np.array([[0.1, 0.9], [0.4, 0.6], [0.5, 0.5]]),
        "true_frames": FRAMES,
        "free_run_frames": FRAMES + 10,
        "time_step": np.array(0.2),
        "time_unit": np.array("s"),
    },
    "tank": {
        "true_actions": np.array([1.0, 2]),
        "inferred_actions": np.array([1.5, 2.5]),
        "action_name": np.array("inflow [l/s]"),
        "state_name": np.array("level"),
        "free_run": np.ones((4, 5)),
    },
}
RELIABILITY = [  # of each seed: the confidence, the accuracy and the count of three bins
    [[0.6, 0.9, np.nan], [0.5, 1.0, np.nan], [10, 30, np.nan]],
    [[0.6, 0.9, 1.0], [0.7, 0.6, 0.0], [10, 10, 1]],
]


@pytest.fixture(scope="module")
def numbers():
    rows, arrays = [], {}
    for dataset, scores in SCORES.items():
        for seed in (0, 1):
            run = {"run": f"{dataset}{seed}", "dataset": dataset, "model": "latent-frbm"}
            run |= {"variant": "", "rule": "cd", "history": 1, "gain": 1.0, "seed": seed}
            run |= {"split": "test", "horizon": 1, "method": "", "stderr": None, "status": "ok"}
            for (metric, method), value in (scores | SHARED).items():
                rows.append(run | {"metric": metric, "method": method, "value": value})
            for step in (1, 2):
                rows.append(run | {"metric": "free_run_sse", "horizon": step, "value": step + seed})
            own = EXAMPLES[dataset] | {"reliability": np.array(RELIABILITY[seed])}
            arrays |= {f"{dataset}{seed}/{name}": array for name, array in own.items()}
    study = {"datasets": DATASETS, "evaluation": {"splits": ["test"]}, "shortened": False}
    return Numbers(study, pd.DataFrame(rows), None, None, arrays)


def column(table, name):
    return [row[table.columns.index(name)].value for row in table.rows]


def labels(picture):
    return [(axes.get_xlabel(), axes.get_ylabel().replace("\n", " ")) for axes in picture.axes]


def test_the_coverages_of_the_state_and_of_the_action_are_kept_apart(numbers):
    table = summaries.uncertainty(numbers)
    assert column(table, "action's 90 % coverage") == ["", "0.600"]
    assert column(table, "state's 90 % coverage") == ["0.950", "0.950"]
    table = leaderboard.table(numbers)
    assert column(table, "action's 90 % coverage") == ["", "0.600"]
    assert column(table, "action accuracy") == ["0.800", ""]
    table = summaries.errors(numbers)
    assert column(table, "90 % coverage (action)") == ["", "0.600"]
    assert "action SSE as the Brier score on arm, and in data units² on tank" in table.note


def test_a_probe_stands_beside_the_principal_components(numbers):
    (row,) = probe.table(numbers).rows
    assert [entry.value for entry in row] == ["arm", "latent-frbm", "", "2", "12", "0.900", "0.700"]


def test_reliability_is_pooled_over_seeds_without_its_rare_bins(numbers):
    choices, _, intervals, _ = uncertainty.calibration(numbers).axes
    assert choices.lines[1].get_xydata() == pytest.approx(np.array([[0.6, 0.6], [0.9, 0.9]]))
    assert intervals.lines[1].get_xydata().tolist() == [[0.9, 0.6]]


def test_discrete_actions_are_shown_by_the_probability_of_the_true_one(numbers):
    picture = examples.actions(numbers)
    expected = [[0, 0.9], [0.2, 0.4], [0.4, np.nan]]
    np.testing.assert_allclose(picture.axes[0].lines[-1].get_xydata(), expected)
    assert labels(picture) == [
        ("time (s)", "probability given to the true action"),
        ("time (steps)", "inflow [l/s]"),
    ]


def test_free_runs_are_shown_for_each_data_set_in_its_own_units(numbers):
    picture = free_runs.horizon(numbers)
    assert [axes.lines[0].get_xydata().tolist() for axes in picture.axes] == [
        [[0.2, 1.5], [0.4, 2.5]],
        [[1, 1.5], [2, 2.5]],
    ]
    assert labels(picture) == [
        ("time ahead (s)", "state SSE (grey level²)"),
        ("time ahead (steps)", "state SSE (data units²)"),
    ]
    assert len(free_runs.film(numbers).frames) == 3
    frames, lines = forecasts.draw(numbers).axes
    assert [image.get_array()[0, ::4].tolist() for image in frames.images] == [
        [10, 11, 12],
        [0, 1, 2],
    ]
    assert lines.get_ylabel().replace("\n", " ") == "level (data units)"


def test_other_models_stand_beside_the_frbm(numbers):
    rows = numbers.metrics
    frbm = rows.assign(model="frbm", rule="smccd")
    picture = examples.actions(replace(numbers, metrics=pd.concat([frbm, rows])))
    for axes in picture.axes:
        assert {"frbm, t_N = 1, g = 1", "latent-frbm"} < {own.get_label() for own in axes.lines}


def test_of_several_settings_the_best_on_validation_data_is_drawn(numbers):
    own = numbers.metrics.query("dataset == 'arm' and metric == 'free_run_sse'")

    def drawn(*parts):
        rows = [
            own.assign(run=own["run"] + str(h), history=h, split=s, value=v) for h, s, v in parts
        ]
        figure = free_runs.horizon(replace(numbers, metrics=pd.concat(rows, ignore_index=True)))
        return [line.get_label() for line in figure.axes[0].lines]

    tested = (1, "test", 2), (3, "test", 3), (5, "test", 1)
    assert drawn(*tested) == ["latent-frbm, t_N = 1"]
    validated = (1, "validation", 2), (3, "validation", 1), (5, "validation", 3)
    assert drawn(*tested, *validated) == ["latent-frbm, t_N = 3"]
