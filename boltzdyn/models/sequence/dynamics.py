"""A sequence model, stepped on its own window of states and its memory."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltzdyn.core.dynamics import Belief, History, Prediction, WindowModel, step_random
from boltzdyn.core.ensemble import Ensemble, Sampling, scatter
from boltzdyn.data.gaps import held, leading_gaps
from boltzdyn.models.sequence import unroll
from boltzdyn.models.sequence.cells import Tied
from boltzdyn.models.sequence.folded import FoldedNetwork
from boltzdyn.models.sequence.forecasts import Forecaster
from boltzdyn.models.sequence.segments import Lags, Segments
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.free_runs import WindowWeights
from boltzdyn_kernels.philox import new_clock
from boltzdyn_kernels.portable import Array

CASES_AT_ONCE, VALUES_AT_ONCE = 1024, 2**20
MOMENTS, GAPS, MEMORY = (2**24 * part for part in range(3))  # each use's first random stream


class SequenceDynamics(Ensemble):
    """A density, or a model of bits, has no copy without noise: its mean is that of its samples."""

    def __init__(
        self, sampling: Sampling, forecaster: Forecaster, lags: Lags, is_image: bool
    ) -> None:
        super().__init__(sampling, forecaster.network.backend.dtype)
        self.forecaster, self.network, self.lags = forecaster, forecaster.network, lags
        self._numbers = cache(lambda count: self.backend.upload(np.arange(count), np.int64))
        self.clips = is_image and self.network.coordinates.real
        self.backend, self.batch = self.network.backend, max(CASES_AT_ONCE // sampling.samples, 1)
        is_plain = forecaster.has_quiet_path and not is_image
        self._folded = FoldedNetwork.of(self.network) if is_plain else None

    def start(self, history: History) -> Belief:
        forecaster, network, (cases, rows, size) = (
            self.forecaster,
            self.network,
            history.states.shape,
        )
        segments, copies = self._segments(history), 1
        if segments.is_uncertain or (isinstance(network.cell, Tied) and network.cell.sampled):
            copies = self.sampling.samples + forecaster.has_quiet_path
        wide, belief = forecaster.copied(segments, copies), {}
        frames, memory = wide.states, network.first_memory(cases * copies)
        if len(frames):
            paths = forecaster.paths(segments, copies, forecaster.has_quiet_path)
            frames = paths.reshape(len(paths), -1, size)
            if network.cell and memory is not None:
                read = frames, wide.contexts(frames), wide.labels, memory, forecaster.draws
                memory = network.cell.run(network, *read)[0][-1]
        if memory is not None:
            belief["memory"] = self.backend.download(memory).reshape(cases, copies, -1)
        window = self.backend.download(np.concatenate([wide.past, frames])[len(frames) :])
        inputs = np.pad(history.inputs, ((0, 0), (self.lags.actions, 0), (0, 0)))
        return belief | {
            "states": window.swapaxes(0, 1).reshape(cases, copies, len(window), size),
            "inputs": inputs[:, rows:],
            "labels": history.labels,
            **history.clock,
        }

    def forward(self, belief: Belief) -> tuple[Array, Prediction]:
        (cases, copies, _, size), forecaster = belief["states"].shape, self._at(belief, MOMENTS)
        chains = max(self.sampling.samples // copies, 1)
        means, variances, drawn = (
            self.backend.download(part).reshape(cases, -1, size)
            for part in forecaster.moments(self._steps(belief), chains)
        )
        return drawn, forecaster.summary(means, variances)

    def noiseless(self, belief: Belief) -> Array:
        means = self.forecaster.mean(self._steps(belief).step(self.network))
        return self.backend.download(means)[:: belief["states"].shape[1]]

    def unobserved(self, belief: Belief, prediction: Prediction) -> Prediction:
        """Pixels cannot leave their range, so their moments are those of the clipped draws."""
        if not self.clips:
            return prediction
        drawn = self.draw(belief, prediction.mean * np.nan).clip(*self.sampling.bounds)
        return self.forecaster.summary(drawn, np.zeros_like(drawn))

    def draw(self, belief: Belief, states: Array) -> Array:
        sampling, (cases, copies, _, size) = self.sampling, belief["states"].shape
        if self.forecaster.has_quiet_path:
            return super().draw(belief, states)
        if not self.forecaster.sampled:
            shape = cases if sampling.independent else 1, sampling.samples, size
            return 1.0 * (step_random(belief).random(shape) < belief["next"])
        if np.isnan(states).all():
            return belief["next"]
        step = self._steps(belief).repeated(sampling.samples // copies).step(self.network)
        given = self.backend.upload(states.repeat(sampling.samples, axis=0))
        drawn = unroll.draw(step, given, self._at(belief, GAPS).draws)
        return self.backend.download(drawn).reshape(cases, -1, size)

    def remember(self, belief: Belief, states: Array) -> Belief:
        if not (cell := self.network.cell):
            return {}
        known, flat = self._steps(belief), self._upload(states.reshape(-1, states.shape[2]))
        assert known.memories is not None
        read = flat[None], known.contexts[None], known.labels, known.memories
        after, _ = cell.run(self.network, *read, self._at(belief, MEMORY).draws)
        return {"memory": self.backend.download(after[0]).reshape(*states.shape[:2], -1)}

    def window_model(self) -> WindowModel | None:
        if not self._folded:
            return None
        weights = WindowWeights(*map(self.backend.download, self._folded.weights))
        return WindowModel(weights, self.backend.download(self.network.coordinates.scale)[0] ** 2)

    def free_run(self, belief: Belief, inputs: Array, elapsed: Array) -> Prediction:
        """A small model takes many steps in each launch, with the noise that single steps draw."""
        if not (self._folded and (model := self.window_model())):
            return super().free_run(belief, inputs, elapsed)
        (cases, _, history, size), copies = belief["states"].shape, 1 + self.sampling.samples
        steps, runs, backend = inputs.shape[1], cases * copies, self.backend
        window = np.broadcast_to(belief["states"], (cases, copies, history, size))
        window = window.reshape(runs, history, size).swapaxes(0, 1)
        line = np.concatenate([belief["inputs"], inputs], axis=1)
        windows = sliding_window_view(line, self.lags.actions, axis=1)[:, 1:].transpose(1, 0, 3, 2)
        own = Prediction(model.variance, model.variance)
        std, parts = np.sqrt(self.sampling.calibration.variance(own), dtype=self.dtype), []
        for first in range(0, steps, chunk := max(VALUES_AT_ONCE // (runs * size), 1)):
            rows = belief["row"][0] + 1 + np.arange(first, min(first + chunk, steps))
            noise = std * np.stack([self._noise(belief, row) for row in rows])
            frames = np.concatenate([window, np.full((len(rows), runs, size), np.nan, self.dtype)])
            planned = windows[first : first + chunk].reshape(len(rows), cases, -1)
            found = self._folded.run(
                *map(self._upload, (frames, planned, noise.reshape(len(rows), -1, size)))
            )
            window = backend.download(found.frames[len(rows) :])
            means = backend.download(found.means).reshape(-1, cases, copies, size).swapaxes(0, 1)
            parts.append((means[:, :, 0].copy(), scatter(means)))
        mean, scattered = (np.concatenate(part, axis=1) for part in zip(*parts, strict=True))
        return Prediction(mean, model.variance + 0 * mean, scatter=scattered)

    def _at(self, belief: Belief, stream: int) -> Forecaster:
        """With draws that depend on the row alone, if it draws."""
        if not self.forecaster.sampled:
            return self.forecaster
        clock = self.backend.upload(
            new_clock(int(belief["seed"][0]), belief["row"][0] + 1), np.uint32
        )
        return replace(self.forecaster, draws=Draws(self.backend, clock, stream))

    def _steps(self, belief: Belief) -> unroll.ForcedSteps:
        """Each copy of each case as a step on the device."""
        cases, copies, history, size = belief["states"].shape
        count, inputs = cases * copies, belief["inputs"].reshape(cases, -1).repeat(copies, axis=0)
        contexts = np.concatenate([belief["states"].reshape(count, history * size), inputs], 1)
        memory = self._upload(belief["memory"].reshape(count, -1)) if "memory" in belief else None
        labels, unknown = belief["labels"].repeat(copies, axis=0), self.backend.empty(count, size)
        return unroll.ForcedSteps(
            self._upload(contexts), memory, self._upload(labels), unknown, self._numbers(count)
        )

    def _upload(self, values: Array) -> Array:
        """Into an array that need not be cleared first."""
        self.backend.write(out := self.backend.empty(*values.shape), values)
        return out

    def _segments(self, history: History) -> Segments:
        """The history's rows from the first that can be forecast."""
        lead, (cases, rows, _) = self.lags.lead, history.states.shape
        past, lags = slice(lead - self.lags.states, lead), range(max(self.lags.actions, 1))
        windows = [history.inputs[:, lead - lag : rows - lag] for lag in reversed(lags)]
        unknown = np.stack([leading_gaps(own[:lead])[past] for own in history.states])

        def upload(values: Array) -> Array:
            return self.backend.upload(values.swapaxes(0, 1))

        inside = self.backend.upload(np.ones((rows - lead, cases)), bool)
        return Segments(
            upload(np.stack([held(own[:lead])[past] for own in history.states])),
            upload(history.states[:, lead:]),
            upload(np.concatenate(windows, axis=2)),
            upload(0 * windows[-1]) > 0,
            self.backend.upload(history.labels),
            inside,
            inside,
            upload(unknown) if unknown.any() else None,
        )
