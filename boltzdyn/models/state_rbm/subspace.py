"""Linear starts: an ARX model by least squares, and a state of any order from its predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltzdyn.models.state_rbm.network import Network
from boltzdyn.models.state_rbm.records import Records, Segments
from boltzdyn_kernels.portable import Array

MOST_ROWS, LONGEST_WINDOW, MOST_COLUMNS = 20_000, 24, 160
ROWS_A_COLUMN = 8
RIDGE = 1e-9  # of a standardised column's mean square; it only settles what the data leaves open


@dataclass(frozen=True)
class Regression:
    """y[t] = weights · [the last rows of (y, u), the latest first; u[t]; 1].

    Attributes:
        root: the inverse of a root of the regressors' Gram matrix.
        rows: each target's place in the segments.
    """

    regressors: Array
    errors: Array
    weights: Array
    root: Array
    window: int
    rows: Array

    @classmethod
    def of(cls, segments: Segments, window: int, oldest_input: bool = True) -> Self:
        """Gaps are bridged by straight lines, but only if too few windows are without one."""
        targets, inputs = segments.targets, segments.inputs
        signals, places = np.hstack([_bridged(targets), inputs]), np.arange(len(targets))
        padded = np.pad(signals, ((window, 0), (0, 0)), "edge")[:-1]
        past = sliding_window_view(padded, window, axis=0)[..., ::-1].transpose(0, 2, 1)
        inside = places - np.repeat(segments.bounds[:-1], segments.lengths) >= window
        last_gap = np.maximum.accumulate(np.where(segments.known.all(axis=1), -window - 1, places))
        choices = inside & (places - last_gap > window), inside, places >= 0
        enough = max(inside.sum() // 4, 1)
        rows = next(np.flatnonzero(choice) for choice in choices if choice.sum() >= enough)
        regressors = np.hstack(
            [past[rows].reshape(len(rows), -1), inputs[rows], np.ones((len(rows), 1))]
        )
        used = np.ones(regressors.shape[1], bool)
        used[window * signals.shape[1] - inputs.shape[1] : -1 - inputs.shape[1]] = oldest_input
        regressors *= used
        values, axes = np.linalg.eigh(regressors.T @ regressors)
        values, wanted = values.clip(0), signals[rows, : targets.shape[1]]
        moments = axes.T @ (regressors.T @ wanted)
        weights = (axes @ (moments / (values + RIDGE * 1e-3 * len(rows))[:, None])).T
        errors = wanted - regressors @ weights.T
        # A weight that the data leaves open gets a deviation of about 1.
        root = used[:, None] * axes / np.sqrt(values + np.mean(errors**2) + RIDGE**2)
        return cls(regressors, errors, weights, root, window, rows)

    def lags(self, weights: Array) -> tuple[Array, Array]:
        """(window, outputs, columns) for past outputs and inputs; and those of u[t] and 1."""
        outputs = len(weights)
        width = (weights.shape[1] - 1 + outputs) // (self.window + 1)
        past = weights[:, : self.window * width].reshape(outputs, self.window, width)
        return past.transpose(1, 0, 2), weights[:, self.window * width :]

    def realised(self, weights: Array) -> Network:
        """As a network in observer form, whose first states are the outputs' predictions."""
        (past, now), outputs = self.lags(weights), len(weights)
        past = past.reshape(-1, past.shape[2])
        gain, order = past[:, :outputs], len(past)
        output_rows = np.hstack([np.eye(outputs, order), now])
        state_rows = np.hstack([np.eye(order, k=outputs), past[:, outputs:], np.zeros((order, 1))])
        return Network.linear(
            np.vstack([state_rows + gain @ output_rows, output_rows]), gain.copy()
        )


class Subspace:
    """What the past says of the coming outputs, in its principal directions, strongest first."""

    def __init__(self, records: Records, order: int) -> None:
        """For states of up to that order."""
        self.segments = records.segments(0, MOST_ROWS)
        (inputs, outputs), lengths = records.widths, self.segments.lengths
        most = min(lengths.sum() // ROWS_A_COLUMN, MOST_COLUMNS) // (inputs + outputs)
        window = max(min(most, LONGEST_WINDOW, lengths.max() // 3), -(-order // outputs))
        self.arx = arx = Regression.of(self.segments, int(window))
        past, _ = arx.lags(arx.weights)
        width, columns = inputs + outputs, arx.window * (inputs + outputs)
        recent, responses = np.eye(columns), []
        for _ in range(arx.window):  # the model's free response to each value of the window
            responses.append(past.transpose(1, 0, 2).reshape(outputs, -1) @ recent)
            recent = np.vstack([responses[-1], np.zeros((inputs, columns)), recent[:-width]])
        centred = arx.regressors[:, :columns] - arx.regressors[:, :columns].mean(axis=0)
        futures = centred @ np.vstack(responses).T
        self.states = np.linalg.svd(futures, full_matrices=False)[0] * np.sqrt(len(futures))

    def network(self, order: int) -> Network:
        """With the gain of a one-step predictor."""
        arx, rows = self.arx, self.arx.rows
        states = np.pad(self.states, ((0, 0), (0, order)))[:, :order]
        given = np.hstack([states, self.segments.inputs[rows], np.ones((len(rows), 1))])
        outputs = arx.errors + arx.regressors @ arx.weights.T
        output_rows = _least_squares(given, outputs)
        both, pairs = np.hstack([given, outputs - given @ output_rows.T]), np.diff(rows) == 1
        fitted = _least_squares(both[:-1][pairs], states[1:][pairs])
        state_rows, gain = np.split(fitted, [given.shape[1]], axis=1)
        weights = np.vstack([state_rows, output_rows])
        if radius(state_rows[:, :order] - gain @ output_rows[:, :order]) < 1:
            return Network.linear(weights, gain.copy())
        return stabilised(Network.linear(weights, 0 * gain))


def stabilised(network: Network) -> Network:
    """Without a gain, and with any poles outside the unit circle mirrored into it."""
    return network.open_loop().with_stable_poles(mirror=True)


def radius(matrix: Array) -> float:
    return float(np.abs(np.linalg.eigvals(matrix)).max())


def _least_squares(given: Array, wanted: Array) -> Array:
    gram = given.T @ given
    lift = RIDGE * (gram.diagonal() + 1e-6 * len(given)) + RIDGE**2
    return np.linalg.solve(gram + np.diag(lift), given.T @ wanted).T


def _bridged(values: Array) -> Array:
    out, rows = values.copy(), np.arange(len(values))
    for column in out.T:
        missing = np.isnan(column)
        known = (rows[~missing], column[~missing]) if not missing.all() else ([0], [0.0])
        column[missing] = np.interp(rows[missing], *known)
    return out
