"""Gaps filled by an ensemble Kalman smoother: paths that foresaw later rows pull a gap their way.

The paths go through time in blocks, and only their values in and just after the gaps are kept.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from boltzdyn.models.sequence import unroll
from boltzdyn.models.sequence.cells import Tied
from boltzdyn.models.sequence.forecasts import CHAINS, Forecaster
from boltzdyn.models.sequence.segments import Segments
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

COPIES = 64
BLOCK_VALUES = 2**20  # in the contexts of one block of steps
GAP_VALUES = 2**14  # of a long gap, that are weighed at once


class Smoother:
    """Fills one segment's gaps, each given the past and so many rows `ahead`.

    Attributes:
        slots: (steps, trajectories, columns): each value's row in the next two, or else -1.
        ensemble: in each path, a missing value's draw, or a known one's forecast.
        variances: of those forecasts, as a mean over the paths.
    """

    def __init__(self, forecaster: Forecaster, segments: Segments, ahead: int) -> None:
        self.forecaster, self.segments, self.ahead = forecaster, segments, ahead
        self.network, self.backend = forecaster.network, forecaster.network.backend
        self.states, inside = map(self.backend.download, (segments.states, segments.inside))
        self.missing = np.isnan(self.states) & inside[..., None]
        has_gap = np.asarray(self.missing.any(axis=2))
        near = has_gap.copy()
        for lag in range(1, ahead + 1):
            near[lag:] |= has_gap[:-lag]
        kept = np.broadcast_to((near & inside)[..., None], self.states.shape)
        self.slots = np.where(kept, kept.cumsum().reshape(kept.shape) - 1, -1)
        self.ensemble = np.zeros((kept.sum(), COPIES), self.states.dtype)
        self.variances = np.zeros(len(self.ensemble))

    def smooth(self) -> Array:
        if self.missing.any():
            self._draw()
            self._foresee()
        for case in range(self.states.shape[1]):
            has_gap = self.missing[:, case].any(axis=1)
            edges = np.flatnonzero(np.diff(has_gap, prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2):
                self._fill(case, start, stop)
        return self.backend.upload(self.states).clip(*self.network.bounds)

    def _blocks(self) -> Iterator[tuple[slice, Segments]]:
        """Each with its copies, and with the past of the whole segment."""
        whole, (steps, cases, size) = self.segments, self.states.shape
        context = (len(whole.past) + 1) * size + whole.inputs.shape[2]
        widest = max(context, *(layer.width for layer in self.network.machine.layers))
        length = max(BLOCK_VALUES // (widest * cases * COPIES), 1)
        for start in range(0, steps, length):
            rows = slice(start, start + length)
            yield rows, self.forecaster.copied(whole.during(rows), COPIES)

    def _draw(self) -> None:
        cursor, impute = None, self.forecaster.imputation(self.states.shape[1], COPIES)
        for rows, block in self._blocks():
            cursor = unroll.Cursor(self.network, block, self.forecaster.draws, cursor)
            paths = self.backend.download(cursor.complete(impute))
            missing = self.missing[rows]
            paths = paths.reshape(*missing.shape[:2], COPIES, -1).swapaxes(2, 3)
            self.ensemble[self.slots[rows][missing]] = paths[missing]

    def _forced(self) -> Iterator[unroll.ForcedSteps]:
        """The steps along the drawn paths. Their `rows` count through the whole segment."""
        past, memory, cell, draws = None, None, self.network.cell, self.forecaster.draws
        # The memory's draws are set aside, so that the size of a block changes none.
        streams = len(self.states) if isinstance(cell, Tied) and cell.sampled else 0
        draws = Draws(self.backend, draws.clock, draws.next_stream(streams))
        for rows, block in self._blocks():
            missing = self.missing[rows]
            paths = np.nan_to_num(self.states[rows])[..., None].repeat(COPIES, axis=3)
            paths[missing] = self.ensemble[self.slots[rows][missing]]
            frames = self.backend.upload(paths.swapaxes(2, 3).reshape(block.states.shape))
            block = block if past is None else replace(block, past=past)
            known, memory = unroll.force_from(
                self.network, block, frames, block.inside, draws, memory
            )
            past = np.concatenate([block.past, frames])[len(frames) :]
            yield replace(known, rows=known.rows + rows.start * frames.shape[1], back=None)

    def _foresee(self) -> None:
        forecaster, size = self.forecaster, self.states.shape[2]
        slots, missing = self.slots.reshape(-1, size), self.missing.reshape(-1, size)
        chains = CHAINS if forecaster.sampled else 1
        for chunk in unroll.rechunked(self._forced(), self.network, chains):
            means, variances, _ = forecaster.moments(chunk)
            variances = variances if forecaster.sampled else forecaster.variance(means)
            places, copies = np.divmod(self.backend.download(chunk.rows), COPIES)
            wanted = (slots[places] >= 0) & ~missing[places]
            own, copies = slots[places][wanted], copies[np.nonzero(wanted)[0]]
            self.ensemble[own, copies] = self.backend.download(means)[wanted]
            np.add.at(self.variances, own, self.backend.download(variances)[wanted] / COPIES)

    def _fill(self, case: int, start: int, stop: int) -> None:
        states, slots, missing = (a[:, case] for a in (self.states, self.slots, self.missing))
        rows = slice(start + 1, stop + self.ahead)
        seen = ~missing[rows] & (slots[rows] >= 0)
        values, places = states[rows][seen], slots[rows][seen]
        matrix, vector = (COPIES - 1) * np.eye(COPIES), np.zeros(COPIES)
        for first in range(0, len(places), GAP_VALUES):
            part = slice(first, first + GAP_VALUES)
            foreseen = self.ensemble[places[part]].astype(float).T
            mean, std = foreseen.mean(axis=0), np.sqrt(self.variances[places[part]]) + 1e-12
            scatter = (foreseen - mean) / std
            matrix += scatter @ scatter.T
            vector += scatter @ ((values[part] - mean) / std)
        pulls = np.linalg.solve(matrix, vector)
        weights = pulls + (1 - pulls.sum()) / COPIES  # the mean, and each path's pull from it
        gap = missing[start:stop]
        drawn = slots[start:stop][gap]
        parts = np.split(drawn, range(GAP_VALUES, len(drawn), GAP_VALUES))
        states[start:stop][gap] = np.concatenate([self.ensemble[own] @ weights for own in parts])
