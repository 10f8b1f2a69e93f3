"""Labels on the command line, and new files read as a model's training files were."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import boltzdyn as bd


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(said):
    return pd.read_csv(io.StringIO(said.out))


def cases(seed):
    random = np.random.default_rng(seed)
    kinds = random.integers(0, 2, 200)
    x, y = 4 * kinds + random.normal(size=(2, 200)) / 2
    return pd.DataFrame({"x": x, "y": y, "kind": np.array(["good", "=bad"])[kinds]})


@pytest.mark.parametrize("model", ["drbm --hidden 4 --epochs 100", "logistic"])
def test_a_classifier_gives_each_row_its_class(typed, model):
    cases(0).to_csv("train.csv", index=False)
    (new := cases(1)).to_csv("test.csv", index=False)
    new.drop(columns="kind").to_csv("new.csv", index=False)
    said = typed(f"fit train.csv --labels kind --model {model} --out m.npz")
    assert "--labels=kind" in said.out
    found = table(typed("classify m.npz new.csv"))
    assert list(found) == ["class", "probability_=bad", "probability_good"]
    assert found["class"].str.removeprefix("'").equals(new["kind"])
    assert_allclose(found.iloc[:, 1:].sum(axis=1), 1, atol=1e-5)
    new.loc[:49, "kind"] = "unheard of"
    new.to_csv("test.csv", index=False)
    result = json.loads(typed("classify m.npz test.csv --json").out)
    assert (result["accuracy"], result["columns"]["class"][60]) == (0.75, new["kind"][60])
    assert_allclose(result["columns"]["probability_good"], found["probability_good"], atol=1e-6)


def runs(seed, each):
    """Sorted by class, so that the last quarter is all of the last."""
    random, poles = np.random.default_rng(seed), {"slow": 0.9, "flip": -0.9}
    parts = [
        pd.DataFrame({"y": lfilter([1], [1, -pole], random.normal(size=40)), "gait": gait})
        for gait, pole in poles.items()
        for _ in range(each[gait])
    ]
    return pd.concat(parts, keys=range(len(parts)), names=["take"]).reset_index("take")


@pytest.mark.parametrize(
    "model",
    [
        "fcrbm --hidden 4 --option updates=100 --option horizon=1",
        "ffw-crbm --hidden 4 --option updates=100",
        "linear-gaussian --hidden 0 --epochs 2",
    ],
)
def test_a_model_of_motion_gives_each_trajectory_its_class(typed, model):
    runs(0, {"slow": 6, "flip": 2}).to_csv("train.csv", index=False)
    runs(1, {"slow": 2, "flip": 2}).drop(columns="gait").to_csv("new.csv", index=False)
    typed(f"fit train.csv --labels gait --episode take --model {model} --out m.npz")
    found = table(typed("classify m.npz new.csv"))
    assert found["take"].tolist() == [0, 1, 2, 3]
    assert found["class"].tolist() == ["slow", "slow", "flip", "flip"]
    assert (found["probability_slow"] > 0.5).tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--labels kind", "needs a --model"),
        ("--labels kind --model arx", "drbm"),
        ("--model drbm", "--labels"),
    ],
)
def test_labels_and_the_model_must_suit_each_other(typed, options, message):
    cases(0).to_csv("train.csv", index=False)
    assert message in typed(f"fit train.csv {options} --out m.npz", 2).err


def test_new_files_are_read_as_the_training_file_was_unless_the_user_says_otherwise(typed):
    log = runs(0, {"slow": 2, "flip": 0}).drop(columns="gait").reset_index(drop=True)
    log.loc[50, "y"] = -200
    log.to_csv("log.csv", index=False)
    options = {"episode": "take", "missing": -200, "reverse": True}
    (model := bd.create("var")).fit(bd.read("log.csv", "y", **options)).save("m.npz")

    def expected(name="log.csv", **changes):
        chosen = options | changes
        means = model.predict(bd.read(name, "y", **chosen)).mean
        return np.concatenate([mean[:: -1 if chosen["reverse"] else 1, 0] for mean in means])

    said = typed("predict m.npz log.csv")
    assert "--episode=take --missing=-200 --reverse" in said.err
    assert_allclose(table(said)["y"], expected())
    assert_allclose(
        table(typed("predict m.npz log.csv --no-reverse"))["y"], expected(reverse=False)
    )
    assert_allclose(table(typed("predict m.npz log.csv --episode ''"))["y"], expected(episode=None))
    log[["y"]].to_csv("plain.csv", index=False)
    said = typed("predict m.npz plain.csv")
    assert "without --episode=take" in said.err
    assert_allclose(table(said)["y"], expected("plain.csv", episode=None))
    Path("other.csv").write_text("take,z\n0,1\n")
    assert "no column 'y'" in typed("predict m.npz other.csv", 2).err


def series(**columns):
    return runs(0, {"slow": 1, "flip": 0})[["y"]].reset_index(drop=True).assign(**columns)


def test_a_remembered_column_is_left_out_only_if_no_file_has_it(typed):
    (log := series(zz=range(40), take=np.arange(40) // 20)).to_csv("log.csv", index=False)
    bd.create("var").fit(bd.read("log.csv", "y", time="zz", episode="take")).save("m.npz")
    log[["y"]].to_csv("plain.csv", index=False)
    assert "without --time=zz --episode=take" in typed("predict m.npz plain.csv").err
    log[["y", "zz"]].to_csv("whole.csv", index=False)
    assert "without --episode=take" in typed("predict m.npz whole.csv").err
    assert "no column 'take'" in typed("predict m.npz log.csv whole.csv", 2).err
    log.sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    assert "column 'zz'" in typed("predict m.npz shuffled.csv", 2).err


def test_a_model_from_a_log_with_its_newest_row_first_never_runs_time_backwards(typed):
    (log := series(time=range(40))).to_csv("rising.csv", index=False)
    log[::-1].to_csv("falling.csv", index=False)
    log[["y"]].to_csv("plain.csv", index=False)
    log[::-1].assign(time=range(40)).to_csv("ages.csv", index=False)
    for name in ("falling", "ages"):
        typed(f"fit {name}.csv --reverse --model var --history 1 --out {name}.npz")
    right = bd.load("falling.npz").predict(bd.read("rising.csv")).mean[0][:, 0]
    for name, order in (("rising", 1), ("plain", 1), ("falling", -1)):
        assert_allclose(table(typed(f"predict falling.npz {name}.csv"))["y"][::order], right)
    assert_allclose(table(typed("predict ages.npz ages.csv"))["y"][::-1], right)


def test_the_times_of_separate_cases_do_not_matter(typed):
    (parts := cases(0)).to_csv("plain.csv", index=False)
    parts.assign(time=range(200)).to_csv("even.csv", index=False)
    times = np.random.default_rng(0).integers(1, 900, 200).cumsum()
    parts.assign(time=times).to_csv("uneven.csv", index=False)
    for train in ("plain", "even", "uneven"):
        typed(f"fit {train}.csv --labels kind --model logistic --out m.npz")
        for new in ("plain", "even", "uneven"):
            found = table(typed(f"classify m.npz {new}.csv"))
            assert found["class"].str.removeprefix("'").equals(parts["kind"])
        assert list(found["time"]) == list(times)


def test_the_plot_has_every_row_in_its_place(typed, monkeypatch):
    drawn = []
    monkeypatch.setattr("boltzdyn.figures.series.draw_band", lambda *own: drawn.append(own[3]))
    monkeypatch.setattr("matplotlib.axes.Axes.legend", lambda *_, **__: None)
    cases(0).to_csv("train.csv", index=False)
    typed("fit train.csv --labels kind --model logistic --out m.npz")
    found = table(typed("classify m.npz train.csv --plot classes.svg"))
    assert_allclose(drawn[1][:200], found["probability_good"])
