"""Labels in a study's splits, the evaluators that read them, and ranks over seeds."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

import boltzdyn as bd
from boltzdyn.data.estimation import rejoined
from boltzdyn.data.public import labelled
from boltzdyn.data.split import SPLITS, Split, in_turn
from boltzdyn.errors import InputError
from boltzdyn.evaluation import rhythm
from boltzdyn.evaluation.recordings import detection, equation, long_run, recognition
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn.figures import ranks


def levels(labels, rows=12):
    noise = np.random.default_rng(0).normal(size=(len(labels), rows, 2))
    states = [own + 6 * (label == "high") for own, label in zip(noise, labels, strict=True)]
    return bd.Trajectories(states, labels=labels)


def evaluated(evaluator, model, splits, folder, **settings):
    files = {name: [folder / f"{name}.npz"] for name in SPLITS}
    for name, split in zip(SPLITS, splits, strict=True):
        split.thinned(1, None).write(*files[name])
    evaluator.evaluate(TrainedRun(model, files, settings), scores := Scores())
    return {(r["split"], r["metric"], r.get("method")): r["value"] for r in scores.rows}


def test_every_split_gets_every_label(tmp_path):
    train, validation, test = in_turn(levels(["low"] * 10 + ["high"] * 5))
    test.write(tmp_path / "test.npz")
    assert Split.read(tmp_path / "test.npz").data.labels == ["low", "low", "high"]
    assert train.few(2).data.labels == ["low", "low", "high", "high"]
    assert train.thinned(2, 8).data.labels == ["low", "low"]
    assert rejoined(train, validation).data.labels == train.data.labels + validation.data.labels
    cut = in_turn(levels(["low", "high"]))
    assert [own.data.labels for own in (*cut, rejoined(*cut[:2]))] == [["low", "high"]] * 4


def test_labels_that_only_name_trajectories_are_dropped():
    splits = in_turn(levels([*"abcdefghij"]))
    assert [(len(own.data), own.data.labels) for own in splits] == [(6, None), (2, None), (2, None)]
    with pytest.raises(InputError, match="per_class needs labelled"):
        splits[0].few(1)


def test_recognition_is_scored_with_rows_missing(tmp_path):
    splits = in_turn(levels(["low", "high"] * 10))
    model = bd.create("hmm", hidden=1).fit(splits[0].data, validation=splits[1].data, epochs=1)
    splits[2].data.labels[0] = "high"  # one of four is now wrong
    found = evaluated(recognition, model, splits, tmp_path)
    for metric in ("accuracy", "baseline_accuracy"):
        assert found["validation", metric, "75 % missing"] == 1
        assert found["test", metric, "0 % missing"] == 0.75
    assert np.isnan(recognition.with_gaps(splits[2].data, 75).states).mean() == 0.75


@pytest.mark.parametrize(
    ("evaluator", "name", "options"),
    [(equation, "linear-gaussian", {"hidden": 0}), (long_run, "fcrbm", {"hidden": 2})],
)
def test_runs_are_generated_under_a_label(evaluator, name, options, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluator, "ROWS", 210)
    splits, model = in_turn(levels(["low", "high"] * 10)), bd.create(name, **options)
    rule = "prediction-error" if name == "fcrbm" else None
    model.fit(splits[0].data, rule, validation=splits[1].data, epochs=1)
    found = evaluated(evaluator, model, splits, tmp_path, warmup=3)
    assert abs(found["test", "difference_kurtosis", "generated"]) < 1


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.ExtrapolationWarning")
def test_a_fault_is_found_without_its_labels(tmp_path):
    train, validation, test = np.random.default_rng(0).normal(size=(3, 1, 1000, 2))
    marks = 1.0 * (np.arange(1000) >= 500)
    test[0, :, 1] += 4 * marks
    splits = [Split(bd.Trajectories(own)) for own in (train, validation)]
    model = bd.create("var", history=1).fit(splits[0].data, validation=splits[1].data)
    right, wrong = (
        evaluated(
            detection,
            model,
            [*splits, Split(bd.Trajectories(test), own)],
            tmp_path,
            annealing_steps=1,
        )
        for own in (marks, 1 - marks)
    )
    for method in ("residuals", "likelihood", "alarms"):
        assert min(right["test", "f1", method], right["validation", "f1", method]) > 0.85
        missed = wrong["test", "missed_alarm_rate", method]
        assert missed == pytest.approx(1 - right["test", "false_alarm_rate", method])


def test_f1_is_scikit_learns():
    raised, marks = np.random.default_rng(0).random((2, 200)) < [[0.3], [0.6]]
    found = detection.rates(np.r_[True, raised], np.r_[np.nan, marks])
    assert found["f1"] == pytest.approx(f1_score(marks, raised))


def test_skab_is_scaled_by_its_sound_rows_alone():
    rows = np.random.default_rng(0).normal(size=(450, 8))
    rows[420:] += 100
    lines = ["datetime;a;b;c;d;Temperature;Thermocouple;g;h;anomaly;changepoint"]
    lines += [";".join(map(str, ["noon", *row, 1.0 * (i >= 420), 0])) for i, row in enumerate(rows)]
    train, _, test = labelled.skab({"run.csv": "\r\n".join(lines).encode()})
    assert train.data.states[0].std() == pytest.approx(1, abs=0.1)
    assert [np.sum(test.labels == mark) for mark in (0, 1)] == [20, 30]
    assert (test.data.states[0][test.labels == 1, 0] > 50).all()


def test_the_kurtosis_of_differences_is_scipys():
    path = np.random.default_rng(0).laplace(size=(500, 1)).cumsum(axis=0)
    expected = stats.kurtosis(np.diff(path[:, 0]))
    assert rhythm.difference_kurtosis([np.c_[path, 0 * path]]) == pytest.approx(expected)


def test_better_is_welchs_verdict():
    pairs = np.random.default_rng(0).normal([[2.5], [0]], [[1], [0.4]], (60, 2, 3))
    tests = [stats.ttest_ind(*pair, equal_var=False) for pair in pairs]
    expected = [bool(own.pvalue < 0.05 and own.statistic > 0) for own in tests]
    assert [ranks.is_better(*pair) for pair in pairs] == expected
    assert 10 < sum(expected) < 50


class Setting(dict):
    def __init__(self, values, seed=0):
        super().__init__(seed=seed)
        self.runs = np.array(values, float)


def test_ties_share_a_rank_and_one_seed_gives_none():
    def ranked(*cells):
        return ranks.ranks(cells, [cell.runs for cell in cells])

    first, second, exact = Setting([9, 10, 11]), Setting([8, 9, 11]), Setting([0], seed=None)
    diverged = Setting([np.nan, 1, 2])
    assert ranked(first, second, exact, diverged) == ["1 (tied)", "1 (tied)", "3", ""]
    assert ranked(first, Setting([0])) == ["", ""]
    assert ranked(first, Setting([20]), exact) == ["1", "", "2"]
    assert ranked(first, exact, Setting([-30, -1, 20])) == ["1", "2 (tied)", "2 (tied)"]
    assert ranked(exact, Setting([1], seed=None), Setting([20])) == ["", "", ""]
