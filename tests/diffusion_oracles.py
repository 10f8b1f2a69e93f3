"""Small systems in continuous time, and oracles for them that share no code with the product."""

import numpy as np
from scipy import linalg, stats

from boltzdyn.energy.drift import SigmoidNetwork


def network(weights, leak=1.0, bias=0.0, slope=2.0, threshold=0.0, noise=1.0, input_weights=None):
    weights = np.atleast_2d(weights).astype(float)
    own = {"leak": leak, "bias": bias, "slope": slope, "threshold": threshold, "noise": noise}
    return SigmoidNetwork(
        weights=weights,
        input_weights=np.zeros((0, len(weights))) if input_weights is None else input_weights,
        **{name: np.ones(len(weights)) * value for name, value in own.items()},
    )


def review_drift(theta, states):
    """Eq. 39 and 40 as they are printed."""
    outputs = -1 + 2 / (1 + np.exp(-theta.slope * (states - theta.threshold)))
    return -theta.leak * states + theta.bias + outputs @ theta.weights


def euler_paths(drift, noise, starts, gaps, seed, substeps=1):
    """(paths, rows, units). `drift` takes the states and the row that they leave."""
    random, path = np.random.default_rng(seed), [np.array(starts, float)]
    for row, gap in enumerate(gaps):
        states, step = path[-1], gap / substeps
        for _ in range(substeps):
            kick = np.sqrt(step) * random.normal(size=states.shape) * noise
            states = states + step * drift(states, row) + kick
        path.append(states)
    return np.stack(path, axis=1)


class JointGaussian:
    """All states of a linear system's Euler chain as one Gaussian, conditioned by brute force."""

    def __init__(self, system, timeline):
        steps, units = len(timeline.lengths), len(system.bias)
        lengths, chain = timeline.lengths[1:], np.eye(steps * units)
        for step, length in enumerate(lengths, 1):
            here, before = (slice(k * units, (k + 1) * units) for k in (step, step - 1))
            chain[here, before] = -np.eye(units) - length * system.weights.T
        pushes = lengths[:, None] * (system.bias + timeline.inputs[1:] @ system.input_weights)
        noises = [system.initial_covariance, *(h * system.noise_covariance for h in lengths)]
        spread = np.linalg.inv(chain)
        self.mean = spread @ np.append(system.initial_mean, pushes)
        self.covariance = spread @ linalg.block_diag(*noises) @ spread.T
        self.steps, self.columns = np.nonzero(~np.isnan(timeline.observations))
        self.seen, self.units = timeline.observations[self.steps, self.columns], units
        self.blur = system.observation_noise[self.columns] ** 2

    def _observed(self, stop):
        used = self.steps < stop
        where = (self.steps * self.units + self.columns)[used]
        covariance = self.covariance[np.ix_(where, where)] + np.diag(self.blur[used])
        return where, self.seen[used] - self.mean[where], covariance

    def log_density(self, stop=np.inf):
        """Of the observations before a step."""
        _, misses, covariance = self._observed(stop)
        return stats.multivariate_normal(cov=covariance).logpdf(misses)

    def given(self, stop=np.inf):
        """Means, (steps, units), and covariances, (steps, units, steps, units), given those."""
        where, misses, covariance = self._observed(stop)
        gain = np.linalg.solve(covariance, self.covariance[where]).T
        mean = (self.mean + gain @ misses).reshape(-1, self.units)
        return mean, (self.covariance - gain @ self.covariance[where]).reshape(2 * mean.shape)
