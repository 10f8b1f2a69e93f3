import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import boltzdyn as bd
from boltzdyn.sklearn import BoltzmannClassifier, BoltzmannTransformer

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("kind", [BoltzmannTransformer, BoltzmannClassifier])
def test_it_passes_the_estimator_checks(kind):
    results = check_estimator(
        kind(options={"hidden": 5}, training={"epochs": 15, "learning_rate": 0.1})
    )
    assert sum(result["status"] == "passed" for result in results) > 35


def test_features_feed_a_classifier_in_a_pipeline():
    random = np.random.default_rng(0)
    labels = random.choice(["a", "b"], 200)
    cases = ((labels == "a")[:, None] ^ (random.random((200, 8)) < 0.1)).astype(int)
    steps = (
        BoltzmannTransformer("dbn", {"hidden": (4, 2)}, training={"learning_rate": 0.1}),
        BoltzmannClassifier(),
    )
    assert make_pipeline(*steps).fit(cases, labels).score(cases, labels) > 0.95


def waves(random, count=24):
    """Sequences of unequal lengths, which are slow or fast."""
    labels = np.resize(["slow", "fast"], count)
    steps = [np.arange(20 + index % 5) * (0.3, 1.5)[index % 2] for index in range(count)]
    clean = [np.c_[np.sin(own + random.uniform(0, 6))] for own in steps]
    return [own + 0.05 * random.normal(size=own.shape) for own in clean], labels


def test_a_grid_search_sets_options_of_the_model_and_of_its_rule_on_sequences():
    sequences, labels = waves(np.random.default_rng(0))
    steps = BoltzmannTransformer("pot", window=3, epochs=1), StandardScaler(), LogisticRegression()
    grid = {"boltzmanntransformer__factors": [3, 4], "boltzmanntransformer__k": [2]}
    search = GridSearchCV(make_pipeline(*steps), grid, cv=2, error_score="raise")
    model = search.fit(sequences, labels).best_estimator_[0].model_
    assert model.options.factors == search.best_params_["boltzmanntransformer__factors"]
    assert (model.training["k"], model.options.window) == (2, 3)
    assert search.best_score_ > 0.8


@pytest.mark.parametrize(
    "options", [{"model": "gbrbm", "window": 3, "hidden": 2, "epochs": 2}, {"model": "var"}]
)
def test_every_row_of_a_series_with_gaps_gets_features_and_a_score(options):
    series = np.sin(np.arange(80.0))[:, None] + np.random.default_rng(0).normal(0, 0.05, (80, 1))
    transformer, faulty = BoltzmannTransformer(**options).fit(series), series.copy()
    assert transformer.score(series) * options.get("window", 1) == pytest.approx(
        transformer.model_.log_likelihood(bd.Trajectories([series])).mean, abs=1e-3
    )
    faulty[20], faulty[60] = np.nan, 3
    assert np.isfinite(transformer.transform(faulty)).all()
    scores = transformer.score_samples(faulty)
    assert np.isfinite(scores).all()
    assert 60 <= scores.argmin() < 64
    sound, unsound = transformer.score_samples([series, faulty[10:]])
    assert unsound < sound


def test_a_model_of_motion_classifies_sequences_and_refuses_rows():
    sequences, labels = waves(np.random.default_rng(0), 8)
    classifier = BoltzmannClassifier("linear-gaussian", hidden=1, epochs=3)
    assert classifier.fit(sequences, labels).score(sequences, labels) > 0.8
    with pytest.raises(bd.BoltzdynError, match="list of"):
        classifier.predict(sequences[0])
    with pytest.raises(TypeError, match="no parameter 'hiden'"):
        BoltzmannClassifier(hiden=2)


def test_the_lead_of_one_window_over_another_has_no_unit():
    series = np.random.default_rng(0).normal(size=(200, 1)).cumsum(axis=0)

    def lead(rows):
        models = (BoltzmannTransformer("gbrbm", window=n, hidden=2, epochs=1) for n in (2, 6))
        scores = [own.fit(rows).score(rows) for own in models]
        return scores[1] - scores[0]

    assert lead(1000 * series) == pytest.approx(lead(series), abs=0.01)
