"""Score one run, a shard at a time."""

from dataclasses import asdict
from typing import Any

import numpy as np

from boltzdyn import registry, storage
from boltzdyn.core.loading import load
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation import metrics
from boltzdyn.evaluation.scores import Scores
from boltzdyn.models.sequence.model import SequenceModel
from boltzdyn.models.transition.entries import GIBBS
from boltzdyn.models.transition.model import TransitionModel
from boltzdyn.studies.stages.shards import Shards
from boltzdyn.studies.stages.task import Task

FREE_RUN_SAMPLES = 8
NOISE = 1.0  # on the frames to be denoised, in standardised units
DENOISED_EXAMPLES = 8
NEIGHBOUR_STRIDE = 3  # every so many transitions enter the comparison of novelty scores


def run(task: Task) -> None:
    model = load(task.inputs["model"][0], device=task.device, threads=task.threads)
    assert isinstance(model, TransitionModel | SequenceModel)
    scores = Scores()
    scores.add("", "parameters", sum(array.size for array in model.parameters.values()))
    if storage.read_json(task.inputs["training"][0], "training")["status"] == "ok":
        for split in ("validation", "test"):
            if split in task.inputs:
                SplitEvaluation(task, model, split, scores).run()
        task.used_device, task.threads = model.computed_on
    scores.write(task.folder, model.curves)


class SplitEvaluation:
    """One model on one split. `cases` gathers arrays of shape (trajectories, steps, …)."""

    def __init__(
        self, task: Task, model: TransitionModel | SequenceModel, split: str, scores: Scores
    ) -> None:
        self.task, self.model, self.split, self.scores = task, model, split, scores
        self.given = task.parameters
        self.reconstructs = registry.find_rule(self.given["rule"], model.name).needs == GIBBS
        self.cases: dict[str, list[np.ndarray]] = {}

    def run(self) -> None:
        paths = self.task.inputs[self.split]
        familiar = None
        if self.given["leave_out"]:
            seen = self._read(self.task.inputs["train"]).trajectories(self.given["leave_out"])
            familiar = np.concatenate(seen.states)
        for index, path in enumerate(paths):
            shard = self._read([path])
            examples = self._one_step(shard) | self._free_run(shard) | self._denoise(shard)
            if familiar is not None:
                self._novelty(shard, familiar)
            if index == len(paths) // 2:  # starts near the top, so it swings through all angles
                self.scores.arrays |= {f"examples/{name}": a for name, a in examples.items()}
        cases = {name: np.concatenate(parts) for name, parts in self.cases.items()}
        self.scores.summarise(self.split, cases)

    def _read(self, paths: Any) -> Shards:
        return Shards.read(paths, self.given["lead_in"], asdict(self.model.options))

    def _keep(self, **arrays: np.ndarray) -> None:
        for name, array in arrays.items():
            self.cases.setdefault(name, []).append(array)

    def _one_step(self, shard: Shards) -> dict[str, np.ndarray]:
        data, delay = shard.trajectories(), self.model.options.input_delay
        after, before = slice(shard.warmup, None), slice(shard.warmup - delay, -delay or None)
        states, actions = np.array(data.states)[:, after], np.array(data.actions)[:, before]
        predicted, inferred = (
            self.model.predict(data, adaptive=False),
            self.model.infer_actions(data),
        )
        frames, torques = np.array(predicted.mean)[:, after], np.array(inferred.mean)[:, before]
        low, high = (
            np.stack([np.array(inferred.quantile(q))[:, before] for q in side], axis=-1)
            for side in ((1 - metrics.COVERAGES) / 2, (1 + metrics.COVERAGES) / 2)
        )
        self._keep(
            state_sse=metrics.sse(frames, states),
            action_sse=metrics.sse(torques, actions),
            state_variance=metrics.sse(np.array(predicted.std)[:, after], 0),
            log_likelihood=np.array(self.model.log_likelihood(data, method="forecast").values)[
                :, after
            ],
            covered=((low <= actions[..., None]) & (actions[..., None] <= high)).mean(axis=2),
            interval_score=metrics.interval_score(
                low[..., metrics.NINETY], high[..., metrics.NINETY], actions, 0.9
            ),
        )
        if self.reconstructs:
            echo = np.array(self.model.reconstruct(data, "state"))[:, after]
            self._keep(state_reconstruction_sse=metrics.sse(echo, states))
            echo = np.array(self.model.reconstruct(data, "action"))[:, before]
            self._keep(action_reconstruction_sse=metrics.sse(echo, actions))
        return {
            "true_frames": shard.pictures(states[0]),
            "predicted_frames": shard.pictures(frames[0, :20]),
            "true_actions": actions[0, :, 0],
            "inferred_actions": torques[0, :, 0],
        }

    def _free_run(self, shard: Shards) -> dict[str, np.ndarray]:
        if not self.given["free_run_steps"]:
            return {}
        end = shard.warmup + self.given["free_run_steps"]
        states, actions = np.array(shard.states)[:, :end], np.array(shard.actions)[:, :end]
        forecast = self.model.simulate(
            Trajectories(states, actions), shard.warmup, FREE_RUN_SAMPLES
        )
        frames, spreads = (
            np.array(part)[:, shard.warmup :] for part in (forecast.mean, forecast.std)
        )
        self._keep(
            free_run_sse=metrics.sse(frames, states[:, shard.warmup :]),
            free_run_variance=metrics.sse(spreads, 0),
        )
        return {"free_run_frames": shard.pictures(frames[0])}

    def _denoise(self, shard: Shards) -> dict[str, np.ndarray]:
        """Reconstruct each trajectory's last frame from a noisy copy, given a clean history."""
        if not self.reconstructs:
            return {}
        rows = slice(-shard.warmup - 1, None)
        states, actions = np.array(shard.states)[:, rows], np.array(shard.actions)[:, rows]
        clean = states[:, -1].copy()
        states[:, -1] += np.random.Generator(np.random.Philox(0)).normal(0, NOISE, clean.shape)
        denoised = np.array(self.model.reconstruct(Trajectories(states, np.nan_to_num(actions))))[
            :, -1
        ]
        self._keep(denoising_sse=metrics.sse(denoised, clean)[:, None])
        self._keep(noise_sse=metrics.sse(states[:, -1], clean)[:, None])
        shown = {"clean": clean, "noisy": states[:, -1], "denoised": denoised}
        return {
            f"{name}_frames": shard.pictures(a[:DENOISED_EXAMPLES]) for name, a in shown.items()
        }

    def _novelty(self, shard: Shards, familiar: np.ndarray) -> None:
        """A transition is new if it starts in the left-out range, old if it never touches it."""
        inside, newest = shard.inside(self.given["leave_out"]), slice(shard.warmup - 1, -1)
        windows = np.lib.stride_tricks.sliding_window_view(inside, shard.warmup + 1, axis=1)
        frames = np.array(shard.states)[:, newest][:, ::NEIGHBOUR_STRIDE]
        distances = metrics.nearest_distances(frames.reshape(-1, frames.shape[2]), familiar)
        self._keep(
            is_new=inside[:, newest][:, ::NEIGHBOUR_STRIDE],
            is_old=~np.asarray(windows.any(axis=2))[:, ::NEIGHBOUR_STRIDE],
            angle=np.array(shard.angles)[:, newest][:, ::NEIGHBOUR_STRIDE],
            own_novelty=self.cases["state_variance"][-1][:, ::NEIGHBOUR_STRIDE],
            neighbour_novelty=distances.reshape(frames.shape[:2]),
        )
