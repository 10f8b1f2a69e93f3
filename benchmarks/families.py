"""One side of a race in the review's families: `python -m benchmarks.families RACE SIDE THREADS`.

Each line of input trains one first epoch from scratch, and is answered with its seconds. At the end
comes the error of a mean-field reconstruction, by which the sides are held to the same work.
"""

import json
import sys
import time
import warnings
from pathlib import PurePath
from typing import Any

import numpy as np
from scipy.special import expit

import boltzdyn as bd
from boltzdyn import registry
from boltzdyn.data.public.fetch import fetch

HIDDEN, BATCH, RATE = 500, 100, 0.05
MUSIC = {"hidden": 150, "memory": 100, "history": 0}
SEGMENTS, STEPS, BURN_IN, K, MUSIC_RATE = 16, 32, 8, 15, 3e-3

Outcome = tuple[float, float]  # seconds, error


def public(name: str) -> list[Any]:
    entry = registry.find(registry.DatasetEntry, name)
    files = {PurePath(file).name: fetch(file, **source) for file, source in entry.files.items()}
    return entry.implementation()(files)


def echo_error(data: np.ndarray, weights: Any, visible: Any, hidden: Any) -> float:
    echo = expit(expit(data @ weights + hidden) @ weights.T + visible)
    return float(np.sum((echo - data) ** 2, axis=1).mean())


def pcd_boltzdyn(data: np.ndarray, threads: int) -> Outcome:
    model = bd.create("rbm", hidden=HIDDEN, centring=False, threads=threads)
    plain = {"optimiser": "sgd", "schedule": "constant", "weight_cost": 0, "progress": False}
    found = model.fit(data, "pcd", epochs=1, learning_rate=RATE, **plain).parameters
    parts = (found[name] for name in ("weights", "visible_bias", "hidden_bias"))
    return model.seconds, echo_error(data[:1000], *parts)


def pcd_scikit_learn(data: np.ndarray, threads: int) -> Outcome:
    from sklearn.neural_network import BernoulliRBM
    from threadpoolctl import threadpool_limits

    model = BernoulliRBM(HIDDEN, learning_rate=RATE, batch_size=BATCH, n_iter=1, random_state=0)
    with threadpool_limits(threads):
        began = time.perf_counter()
        model.fit(data)
        seconds = time.perf_counter() - began
    parts = model.components_.T, model.intercept_visible_, model.intercept_hidden_
    return seconds, echo_error(data[:1000], *parts)


def pcd_pytorch(data: np.ndarray, threads: int) -> Outcome:
    import torch

    torch.set_num_threads(threads)
    cases, weights = torch.from_numpy(data), 0.02 * torch.randn(data.shape[1], HIDDEN)
    visible, hidden = torch.logit(cases.mean(0), 1e-3), torch.zeros(HIDDEN)
    chain, began = torch.zeros(BATCH, HIDDEN), time.perf_counter()
    for rows in torch.randperm(len(cases)).split(BATCH):
        batch = cases[rows]
        positive = torch.addmm(hidden, batch, weights).sigmoid_()
        dream = torch.addmm(visible, chain, weights.T).sigmoid_().bernoulli()
        negative = torch.addmm(hidden, dream, weights).sigmoid_()
        weights.addmm_(batch.T, positive, alpha=RATE / BATCH)
        weights.addmm_(dream.T, negative, alpha=-RATE / BATCH)
        visible += RATE * (batch - dream).mean(0)
        hidden += RATE * (positive - negative).mean(0)
        chain = negative.bernoulli()
    seconds = time.perf_counter() - began
    return seconds, echo_error(data[:1000], weights.numpy(), visible.numpy(), hidden.numpy())


def music_boltzdyn(data: bd.Trajectories, threads: int) -> Outcome:
    model = bd.create("rnn-rbm", threads=threads, **MUSIC)
    cutting = {"batch_size": SEGMENTS, "truncation": STEPS, "burn_in": BURN_IN}
    plain = {"schedule": "constant", "weight_cost": 0, "progress": False}
    found = model.fit(data, epochs=1, k=K, learning_rate=MUSIC_RATE, **cutting, **plain).parameters
    parts = (found[name] for name in ("weights", "visible_bias", "hidden_bias"))
    return model.seconds, echo_error(np.concatenate(data.states[:20]), *parts)


def music_pytorch(data: bd.Trajectories, threads: int) -> Outcome:
    """The same stretches, with PyTorch's own RNN, and autograd on the contrast of free energies."""
    import torch
    from torch.nn.functional import pad, softplus

    torch.set_num_threads(threads)
    rolls, stretches, scored = [torch.from_numpy(piece) for piece in data.states], [], []
    for roll in rolls:
        for start in range(0, len(roll), STEPS):
            own = roll[max(start - BURN_IN, 0) : start + STEPS]
            stretches.append(pad(own, (0, 0, 0, BURN_IN + STEPS - len(own))))
            steps = torch.arange(BURN_IN + STEPS)
            scored.append((steps >= min(start, BURN_IN)) & (steps < len(own)))
    frames, masks = torch.stack(stretches, 1), torch.stack(scored, 1)
    notes, hidden = frames.shape[2], MUSIC["hidden"]
    memory = torch.nn.RNN(notes, MUSIC["memory"])
    biases = torch.nn.Linear(MUSIC["memory"], notes + hidden)
    with torch.no_grad():
        biases.bias[:notes], biases.bias[notes:] = torch.logit(torch.cat(rolls).mean(0), 1e-3), 0
    weights = (0.05 * torch.randn(notes, hidden)).requires_grad_()
    trained = [weights, *memory.parameters(), *biases.parameters()]
    optimiser, began = torch.optim.Adam(trained, MUSIC_RATE, fused=True), time.perf_counter()
    for columns in torch.randperm(frames.shape[1]).split(SEGMENTS):
        batch, mask = frames[:, columns], masks[:, columns]
        before = pad(memory(batch)[0][:-1], (0, 0, 0, 0, 1, 0))
        below, above = biases(before[mask]).split([notes, hidden], 1)
        with torch.no_grad():
            dream = batch[mask]
            for _ in range(K):
                drawn = torch.addmm(above, dream, weights).sigmoid_().bernoulli()
                dream = torch.addmm(below, drawn, weights.T).sigmoid_().bernoulli()
        gains = [
            (v * below).sum() + softplus(v @ weights + above).sum() for v in (batch[mask], dream)
        ]
        optimiser.zero_grad()
        ((gains[1] - gains[0]) / len(dream)).backward()
        torch.nn.utils.clip_grad_norm_(trained, 10)
        optimiser.step()
    seconds = time.perf_counter() - began
    parts = (part.detach().numpy() for part in (weights, *biases.bias.split([notes, hidden])))
    return seconds, echo_error(np.concatenate(data.states[:20]), *parts)


def main() -> None:
    race, side, threads = sys.argv[1:]
    warnings.simplefilter("ignore")
    if race == "pcd-epoch":
        data: Any = np.concatenate([split.data.states[0] for split in public("mnist")[:2]])
        sides = {"boltzdyn": pcd_boltzdyn, "pytorch": pcd_pytorch, "scikit-learn": pcd_scikit_learn}
    else:
        data = public("chorales")[0].data
        sides = {"boltzdyn": music_boltzdyn, "pytorch": music_pytorch}
    for _ in sys.stdin:
        seconds, error = sides[side](data, int(threads))
        print(seconds, flush=True)
    print(json.dumps({"error": error}))


if __name__ == "__main__":
    main()
