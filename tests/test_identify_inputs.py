"""The search on logs of unusual shapes, and what it says of those that it cannot use."""

import numpy as np
import pytest
from scipy.signal import lfilter

import boltzdyn as bd
from boltzdyn.errors import InputError
from boltzdyn.identification import effort
from boltzdyn.identification.search import search
from boltzdyn.models.state_rbm.records import Records


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr(effort, "WORK", 0.3)


def log(*lengths, known=slice(None), seed=0):
    random = np.random.default_rng(seed)
    pumps = [random.normal(size=(rows, 1)) for rows in lengths]
    levels = [np.full(pump.shape, np.nan) for pump in pumps]
    for level, pump in zip(levels, pumps, strict=True):
        true = lfilter([0, 0.5], [1, -0.8], pump, axis=0) + random.normal(0, 0.01, pump.shape)
        level[known] = true[known]
    return bd.Trajectories(levels, pumps)


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.ExtrapolationWarning")
@pytest.mark.parametrize(
    "data",
    [log(300, *[3] * 8), log(400, known=slice(90))],
    ids=["one long recording among scraps", "a sensor that fails early"],
)
def test_a_plant_is_found_in(data):
    model, new = bd.identify(data, threads=1).model, log(120, seed=1)
    errors = model.simulate(new, warmup=20).mean[0][20:] - new.states[0][20:]
    assert np.sqrt(np.mean(errors**2)) < 0.1  # of a level whose deviation is 0.8


def test_a_run_goes_on_between_a_slow_sensors_readings_but_not_through_its_outage():
    level = np.full((1001, 1), np.nan)
    level[:401:50] = level[800::50] = 1.0
    records = Records([np.zeros((1001, 1))], [level], [np.zeros(1001, bool)])
    assert records.stretches() == [(0, 0, 401), (0, 800, 1001)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seed": -1}, "seed cannot be -1"),
        ({"input_delay": -1}, "input_delay cannot be -1"),
        ({"input_delay": 90}, "input delay is 90 rows, and no recording has over 80"),
    ],
)
def test_a_bad_option_is_named(given, message):
    with pytest.raises(InputError, match=message):
        search(log(80), None, given)


@pytest.mark.parametrize("model", [None, "arx"])
def test_too_short_a_validation_recording_is_named(model):
    with pytest.raises(InputError, match=r"The validation data has no .* rows of warm-up"):
        search(log(80), log(2), {}, model)


def test_states_that_never_change_are_not_blamed_on_the_split():
    with pytest.raises(InputError, match=r"^The states never change\.$"):
        bd.identify(bd.Trajectories(np.ones(80), log(80).actions))
