"""Levenberg-Marquardt as a phase of training: one step of each network is an epoch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from boltzdyn.models.state_rbm import host
from boltzdyn.models.state_rbm.learner import Learner
from boltzdyn.models.state_rbm.levenberg import fitted_starts, root_mean_squares
from boltzdyn.models.state_rbm.network import Network
from boltzdyn.models.state_rbm.options import MarquardtOptions
from boltzdyn.models.state_rbm.records import Records
from boltzdyn.storage import Groups
from boltzdyn.training.loop import Numbers, Phase
from boltzdyn_kernels.portable import Array

NAMES = "hidden_weights", "weights", "gain"


def parameters_of(networks: Sequence[Network]) -> dict[str, Array]:
    return {f"{n}{i}": getattr(own, n).copy() for i, own in enumerate(networks) for n in NAMES}


def networks_of(arrays: Mapping[str, Array], like: Sequence[Network]) -> list[Network]:
    """With the kinds of units that those others have."""
    return [
        replace(own, **{name: np.array(arrays[f"{name}{i}"], float) for name in NAMES})  # type: ignore[arg-type]
        for i, own in enumerate(like)
    ]


class Marquardt(Phase):
    """`watched` holds the validation or monitored records, by the name of their score."""

    def __init__(
        self, learners: Sequence[Learner], options: MarquardtOptions, watched: Mapping[str, Records]
    ) -> None:
        self.backend, self.epochs, self.patience = host.backend(), options.epochs, options.patience
        self.learners, self.watched, self.rows = learners, watched, options.rows
        self.optimisers = [learner.optimiser() for learner in learners]
        self.settled = np.zeros(len(learners), bool)

    def run_epoch(self, epoch: int) -> None:
        for index in np.flatnonzero(~self.settled):
            self.settled[index] = not self.optimisers[index].step()

    def review(self, epoch: int) -> tuple[Numbers, float | None]:
        errors = [root_mean_squares(own.run.errors, own.segments) for own in self.optimisers]
        numbers = {"training_error": float(np.mean(errors))}
        numbers |= {name: self._error(records) for name, records in self.watched.items()}
        return numbers, numbers.get("validation_score")

    def parameters(self) -> dict[str, Array]:
        return parameters_of(self._networks)

    def snapshot(self) -> Groups:
        starts = {str(index): own.starts for index, own in enumerate(self.optimisers)}
        dampings = np.array([own.damping for own in self.optimisers], float)
        return {"starts": starts, "steps": {"damping": dampings, "settled": 1.0 * self.settled}}

    def restore(self, groups: Groups, epoch: int) -> None:
        self.settled = groups["steps"]["settled"] > 0
        for index, network in enumerate(networks_of(groups["weights"], self._networks)):
            own = self.optimisers[index]
            own.network, own.starts = network, np.array(groups["starts"][str(index)])
            own.run = network.run(own.segments, own.starts)
            own.damping = float(groups["steps"]["damping"][index])

    def result(self, arrays: Mapping[str, Array]) -> list[Learner]:
        """At those parameters, which need not be the last."""
        found = []
        for learner, own, best in zip(
            self.learners, self.optimisers, networks_of(arrays, self._networks), strict=True
        ):
            last = learner.after(own)
            is_last = np.array_equal(best.flat, last.network.flat)
            again = best, last.objective, last.segments, last.guesses
            found.append(last if is_last else Learner.of(*again))
        return found

    @property
    def _networks(self) -> list[Network]:
        return [own.network for own in self.optimisers]

    def _error(self, records: Records) -> float:
        errors = []
        for learner, own in zip(self.learners, self.optimisers, strict=True):
            horizon = learner.objective.horizon
            segments = records.segments(horizon * (horizon > 1), self.rows)
            starts = fitted_starts(own.network, segments, learner.guesses)
            errors.append(root_mean_squares(own.network.run(segments, starts).errors, segments))
        return float(np.mean(errors))
