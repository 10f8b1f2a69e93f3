"""An RBM trained by PCD-1 and plain SGD, in PyTorch, with updates inside the products."""

import numpy as np
import torch
from torch import Tensor


def draw(probabilities: Tensor) -> Tensor:
    """Faster on a CPU than `bernoulli`."""
    return torch.rand_like(probabilities).lt_(probabilities)


class Rbm:
    def __init__(self, cases: np.ndarray, hidden: int, batch_size: int, rate: float) -> None:
        self.cases, self.batch_size, self.rate = torch.from_numpy(cases), batch_size, rate
        self.weights = 0.02 * torch.randn(cases.shape[1], hidden)
        self.visible_bias = torch.logit(self.cases.mean(0), 1e-3)
        self.hidden_bias, self.chains = torch.zeros(hidden), torch.zeros(batch_size, hidden)

    def run_epoch(self, epoch: int) -> None:
        weights, visible, hidden, rate = (
            self.weights,
            self.visible_bias,
            self.hidden_bias,
            self.rate,
        )
        for rows in torch.randperm(len(self.cases)).split(self.batch_size):
            batch = self.cases.index_select(0, rows)
            positive = torch.addmm(hidden, batch, weights).sigmoid_()
            samples = draw(torch.addmm(visible, self.chains, weights.T).sigmoid_())
            negative = torch.addmm(hidden, samples, weights).sigmoid_()
            weights.addmm_(batch.T, positive, alpha=rate / len(batch))
            weights.addmm_(samples.T, negative, alpha=-rate / len(samples))
            visible.add_(batch.mean(0) - samples.mean(0), alpha=rate)
            hidden.add_(positive.mean(0) - negative.mean(0), alpha=rate)
            self.chains = draw(negative)

    def parameters(self) -> dict[str, np.ndarray]:
        names = "weights", "visible_bias", "hidden_bias"
        return {name: getattr(self, name).numpy().copy() for name in names}
