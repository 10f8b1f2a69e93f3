"""EM for a hidden Markov chain (Baum and others 1970), with weak priors for little data."""

import numpy as np

from boltzdyn.core.calibration import mean_known
from boltzdyn.models.diffusion.em import EmRule
from boltzdyn.models.diffusion.filters import Evidence
from boltzdyn.models.diffusion.markov import ForwardFilter, MarkovChain
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels.portable import Array

PRIOR_ROWS = 1.0  # of each state, that are assumed to be spread as all the data is
LEAST_VARIANCE = 1e-6  # for a column that is constant within a class


class BaumWelch(EmRule):
    system = MarkovChain

    def rivals(self, timeline: Steps, random: np.random.Generator) -> list[MarkovChain]:
        """States that are equal parts of each trajectory, and twice those of some far rows."""
        count, lengths = self.sizes.hidden, np.diff(timeline.bounds)[:, 0]
        parts = np.concatenate([np.arange(length) * count // length for length in lengths])
        rows = np.nan_to_num(timeline.observations - mean_known(timeline.observations))
        chains = []
        for states in (parts, _clusters(rows, count, random), _clusters(rows, count, random)):
            shares = np.eye(count)[states]
            follows = np.flatnonzero(timeline.lengths)
            chains.append(_maximise(timeline, shares, shares[follows - 1].T @ shares[follows]))
        return chains

    def step(
        self, system: MarkovChain, timeline: Steps, epoch: int, record: float = -np.inf
    ) -> tuple[MarkovChain, Evidence]:
        forward = ForwardFilter(system, timeline)
        return _maximise(timeline, *forward.smooth()), forward.evidence()

    def evidence(self, system: MarkovChain, timeline: Steps) -> Evidence:
        return ForwardFilter(system, timeline).evidence()


def _clusters(rows: Array, count: int, random: np.random.Generator) -> Array:
    """Each row's nearest among centres that are drawn as for k-means++."""
    distances = np.empty((count, len(rows)))
    for centre in range(count):
        weights = distances[:centre].min(axis=0) + 1e-12 if centre else np.ones(len(rows))
        chosen = rows[random.choice(len(rows), p=weights / weights.sum())]
        distances[centre] = np.sum((rows - chosen) ** 2, axis=1)
    return distances.argmin(axis=0)


def _maximise(timeline: Steps, shares: Array, counts: Array) -> MarkovChain:
    centre = np.nan_to_num(mean_known(timeline.observations))
    apart, known = timeline.observations - centre, ~np.isnan(timeline.observations)
    spread, apart = np.nan_to_num(mean_known(apart**2), nan=1), np.nan_to_num(apart)
    rows = shares.T @ known
    means = shares.T @ apart / np.maximum(rows, 1e-9)
    squares = np.maximum(shares.T @ apart**2 - rows * means**2, 0)
    firsts = shares[timeline.bounds[:, 0]].sum(axis=0) + PRIOR_ROWS / len(counts)
    counts = counts + PRIOR_ROWS / len(counts)
    return MarkovChain(
        initial=firsts / firsts.sum(),
        transitions=counts / counts.sum(axis=1, keepdims=True),
        means=centre + means,
        variances=(squares + PRIOR_ROWS * spread) / (rows + PRIOR_ROWS) + LEAST_VARIANCE,
    )
