"""What the core asks of every model of motion, on whichever device is open."""

import warnings

import numpy as np

import boltzdyn as bd
from boltzdyn import registry
from boltzdyn.core.dynamics import History
from boltzdyn.errors import ExtrapolationWarning, TrainingWarning

ROWS, HISTORY = 9, 5
RANDOM = np.random.default_rng(0)
STATES, MOVES = RANDOM.normal(size=(2, ROWS, 4)), RANDOM.normal(size=(2, ROWS, 1))
FRAMES = RANDOM.uniform(size=(2, ROWS, 6)).round(1)
PUSHES = RANDOM.integers(3, size=(2, ROWS, 1))
SMALL = {"hidden": 2, "action_factors": 2, "state_factors": 3, "codes": 3, "particles": 4}
ON_THE_HOST = {"linear-gaussian", "hmm", "state-rbm", "state-space"}


def names():
    """The models of motion that open the device."""
    models = registry.models()
    return [name for name in models if "track" in models[name].can and name not in ON_THE_HOST]


def every_call(name, images=False):
    """The forecasts of a model that was fitted and then started warm, by what was asked."""
    entry = registry.find_model(name)
    states, shape = (FRAMES, (2, 3)) if images else (STATES, None)
    gaps = states.copy()
    gaps[0, 0] = gaps[1, 0, 1] = gaps[0, 3] = gaps[1, 4, 2] = np.nan
    data, gappy = (bd.Trajectories(list(x), list(MOVES), frame_shape=shape) for x in (states, gaps))
    small = {k: v for k, v in SMALL.items() if k in entry.options.names()}
    model = bd.create(name, **small)
    brief = {} if registry.CLOSED_FORM in entry.offers else {"epochs": 1}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TrainingWarning)
        warnings.simplefilter("ignore", ExtrapolationWarning)
        model.fit(data, **brief)
        model.fit(gappy, validation=data, warm_start=True, **brief)
        found = {"predict": model.predict(gappy), "simulate": model.simulate(data, HISTORY, 2)}
        if entry.gaps:
            found["unknown start"] = model.simulate(gappy, HISTORY - 1, 2)
        results = {call: np.stack([own.mean, own.std]) for call, own in found.items()}
        assert all(np.isfinite(own[:, :, -1]).all() for own in results.values()), name
        results["transform"] = np.stack(model.transform(gappy))
        if entry.actions and not images:
            pushes = bd.Trajectories(list(states), list(PUSHES), choices=3)
            other = bd.create(name, **small).fit(pushes, validation=pushes, **brief)
            results["choices"] = np.stack(other.infer_actions(pushes).probabilities)
        if entry.actions and images:
            simulator = model.plant().simulator
            features, ones = simulator.encode(states[0])[None], np.ones((1, ROWS))
            past = History(features, MOVES[:1], ones, ones[:, :1])
            results["plans"] = simulator.run(simulator.start(past), MOVES[:, :2])
        return results | _track(model, data)


def _track(model, data):
    states, moves = data.states[0], data.actions[0]
    tracker, found = model.track(data.excerpt([(0, 0, HISTORY)]), samples=2), {}
    partly = np.where(np.arange(states.shape[1]) == 1, np.nan, states[HISTORY + 1])
    seen = {"whole": states[HISTORY], "partly": partly, "none": np.nan * partly, "skipped": None}
    for row, (kind, state) in enumerate(seen.items(), HISTORY - 1):
        found[f"step before {kind}"] = tracker.step(moves[row])
        if state is not None:
            tracker.observe(state)
        if kind in ("partly", "skipped"):
            found[f"rollout after {kind}"] = tracker.rollout(MOVES[:, :2])
    results = {call: np.stack([own.mean, own.std]) for call, own in found.items()}
    assert all(np.isfinite(own).all() for own in results.values()), model.name
    return results
