"""Every built-in model does what its entry declares."""

import pytest

from boltzdyn import registry
from boltzdyn.models.sequence.unroll import SWEEPS
from boltzdyn.testing import checks_for

# A sequence model is a density under one rule and a plain predictor under the other.
SUBJECTS = [
    (name, rule)
    for name, entry in registry.models().items()
    for rule in (registry.rules_for(name) if entry.family == "sequence" else [entry.default_rule])
]


@pytest.mark.usefixtures("few_iterations")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("name", "rule"), SUBJECTS)
def test_model_conforms(name, rule, subtests, monkeypatch):
    """One test for each model, so that its checks share their fits on one worker."""
    for title, check in checks_for(name, training={"rule": rule}).items():
        with subtests.test(title), monkeypatch.context() as patch:
            if title == "check_gaps":  # it compares two variances, which short chains get wrong
                patch.setattr("boltzdyn.models.sequence.unroll.SWEEPS", SWEEPS)
            check()
