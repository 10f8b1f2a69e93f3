"""Tiny static models with random parameters, and their energies again in plain NumPy."""

import itertools
from types import SimpleNamespace

import numpy as np
from scipy.signal import correlate2d
from scipy.special import logsumexp

import boltzdyn as bd
from boltzdyn.data.scaling import Scaler
from boltzdyn.data.schema import Columns
from boltzdyn.energy.store import ParameterStore


def bits(count):
    return np.array(list(itertools.product([0.0, 1.0], repeat=count)))


def numbered(states):
    """The rows of `bits` that hold these states."""
    return (states @ 2 ** np.arange(states.shape[1])[::-1]).astype(int)


def grid(reach=14.0, points=281):
    """Points that cover the plane, and the log of the area that each stands for."""
    line = np.linspace(-reach, reach, points)
    return np.stack(np.meshgrid(line, line), -1).reshape(-1, 2), 2 * np.log(line[1] - line[0])


def tiny(backend, name, shape, units="binary", seed=0, scale=0.8, given=None, **options):
    """A model, its machine, and its parameters on the host."""
    model, random = bd.create(name, **options), np.random.default_rng(seed)
    shape = np.atleast_1d(shape)
    zeros, ones = np.zeros(shape.prod()), np.ones(shape.prod())
    states = Columns(Scaler(zeros, ones, zeros, ones, zeros, ones, keeps_constants=True))
    frame = tuple(shape) if len(shape) > 1 else None
    model._schema = bd.Schema(states, None, units, frame_shape=frame, classes=(0, 1, 2))
    model._build(blank := ParameterStore(backend, {}, random))
    theta = blank.download()
    for key, parameter in blank.parameters.items():
        if parameter.trained:
            theta[key] = scale * random.normal(size=parameter.shape)
        elif key.endswith("centre"):
            theta[key] = random.uniform(0.1, 0.2, parameter.shape)
    machine = model._build(store := ParameterStore(backend, theta | (given or {})))
    if hasattr(machine, "constrain"):
        machine.constrain()
    model._arrays = store.download()
    return SimpleNamespace(model=model, machine=machine, theta=store.download(), store=store)


def take_gradients(store):
    return {name: weights.take_gradient().copy() for name, weights in store.trained.items()}


def finite_differences(store, function, step=1e-5):
    """Central differences of a function of the store's parameters."""
    found = {}
    for name, weights in store.trained.items():
        found[name], values = np.zeros(weights.shape), weights.values
        for index in np.ndindex(weights.shape):
            middle = values[index]
            for sign in (1, -1):
                values[index] = middle + sign * step
                found[name][index] += sign * function() / (2 * step)
            values[index] = middle
    return found


def assert_same(found, expected, tolerance=1e-6):
    assert found.keys() == expected.keys()
    assert max(np.abs(values).max() for values in expected.values()) > 10 * tolerance
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], 0, tolerance, err_msg=name)


def own_energy(theta, v):
    """Of the visible units, and what their weights see."""
    bias = np.resize(theta["visible_bias"], v.shape[1])
    if "visible_log_variance" not in theta:
        return -v @ bias, v
    variance = np.exp(np.resize(theta["visible_log_variance"], v.shape[1]))
    return ((v - bias) ** 2 / (2 * variance)).sum(1), v / variance


def rbm(theta, v):
    """This and the functions below give log Σ exp(−E) over all hidden states, for each row."""
    (own, seen), h = own_energy(theta, v), bits(theta["weights"].shape[1])
    return logsumexp((seen @ theta["weights"] + theta["hidden_bias"]) @ h.T, 1) - own


def part(theta, prefix):
    return {name.removeprefix(prefix): a for name, a in theta.items() if name.startswith(prefix)}


def fuzzy(theta, v):
    return (rbm(part(theta, "left_"), v) + rbm(part(theta, "right_"), v)) / 2


def bm(theta, v):
    terms = []
    for h in bits(len(theta["weights"]) - v.shape[1]):
        s = np.c_[v, np.tile(h, (len(v), 1))]
        terms.append(((s @ np.triu(theta["weights"], 1)) * s).sum(1) + s @ theta["unit_bias"][0])
    return logsumexp(terms, 0)


def dbm(theta, v):
    (own, seen), terms = own_energy(theta, v), []
    depth = sum(name.startswith("weights") for name in theta)
    for layers in itertools.product(
        *(bits(theta[f"weights{i + 1}"].shape[1]) for i in range(depth))
    ):
        lowers = [seen, *layers[:-1]]
        terms.append(
            sum(
                (lowers[i] @ theta[f"weights{i + 1}"] + theta[f"hidden{i + 1}_bias"][0]) @ h
                for i, h in enumerate(layers)
            )
        )
    return logsumexp(terms, 0) - own


def labelled(theta, states):
    v, label = np.split(states, [len(theta["weights"])], axis=1)
    moved = theta | {"hidden_bias": theta["hidden_bias"] + label @ theta["label_weights"].T}
    return rbm(moved, v) + label @ theta["label_bias"][0]


def responses(theta, seen, shape, size):
    """(cases, filters, rows, columns), by SciPy's correlation."""
    taps = theta["filters"].T.reshape(-1, *size)
    return np.array([[correlate2d(x, f, "valid") for f in taps] for x in seen.reshape(-1, *shape)])


def pooled(logits, pool):
    """Sums over each block's states: all off, or one unit on."""
    cases, filters, rows, columns = logits.shape
    blocks = logits.reshape(cases, filters, rows // pool[0], pool[0], columns // pool[1], pool[1])
    return np.log1p(np.exp(blocks).sum(axis=(3, 5))).sum(axis=(1, 2, 3))


def conv_rbm(theta, v, shape, size, pool):
    own, seen = own_energy(theta, v)
    return (
        pooled(responses(theta, seen, shape, size) + theta["hidden_bias"].T[..., None], pool) - own
    )


def mean_part(theta, v):
    if "weights" in theta:
        return rbm(theta, v)
    return -own_energy(theta, v)[0] if "visible_bias" in theta else 0


def covariance(theta, v):
    inputs = (v @ theta["filters"]) ** 2 / 2 @ theta["gate_pooling"] + theta["gate_bias"]
    return logsumexp(inputs @ bits(inputs.shape[1]).T, 1) + mean_part(theta, v)


def student(theta, v, least):
    """Eq. 29, integrated over each c by quadrature in log c, less log Γ(γ)."""
    shape, log_c = (
        least + np.exp(theta["gate_log_shape"][0]),
        np.linspace(-90, 6, 500)[:, None, None],
    )
    rate = 1 + (v @ theta["filters"]) ** 2 / 2
    integral, at_rest = (logsumexp(shape * log_c - np.exp(log_c) * r, 0) for r in (rate, 1.0))
    return (integral - at_rest).sum(1) + mean_part(theta, v)


def spikes(inputs):
    """log E exp(slab · input) for a standard normal slab, by quadrature."""
    slab, mass = np.polynomial.hermite_e.hermegauss(80)
    return logsumexp(inputs[..., None] * slab, -1, mass / mass.sum())


def spike_slab(theta, v):
    (own, seen), count = own_energy(theta, v), theta["hidden_bias"].shape[1]
    gains = spikes(seen @ theta["weights"]).reshape(len(v), -1, count).sum(1)
    return logsumexp((gains + theta["hidden_bias"]) @ bits(count).T, 1) - own


def spike_slab_dbm(theta, v):
    """Along one axis, with filters of 2 taps and pools of 2."""
    (own, seen), terms = own_energy(theta, v), []
    logits = spikes(responses(theta, seen, (v.shape[1], 1), (2, 1)))
    logits += theta["hidden_bias"].T[..., None]
    for h in bits(theta["weights2"].shape[1]):
        from_above = (theta["weights2"] @ h).reshape(-1, logits.shape[1]).T.repeat(2, axis=1)
        terms.append(pooled(logits + from_above[..., None], (2, 1)) + theta["hidden2_bias"][0] @ h)
    return logsumexp(terms, 0) - own
