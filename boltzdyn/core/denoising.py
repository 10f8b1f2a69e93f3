"""Taking white measurement noise out of a signal, with nothing but a model's one-step forecasts.

The forecasts are linearised over the posterior, which a linear smoother then improves, in turns
(García-Fernández, Svensson and Särkkä 2017). The noise's variance, and a factor on the forecasts'
variance that changes along the signal, follow MacKay's updates of the evidence. So the smoother
lets go at a sharp event, and holds on between them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.ndimage import convolve1d

from boltzdyn.core.banded import BandedPosterior, windows
from boltzdyn.core.likelihood import RAREST
from boltzdyn.data.gaps import held
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

Forecasts = Callable[[Array], tuple[Array, Array]]  # each row's mean and variance; NaN if none

ROUNDS, UPDATES, DRAWS = 4, 3, 6  # linearisations; updates of the variances in each; their draws
MOST_COUPLED = 64  # values in a window; with more, each column is linearised in its own past
NEIGHBOURS = np.hanning(41)[1:-1]  # the weights of the rows that share a factor on the variance
PRIOR_ROWS = 0.2  # that are assumed to have needed no factor
LEAST_NOISE, VAGUE = 1e-6, 1e-2  # times the forecasts' variance, and the data's precision
VALUES_AT_ONCE = 2**20
FREQUENCIES = np.linspace(0, np.pi, 65)


def noise_levels(noise: Any, width: int) -> Array:
    """A user's standard deviations, one for each column."""
    try:
        levels = np.broadcast_to(np.asarray(noise).astype(float, casting="same_kind"), (width,))
    except (TypeError, ValueError):
        raise InputError(
            f"noise must be one standard deviation, or one for each of the {width} state columns, "
            f"not {noise!r}."
        ) from None
    if not (np.isfinite(levels) & (levels >= 0)).all():
        raise InputError(f"noise must be finite and not negative, and is {noise!r}.")
    return levels


def groups(lengths: Sequence[int], columns: int, lead: int) -> list[Array]:
    """The trajectories that are smoothed at once. Each group has one that is longer than `lead`."""
    parts = (np.cumsum(lengths) - lengths) * columns // VALUES_AT_ONCE
    long = np.flatnonzero(np.array(lengths) > lead)
    return np.split(np.arange(len(lengths)), long[1:][np.diff(parts[long]) > 0])


class Denoiser:
    """Of trajectories end to end, in a model's units.

    Args:
        seen: (rows, columns), NaN where missing.
        ages: each row's number in its own trajectory.
        lags: the rows in which the forecasts are linearised.
        std: of the training data's columns.
    """

    def __init__(
        self, forecasts: Forecasts, seen: Array, ages: Array, lags: int, std: Array
    ) -> None:
        self.forecasts, self.lags, self.columns = forecasts, lags, seen.shape[1]
        self.apart = self.columns > 1 and self.columns * lags > MOST_COUPLED
        self.known, self.seen = self._series(~np.isnan(seen)), self._series(held(seen))
        self.late = self._series(np.broadcast_to(ages[:, None] >= lags, seen.shape))
        self.spread = self._spread(std**2)
        self.random = np.random.default_rng(0)

    def run(self, noise: Array | None) -> Array:
        """The signal, given each column's deviation of noise or else with an estimate of it.

        The model's variance holds any noise that its training data had. So the smoother takes out
        only the `added` noise, and Tweedie's formula then takes out the rest.
        """
        mean, variance = self._forecast(signal := self.seen)
        usable = self.late & np.isfinite(mean + variance)
        least = LEAST_NOISE * self._by_column(np.where(usable, variance, self.spread))
        most = np.inf if noise is None else np.maximum(self._spread(noise**2), least)
        squares = np.where(usable & self.known, (signal - mean) ** 2, 0)
        added = np.clip(self._by_column(squares) / 2, least, most)
        deviation = np.sqrt(added) * self.random.standard_normal(signal.shape)
        factors = np.ones_like(signal)
        for turn in range(ROUNDS):
            mean, variance = self._forecast(signal) if turn else (mean, variance)
            usable = self.late & np.isfinite(mean + variance)
            variance = np.where(usable, variance, 1)
            slopes, unexplained = self._linearised(signal, mean, variance, usable, deviation)
            offsets = np.where(usable, mean - windows(signal, self.lags) @ slopes, 0)
            for _ in range(UPDATES):
                own = factors * variance + unexplained
                trust = np.where(self.known, 1 / added, np.where(usable, 0, VAGUE / self.spread))
                posterior = BandedPosterior(slopes, usable / own, trust)
                signal = posterior.mean(self.seen, offsets)
                errors = usable * (posterior.errors(signal) - offsets)
                deviation, of_errors, of_noise = self._expected(posterior, own, added)
                found = self._by_column(self.known * (self.seen - signal) ** 2)
                ratio = found / np.maximum(self._by_column(self.known * of_noise), 1e-300)
                kept, added = added, np.clip(added * np.clip(ratio, 0.1, 10), least, most)
                factors = _near(errors**2 / (own / factors)) / _near(usable * of_errors / own)
        rest = np.minimum(self._floor(slopes, usable, own, variance), most - kept)
        return self._table(signal - rest * posterior.adjoint(posterior.stiffness * errors))

    def _linearised(
        self, signal: Array, mean: Array, variance: Array, usable: Array, deviation: Array
    ) -> tuple[Array, Array]:
        """The forecasts' slopes by their windows, and the variance that those leave."""
        deviation = deviation + np.sqrt(usable * variance) / 4 * self._white(1)[0]
        change = self._forecast(signal + deviation)[0] - mean
        rows = (usable & np.isfinite(change)).all(axis=1)
        design = windows(deviation, self.lags)[rows]
        slopes = np.linalg.lstsq(design, change[rows])[0]
        left = np.zeros_like(signal)
        left[rows] = (change[rows] - design @ slopes) ** 2
        return slopes, _near(left, 0) / np.maximum(_near(rows[:, None] + 0 * left, 0), 1)

    def _expected(
        self, posterior: BandedPosterior, variance: Array, noise: Array
    ) -> tuple[Array, Array, Array]:
        """A draw about the posterior's mean, and the squared errors and noise that it would find.

        They are those of data that had just these variances.
        """
        errors, noises = np.sqrt(variance) * self._white(DRAWS), np.sqrt(noise) * self._white(DRAWS)
        misses = posterior.mean(noises, -errors)
        found = posterior.errors(misses) + errors, noises - misses
        return misses[0], np.mean(found[0] ** 2, axis=0), np.mean(found[1] ** 2, axis=0)

    def _floor(self, slopes: Array, usable: Array, own: Array, variance: Array) -> Array:
        """The most white noise that the model's spectrum can hold, with the variances `own`."""
        columns = slopes.shape[1]
        waves = np.exp(1j * np.outer(FREQUENCIES, np.arange(self.lags, 0, -1)))
        gains = np.eye(columns) - np.tensordot(waves, slopes.reshape(-1, columns, columns), 1)
        usual = self._by_column(variance * usable) / np.maximum(self._by_column(usable), 1e-300)
        scale = usual.mean(axis=0) + 1e-300
        precisions = gains / scale @ gains.conj().mT
        alone = 1 / precisions.real.diagonal(axis1=1, axis2=2).max(axis=0)
        together = np.linalg.eigvalsh(precisions * np.sqrt(np.outer(alone, alone))).max()
        return alone / together / scale * np.minimum(own, usual)

    def _white(self, count: int) -> Array:
        return self.random.standard_normal((count, *self.seen.shape))

    def _forecast(self, signal: Array) -> tuple[Array, Array]:
        mean, variance = self.forecasts(self._table(signal))
        return self._series(mean), self._series(variance)

    def _series(self, table: Array) -> Array:
        """Columns that are taken apart follow each other, as further trajectories do."""
        return table.T.reshape(-1, 1) if self.apart else table

    def _table(self, series: Array) -> Array:
        return series.reshape(self.columns, -1).T if self.apart else series

    def _spread(self, row: Array) -> Array:
        """A value for each column, in every row."""
        return self._series(np.broadcast_to(row, self._table(self.seen).shape))

    def _by_column(self, series: Array) -> Array:
        return self._spread(self._table(series).mean(axis=0))


def _near(values: Array, prior: float = PRIOR_ROWS) -> Array:
    return prior + convolve1d(values, NEIGHBOURS, axis=0, mode="constant")


def unflipped(forecasts: Forecasts, seen: Array, flips: Array | None) -> Array:
    """The probability that each bit was 1 before it was perhaps flipped, given the rows up to it.

    `flips` is each column's probability of that. By default all share the likeliest one.
    """
    signal, known = held(seen), ~np.isnan(seen)
    rate: Any = 0.1 if flips is None else flips
    for _ in range(ROUNDS):
        prior = np.nan_to_num(forecasts(signal.round())[0], nan=0.5).clip(RAREST, 1 - RAREST)
        for _ in range(UPDATES**2):
            if_on = np.where(known, np.where(seen == 1, 1 - rate, rate), 0.5)
            signal = prior * if_on / (prior * if_on + (1 - prior) * (1 - if_on))
            if flips is None and known.any():
                rate = np.abs(signal - seen)[known].mean()
    return signal
