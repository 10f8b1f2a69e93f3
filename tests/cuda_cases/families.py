"""Tiny jobs for the static and sequence models, and for discrete actions."""

import warnings
from unittest import mock

import numpy as np

import boltzdyn as bd
from boltzdyn import registry
from boltzdyn.core.calibrated import CalibratedModel
from boltzdyn.core.model import Model
from boltzdyn.errors import TrainingWarning
from boltzdyn.models.static.rules import health

RANDOM = np.random.default_rng(0)
REAL, MOVES = RANDOM.normal(size=(12, 6)), RANDOM.normal(size=(12, 1))
BINARY, LABELS = 1.0 * (REAL > 0), np.arange(12) % 2
NO_DENSITY = "prediction-error", "smccd"


def _quietly(name, data, rule, **options):
    """Rules without chains, whose check for mixing would keep the simulator for a minute."""
    with warnings.catch_warnings(action="ignore", category=TrainingWarning):
        return bd.create(name, **options).fit(
            data, rule, epochs=1, **{"samples": 4, "components": 2} if rule == "variational" else {}
        )


def boltzmann_machine():
    return _quietly("bm", BINARY[:2, :3], "variational", hidden=2).parameters


def convolution():
    return _quietly("conv-rbm", BINARY[:2, :3], "ratio-matching", hidden=2).parameters


def discriminative():
    model = bd.create("drbm", hidden=2).fit(REAL[:2, :5], labels=[0, 1], epochs=1)
    return {"samples": model.sample(2, steps=1), **model.parameters}


def gaussian_units():
    with mock.patch.object(health, "mixing_troubles", return_value=[]):
        return _quietly("gbrbm", REAL[:2, :3], "cd", hidden=2).parameters


def _briefly(name, states, rule, sizes, **options):
    """Training alone, as calibration too would take the simulator minutes."""
    data, model = bd.Trajectories([states], [MOVES[: len(states)]]), bd.create(name, **sizes)
    with mock.patch.object(CalibratedModel, "_train", Model._train):
        return model.fit(data, rule, epochs=1, **options).parameters


def chains_and_memory():
    return _briefly("rnn-rbm", BINARY[:4, :5], "cd", {"hidden": 5, "memory": 3}, k=2)


def free_runs():
    return _briefly("crbm", REAL[:, :2], "prediction-error", {"hidden": 3}, horizon=5)


def discrete_actions():
    data = bd.Trajectories([REAL[:5, :2]], [np.arange(5) % 3], choices=3)
    model = bd.create("frbm", history=1, hidden=2, action_factors=2, state_factors=2)
    with mock.patch.object(CalibratedModel, "_train", Model._train):
        return model.fit(data, "cd", epochs=1).parameters


CASES = [
    boltzmann_machine,
    convolution,
    discriminative,
    gaussian_units,
    chains_and_memory,
    free_runs,
    discrete_actions,
]


def every_model():
    """Fit each with its rules, and make each call. Returns how many fits there were."""
    fits = 0
    for name, entry in registry.models().items():
        if entry.family not in ("static", "sequence"):
            continue
        data = BINARY if entry.profile.visible == "binary" or name == "rnn-rbm" else REAL
        gaps = np.where(np.arange(72).reshape(12, 6) == 50, np.nan, data)
        labels = {"labels": LABELS} if "classify" in entry.can else {}
        options = (
            {"hidden": (2, 2) if name in ("dbn", "dbm", "csscdbm") else 2}
            if "hidden" in entry.options.names()
            else {}
        )
        if entry.family == "sequence":
            data, gaps = (
                bd.Trajectories([x, x[::-1]], [MOVES] * 2, labels=[0, 1]) for x in (data, gaps)
            )
            labels = {}
        for rule in (
            registry.rules_for(name) if name == "rbm" or entry.family == "sequence" else [None]
        ):
            more = {"horizon": 3} if rule == "prediction-error" else {}
            model = bd.create(name, **options).fit(gaps, rule, epochs=1, **labels, **more)
            fits += 1
            if entry.family == "sequence":
                results = [model.fill(gaps)[0], model.simulate(data, 6, 2).std[0][6:]]
                results += [
                    model.predict(gaps).mean[0][6:],
                    model.infer_actions(data).mean[0][6:-1],
                ]
            else:
                results = [
                    model.fill(gaps, steps=2),
                    model.sample(2, steps=2),
                    model.transform(data),
                ]
                if "denoise" in entry.can:
                    results.append(model.denoise(gaps, noise=0.5))
            for method in ("auto", "reverse-ais") if "log_likelihood" in entry.can else ():
                if method == "auto" or (name != "drbm" and rule not in NO_DENSITY):
                    results.append(
                        model.log_likelihood(data, method=method, steps=2, **labels).mean
                    )
            assert all(np.isfinite(result).all() for result in results), (name, rule)
            if "classify" in entry.can:
                assert set(model.classify(data)) <= {0, 1}
    two = np.arange(20)[:, None] % 2
    for name, data in (
        ("rbm", two.repeat(12, axis=1)),
        ("gbrbm", 30 * two + np.resize(REAL, (20, 2))),
    ):
        model = bd.create(name, hidden=11).fit(data, epochs=3)  # with modes to jump between
        model.fill(np.where(np.arange(data.shape[1]) > 0, np.nan, data), steps=4)
        model.sample(2, steps=4), model.log_likelihood(data, method="reverse-ais", steps=2)
    return fits
