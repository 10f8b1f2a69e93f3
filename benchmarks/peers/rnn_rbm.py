"""`rnn-rbm` with PyTorch's own RNN, and autograd on the contrast of free energies."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch.nn.functional import pad, softplus

from benchmarks.peers.rbm import draw
from boltzdyn.models.sequence.options import ConditionalOptions


class RnnRbm:
    """It cuts the pieces into the same segments as boltzdyn."""

    def __init__(
        self,
        start: Mapping[str, np.ndarray],
        pieces: Sequence[np.ndarray],
        options: ConditionalOptions,
    ) -> None:
        self.options, segments, scored = options, [], []
        length, burn_in = options.truncation, options.burn_in
        steps = torch.arange(burn_in + length)
        for piece in pieces:
            for first in range(0, len(piece), length):
                own = torch.tensor(piece[max(first - burn_in, 0) : first + length]).float()
                segments.append(pad(own, (0, 0, 0, len(steps) - len(own))))
                scored.append((steps >= min(first, burn_in)) & (steps < len(own)))
        self.frames, self.masks = torch.stack(segments, 1), torch.stack(scored, 1)

        self.sizes = notes, hidden = start["weights"].shape
        self.weights = torch.nn.Parameter(torch.empty(notes, hidden))
        self.memory = torch.nn.RNN(notes, len(start["memory_weights"]))
        self.biases = torch.nn.Linear(self.memory.hidden_size, notes + hidden)
        self.memory.bias_hh_l0.requires_grad_(False).zero_()  # one bias is enough
        for name, view in self._views().items():
            view[...] = start[name]
        every = self.weights, *self.memory.parameters(), *self.biases.parameters()
        self.trained = [parameter for parameter in every if parameter.requires_grad]
        self.optimiser = torch.optim.Adam(
            self.trained, options.learning_rate, betas=(0.9, 0.99), fused=True
        )

    def run_epoch(self, epoch: int) -> None:
        weights = self.weights
        for columns in torch.randperm(self.frames.shape[1]).split(self.options.batch_size):
            batch, mask = self.frames[:, columns], self.masks[:, columns]
            before = pad(self.memory(batch[:-1])[0], (0, 0, 0, 0, 1, 0))
            below, above = self.biases(before[mask]).split(self.sizes, 1)
            samples = states = batch[mask]
            with torch.no_grad():
                for _ in range(self.options.k):
                    hidden = draw(torch.addmm(above, samples, weights).sigmoid_())
                    samples = draw(torch.addmm(below, hidden, weights.T).sigmoid_())
            data, model = (
                -(v * below).sum() - softplus(torch.addmm(above, v, weights)).sum()
                for v in (states, samples)
            )
            self.optimiser.zero_grad()
            ((data - model) / len(samples)).backward()
            torch.nn.utils.clip_grad_norm_(self.trained, self.options.clip, foreach=True)
            self.optimiser.step()

    def parameters(self) -> dict[str, np.ndarray]:
        return {name: view.copy() for name, view in self._views().items()}

    def _views(self) -> dict[str, np.ndarray]:
        """Its arrays under boltzdyn's names."""
        notes, memory = self.sizes[0], self.memory
        drivers, biases = self.biases.weight.T, self.biases.bias[None]
        tensors = {
            "weights": self.weights,
            "visible_bias": biases[:, :notes],
            "hidden_bias": biases[:, notes:],
            "memory_visible_weights": drivers[:, :notes],
            "memory_hidden_weights": drivers[:, notes:],
            "memory_input_weights": memory.weight_ih_l0.T,
            "memory_weights": memory.weight_hh_l0.T,
            "memory_bias": memory.bias_ih_l0[None],
        }
        return {name: tensor.detach().numpy() for name, tensor in tensors.items()}
