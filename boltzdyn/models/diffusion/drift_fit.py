"""The network under which some moves are most likely: the review's Eq. 44.

Given the slopes and thresholds, each unit's ρ, ξ, W and U are a weighted regression of Δx / Δt,
and its σ is the size of what is left. Slopes and thresholds have no closed form. They take
Gauss–Newton steps, with the regression solved anew at each (variable projection).
"""

import numpy as np

from boltzdyn.energy.drift import SigmoidNetwork, outputs
from boltzdyn.models.diffusion.increments import LEAST_VARIANCE, Increments, solve
from boltzdyn_kernels.portable import Array

SLOPES = 0.01, 30.0  # a flatter unit is linear already, and a steeper one has no gradient
LEAST_LEAK = 1e-4  # as φ is bounded, any leak keeps the paths bounded
LONGEST_STEP = 0.7  # of a log slope or a threshold
DAMPINGS = 1e-4, 1e-2, 1.0, 100.0


class Regression:
    """The best `network` with these slopes and thresholds. `cost` is Σ log σ²."""

    def __init__(
        self,
        increments: Increments,
        slope: Array,
        threshold: Array,
        most_leak: float,
        least_slope: Array | float = SLOPES[0],
    ) -> None:
        self.increments, self.most_leak, self.least_slope = increments, most_leak, least_slope
        states, root = increments.before, np.sqrt(increments.lengths)[:, None]
        active = outputs(states, slope, threshold)
        steepness = slope / 2 * (1 - active**2)
        groups = (
            np.ones_like(root), increments.inputs, active,  # what every unit is regressed on
            -states,
            (increments.after - states) / root**2,
            steepness * (states - threshold), -steepness,  # ∂φ by log a and by θ
        )  # fmt: skip
        table = np.hstack(groups)
        table *= root
        gram, units = table.T @ table / len(table), len(slope)

        shared = 1 + increments.inputs.shape[1] + units
        fits = solve(gram[:shared, :shared], gram[:shared, shared:])
        self._left = left = gram[shared:, shared:] - gram[shared:, :shared] @ fits
        own, rate = np.arange(units), units + np.arange(units)
        self._own = np.maximum(left[own, own], 0) + 1e-13
        leak = np.clip(left[own, rate] / self._own, LEAST_LEAK, most_leak)
        variance = left[rate, rate] - 2 * leak * left[own, rate] + leak**2 * left[own, own]
        variance = np.maximum(variance, LEAST_VARIANCE)
        coefficients = fits[:, rate] - leak * fits[:, own]
        self.cost = float(np.log(variance).sum())
        self.network = SigmoidNetwork(
            leak=leak,
            bias=coefficients[0],
            input_weights=coefficients[1:-units],
            weights=coefficients[-units:],
            slope=slope,
            threshold=threshold,
            noise=np.sqrt(variance),
        )

    def improved(self, steps: int = 1) -> "Regression":
        """With better slopes and thresholds, or as it is where no step lowers the cost."""
        if not steps:
            return self
        network, states = self.network, self.increments.before
        curvature, gradient = self._normal_equations()
        for damping in DAMPINGS:
            step = solve(curvature + damping * np.diag(np.abs(curvature.diagonal())), gradient)
            growth, shift = np.split(np.clip(step, -LONGEST_STEP, LONGEST_STEP), 2)
            slope = np.clip(network.slope * np.exp(growth), self.least_slope, SLOPES[1])
            threshold = np.clip(network.threshold + shift, states.min(axis=0), states.max(axis=0))
            trial = Regression(self.increments, slope, threshold, self.most_leak, self.least_slope)
            if trial.cost < self.cost:
                return trial.improved(steps - 1)
        return self

    def _normal_equations(self) -> tuple[Array, Array]:
        network, left, units = self.network, self._left, len(self.network.leak)
        shapes = slice(2 * units, None)
        curvature, gradient = np.zeros((2 * units, 2 * units)), np.zeros(2 * units)
        for unit, leak in enumerate(network.leak):
            overlap, own = left[shapes, shapes], left[shapes, unit]
            if LEAST_LEAK < leak < self.most_leak:  # then the leak follows suit
                overlap = overlap - np.outer(own, own) / self._own[unit]
            reach = np.tile(network.weights[:, unit], 2) / network.noise[unit]
            curvature += np.outer(reach, reach) * overlap
            gradient += reach * (left[shapes, units + unit] - leak * own) / network.noise[unit]
        return curvature, gradient
