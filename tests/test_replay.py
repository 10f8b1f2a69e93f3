"""Recorded steps of training."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import boltzdyn as bd
from boltzdyn.models.transition.contrastive import SequentialCd
from boltzdyn_kernels.backend import DeviceWarning
from boltzdyn_kernels.cpu.backend import CpuBackend
from cuda_cases import replay
from strict import StrictBackend, using


def assert_same(found, expected):
    for name, values in expected.items():
        assert_array_equal(found[name], values, name)


@pytest.mark.parametrize("backend", [CpuBackend, StrictBackend])
@pytest.mark.parametrize("training", replay.TRAININGS)
def test_replay_equals_eager_training_bit_for_bit(training, backend):
    with using(backend()):
        with replay.eagerly():
            expected = replay.train(*replay.TRAININGS[training])
        with replay.mostly_replayed():
            assert_same(replay.train(*replay.TRAININGS[training]), expected)


@pytest.mark.parametrize(
    ("name", "rule"), [("frbm", "smccd"), ("frbm", "acd"), ("latent-frbm", "prediction-error")]
)
def test_replay_equals_eager_training_on_sparse_frames(name, rule):
    random = np.random.default_rng(0)
    frames = random.uniform(size=(2, 21, 400)) * (random.uniform(size=(2, 21, 400)) < 0.1)
    data = bd.Trajectories(list(frames), replay.MOTION.actions)
    sizes = replay.FACTORS | {"state_factors": 64} | ({} if name == "frbm" else {"codes": 64})
    options = {"k": 30} if rule == "acd" else {}  # enough for steps in factor space
    with replay.eagerly():
        expected = replay.train(name, sizes, data, rule, options)
    with replay.mostly_replayed():
        assert_same(replay.train(name, sizes, data, rule, options), expected)


def _refuse(*_):
    raise OSError("operation not permitted when stream is capturing")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (_refuse, "could not be captured .OSError: operation not permitted"),
        (lambda replayable, calls: _refuse, "its replay failed .OSError"),
        (lambda replayable, calls: replayable(calls[:-3]), "another result"),
        (lambda replayable, calls: replayable([*calls[:9], *calls[10:]]), "another result"),
    ],
)
def test_a_faulty_replay_costs_one_warning_and_changes_nothing(fault, cause):
    class Faulty(CpuBackend):
        def replayable(self, calls):
            return fault(super().replayable, calls)

    def train():
        model = bd.create("frbm", **replay.FACTORS)
        return model.fit(replay.MOTION, validation=replay.MOTION, epochs=3, batch_size=5).parameters

    with using(Faulty()), pytest.warns(DeviceWarning, match=cause) as caught:
        found = train()
    assert len(caught) == 1
    with replay.eagerly():
        assert_same(found, train())


@pytest.mark.parametrize(
    "misuse",
    [
        lambda backend, array: backend.zeros(2),
        lambda backend, array: backend.write(array, np.ones((2, 2))),
        lambda backend, array: backend.download(array),
        lambda backend, array: array.fill(0),
        lambda backend, array: array * 2,
        lambda backend, array: array.T.reshape(-1),
        lambda backend, array: array[[1, 0]],
        lambda backend, array: array.__setitem__(0, 1),
        lambda backend, array: float(array[0, :1].reshape(())),
    ],
)
def test_a_recording_refuses_what_its_replay_would_leave_out(misuse):
    backend = StrictBackend()
    array = backend.zeros(2, 2)
    with backend.recording(), pytest.raises(RuntimeError, match="cannot be recorded"):
        misuse(backend, array)


def test_a_subclass_of_a_replayable_rule_is_not_replayed_unasked():
    assert SequentialCd.replayable
    assert not type("Mine", (SequentialCd,), {}).replayable
