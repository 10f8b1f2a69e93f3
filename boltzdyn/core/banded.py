"""A series that follows a linear recursion with Gaussian errors, seen through white noise.

Its posterior has a banded precision, so one Cholesky factor does the work of a Kalman smoother.
Series are (…, rows, columns).
"""

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from boltzdyn_kernels.portable import Array


def windows(series: Array, lags: int) -> Array:
    """The so many rows before each row, oldest first and side by side; zeros before the start."""
    padded = np.pad(series, ((lags, 0), (0, 0)))
    return np.hstack([padded[lag : lag + len(series)] for lag in range(lags)])


class BandedPosterior:
    """Of x, where x[t] − windows(x)[t] · `slopes` and y[t] − x[t] are independent Gaussians.

    `stiffness` and `trust` are the precisions of those two, and 0 where there is no such term.
    """

    def __init__(self, slopes: Array, stiffness: Array, trust: Array) -> None:
        (rows, columns), self.stiffness, self.trust = trust.shape, stiffness, trust
        taps = np.vstack([-slopes, np.eye(columns)])
        self.taps = taps.reshape(-1, columns, columns)[::-1][:rows]  # by lag
        band = np.zeros((len(taps), len(slopes) + trust.size))
        for place, tap in enumerate(taps):
            band[: len(taps) - place, place::columns][:, :rows] += tap * taps[place:] @ stiffness.T
        band = band[:, len(slopes) :]
        band[0] += trust.ravel()
        self._factor = cholesky_banded(band, lower=True, check_finite=False)

    def errors(self, series: Array) -> Array:
        """Each row less what the recursion makes of those before it."""
        total = series.copy()
        for lag, tap in enumerate(self.taps[1:], start=1):
            total[..., lag:, :] += np.dot(series[..., :-lag, :], tap)
        return total

    def adjoint(self, errors: Array) -> Array:
        """The transpose of `errors`."""
        total = errors.copy()
        for lag, tap in enumerate(self.taps[1:], start=1):
            total[..., :-lag, :] += np.dot(errors[..., lag:, :], tap.T)
        return total

    def mean(self, seen: Array, offsets: Array) -> Array:
        """If the recursion adds these offsets."""
        pulls = self.trust * seen + self.adjoint(self.stiffness * offsets)
        flat = pulls.reshape(-1, self.trust.size).T
        found = cho_solve_banded((self._factor, True), flat, check_finite=False)
        return found.T.reshape(pulls.shape)
