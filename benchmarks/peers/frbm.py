"""The fRBM's contrastive rules in PyTorch: float32, gradients by hand, the context projected once.

It pools statistics as boltzdyn does, gets the same pixels, and updates its weights in place
inside the products that form their gradients.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from benchmarks.work import Work
from boltzdyn.models.transition.energy import transition_parameters
from boltzdyn.models.transition.options import FrbmOptions
from boltzdyn.training.rule import BATCH_ORDER, INITIAL_WEIGHTS, host_random


def draw_binary(probabilities: Tensor) -> Tensor:
    return (torch.rand_like(probabilities) < probabilities).float()


def add_noise(mean: Tensor) -> Tensor:
    return mean + torch.randn_like(mean)


class Frbm:
    """SMcCD in the shared reading at k = 1, or CD-k."""

    def __init__(self, work: Work, device: str = "cpu", compiled: bool = False) -> None:
        self.work, self.options = work, work.options
        states, actions = work.data()
        self.states, self.actions = (
            torch.tensor(np.concatenate(list(part)), dtype=torch.float32, device=device)
            for part in (states, actions)
        )
        steps = np.arange(len(self.states)) % len(states.pieces[0])
        self.positions = np.flatnonzero(steps >= work.history)
        self.lags = torch.arange(-work.history, 0, device=device)
        sizes = FrbmOptions(history=work.history), self.options, self.states.shape[1], 1
        parameters, random = transition_parameters(*sizes), host_random(0, INITIAL_WEIGHTS)
        self.weights = {
            n: torch.tensor(p.initial(random), device=device) for n, p in parameters.items()
        }
        self.norms = {
            name: torch.tensor(
                np.broadcast_to(p.norms, p.shape[1])[: p.normalised], device=device
            ).float()
            for name, p in parameters.items()
            if p.normalised
        }
        self.draw_binary: Callable[[Tensor], Tensor] = draw_binary
        self.add_noise: Callable[[Tensor], Tensor] = add_noise
        self.step = torch.compile(self.eager_step) if compiled else self.eager_step

    def run_epoch(self, epoch: int) -> None:
        order = host_random(0, BATCH_ORDER, epoch - 1).permutation(self.positions)
        with torch.no_grad():
            for batch in torch.tensor(order, device=self.states.device).split(self.work.batch_size):
                self.step(batch)
        if self.states.is_cuda:
            torch.cuda.synchronize()

    def parameters(self) -> dict[str, np.ndarray]:
        return {name: values.cpu().numpy().copy() for name, values in self.weights.items()}

    def eager_step(self, positions: Tensor) -> None:
        w, options, cases = self.weights, self.options, len(positions)
        rows = (positions[:, None] + self.lags).ravel()
        past = self.states.index_select(0, rows).view(cases, -1)
        action = self.actions.index_select(0, rows).view(cases, -1)
        state = self.states.index_select(0, positions)
        wa, ha = w["action_weights"], w["action_hidden_weights"]
        ws, hs = w["state_weights"], w["state_hidden_weights"]
        gate_a, gate_s, bias = (past @ w["context_weights"]).split(
            [wa.shape[1], ws.shape[1], len(ha)], 1
        )
        bias = bias + w["hidden_bias"]

        def draw_action(hidden: Tensor) -> Tensor:
            mean = torch.addmm(w["action_bias"], gate_a * (hidden @ ha), wa[-1:].T)
            return torch.cat([action[:, :-1], self.add_noise(mean)], 1)

        def draw_state(hidden: Tensor) -> Tensor:
            return self.add_noise(torch.addmm(w["state_bias"], gate_s * (hidden @ hs), ws.T))

        def probabilities(action_factors: Tensor | None, state_factors: Tensor | None) -> Tensor:
            total = bias
            if action_factors is not None:
                total = torch.addmm(total, gate_a * action_factors, ha.T)
            if state_factors is not None:
                total = torch.addmm(total, gate_s * state_factors, hs.T)
            return total.sigmoid()

        data_a, data_s = action @ wa, state @ ws
        if self.work.rule == "smccd":
            for_state = probabilities(data_a, None)
            new_state = draw_state(self.draw_binary(for_state))
            blank = action[:, :-1] @ wa[:-1] if self.work.history > 1 else None
            for_action = probabilities(blank, data_s)
            new_action = draw_action(self.draw_binary(for_action))
            new_a, new_s = new_action @ wa, new_state @ ws
            pull = options.sparsity_cost * (0.5 - (for_state + for_action).mean(0) / 2)
            hiddens_a, hiddens_s = (for_action + pull, -for_action), (for_state + pull, -for_state)
            bias_gradient = pull.expand(cases, -1)
        else:
            positive = negative = probabilities(data_a, data_s)
            for _ in range(options.k):
                hidden = self.draw_binary(negative)
                new_action, new_state = draw_action(hidden), draw_state(hidden)
                new_a, new_s = new_action @ wa, new_state @ ws
                negative = probabilities(new_a, new_s)
            positive = positive + options.sparsity_cost * (0.5 - positive.mean(0))
            hiddens_a = hiddens_s = positive, -negative
            bias_gradient = positive - negative

        rate = options.learning_rate / cases
        step = {"beta": 1 - options.learning_rate * options.weight_cost, "alpha": rate}
        gradients = []
        for visible, hidden_weights, gate, values, factors, hiddens in (
            (wa, ha, gate_a, (action, new_action), (data_a, new_a), hiddens_a),
            (ws, hs, gate_s, (state, new_state), (data_s, new_s), hiddens_s),
        ):
            both, stacked = torch.cat(hiddens), torch.stack(factors)
            feedback = (both @ hidden_weights).view_as(stacked)
            gradients.append((stacked * feedback).sum(0))
            visible.addmm_(torch.cat(values).T, (gate * feedback).flatten(0, 1), **step)
            hidden_weights.addmm_(both.T, (gate * stacked).flatten(0, 1), **step)
        w["context_weights"].addmm_(past.T, torch.cat([*gradients, bias_gradient], 1), **step)
        w["hidden_bias"].add_(bias_gradient.sum(0), alpha=rate)
        w["action_bias"].add_((action - new_action)[:, -1].sum(), alpha=rate)
        w["state_bias"].add_((state - new_state).sum(0), alpha=rate)
        for name, norms in self.norms.items():
            columns = w[name][:, : len(norms)]
            columns.mul_(norms * columns.square().sum(0).rsqrt())
