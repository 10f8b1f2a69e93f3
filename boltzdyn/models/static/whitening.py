"""The linear map from standardised cases to Gaussian units, whose noise is independent."""

import numpy as np

from boltzdyn.models.static import gaussian
from boltzdyn.models.static.modes import Modes, clusters
from boltzdyn_kernels.portable import Array

MOST_VALUES = 2048  # in a case; the matrices of larger ones would cost more than the model
MOST_VALUES_WITH_GAPS, GAP_COST = 128, 32  # each case then needs matrices of its own
CLUSTERED_CASES = 2000


def fit_whitening(cases: Array, turned: bool) -> Array:
    """A matrix W that gives cases · W the identity as its covariance.

    It is the symmetric one (ZCA), which keeps neighbours together. If `turned`, its axes are the
    principal ones within clusters, so that a variance for each unit suits every mode.
    """
    varies = np.nan_to_num(cases).any(axis=0)  # a constant column would be blown up
    whitening, cases = np.eye(cases.shape[1]), cases[:, varies]
    if not varies.any():
        return whitening
    variances, axes = np.linalg.eigh(gaussian.covariance(cases))
    own = axes / np.sqrt(variances) @ axes.T
    if turned:
        some = cases[:: -(-len(cases) // CLUSTERED_CASES)]
        some = gaussian.posterior(some, own @ own.T)[0]
        members = clusters(some, some.shape[1])
        residuals = (some - Modes.of(some, members, some.shape[1]).means[members]) @ own
        turn = np.linalg.eigh(residuals.T @ residuals)[1]
        own = own @ (turn * np.sign(turn[np.abs(turn).argmax(axis=0), range(len(turn))]))
    whitening[np.ix_(varies, varies)] = own
    return whitening
