"""A committee's filters and pooling, as a graph that can be exported.

It repeats what `state_filter` and `Member.filter` do to the means, so change them together.
"""

from dataclasses import dataclass

import numpy as np

from boltzdyn.core.graph import Graph, Value
from boltzdyn.models.state_rbm.committee import UNDECIDED_ROWS, Committee
from boltzdyn.models.state_rbm.member import FORGETTING, WIDEST, WIDEST_LINEAR, Member
from boltzdyn_kernels.cpu.state_filter import CURVATURE, ROUNDS, SURPRISE
from boltzdyn_kernels.cpu.state_space import FARTHEST, KNEE


@dataclass(frozen=True)
class ExportedStep:
    """It filters the row that was measured, and forecasts the next from each best guess."""

    committee: Committee

    def __call__(self, graph: Graph, row: Value, measurement: Value, inputs: Value) -> Value:
        committee, (width,) = self.committee, inputs.shape
        lags = np.array(committee.lags or [0] * width, int)
        line = graph.carried(np.zeros((lags.max(initial=0) + 1, width)))
        graph.keep(line, following := graph.join([line[1:], inputs[None]], axis=0))
        now, coming = (own[-1 - lags, np.arange(width)] for own in (line, following))
        forecasts = []
        for member in committee.members:
            state = _filtered(graph, member, committee.blind_rows, row, now, measurement)
            forecasts.append(_advanced(graph, member, state, coming)[0][:, state.shape[1] :])
        pooled = _pooled(graph, committee, graph.join(forecasts, axis=0))
        if committee.rails is None:
            return pooled
        return graph.apply(
            "Min", graph.apply("Max", pooled, committee.rails[0]), committee.rails[1]
        )


def _advanced(graph: Graph, member: Member, states: Value, inputs: Value) -> tuple[Value, Value]:
    """[x′, y] and the hidden units, for (guesses, order) states."""
    ones = np.ones((states.shape[0], 1))
    given = graph.join([states, ones @ inputs[None], ones])
    hidden = graph.value(ones[:, :0])
    if member.network.hidden:
        totals = given @ member.hidden_weights.T
        if member.rectified:
            hidden = 0.5 * (totals + graph.apply("Sqrt", totals * totals + 4 * KNEE**2))
        else:
            hidden = graph.apply("Tanh", totals)
    return (graph.join([given, hidden]) @ member.weights.T).clip(-FARTHEST, FARTHEST), hidden


def _filtered(
    graph: Graph, member: Member, blind_rows: int, row: Value, inputs: Value, measurement: Value
) -> Value:
    """The (1, order) state of the best guess after this row."""
    first, network = member.first_belief(1), member.network
    mean, covariance, evidence = (
        graph.carried(first[n][0]) for n in ("mean", "covariance", "evidence")
    )
    (count, order), is_missing = mean.shape, graph.apply("IsNaN", measurement)
    known = graph.where(is_missing, 0.0, 1.0)
    any_known = known.reduce("ReduceMax", 0)

    joint, hidden = _advanced(graph, member, mean, inputs)
    noise = graph.where(row < blind_rows, member.with_unknown_inputs().noise, member.noise)
    by_state = graph.value(member.weights[None, :, :order])
    if network.hidden:
        reading, readout = member.hidden_weights[:, :order], member.weights[:, network.given :]
        squares = (hidden * hidden).reshape(count, 1, -1)
        derivatives = squares / (squares + KNEE**2) if member.rectified else 1.0 - squares
        by_state += derivatives * readout @ reading
        variances = (reading @ covariance * reading).reduce("ReduceSum", 2).transposed
        shares = variances / (1.0 + graph.apply("Abs", variances))
        bend = 4.0 * derivatives * (1.0 - derivatives) if member.rectified else derivatives
        missed = CURVATURE * shares * shares * bend
    spread = by_state @ covariance @ by_state.transposed + noise
    if network.hidden:
        spread += missed * readout @ readout.T
    widest, outputs = WIDEST if network.hidden else WIDEST_LINEAR, np.s_[order:]
    errors = graph.where(is_missing, 0.0, measurement - joint[:, outputs]).reshape(count, -1, 1)
    expected = (spread[:, outputs, outputs] * np.eye(network.outputs)).reduce("ReduceSum", 2)
    seen, sensed = known.reshape(1, -1, 1), by_state[:, outputs]
    excess = seen * graph.apply("Max", errors * errors - SURPRISE * expected, 0.0)
    reach = (seen * sensed * sensed).reduce("ReduceSum", 1, 2) + 1e-12
    doubt = graph.apply("Min", excess.reduce("ReduceSum", 1, 2) / reach, widest)
    spread += doubt * (by_state @ by_state.transposed)

    gained = graph.value(np.zeros((count, 1)))
    for output, place in enumerate(range(order, order + network.outputs)):
        cross, own = spread[:, place], slice(output, output + 1)
        variance = graph.apply("Max", cross[:, [place]], 1e-3 * noise[place, [place]])
        error = graph.where(is_missing[own], 0.0, measurement[own] - joint[:, [place]])
        gain = known[own] * cross / variance
        joint += gain * error
        spread -= gain.reshape(count, -1, 1) * cross.reshape(count, 1, -1)
        surprise = graph.apply("Log", 1.0 + error * error / (4.0 * variance))
        gained -= known[own] * (0.5 * graph.apply("Log", variance) + 2.5 * surprise)

    block = spread[:, :order, :order]
    diagonal = graph.apply("Abs", block * np.eye(order))
    largest = graph.apply("Max", diagonal.reduce("ReduceMax", 1, 2), widest)
    is_before_start, is_undecided = row < 0.0, row < blind_rows + UNDECIDED_ROWS
    weighed = evidence * (1.0 - (1 - FORGETTING) * any_known) + gained.reshape(count)
    after = {
        mean: joint[:, :order],
        covariance: 0.5 * widest / largest * (block + block.transposed),
        evidence: graph.where(is_undecided, weighed, evidence),
    }
    for before, following in after.items():
        after[before] = graph.where(is_before_start, before, following)
        graph.keep(before, after[before])
    best = graph.add("ArgMax", [after[evidence]], (1,))
    return graph.add("Gather", [after[mean], best], (1, order))


def _pooled(graph: Graph, committee: Committee, forecasts: Value) -> Value:
    count, outputs = forecasts.shape
    if count == 1:
        return forecasts[0]
    ranked = graph.add("TopK", [forecasts, np.array([count], np.int64)], (count, outputs), axis=0)
    centre = 0.5 * (ranked[count // 2] + ranked[(count - 1) // 2])
    for _ in range(ROUNDS):
        gaps = forecasts - centre
        scaled = gaps / committee.scales
        weights = committee.shares / graph.apply("Sqrt", 1.0 + scaled * scaled)
        centre += ((weights * gaps).reduce("ReduceSum", 0) / weights.reduce("ReduceSum", 0))[0]
    return centre
