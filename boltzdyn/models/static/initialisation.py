"""First parameters that give an RBM the well-separated modes of some cases, in their shares.

Minibatch steps do not find narrow modes: on whitened data one Gaussian is a saddle, and the hidden
biases must grow as 1/σ². So a few hidden units are fitted first, by L-BFGS on the exact likelihood,
which also leaves no mass where the data has none.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp, softmax

from boltzdyn.energy.links import Dense
from boltzdyn.energy.machine import all_digits
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.units import LOG_TWO_PI, Gaussian
from boltzdyn.models.static.modes import LEAST_VARIANCE, Modes
from boltzdyn_kernels.portable import Array

MOST_UNITS, CASES, ITERATIONS, TRIALS = 10, 600, 600, 3
OPERATIONS = 2**27  # in the enumerations of one fit, beyond which it gets fewer iterations
SLACK = 0.2  # nats a case by which a fit may fall short of the mixture
FIRST_VARIANCE = 0.1  # as a share of a column's
OTHER_UNITS = 0.2  # the share of their first weights that is left to the others


def start_at_modes(rbm: Stack, cases: Array, members: Array) -> int:
    """`members` numbers the modes of some cases on the host. It counts the units that it used."""
    (visible, hidden), (link,), backend = rbm.layers, rbm.links, rbm.backend
    assert isinstance(link, Dense)
    is_real = isinstance(visible, Gaussian)
    modes = Modes.of(cases, members, is_real * visible.size)
    small = _small_rbm(cases, members, modes, min(hidden.size, MOST_UNITS))
    weights, biases = OTHER_UNITS * backend.download(link.matrix), np.zeros(hidden.size)
    precision = np.exp(-small.log_variances) if is_real else np.ones(visible.size)
    weights /= np.maximum(precision, 1)[:, None]
    biases -= cases.mean(axis=0) * precision @ weights
    units = len(small.thresholds)
    weights[:, :units] = small.weights
    biases[:units] = small.thresholds - small.origin * precision @ small.weights
    backend.write(link.matrix, weights)
    backend.write(hidden.biases.values, biases[None])
    backend.write(visible.biases.values, small.middle[None] - weights.sum(axis=1) / 2)
    if isinstance(visible, Gaussian):
        backend.write(visible.log_variances.values, small.log_variances[None])
    return units


@dataclass
class SmallRbm:
    """Its hidden units are ±½, and its visible ones count from an `origin`.

    Attributes:
        middle: the visible means, or logits, if the hidden units were 0.
        log_variances: empty for binary visible units.
    """

    origin: Array
    middle: Array
    log_variances: Array
    weights: Array
    thresholds: Array

    @property
    def vector(self) -> Array:
        return np.r_[self.middle, self.log_variances, self.weights.ravel(), self.thresholds]

    def at(self, vector: Array) -> "SmallRbm":
        cuts = np.cumsum([self.middle.size, self.log_variances.size, self.weights.size])
        middle, log_variances, weights, thresholds = np.split(vector, cuts)
        shaped = weights.reshape(self.weights.shape)
        return SmallRbm(self.origin, middle, log_variances, shaped, thresholds)

    def loss(self, cases: Array, masses: Array, states: Array) -> tuple[float, Array]:
        """Minus the log-likelihood of weighted cases, and its gradient. `states` lists all h."""
        is_real = bool(self.log_variances.size)
        precision = np.exp(-self.log_variances) if is_real else 1.0
        offsets, middle = cases - self.origin, self.middle - is_real * self.origin
        inputs, fields = offsets * precision @ self.weights, middle + states @ self.weights.T
        hidden = expit(inputs + self.thresholds) - 0.5
        pulls = np.logaddexp(0, inputs + self.thresholds) - (inputs + self.thresholds) / 2
        data = masses @ (pulls.sum(axis=1) + offsets * precision @ middle)
        if is_real:
            data -= masses @ offsets**2 @ precision / 2 + self.log_variances.sum() / 2
            logs, means = fields**2 @ precision / 2, fields
        else:
            logs = np.logaddexp(0, fields).sum(axis=1) - fields @ self.origin
            means = expit(fields) - self.origin
        shares = softmax(logs := logs + states @ self.thresholds)
        by_middle = (masses @ offsets - shares @ means) * precision
        by_weights = ((hidden.T * masses) @ offsets - (states.T * shares) @ means) * precision
        by_variances = np.zeros(0)
        if is_real:
            squares = masses @ (offsets * (offsets - 2 * (middle + hidden @ self.weights.T)))
            by_variances = (precision * (squares + shares @ fields**2) - 1) / 2
        gradient = by_middle, by_variances, by_weights.T.ravel(), masses @ hidden - shares @ states
        return float(logsumexp(logs) - data), -np.concatenate(gradient)


def _small_rbm(cases: Array, members: Array, modes: Modes, most: int) -> SmallRbm:
    """A unit for each mode. If that falls short of the mixture, further units are tried."""
    order, count = members.argsort(kind="stable"), len(modes.shares)
    some = order[np.linspace(0, len(order) - 1, min(CASES, len(order))).astype(int)]
    masses = (modes.shares / np.bincount(members[some], minlength=count).clip(1))[members[some]]
    cases, masses = cases[some], masses / masses.sum()
    enough = SLACK - masses @ logsumexp(modes.log_densities(cases), axis=1)
    enough -= len(modes.variances) * LOG_TWO_PI / 2  # which the loss leaves out
    found = []
    for trial in range(TRIALS):
        units = min(most if trial else count, most)
        start = _first(modes, units, np.random.Generator(np.random.Philox(trial)))
        found.append(_fitted(start, cases, masses))
        if found[-1][0] < enough:
            break
    return min(found, key=lambda pair: pair[0])[1]


def _first(modes: Modes, units: int, random: np.random.Generator) -> SmallRbm:
    """Each unit points from the mean to one mode, and any further ones between two modes."""
    count, origin, is_real = len(modes.shares), modes.shares @ modes.means, modes.variances.size
    fields = modes.means if is_real else logit(modes.means)
    first = np.r_[np.argsort(-modes.shares), random.integers(count, size=units)][:units]
    others = (first + random.integers(1, count, units)) % count
    starts, bases = fields[others], modes.means[others]
    starts[:count], bases[:count] = modes.shares @ fields, origin
    weights = (fields[first] - starts).T * min(1, count / units)
    spread = modes.shares @ (modes.means - origin) ** 2
    variances = modes.variances + FIRST_VARIANCE * spread[:is_real]
    slopes = weights / variances[:, None] if is_real else weights
    thresholds = -np.sum(slopes * ((modes.means[first] + bases) / 2 - origin).T, axis=0)
    middle = modes.shares @ fields - weights @ (modes.shares[first] - 0.5)
    return SmallRbm(origin, middle, np.log(variances), weights, thresholds)


def _fitted(rbm: SmallRbm, cases: Array, masses: Array) -> tuple[float, SmallRbm]:
    states = np.concatenate([*all_digits([2] * len(rbm.thresholds))]) - 0.5
    is_real, size = rbm.log_variances.size, len(rbm.middle)
    # A bit that never varies within a mode would drive its weights to infinity.
    decay = np.zeros(len(rbm.vector))
    decay[size : size + rbm.weights.size] = 0 if is_real else 0.1 / len(cases)
    decay[:size] = decay[size]
    bounds = [(-np.inf, np.inf)] * len(decay)
    bounds[size : size + is_real] = [(np.log(LEAST_VARIANCE), 5.0)] * is_real

    def objective(vector: Array) -> tuple[float, Array]:
        loss, gradient = rbm.at(vector).loss(cases, masses, states)
        return loss + decay @ vector**2 / 2, gradient + decay * vector

    options = {
        "maxiter": min(ITERATIONS, OPERATIONS // (len(states) * size)),
        "maxcor": 50,
        "ftol": 1e-8,
    }
    found = minimize(
        objective, rbm.vector, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return float(found.fun - decay @ found.x**2 / 2), rbm.at(found.x)
