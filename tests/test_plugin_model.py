"""A model from outside the package conforms with little code, and its mistakes are caught."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import boltzdyn as bd
from boltzdyn import registry
from boltzdyn.core.dynamics import Dynamics, Prediction, step_random
from boltzdyn.core.motion import MotionModel
from boltzdyn.errors import InputError
from boltzdyn.options import Options, within
from boltzdyn.storage import check_shapes
from boltzdyn.testing import check_model, checks_for, examples


class LinearSteps(Dynamics):
    """A belief is the last state, and the variance that each of its values has."""

    def __init__(self, weights, noise):
        self.weights, self.noise = weights, noise

    def start(self, history):
        state = history.states[:, 0]
        belief = history.clock | {"mean": np.nan_to_num(state), "variance": 1.0 * np.isnan(state)}
        for row in range(1, history.states.shape[1]):
            belief, _ = self.step(belief, history.inputs[:, row], history.intervals[:, row])
            belief = self.observe(belief, history.states[:, row])
        return belief

    def step(self, belief, inputs, elapsed):
        mean = np.c_[belief["mean"], inputs, np.ones(len(inputs))] @ self.weights
        variance = self.noise + belief["variance"] @ self.weights[: mean.shape[1]] ** 2
        after = {"mean": mean, "variance": variance, "row": belief["row"] + 1}
        return belief | after, Prediction(mean, variance)

    def observe(self, belief, states):
        missing = np.isnan(states)
        mean = np.where(missing, belief["mean"], states)
        return belief | {"mean": mean, "variance": missing * belief["variance"]}


class LeastSquares(MotionModel):
    steps = LinearSteps

    def _dynamics(self, backend, sampling):
        return self.steps(**self.parameters)

    def _learn(self, backend, sets, training):
        signals, rows = self._signals(sets.data), []
        for index, states in enumerate(signals.states):
            ones = np.ones(len(states) - 1)
            rows.append(np.c_[states[1:], states[:-1], signals.inputs(index)[1:], ones])
        table = np.concatenate(rows)
        if not len(table := table[~np.isnan(table).any(axis=1)]):
            raise InputError("data has no two consecutive whole rows.")
        targets, inputs = np.hsplit(table, [self.schema.size])
        weights = np.linalg.lstsq(inputs, targets)[0]
        training.arrays = {"weights": weights, "noise": (targets - inputs @ weights).var(axis=0)}

    def _restore(self, metadata, groups):
        super()._restore(metadata, groups)
        size, actions = self.schema.size, self.schema.action_size
        check_shapes(self.parameters, {"weights": (size + actions + 1, size), "noise": (size,)})


@dataclass(frozen=True, kw_only=True)
class DelayOptions(Options):
    input_delay: int = within(1, 0)


ENTRY = registry.ModelEntry(
    "least-squares",
    f"{__name__}:LeastSquares",
    DelayOptions,
    family="plugin",
    form="recordings",
    offers=(registry.CLOSED_FORM,),
    default_rule="closed-form",
    can=("predict", "simulate", "track", "log_likelihood"),
    gaps=True,
    actions=True,
)


class CountingSteps(LinearSteps):
    def __init__(self, weights, noise):
        super().__init__(weights, noise)
        self.count = 0

    def step(self, belief, inputs, elapsed):
        self.count += 1
        return super().step(belief, inputs + self.count / 100, elapsed)


class Stateful(LeastSquares):
    steps = CountingSteps


class NoisySteps(LinearSteps):
    def step(self, belief, inputs, elapsed):
        noise = step_random(belief).normal(0, 0.02, inputs.shape[1])
        return super().step(belief, inputs + noise, elapsed)


class Noisy(LeastSquares):
    steps = NoisySteps


class NoisyAndBiased(Noisy):
    def _free_runs(self, *arguments):
        return [replace(own, mean=own.mean + 0.3) for own in super()._free_runs(*arguments)]


class SlightlyOffInBatches(LeastSquares):
    def _one_step(self, backend, data, *rest):
        found = super()._one_step(backend, data, *rest)
        return [replace(own, mean=own.mean * 1.005) for own in found]


class Peeking(LeastSquares):
    def _one_step(self, backend, data, *rest):
        found = super()._one_step(backend, data, *rest)
        pairs = zip(found, self._signals(data).states, strict=True)
        return [replace(own, mean=(own.mean + states) / 2) for own, states in pairs]


class LosesCalibration(LeastSquares):
    def _restore(self, metadata, groups):
        super()._restore(metadata, groups)
        self.calibrations = {"state": self._calibration().identity(self.schema.size)}


class LearnsFromMonitor(LeastSquares):
    def _learn(self, backend, sets, training):
        super()._learn(backend, replace(sets, data=sets.monitor or sets.data), training)


class StaysWhenWarm(LeastSquares):
    def _learn(self, backend, sets, training):
        super()._learn(backend, sets, training)
        training.arrays |= training.start


class Unseeded(LeastSquares):
    fits = 0

    def _learn(self, backend, sets, training):
        super()._learn(backend, sets, training)
        Unseeded.fits += 1
        training.arrays["weights"] += Unseeded.fits / 1000


class Scribbling(LeastSquares):
    def _learn(self, backend, sets, training):
        sets.data.states[0][0] = 0
        super()._learn(backend, sets, training)


@pytest.fixture
def register(monkeypatch):
    """Registers the entry with some changes, in a copy of the table that lasts for one test."""
    table = dict(registry._table())
    monkeypatch.setattr(registry, "_built_in", lambda: table)

    def registered(implementation=LeastSquares, **changes):
        registry.register(replace(ENTRY, code=f"{__name__}:{implementation.__name__}", **changes))
        return ENTRY.name

    return registered


def test_three_methods_make_a_model_that_conforms(register):
    check_model(register())


def test_it_gets_predict_simulate_and_track_for_nothing(register):
    model = bd.create(register()).fit(examples.recordings("data"))
    data = examples.recordings("test")
    states, actions = data.states[0], data.actions[0]
    for forecast in (model.predict(data), model.simulate(data)):
        errors = (forecast.mean[0] - states)[1:]
        assert (errors.std(axis=0) < 0.5 * states.std(axis=0)).all()
        assert (np.abs(errors) < 4 * forecast.std[0][1:]).all()
    step = model.track(data.excerpt([(0, 0, 4)])).step(actions[3])
    np.testing.assert_allclose(step.mean, model.predict(data).mean[0][4], rtol=1e-6)


def test_monte_carlo_error_is_no_fault(register):
    checks_for(register(Noisy))["check_track"]()


@pytest.mark.parametrize(
    ("mistake", "check", "message"),
    [
        (Stateful, "check_rollout_disturbs_nothing", "neither advance nor disturb"),
        (NoisyAndBiased, "check_track", "must give what simulate gives"),
        (SlightlyOffInBatches, "check_track", "must give what predict gives"),
        (Peeking, "check_causality", "predict must not look ahead"),
        (LosesCalibration, "check_saving_and_pickling", "loaded model must give the same"),
        (LearnsFromMonitor, "check_monitor", "must change nothing"),
        (StaysWhenWarm, "check_warm_start_solves_again", "much as a new fit"),
        (Unseeded, "check_seed_and_fresh_start", "With one seed"),
        (Scribbling, "check_inputs_are_not_modified", "fit must leave its data"),
    ],
)
def test_a_wrong_implementation_is_caught(register, mistake, check, message):
    with pytest.raises(AssertionError, match=message):
        checks_for(register(mistake))[check]()


@pytest.mark.parametrize(
    ("declaration", "check", "message"),
    [
        ({"can": (*ENTRY.can, "fill")}, "check_result_shapes", "does not implement"),
        ({"can": (*ENTRY.can, "foresee")}, "check_declared_calls", "foresee"),
        ({"gaps": False}, "check_gaps", "so declare gaps"),
        ({"uneven_times": True}, "check_uneven_times", "ignore the times"),
        ({"labels": True}, "check_labels", "learns nothing from them"),
    ],
)
def test_a_wrong_declaration_is_caught(register, declaration, check, message):
    with pytest.raises(AssertionError, match=message):
        checks_for(register(**declaration))[check]()


def test_check_model_lists_every_failure(register):
    with pytest.raises(AssertionError, match=r"(?s)check_uneven_times: .*check_labels: "):
        check_model(register(uneven_times=True, labels=True))


SCRIPT = """\
import boltzdyn as bd

def follow(model: bd.Model, data: bd.Trajectories) -> float:
    forecast: bd.Forecast = model.predict(data)
    tracker: bd.Tracker = model.track(data)
    return float(forecast.quantile(0.9)[0].max() + tracker.step([0.0]).mean[0])

def misspelt(model: bd.Model, forecast: bd.Forecast, tracker: bd.Tracker) -> None:
    model.perdict
    forecast.quantiles
    tracker.setp
    bd.craete
"""


def test_mypy_accepts_annotations_and_finds_misspellings(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    command = sys.executable, "-m", "mypy", "--follow-imports=silent", "--no-error-summary", script
    said = subprocess.run(
        command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=300
    )
    errors = [line for line in said.stdout.splitlines() if ": error:" in line]
    assert len(errors) == 4, said.stdout + said.stderr
    for line, name in zip(errors, ("perdict", "quantiles", "setp", "craete"), strict=True):
        assert f'has no attribute "{name}"' in line
