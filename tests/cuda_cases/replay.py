"""Trainings whose steps are recorded and replayed, on whichever device is open."""

import warnings
from contextlib import contextmanager
from unittest import mock

import numpy as np

import boltzdyn as bd
from boltzdyn import registry
from boltzdyn.errors import TrainingWarning
from boltzdyn.training.replay import Replayer

RANDOM = np.random.default_rng(0)
MOTION = bd.Trajectories(list(RANDOM.normal(size=(2, 21, 9))), list(RANDOM.normal(size=(2, 21, 1))))
REAL = RANDOM.normal(size=(38, 9))
FACTORS = {"history": 2, "hidden": 5, "action_factors": 3, "state_factors": 4}


def _motion(name, rule, **options):
    sizes = FACTORS | {"codes": 3} if name == "latent-frbm" else FACTORS
    return name, sizes, MOTION, rule, options | ({"k": 3} if rule in ("cd", "acd", "ccd") else {})


TRAININGS = {
    **{
        f"{name} {rule}": _motion(name, rule)
        for name in ("frbm", "latent-frbm")
        for rule in registry.rules_for(name)
    },
    "frbm literal": _motion("frbm", "smccd", reading="literal", k=2, momentum=0.5),
    "frbm horizon": _motion("frbm", "prediction-error", horizon=3, normalise=True),
    "latent-frbm horizon": _motion("latent-frbm", "prediction-error", horizon=3),
    "mlp": ("mlp", {"history": 2, "hidden": 5}, MOTION, "prediction-error", {"horizon": 2}),
    **{
        f"{label} {rule}": (name, {"hidden": 5, **sizes}, data, rule, {"k": 2})
        for label, name, sizes, data in [
            ("rbm", "rbm", {}, 1.0 * (REAL > 0)),
            ("rbm grey", "rbm", {"centring": False}, RANDOM.uniform(size=REAL.shape)),
            ("gbrbm", "gbrbm", {}, REAL),
            ("gbrbm windows", "gbrbm", {"window": 2}, MOTION),
        ]
        for rule in ("cd", "pcd")
    },
}


def train(name, sizes, data, rule, options):
    """Epochs end with a short batch, and are enough for every kind of step to be replayed."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", TrainingWarning)
        model = bd.create(name, **sizes)
        return model.fit(data, rule, epochs=14, batch_size=5, progress=False, **options).parameters


def eagerly():
    return mock.patch.object(Replayer, "run", lambda self, step, route: step())


@contextmanager
def mostly_replayed():
    """Fail unless half of all steps are replayed."""
    steps, run = [], Replayer.run

    def noted(self, step, route):
        before = self.replayed
        run(self, step, route)
        steps.append(self.replayed - before)

    with mock.patch.object(Replayer, "run", noted):
        yield
    assert 2 * sum(steps) > len(steps), f"Only {sum(steps)} of {len(steps)} steps were replayed."
