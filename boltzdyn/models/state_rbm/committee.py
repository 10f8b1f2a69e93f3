"""Several members that forecast as one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from boltzdyn.core.dynamics import Belief, Dynamics, History, Prediction
from boltzdyn.models.state_rbm import host
from boltzdyn.models.state_rbm.member import Filtered, Member, best
from boltzdyn.models.state_rbm.records import lagged
from boltzdyn_kernels.cpu import state_filter as kernel
from boltzdyn_kernels.portable import Array

UNDECIDED_ROWS = 60  # after which a member keeps only its best guess of the first state
ROWS_AT_ONCE, LOOK_AHEAD = 2**13, 2**11
STRAY = 10.0  # times the median member's variance, at which another's is capped
PARTS = "mean", "covariance", "shifts", "evidence"


@dataclass(frozen=True)
class Committee(Dynamics):
    """Each member filters on its own, and their forecasts are pooled.

    A belief holds each member's parts under its number, the `row` that comes next, the `queue` of
    inputs that have not taken effect yet, and after a step its `inputs`.

    Attributes:
        shares: (members, outputs), the say of each in each.
        scales: for each output, how far members may differ and still be plainly averaged.
        lags: each action's dead time beyond `delay`, which the inputs have had already.
        rails: (2, outputs), the limits that the outputs cannot pass, if there are any.
    """

    members: Sequence[Member]
    shares: Array
    scales: Array
    lags: tuple[int, ...] = ()
    delay: int = 1
    rails: Array | None = None

    batch = 64

    def start(self, history: History) -> Belief:
        return self.follow(self.first_belief(history.inputs), history.inputs, history.states)[0]

    def first_belief(self, inputs: Array) -> Belief:
        cases, _, width = inputs.shape
        queue = np.zeros((cases, max(self.lags, default=0), width))
        own = [member.first_belief(cases) for member in self.members]
        return _joined(own) | {"row": np.zeros(cases, int), "queue": queue}

    def step(self, belief: Belief, inputs: Array, elapsed: Array) -> tuple[Belief, Prediction]:
        return belief | {"inputs": inputs}, self.free_run(belief, inputs[:, None], elapsed)[:, 0]

    def observe(self, belief: Belief, states: Array) -> Belief:
        return self.filtered(belief, belief["inputs"][:, None], states[:, None])[0]

    def advance(self, belief: Belief, inputs: Array, states: Array) -> Belief:
        return self.observe(belief | {"inputs": inputs}, states)

    def free_run(self, belief: Belief, inputs: Array, elapsed: Array) -> Prediction:
        leaders = _joined([best(own) for own in self.parts(belief)])
        unseen = np.full((*inputs.shape[:2], len(self.scales)), np.nan)
        return self.follow(belief | leaders, inputs, unseen)[1]

    def free_means(self, belief: Belief, inputs: Array) -> Array:
        """The mean of `free_run` alone, which is several times faster. One case serves all runs."""
        inputs, found = self._delayed(belief, inputs)[0], []
        for member, own in zip(self.members, self.parts(belief), strict=True):
            start = np.broadcast_to(best(own)["mean"][:, 0], (len(inputs), member.network.order))
            found.append(member.free_means(start.copy(), inputs))
        return self.pooled(np.stack(found))

    def follow(self, belief: Belief, inputs: Array, states: Array) -> tuple[Belief, Prediction]:
        """Each of some rows' prediction from those before it, and the belief after them."""
        parts = []
        for rows in self.stages(belief, inputs.shape[1]):
            belief, filtered = self.filtered(belief, inputs[:, rows], states[:, rows])
            parts.append(self._prediction(np.stack([own.found for own in filtered], axis=1)))
        means, variances = (np.concatenate(own, axis=1) for own in zip(*parts, strict=True))
        return belief, Prediction(means, variances)

    def learned_states(self, inputs: Array, states: Array) -> Array:
        """The first member's state after each row of one trajectory."""
        belief, found = self.first_belief(inputs[None]), []
        for rows in self.stages(belief, len(inputs)):
            belief, (own, *_) = self.filtered(belief, inputs[None, rows], states[None, rows])
            found.append(own.states[0, :, : self.members[0].network.order])
        return np.concatenate(found)

    def smoothed(self, inputs: Array, states: Array) -> Array:
        """One trajectory's outputs, each given the rows on both sides."""
        belief, found = self.first_belief(inputs[None]), []
        for rows in self.stages(belief, len(inputs)):
            ahead = slice(rows.start, rows.stop + LOOK_AHEAD)
            delayed, seen = self._delayed(belief, inputs[None, ahead])[0], states[None, ahead]
            each = []
            for member, own in zip(self.members, self.parts(belief), strict=True):
                if own["evidence"].size > 1:  # the rows ahead tell which guess was right
                    first = delayed[:, :UNDECIDED_ROWS], seen[:, :UNDECIDED_ROWS]
                    own = best(own, member.filter(own, *first).belief["evidence"])
                each.append(member.smoothed(own, delayed[0], seen[0])[: rows.stop - rows.start])
            found.append(self.pooled(np.stack(each)))
            belief = self.filtered(belief, inputs[None, rows], states[None, rows])[0]
        return np.concatenate(found)

    def pooled(self, forecasts: Array) -> Array:
        """Over the first axis."""
        if self.rails is not None:
            return np.asarray(replace(self, rails=None).pooled(forecasts).clip(*self.rails))
        if len(forecasts) == 1:
            return np.asarray(forecasts[0])
        table = forecasts.reshape(len(forecasts), -1, len(self.scales))
        ranked = np.sort(table, axis=0)
        out = (ranked[len(table) // 2] + ranked[(len(table) - 1) // 2]) / 2
        host.run(kernel.pool, table, self.shares, self.scales, out)
        return np.asarray(out.reshape(forecasts.shape[1:]))

    def parts(self, belief: Belief) -> list[Belief]:
        numbers = range(len(self.members))
        return [{name: belief[f"{name}{number}"] for name in PARTS} for number in numbers]

    @property
    def blind_rows(self) -> int:
        """The first rows, whose inputs were given before the recording began."""
        return self.delay + max(self.lags, default=0)

    def stages(self, belief: Belief, count: int) -> list[slice]:
        """The next so many rows, in parts that are each filtered in one way."""
        first = int(belief["row"][0])
        edges = {self.blind_rows - first, self.blind_rows + UNDECIDED_ROWS - first}
        edges = {edge for edge in edges if 0 < edge < count} | {*range(0, count, ROWS_AT_ONCE)}
        ordered = [*sorted(edges), count]
        return [slice(*pair) for pair in pairwise(ordered)]

    def _delayed(self, belief: Belief, inputs: Array) -> tuple[Array, Array]:
        """The inputs that take effect in these rows, and the queue after them."""
        if not (length := belief["queue"].shape[1]):
            return inputs, belief["queue"]
        queue = np.broadcast_to(belief["queue"], (len(inputs), *belief["queue"].shape[1:]))
        line = np.concatenate([queue, inputs], axis=1)
        return lagged(line, self.lags)[:, length:], line[:, -length:]

    def filtered(
        self, belief: Belief, inputs: Array, states: Array
    ) -> tuple[Belief, list[Filtered]]:
        """Over the rows of one stage."""
        (inputs, queue), row = self._delayed(belief, inputs), belief["row"] + inputs.shape[1]
        members = self.members
        if belief["row"][0] < self.blind_rows:
            members = [member.with_unknown_inputs() for member in members]
        pairs = zip(members, self.parts(belief), strict=True)
        filtered = [member.filter(own, inputs, states) for member, own in pairs]
        decided = row[0] >= self.blind_rows + UNDECIDED_ROWS
        after = _joined([best(own.belief) if decided else own.belief for own in filtered])
        return after | {"row": row, "queue": queue}, filtered

    def _prediction(self, found: Array) -> tuple[Array, Array]:
        """Its variance holds each member's noise and doubt, and their disagreement."""
        mean = self.pooled(found[kernel.MEAN])
        means = found[kernel.MEAN] if self.rails is None else found[kernel.MEAN].clip(*self.rails)
        variances = found[kernel.NOISE] + found[kernel.DOUBT] + (means - mean) ** 2
        capped = np.minimum(variances, STRAY * np.sort(variances, axis=0)[len(variances) // 2])
        return mean, np.einsum("mo,m...o->...o", self.shares / self.shares.sum(axis=0), capped)


def _joined(beliefs: Sequence[Belief]) -> Belief:
    return {f"{name}{number}": own[name] for number, own in enumerate(beliefs) for name in PARTS}
