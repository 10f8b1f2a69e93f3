"""A committee without its filters, for linearising."""

from dataclasses import dataclass

import numpy as np

from boltzdyn.core.dynamics import Belief, Dynamics, History, Prediction
from boltzdyn.models.state_rbm.committee import Committee
from boltzdyn.models.state_rbm.member import best
from boltzdyn.models.state_rbm.records import lagged
from boltzdyn_kernels.cpu.state_space import KNEE
from boltzdyn_kernels.portable import Array


@dataclass(frozen=True)
class Coasting(Dynamics):
    """A belief holds only each member's best state, and the queue. It heeds no observation."""

    committee: Committee

    def start(self, history: History) -> Belief:
        belief = self.committee.start(history)
        parts = enumerate(self.committee.parts(belief))
        return {f"state{i}": best(own)["mean"][:, 0] for i, own in parts} | {
            "queue": belief["queue"]
        }

    def step(self, belief: Belief, inputs: Array, elapsed: Array) -> tuple[Belief, Prediction]:
        line = np.concatenate([belief["queue"], inputs[:, None]], axis=1)
        inputs, after = lagged(line, self.committee.lags)[:, -1], {"queue": line[:, 1:]}
        forecasts = []
        for number, member in enumerate(self.committee.members):
            given = np.c_[belief[f"state{number}"], inputs, np.ones(len(inputs))]
            totals = given @ member.hidden_weights.T
            hidden = (
                (totals + np.hypot(totals, 2 * KNEE)) / 2 if member.rectified else np.tanh(totals)
            )
            joint = np.c_[given, hidden] @ member.weights.T
            after[f"state{number}"], outputs = np.hsplit(joint, [member.network.order])
            forecasts.append(outputs)
        mean = self.committee.pooled(np.stack(forecasts))
        return after, Prediction(mean, 0 * mean)

    def observe(self, belief: Belief, states: Array) -> Belief:
        return belief
