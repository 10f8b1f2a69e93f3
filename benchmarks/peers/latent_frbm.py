"""`latent-frbm` under the rule `prediction-error`, in PyTorch."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from benchmarks.peers.adam import AdamTraining
from boltzdyn.data.scaling import Scaled
from boltzdyn.models.transition.codec import OFF, SPAN
from boltzdyn.models.transition.options import PredictionErrorOptions
from boltzdyn.models.transition.prediction_error import SMALLEST_VARIANCE, VARIANCE_MEMORY


def squared_errors(
    w: Mapping[str, Tensor], frames: Tensor, target: Tensor, actions: Tensor
) -> tuple[Tensor, Tensor]:
    """Of the state and the action. `frames` holds the past ones of all cases, then `target`."""
    cases, history = actions.shape
    codes = OFF + SPAN * torch.addmm(w["code_bias"], frames, w["encoder_weights"]).sigmoid()
    past, following = codes.split([cases * history, cases])
    wa, ha = w["action_weights"], w["action_hidden_weights"]
    ws, hs = w["state_weights"], w["state_hidden_weights"]
    context = past.view(cases, -1) @ w["context_weights"]
    gate_a, gate_s, bias = context.split([wa.shape[1], ws.shape[1], len(ha)], 1)
    bias = bias + w["hidden_bias"]

    hidden = torch.addmm(bias, gate_a * (actions @ wa), ha.T).sigmoid() - 0.5
    inputs = torch.addmm(w["state_bias"], gate_s * (hidden @ hs), ws.T)
    code = OFF + SPAN * (SPAN * inputs + w["code_bias"]).sigmoid()
    state = torch.addmm(w["frame_bias"], code, w["decoder_weights"])

    total = torch.addmm(bias, gate_a * (actions[:, :-1] @ wa[:-1]), ha.T)
    hidden = torch.addmm(total, gate_s * (following @ ws), hs.T).sigmoid() - 0.5
    action = torch.addmm(w["action_bias"], gate_a * (hidden @ ha), wa[-1:].T)
    squares = torch.nn.functional.mse_loss
    return squares(state, target, reduction="sum"), squares(
        action, actions[:, -1:], reduction="sum"
    )


class LatentFrbm(AdamTraining):
    """For trajectories of one length, and one action."""

    def __init__(
        self,
        start: Mapping[str, np.ndarray],
        states: Scaled,
        actions: Scaled,
        history: int,
        options: PredictionErrorOptions,
        compiled: bool = False,
    ) -> None:
        self.states, self.actions = (
            torch.from_numpy(np.concatenate(list(part), dtype=np.float32))
            for part in (states, actions)
        )
        steps = np.arange(len(self.states)) % len(states.pieces[0])
        factors = "action_weights", "action_hidden_weights", "state_weights", "state_hidden_weights"
        scales = {"encoder_weights": 0.27, "context_weights": 0.67 / history, "state_bias": 0.17}
        scales |= dict.fromkeys(factors, 0.67)
        super().__init__(start, np.flatnonzero(steps >= history), options, scales)
        variances = states.scaler.total_variance / actions.scaler.total_variance
        self.action_weight = options.action_weight * variances
        self.lags, self.variance = torch.arange(-history, 0), torch.ones(())
        self.squared_errors = torch.compile(squared_errors) if compiled else squared_errors

    def loss(self, batch: Tensor) -> Tensor:
        rows = (batch[:, None] + self.lags).ravel()
        frames = self.states.index_select(0, torch.cat([rows, batch]))
        actions = self.actions.index_select(0, rows).view(len(batch), -1)
        target = frames[len(rows) :]
        state, action = self.squared_errors(self.weights, frames, target, actions)
        squares = state + self.action_weight * action
        variance = squares.detach() / target.numel() + SMALLEST_VARIANCE
        self.variance = variance.lerp(self.variance, VARIANCE_MEMORY)
        return squares / (2 * len(batch) * self.variance)
