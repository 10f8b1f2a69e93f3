"""`crbm` trained on free runs, by PyTorch's autograd.

All that does not depend on the forecasts is taken out of the loop over steps: the fixed coordinates
are folded into the weights, and the actions' terms are one product. Two products a step remain.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from benchmarks.peers.adam import AdamTraining
from boltzdyn.models.sequence.options import FreeRunOptions

TRAINED = (
    "weights", "visible_bias", "hidden_bias", "context_visible_weights", "context_hidden_weights",
)  # fmt: skip


def free_run_loss(w: Mapping[str, Tensor], window: Tensor, inputs: Tensor, truth: Tensor) -> Tensor:
    """`window` is (cases, past values). The others are (steps, cases, columns)."""
    (size, hidden), scale, whitening = w["weights"].shape, w["frame_scale"], w["frame_whitening"]
    linear = w["frame_linear"] + scale * (whitening @ w["context_visible_weights"])
    context = torch.cat([linear, whitening @ w["context_hidden_weights"]], 1)
    bias = torch.cat([w["frame_intercept"] + scale * w["visible_bias"], w["hidden_bias"]], 1)
    of_states, of_actions = context.split([window.shape[1], inputs.shape[2]])
    down, means = scale * w["weights"].T, []
    for drive in (inputs @ of_actions + bias).unbind():
        forecast, logits = torch.addmm(drive, window, of_states).split([size, hidden], 1)
        means.append(torch.addmm(forecast, logits.sigmoid(), down))
        window = torch.cat([window[:, size:], means[-1].clamp(w["low"], w["high"])], 1)
    return (torch.stack(means) - truth).square().mean((0, 1)).log().sum() / 2


class Crbm(AdamTraining):
    """For one scaled recording, whose segments begin `stride` rows apart."""

    def __init__(
        self,
        start: Mapping[str, np.ndarray],
        states: np.ndarray,
        actions: np.ndarray,
        history: int,
        stride: int,
        options: FreeRunOptions,
        compiled: bool = False,
    ) -> None:
        firsts = np.arange(history, len(states) - options.horizon + 1, stride)
        trained = {name: start[name] for name in TRAINED}
        super().__init__(trained, firsts, options, clip=options.clip)
        self.states, self.actions = (
            torch.tensor(a, dtype=torch.float32) for a in (states, actions)
        )
        low, high = self.states.aminmax(dim=0)
        fixed = {name: torch.tensor(a) for name, a in start.items() if name.startswith("frame_")}
        self.arrays = self.weights | fixed | {"low": 2 * low - high, "high": 2 * high - low}
        self.lags, self.steps = torch.arange(-history, 0), torch.arange(options.horizon)[:, None]
        self.free_run_loss = torch.compile(free_run_loss) if compiled else free_run_loss

    def loss(self, batch: Tensor) -> Tensor:
        return self.free_run_loss(self.arrays, *self._segments(batch))

    @torch.no_grad()
    def error(self) -> float:
        """The root mean square of the free runs' errors, as a geometric mean over the columns."""
        loss = free_run_loss(self.arrays, *self._segments(torch.from_numpy(self.cases)))
        return float((loss / self.states.shape[1]).exp())

    def _segments(self, firsts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        rows = firsts + self.steps
        window = self.states[firsts[:, None] + self.lags].flatten(1)
        return window, self.actions[rows[..., None] + self.lags].flatten(2), self.states[rows]
