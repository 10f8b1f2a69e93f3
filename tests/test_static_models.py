"""The contract that every static model in the registry keeps."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import boltzdyn as bd
from boltzdyn import registry, storage
from boltzdyn.errors import TrainingWarning
from boltzdyn.models.static.entries import BINARY_ONLY
from boltzdyn.training.checkpoints import Checkpoints
from machines import tiny

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")

NAMES = [name for name, entry in registry.models().items() if entry.family == "static"]
RANDOM = np.random.default_rng(0)
BINARY = (RANDOM.random((3, 8)) < 0.5)[np.arange(23) % 3] ^ (RANDOM.random((23, 8)) < 0.1)
REAL = 50 + 20 * BINARY + 3 * RANDOM.normal(size=BINARY.shape)
KINDS = [
    pytest.param(name, data, id=f"{name}-{kind}")
    for name in NAMES
    for kind, data in (("binary", BINARY), ("real", REAL))
    if kind in registry.models()[name].profile.visible
]


def create(name, **options):
    defaults = registry.models()[name].options()
    if hasattr(defaults, "hidden"):
        options["hidden"] = (3, 2) if isinstance(defaults.hidden, tuple) else 3
    if hasattr(defaults, "pretraining_epochs"):
        options["pretraining_epochs"] = 2
    return bd.create(name, **options)


def fit(name, data, rule=None, window=1, **options):
    if "classify" in registry.models()[name].can:
        options["labels"] = np.arange(len(data)) % 3
    return create(name, window=window).fit(data, rule, **{"epochs": 2, "batch_size": 10} | options)


@pytest.mark.parametrize(("name", "data"), KINDS)
def test_it_samples_transforms_fills_and_survives_a_file(name, data, tmp_path):
    gaps = np.where(np.arange(data.size).reshape(data.shape) % 7 == 0, np.nan, data)
    model = fit(name, gaps)
    model.save(tmp_path / "model.npz")
    loaded = bd.load(tmp_path / "model.npz")
    samples, filled = model.sample(5, steps=4), model.fill(gaps, steps=6)
    assert samples.shape == (5, 8)
    assert len(np.unique(samples, axis=0)) > 1
    assert_array_equal(loaded.sample(5, steps=4), samples)
    assert not np.array_equal(model.sample(5, steps=4, seed=1), samples)
    assert_array_equal(filled[~np.isnan(gaps)], data[~np.isnan(gaps)])
    if data is BINARY:
        assert set(samples.flat) == {0, 1}
        assert 0 <= filled.min() <= filled.max() <= 1
    else:
        assert 30 < filled[np.isnan(gaps)].mean() < 90
    features = model.transform(data)
    assert len(features) == len(data)
    assert features.std(axis=0).max() > 0
    assert_array_equal(loaded.transform(data), features)

    if "log_likelihood" in registry.models()[name].can:
        labels = {"labels": np.arange(23) % 3} if name == "drbm" else {}
        found = model.log_likelihood(data, steps=5, **labels)
        assert found.values.shape == (23,)
        assert found.mean == pytest.approx(found.values.mean())
        assert found.stderr > 0
        assert (found.optimistic is None) == found.method.startswith("exact")
    else:
        with pytest.raises(bd.BoltzdynError, match=r"cannot answer log_likelihood, as .*gbrbm"):
            model.log_likelihood(data)
    with pytest.raises(bd.BoltzdynError, match=r"cannot answer predict\. These can: frbm"):
        model.predict(data)


@pytest.mark.parametrize(("name", "data"), KINDS)
def test_every_rule_trains_it_or_is_refused_with_a_reason(name, data):
    results = {}
    for rule in registry.rule_names():
        if rule not in registry.rules_for(name) or (
            data is REAL and registry.find_rule(rule, name).needs in BINARY_ONLY
        ):
            with pytest.raises(bd.BoltzdynError, match=f"The rule '{rule}' needs"):
                fit(name, data, rule)
        else:
            parameters = fit(name, data[:10], rule).parameters
            assert all(np.isfinite(array).all() for array in parameters.values())
            results[rule] = b"".join(array.tobytes() for array in parameters.values())
    assert registry.find_model(name).default_rule in results
    assert len(set(results.values())) == len(results), "two rules learned the very same"


@pytest.mark.parametrize(
    ("name", "rule"),
    [(name, None) for name in NAMES]
    + [("rbm", rule) for rule in ("fast-pcd", "tempering", "variational")],
)
def test_an_interrupted_fit_resumes_to_the_same_bytes(name, rule, tmp_path):
    data = REAL if registry.models()[name].profile.visible == "real" else BINARY
    options, save = {"checkpoint": tmp_path / "run.npz", "checkpoint_seconds": 0}, Checkpoints.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    for interruptions in range(10):
        try:
            with mock.patch.object(Checkpoints, "save", save_and_stop):
                resumed = fit(name, data, rule, **options)
        except KeyboardInterrupt:
            continue
        assert interruptions >= 2
        break
    for key, array in fit(name, data, rule).parameters.items():
        assert_array_equal(resumed.parameters[key], array, err_msg=key)


@pytest.mark.parametrize("name", NAMES)
def test_it_takes_windows_of_trajectories(name):
    rows = REAL if registry.models()[name].profile.visible == "real" else BINARY.astype(float)
    series = [rows[:12, :2].copy(), rows[12:, :2].copy(), rows[:9, 2:4].copy()]
    model = fit(name, bd.Trajectories(series), window=8)
    assert model.sample(2, steps=2).shape == (2, 8, 2)
    features = model.transform(bd.Trajectories(series))
    assert [np.isnan(piece[:, 0]).tolist() for piece in features] == [
        [step < 7 for step in range(len(piece))] for piece in series
    ]
    assert_allclose(model.transform(series[1]), features[1], atol=2e-3)
    series[0][5] = np.nan
    filled = model.fill(bd.Trajectories(series), steps=2)
    assert np.isfinite(filled[0]).all()
    assert_array_equal(filled[1], series[1])


def test_densities_are_in_the_users_units():
    law = stats.multivariate_normal(REAL.mean(0), np.cov(REAL.T, ddof=0))
    assert_allclose(
        bd.create("gaussian").fit(REAL).log_likelihood(REAL).values, law.logpdf(REAL), 1e-4
    )
    alone = stats.norm(REAL.mean(0), REAL.std(0)).logpdf(REAL).sum(1)
    assert_allclose(bd.create("independent").fit(REAL).log_likelihood(REAL).values, alone, 1e-4)
    near, far = (fit("gbrbm", x).log_likelihood(x).mean for x in (REAL, 1e9 * REAL))
    assert near - far == pytest.approx(8 * np.log(1e9), abs=1e-3)


def test_validation_gives_curves_and_stops_a_run_that_overfits():
    model = bd.create("rbm", hidden=8).fit(
        BINARY[:4], validation=1 - BINARY, epochs=500, patience=3, learning_rate=0.3
    )
    best = max(epoch["log_likelihood"] for epoch in model.curves)
    assert len(model.curves) < 500
    assert model.log_likelihood(1 - BINARY).mean == pytest.approx(best, abs=1e-3)


def test_warnings_name_idle_units_stuck_chains_and_unsettled_estimates(single):
    two = np.repeat([[0] * 30, [1] * 30], 50, axis=0)
    with pytest.warns(TrainingWarning, match="chains hardly mix"):
        bd.create("rbm", hidden=4).fit(two, "cd", epochs=100, learning_rate=0.1)
    with pytest.warns(TrainingWarning, match=r"hidden units are (dead|saturated)"):
        bd.create("rbm", hidden=20, centring=False).fit(BINARY, epochs=20, learning_rate=10)
    rough = tiny(single, "rbm", 30, hidden=40, scale=2.0).model
    with pytest.warns(TrainingWarning, match="differ by .* nats. Raise steps"):
        rough.log_likelihood(rough.sample(20, steps=50), steps=2)


def test_an_outlier_leaves_the_other_cases_likelihoods_alone():
    model, faulty = fit("mcrbm", REAL), np.r_[REAL, np.full((1, 8), 9999)]
    clean, found = (model.log_likelihood(x, method="reverse-ais", steps=50) for x in (REAL, faulty))
    assert_allclose(found.values[:-1], clean.values, atol=0.5)


def test_frames_with_gaps_and_constant_columns_are_taken():
    frame = pd.DataFrame(REAL).astype("Float64").assign(fixed=0.005)
    frame.iloc[3, 2] = pd.NA
    model = fit("gbrbm", frame)
    assert np.isfinite(model.fill(frame, steps=2)).all()
    assert_allclose(model.sample(3, steps=2)[:, -1], 0.005)


def test_a_sound_fit_warns_of_nothing(recwarn):
    bd.create("rbm", hidden=3).fit(BINARY)
    assert not recwarn.list


def test_a_divergence_keeps_a_usable_model():
    model = create("dbn")
    with pytest.raises(bd.DivergenceError, match=r"layer1_.*Lower learning_rate"):
        model.fit(REAL, optimiser="sgd", learning_rate=1e9)
    assert np.isfinite(model.transform(REAL)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit("rbm", REAL), "row 0, column 0 is .*gbrbm"),
        (lambda: fit("rbm", np.zeros((0, 3))), "shape"),
        (lambda: fit("gbrbm", [["a", "b"]]), "data is not an array of real numbers"),
        (lambda: fit("gbrbm", [[1.0, np.inf]]), "infinite in row 0, column 1"),
        (lambda: bd.create("drbm").fit(BINARY, np.arange(23)), "Give labels as labels="),
        (lambda: fit("gbrbm", REAL.reshape(23, 2, 4)).fill(REAL.reshape(23, 4, 2)), "images are"),
        (
            lambda: fit("gbrbm", pd.DataFrame(REAL)).fill(pd.DataFrame(REAL, columns=range(1, 9))),
            "the model's are",
        ),
        (lambda: fit("mcrbm", REAL, optimiser="sgd", learning_rate=1e3, epochs=9), "diverged"),
        (lambda: fit("rbm", BINARY, window=50), "Shorten the window"),
        (lambda: fit("rbm", BINARY, labels=[0] * 23), "takes no labels. These do: drbm"),
        (lambda: fit("rbm", BINARY, patience=2), "patience needs validation"),
        (lambda: bd.create("drbm").fit(BINARY), "needs labels"),
        (lambda: bd.create("drbm").fit(BINARY, labels=[0, 1]), "one for each of 23 rows"),
        (lambda: fit("hdrbm", BINARY).sample(labels=7), "Unknown label 7"),
        (lambda: fit("rbm", BINARY).transform(BINARY[:, :3]), "3 columns, and the model 8"),
        (lambda: fit("rbm", BINARY).log_likelihood(BINARY / 2), "between 0 and 1"),
        (lambda: fit("gbrbm", REAL).log_likelihood(REAL, method="pseudo"), "needs binary units"),
        (lambda: fit("mpot", REAL).log_likelihood(REAL, method="exact"), "no exact likelihood"),
        (lambda: bd.create("conv-rbm", filter_size=4).fit(BINARY), "nearest valid value is 3"),
        (lambda: bd.create("conv-rbm", frame_shape=(3, 3)).fit(BINARY), "hold the 8 values"),
        (lambda: bd.create("pot", factors=2).fit(REAL), "nearest valid value is 8"),
        (lambda: bd.create("dbm", hidden=[]), "at least one layer"),
        (lambda: bd.create("rbm", hidden=10**9).fit(BINARY), "the limit is"),
        (lambda: bd.create("rbm").sample(), "Call fit first"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(bd.BoltzdynError, match=message):
        call()


def test_a_file_whose_options_disagree_with_its_arrays_is_refused(tmp_path):
    fit("rbm", BINARY).save(path := tmp_path / "model.npz")
    metadata, arrays = storage.read_arrays(path, "model")
    metadata["options"]["hidden"] = 4
    storage.write_arrays(path, "model", metadata, arrays)
    with pytest.raises(bd.BoltzdynError, match=r"damaged.*hidden_bias has the shape \(1, 3\)"):
        bd.load(path)


def test_the_gaussian_fills_a_gap_by_regression():
    design = np.c_[REAL[:, 1:], np.ones(len(REAL))]
    expected = design @ np.linalg.lstsq(design, REAL[:, 0])[0]
    gappy = np.c_[np.full(len(REAL), np.nan), REAL[:, 1:]]
    assert_allclose(bd.create("gaussian").fit(REAL).fill(gappy)[:, 0], expected, atol=1e-3)
