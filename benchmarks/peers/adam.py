"""Training by PyTorch's autograd and fused AdamW, with boltzdyn's batches and schedule."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from boltzdyn.options import TrainingOptions
from boltzdyn.training.optimiser import ADAM_MOMENTUM, WARM_UP
from boltzdyn.training.rule import BATCH_ORDER, host_random
from boltzdyn_kernels.updates import SECOND_DECAY


class AdamTraining(ABC):
    """`cases` are shuffled in each epoch. `rate_scales` are shares of the learning rate."""

    def __init__(
        self,
        start: Mapping[str, np.ndarray],
        cases: np.ndarray,
        options: TrainingOptions,
        rate_scales: Mapping[str, float] | None = None,
        clip: float = 0.0,
    ) -> None:
        self.cases, self.options, self.clip = cases, options, clip
        self.weights = {n: torch.tensor(a, requires_grad=True) for n, a in start.items()}
        alike: dict[tuple[float, float], list[Tensor]] = {}
        for name, weights in self.weights.items():
            rate = options.learning_rate * (rate_scales or {}).get(name, 1.0)
            cost = 0.0 if name.endswith("bias") else options.weight_cost
            alike.setdefault((rate, cost), []).append(weights)
        groups = [{"params": own, "lr": r, "weight_decay": c} for (r, c), own in alike.items()]
        betas = ADAM_MOMENTUM, float(SECOND_DECAY)
        self.optimiser = torch.optim.AdamW(groups, betas=betas, fused=True)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(self.optimiser, self._cosine)

    @abstractmethod
    def loss(self, batch: Tensor) -> Tensor:
        """The mean over some cases."""

    def run_epoch(self, epoch: int) -> None:
        order = host_random(self.options.seed, BATCH_ORDER, epoch - 1).permutation(self.cases)
        for batch in torch.from_numpy(order).split(self.options.batch_size):
            self.optimiser.zero_grad()
            self.loss(batch).backward()
            if self.clip:
                torch.nn.utils.clip_grad_norm_(self.weights.values(), self.clip, foreach=True)
            self.optimiser.step()
            self.schedule.step()

    def parameters(self) -> dict[str, np.ndarray]:
        return {name: values.detach().numpy().copy() for name, values in self.weights.items()}

    def _cosine(self, step: int) -> float:
        steps = self.options.epochs * -(-len(self.cases) // self.options.batch_size)
        if (done := (step + 0.5) / steps) < WARM_UP:
            return done / WARM_UP
        return (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2
