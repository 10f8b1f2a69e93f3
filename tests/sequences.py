"""Tiny sequence models with random parameters, and data for them."""

from types import SimpleNamespace

import numpy as np

import boltzdyn as bd
from boltzdyn import registry
from boltzdyn.energy.store import ParameterStore
from boltzdyn_kernels.draws import Draws

NAMES = [name for name, entry in registry.models().items() if entry.family == "sequence"]
KINDS = [
    (n, binary) for n in NAMES for binary in (True, False) if not (binary and n == "ss-srtrbm")
]
SIZES = {"hidden": 2, "memory": 2, "factors": 2, "styles": 2, "groups": 2, "lags": 2}


def small(name, **options):
    known = registry.models()[name].options.names()
    return bd.create(name, **{key: size for key, size in SIZES.items() if key in known} | options)


def recording(binary, lengths=(9, 7), actions=True, seed=0):
    random = np.random.default_rng(seed)
    states = [random.normal(size=(length, 2)) for length in lengths]
    return bd.Trajectories(
        [1.0 * (piece > 0) if binary else 5 + 3 * piece for piece in states],
        [random.normal(size=(length, 1)) for length in lengths] if actions else None,
        labels=["ab"[index % 2] for index in range(len(lengths))],
    )


def tiny(backend, name, data, rule="cd", given=None, scale=0.6, **options):
    """A model as if it had been fitted to the data, and its network with the data's segment."""
    model, random = small(name, **options), np.random.default_rng(1)
    model.training = {"rule": rule}
    classes = model._classes(data) if model.entry.labels else ()
    model._schema = bd.Schema.fit(data, model._encoding(data), classes)
    timeline = model._timeline(backend, data)
    model._prepare(model._network(blank := ParameterStore(backend, {}, random), False), timeline)
    theta = blank.download()
    theta |= {key: scale * random.normal(size=w.shape) for key, w in blank.trained.items()}
    network = model._network(store := ParameterStore(backend, theta | (given or {})), False)
    network.constrain()
    segments = timeline.some(timeline.cuts(0, 0, 0), len(data))
    return SimpleNamespace(
        model=model,
        network=network,
        store=store,
        theta=store.download(),
        segments=segments,
        draws=lambda: Draws.seeded(backend, 0),
    )
