import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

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
