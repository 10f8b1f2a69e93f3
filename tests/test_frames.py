"""pandas' frames and series, and sparse matrices, given in place of arrays or trajectories."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import boltzdyn as bd
from boltzdyn.errors import InputError, ReadingWarning

ROWS = np.random.default_rng(0).normal(size=(60, 3)).cumsum(axis=0)
FRAME = pd.DataFrame(ROWS, columns=["level", "temp", "pump"])
KEPT = np.r_[:20, 25:60]
INDICES = {
    "dates": pd.date_range("2023-01-01", periods=60, freq="2s"),
    "zoned": pd.date_range("2023-03-26 01:59", periods=60, freq="2s", tz="Europe/Rome"),
    "durations": pd.to_timedelta(2 * np.arange(60), "s"),
    "periods": pd.period_range("2023-01-01", periods=60, freq="2s"),
    "floats": pd.Index(2 * np.arange(60) + 0.05 * np.sin(np.arange(60))),
    "named": pd.Index(2 * np.arange(60), name="time"),
}


@pytest.mark.parametrize("index", INDICES.values(), ids=INDICES)
def test_an_index_gives_the_step_and_the_gaps(index):
    frame = FRAME.set_axis(index).iloc[KEPT]
    expected = np.where(np.isin(range(60), KEPT)[:, None], ROWS, np.nan)
    with pytest.warns(ReadingWarning, match="gap"):
        read = bd.read(frame, ["level", "temp"], "pump")
    with pytest.warns(ReadingWarning, match="missing: 5"):
        given = bd.Trajectories(frame[["level", "temp"]], frame["pump"])
    for data in (read, given):
        assert (data.dt, data.names) == (2, ("level", "temp", "pump"))
        assert_array_equal(np.hstack([data.states[0], data.actions[0]]), expected)
    with pytest.warns(ReadingWarning, match="missing: 5"):
        in_minutes = bd.Trajectories(frame, dt=1 / 30)
    assert (len(in_minutes.states[0]), in_minutes.dt) == (60, 1 / 30)


def test_other_indices():
    assert bd.Trajectories(FRAME.iloc[KEPT]).times is None
    uneven = bd.Trajectories(FRAME.set_axis(1.1 ** np.arange(60)))
    assert (uneven.dt, len(uneven.times[0])) == (None, 60)
    with pytest.raises(InputError, match=r"index of states\[0\].*row 1"):
        bd.Trajectories(FRAME.set_axis(INDICES["dates"][::-1]))
    autumn = pd.date_range("2023-10-29", periods=60, freq="5min", tz="Europe/Rome")
    with pytest.warns(ReadingWarning, match="daylight saving"):
        assert bd.Trajectories(FRAME.set_axis(autumn.tz_localize(None))).dt == 300


def test_the_levels_of_an_index_are_episode_and_time():
    index = pd.MultiIndex.from_product([["a", "b"], 0.5 * np.arange(30)], names=["run", "t"])
    data = bd.read(FRAME.set_axis(index))
    assert_array_equal(data.states, np.split(ROWS, 2))
    assert data.dt == 0.5


@pytest.mark.parametrize("kind", ["Float64", "Int64", "boolean", "double[pyarrow]", object])
def test_nullable_types(kind):
    frame = pd.DataFrame({"y": pd.array([1, pd.NA, 0], kind), "u": [1, 2, 3]})
    for data in (bd.Trajectories(frame), bd.read(frame), bd.Trajectories(frame["y"])):
        assert_array_equal(data.states[0][:, 0], [1, np.nan, 0])


@pytest.mark.parametrize(
    "dt", [pd.Timedelta("250ms"), np.timedelta64(250, "ms"), timedelta(milliseconds=250)]
)
def test_a_duration_is_a_step_in_seconds(dt):
    data = bd.Trajectories(ROWS, dt=dt)
    assert (data.dt, data.time_unit, bd.read(FRAME, dt=dt).dt) == (0.25, "s", 0.25)


def test_times_may_be_dates_or_in_single_precision():
    for times in (INDICES["zoned"], pd.Series(INDICES["dates"]), INDICES["durations"].to_numpy()):
        data = bd.Trajectories(ROWS, times=times)
        assert (data.dt, data.time_unit) == (2, "s")
    times = (0.01 * np.arange(100_000)).astype(np.float32)
    assert bd.Trajectories(np.zeros(len(times)), times=times).dt == 0.01
    assert bd.read(pd.DataFrame({"time": times, "y": 1})).dt == 0.01


def test_models_take_frames():
    frame = FRAME.assign(time=INDICES["dates"].astype(str), note="ok")
    plain = bd.Trajectories(ROWS, dt=2)
    model, twin = bd.create("var").fit(frame), bd.create("var").fit(plain)
    assert (model.schema.dt, model.schema.states.names) == (2, tuple(FRAME))
    assert_array_equal(model.predict(frame).mean, twin.predict(plain).mean)
    turned = model.predict([frame[["pump", "temp", "level"]]]).mean[0]
    assert_array_equal(turned[:, ::-1], twin.predict(plain).mean[0])
    assert_array_equal(model.predict(pd.DataFrame(ROWS)).mean, twin.predict(plain).mean)
    assert model.fit(FRAME["temp"]).schema.states.names == ("temp",)

    data = bd.read(frame, "level", "pump")
    model = bd.create("arx").fit(data, validation=frame)
    assert_array_equal(model.simulate(frame, 5).mean, model.simulate(data, 5).mean)
    assert_array_equal(model.track(frame).step([0]).mean, model.track(data).step([0]).mean)
    with pytest.raises(InputError, match="no column 'pump'"):
        model.predict(frame[["level"]])


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_static_models_take_sparse_matrices(kind):
    dense, thin = (bd.create("rbm", hidden=2).fit(f(np.eye(8)), epochs=1) for f in (np.array, kind))
    assert_array_equal(thin.transform(kind(np.eye(8))), dense.transform(np.eye(8)))


def test_an_index_of_dates_as_text_gives_the_times():
    frame = pd.DataFrame({"y": [1.0, 2, 3, 4]}, [f"2024-03-01 10:00:0{s}" for s in (0, 2, 4, 8)])
    with pytest.warns(ReadingWarning, match="gaps"):
        data = bd.Trajectories(frame)
    assert (data.dt, len(data.states[0])) == (2, 5)
    with pytest.warns(ReadingWarning, match="taken as equal steps"):
        assert bd.Trajectories(frame.set_axis([f"0{d}/02/2024" for d in "1234"])).dt is None
