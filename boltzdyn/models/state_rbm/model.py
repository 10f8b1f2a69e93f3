"""The state RBM: a conditional RBM whose context z = [x, u, 1] holds a learned state x.

Binary hidden units of ±1 have the energy −hᵀWz, and so the mean tanh(Wz). The next state and the
outputs v = [x′, y] are Gaussian about Lz + Vh. Only this mean field is run; nothing is sampled.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from boltzdyn.core.dynamics import Prediction
from boltzdyn.core.ensemble import Sampling
from boltzdyn.core.model import TrainingSets, capability
from boltzdyn.core.motion import MotionModel
from boltzdyn.data.excerpts import spread_excerpts
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn.models.state_rbm import host, inverse, noise
from boltzdyn.models.state_rbm.coasting import Coasting
from boltzdyn.models.state_rbm.committee import Committee
from boltzdyn.models.state_rbm.exported import ExportedStep
from boltzdyn.models.state_rbm.learner import Learner, Objective
from boltzdyn.models.state_rbm.member import Member
from boltzdyn.models.state_rbm.network import Network
from boltzdyn.models.state_rbm.phase import networks_of, parameters_of
from boltzdyn.models.state_rbm.records import Records, lagged
from boltzdyn.models.state_rbm.subspace import Subspace
from boltzdyn.storage import Groups, check_shapes
from boltzdyn.training.phases import Training, fingerprint
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

MOST_COLUMNS, MOST_WEIGHTS, MOST_DERIVATIVES = 64, 4000, 2**25
LONGEST_LEAD = 6  # rows that it insists on to find its state; more do better
FIRST_RUN, FIRST_STEPS = 30, 10
SAMPLES, SAMPLE_ROWS = 6, 400
WARM_DAMPING = 1e5  # so that a warm start's first steps are small


@dataclass(frozen=True)
class Trained:
    """A network as it was trained, and the member that was made of it."""

    network: Network
    objective: Objective
    member: Member


class StateRbm(MotionModel):
    """`fit` trains one network. `boltzdyn.identify` may gather several, whose forecasts are pooled.

    It computes in float64 on one CPU core, whatever its device.
    """

    _trained: Sequence[Trained] = ()
    _pooling: Mapping[str, Array] = {}
    _is_given = False
    _is_linear = True  # far out, its hidden units are constant
    _burn_in = 20

    @property
    def min_warmup(self) -> int:
        lead = min(-(-self.options.order // self.schema.size), LONGEST_LEAD)
        return int(max(lead, self.options.input_delay + max(self.options.lags, default=0)))

    @property
    def committee(self) -> Committee:
        """Its members, in the model's units."""
        pooling, members = self._pooling, [own.member for own in self._trained]
        delays = self._lags, self.options.input_delay
        return Committee(
            members, pooling["shares"], pooling["scales"], *delays, pooling.get("rails")
        )

    def gather(
        self, data: Trajectories, trained: Sequence[Trained], pooling: Mapping[str, Array]
    ) -> Self:
        """Take on networks that were trained elsewhere, in the units that `fit` gives this data.

        `pooling` holds the committee's `shares`, `scales` and perhaps `rails`.
        """
        self._trained, self._is_given = trained, True
        self._pooling = pooling
        try:
            # Few rows will do, as the search knows better calibrations than one on these.
            lead = LONGEST_LEAD + self.options.input_delay + max(self.options.lags, default=0)
            some = spread_excerpts(data, lead, SAMPLE_ROWS, SAMPLES)
            return self.fit(data, validation=some or data, progress=False)
        finally:
            self._is_given = False

    @capability
    def fill(self, data: Trajectories, *, seed: int = 0) -> list[Array]:
        """Fill in missing states from the rows on both sides.

        Args:
            data: the trajectories, with NaN for what is missing.
            seed: unused, as nothing is drawn.

        Returns:
            The states, with each missing value's mean in its place.

        Example:
            >>> wave = np.sin(np.arange(200) / 9)
            >>> model = bd.create("state-space", order=2).fit(bd.Trajectories([wave]))
            >>> gappy = bd.Trajectories([np.where(np.arange(200) == 50, np.nan, wave)])
            >>> bool(abs(model.fill(gappy)[0][50, 0] - wave[50]) < 1e-3)
            True
        """
        alignment = self._usable(data)
        signals, committee = self._signals(alignment.data), self.committee
        pairs = ((signals.inputs(index), own) for index, own in enumerate(signals.states))
        with self._computing():
            return self._filled(alignment, [committee.smoothed(*pair) for pair in pairs])

    @property
    def _lags(self) -> tuple[int, ...]:
        """Of the actions that it reads."""
        lags, actions = self.options.lags, self.schema.actions
        if lags and len(lags) != (width := actions.scaler.width if actions else 0):
            raise InputError(f"lags must have a number for each of the {width} actions: {lags}.")
        return tuple(lags[index] for index in actions.scaler.kept) if lags and actions else ()

    def _open_backend(self) -> Backend:
        return host.backend()

    def _dynamics(self, backend: Backend, sampling: Sampling) -> Committee:
        return self.committee

    def _coasting(self, backend: Backend) -> Coasting:
        return Coasting(self.committee)

    def _exported_step(self) -> ExportedStep:
        return ExportedStep(self.committee)

    def _learn(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        self._require_steps(sets.data, "data")
        records = Records.of(self._signals(sets.data), self._lags)
        persistence = {"persistence": inverse.persistence_of(records.inputs)}
        if self._is_given:
            training.arrays = parameters_of([own.network for own in self._trained])
            self._pooling = {**self._pooling, **persistence}
            return
        options, held_out = training.options, {"validation_score": sets.validation}
        training.identify(lambda: {"data": fingerprint([*records.inputs, *records.outputs])})
        watched = {
            name: Records.of(self._signals(own), self._lags)
            for name, own in (held_out | {"monitor_error": sets.monitor}).items()
            if own
        }
        learners = (
            self._going_on(records, training) if training.start else self._new(records, training)
        )
        phase = training.rule.implementation()(learners, options, watched)
        learners, random = phase.result(training.run(phase).best), training.random(1)
        self._trained = [
            Trained(x.network, x.objective, noise.finished(x, random)) for x in learners
        ]
        alone = {"shares": np.ones((1, self.schema.size)), "scales": np.ones(self.schema.size)}
        self._pooling = {**(self._pooling if training.start else alone), **persistence}

    def _new(self, records: Records, training: Training) -> list[Learner]:
        options, order = training.options, self.options.order
        hidden, (inputs, outputs) = getattr(self.options, "hidden", 0), records.widths
        weights = (order + outputs + hidden) * (order + inputs + 1 + hidden) - hidden**2
        if inputs + outputs > MOST_COLUMNS or weights > MOST_WEIGHTS:
            raise InputError(
                f"{self.name} takes at most {MOST_COLUMNS} columns and {MOST_WEIGHTS:,} weights, "
                f"and this one has {inputs + outputs:,} and {weights:,}. Lower order or hidden, or "
                "use crbm."
            )
        objective = Objective(options.horizon, options.weight_cost, stable=not options.horizon)
        rows = min(options.rows, MOST_DERIVATIVES // (outputs * weights))
        learner = Learner.linear(Subspace(records, order), order, objective, rows)
        if not hidden:
            return [learner]
        learner = learner.grown(hidden, training.random(), self.options.units == "rectified")
        if not options.horizon:  # short runs lead it to the right valley
            learner = learner.on(records, rows, FIRST_RUN).trained(FIRST_STEPS).on(records, rows)
        return [learner]

    def _going_on(self, records: Records, training: Training) -> list[Learner]:
        learners = []
        networks = networks_of(training.start, [own.network for own in self._trained])
        for own, network in zip(self._trained, networks, strict=True):
            horizon, most = own.objective.horizon, MOST_DERIVATIVES // len(network.flat)
            rows = min(training.options.rows, most // network.outputs)
            segments = records.segments(horizon * (horizon > 1), rows)
            guesses = own.member.guesses[:, : network.order]
            learner = Learner.of(network, own.objective, segments, guesses)
            learners.append(replace(learner, damping=WARM_DAMPING))
        return learners

    def _one_step(self, backend: Backend, data: Trajectories, seed: int = 0) -> list[Prediction]:
        signals, committee, lead = self._signals(data), self.committee, self.min_warmup
        found = []
        for index, states in enumerate(signals.states):
            inputs = signals.inputs(index)[None]
            _, own = committee.follow(committee.first_belief(inputs), inputs, states[None])
            found.append(own[0, lead:].padded(min(lead, len(states))))
        return found

    def _learned_states(self, backend: Backend, data: Trajectories) -> list[Array]:
        signals, committee = self._signals(data), self.committee
        pairs = enumerate(signals.states)
        return [committee.learned_states(signals.inputs(index), own) for index, own in pairs]

    def _inferred_actions(self, backend: Backend, data: Trajectories) -> list[Prediction]:
        signals, committee, found = self._signals(data), self.committee, []
        lags = np.array(self._lags or [0] * self.schema.action_size) + self.options.input_delay
        persistence = self._pooling["persistence"]
        members = [inverse.with_inputs_as_states(own, persistence) for own in committee.members]
        for states, actions in zip(signals.states, signals.actions, strict=True):
            known = lagged(actions.astype(float), lags.tolist(), np.nan)
            mean, variance = inverse.inferred(members, committee.shares.mean(axis=1), states, known)
            unseen = np.isnan(states).all(axis=1) | (np.arange(len(states)) < self.min_warmup)
            mean[unseen] = variance[unseen] = np.nan
            # Each goes back to the row in which it was taken.
            back = (lagged(own[::-1], lags.tolist(), np.nan)[::-1] for own in (mean, variance))
            found.append(Prediction(*back))
        return found

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        metadata, groups = super()._stored()
        members = {f"member{i}": own.member.stored() for i, own in enumerate(self._trained)}
        objectives = {"objectives": [asdict(own.objective) for own in self._trained]}
        return metadata | objectives, groups | members | {"pooling": dict(self._pooling)}

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        super()._restore(metadata, groups)
        inputs, outputs, trained = self.schema.action_size, self.schema.size, []
        shapes: dict[str, tuple[int, ...]] = {}
        for number, objective in enumerate(metadata["objectives"]):
            member = Member.restore(groups[f"member{number}"], inputs, outputs)
            order, hidden = len(self._arrays[f"gain{number}"]), member.network.hidden
            shapes[f"hidden_weights{number}"] = hidden, order + inputs + 1
            shapes[f"weights{number}"] = order + outputs, order + inputs + 1 + hidden
            shapes[f"gain{number}"] = order, outputs
            trained.append((Objective(**objective), member))
        check_shapes(self._arrays, shapes)
        sizes: dict[str, tuple[int, ...]]
        sizes = {"shares": (len(trained), outputs), "scales": (outputs,), "persistence": (inputs,)}
        sizes |= {"rails": (2, outputs)} if "rails" in groups["pooling"] else {}
        check_shapes(pooling := groups["pooling"], sizes)
        networks = networks_of(self._arrays, [member.network for _, member in trained])
        pairs = zip(networks, trained, strict=True)
        self._trained = [Trained(network, *rest) for network, rest in pairs]
        self._pooling = {name: np.array(own, float) for name, own in pooling.items()}
