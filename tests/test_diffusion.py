"""The Diffusion Network and its linear baseline, as a user meets them."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import boltzdyn as bd
from boltzdyn.data.public.diffusions import oscillator_paths
from boltzdyn.errors import InputError, TrainingWarning, UnsupportedCallError
from boltzdyn.models.diffusion.mcem import MonteCarloEm
from boltzdyn.models.diffusion.particles import ParticleFilter
from diffusion_oracles import euler_paths, network, review_drift

NAMES = "diffusion-network", "linear-gaussian"


def fit(name, data, epochs=8, validation=None, **options):
    sizes = {"particles": 64} if name == NAMES[0] else {}
    return bd.create(name, **sizes | options).fit(data, epochs=epochs, validation=validation)


def oscillator(seed, trajectories=6, rows=100, gaps=0.25, push=1.0, stiffness=1.0):
    """Seen through its position, in units far from standard."""
    actions = np.random.default_rng([seed, 1]).normal(size=(trajectories, rows, 1))

    def drift(states, row):
        pushes = push * actions[:, row] * [1.0, 0.5]
        return states @ [[0.0, -stiffness], [1.0, -0.4]] + pushes

    gaps = np.broadcast_to(gaps, rows - 1)
    starts = np.random.default_rng([seed, 2]).normal(size=(trajectories, 2))
    paths = euler_paths(drift, [0.1, 0.5], starts, gaps, seed, substeps=4)
    times = [np.append(0, gaps.cumsum())] * trajectories
    return bd.Trajectories(50 + 10 * paths[..., :1], actions if push else None, times=times)


def altered(data, part, rows, value):
    pieces = {name: np.array(getattr(data, name)) for name in ("states", "actions")}
    pieces[part][:, rows] = value
    return bd.Trajectories(**pieces, times=data.times)


def rmse(found, truth):
    return np.sqrt(np.nanmean((np.array(found) - np.array(truth)) ** 2))


TRAIN, TEST = oscillator(0), oscillator(1, 4, 60)


@pytest.fixture(scope="module", params=NAMES)
def model(request):
    return fit(request.param, TRAIN, hidden=1)


@pytest.fixture(scope="module")
def known():
    """A network with two wells, and the one learned from its paths."""
    truth = network([[2.0, 0.8], [-0.6, 0.0]], [1.5, 1.0], 0.1, [4.0, 2.0], [0.1, 0.0], [0.9, 0.6])
    starts, gaps = np.random.default_rng(0).normal(size=(40, 2)), np.full(500, 0.1)
    paths = euler_paths(lambda x, _: review_drift(truth, x), truth.noise, starts, gaps, 1)
    return truth, paths, fit(NAMES[0], bd.Trajectories(paths, dt=0.1), 3, hidden=0)


def test_a_known_networks_drift_is_recovered(known):
    truth, paths, learned = known
    points = paths[:, ::10].reshape(-1, 2)
    expected = review_drift(truth, points)
    assert rmse(learned.drift(points), expected) < 0.1 * expected.std()


def test_samples_have_the_stationary_density_of_the_truth(known):
    _, paths, learned = known
    drawn = learned.sample(2000, 4, dt=5.0, start=[1.0, np.nan])
    assert_allclose(drawn[:, 0, 0], 1.0, atol=1e-6)
    for unit in range(2):
        assert stats.ks_2samp(drawn[:, -1, unit], paths[:, 50:, unit].ravel()).statistic < 0.06


def test_with_every_state_seen_the_likelihood_is_exact_and_in_the_users_units(known):
    _, paths, learned = known
    data, path = bd.Trajectories(paths[:1], dt=0.1), paths[0]
    found, std = learned.log_likelihood(data), learned.parameters["noise"] * paths.std(axis=(0, 1))
    expected = stats.norm.logpdf(path[1:], path[:-1] + 0.1 * learned.drift(path[:-1]), std)
    assert_allclose(std, np.array([0.9, 0.6]) * 0.1**0.5, rtol=0.02)
    assert_allclose(found.values[0], [np.nan, *expected.sum(axis=1)], atol=1e-4)
    assert found.method == "exact"


def test_the_network_beats_the_linear_model_on_a_double_well(known):
    _, paths, learned = known
    data = bd.Trajectories(paths, dt=0.1)
    linear = fit(NAMES[1], data, 1, hidden=0)
    assert learned.log_likelihood(data).mean > linear.log_likelihood(data).mean + 0.005


def test_a_hidden_unit_raises_the_likelihood_of_an_oscillator(model):
    without = fit(model.name, TRAIN, 2, hidden=0)
    assert model.log_likelihood(TEST).mean > without.log_likelihood(TEST).mean + 0.5


def test_em_improves_on_its_first_guess_at_a_hidden_unit():
    paths = oscillator_paths(4)
    train, test = (bd.Trajectories(own, dt=paths.dt) for own in np.split(np.array(paths.states), 2))
    first, later = (fit(NAMES[0], train, n, hidden=1).log_likelihood(test).mean for n in (1, 40))
    assert later > first + 0.05


@pytest.mark.parametrize("name", NAMES)
def test_learning_through_uneven_times_and_missing_values(name):
    random = np.random.default_rng(0)
    gaps, theta = random.uniform(0.05, 0.35, 299), network(0.0, leak=0.5)
    paths = euler_paths(lambda x, _: review_drift(theta, x), 1.0, np.zeros((12, 1)), gaps, 1, 4)
    paths += 0.3 * random.normal(size=paths.shape)
    paths[random.random(paths.shape) < 0.2] = np.nan
    data = bd.Trajectories(paths, times=[np.append(0, gaps.cumsum())] * 12)
    learned = fit(name, data, 30, hidden=0, observation_noise=True)
    assert_allclose(learned.drift([-1.0, 1.0])[:, 0], [0.5, -0.5], atol=0.12)
    blur = learned.parameters["observation_noise"] * np.nanstd(paths)
    assert blur == pytest.approx(0.3, rel=0.15)
    moved = learned.sample(4000, 2, start=[0.0], dt=0.01)
    assert_allclose(moved[:, 0], 0, atol=1e-4)
    assert np.diff(moved, axis=1).std() == pytest.approx(0.1, rel=0.12)


def test_forecasts_are_aligned_and_calibrated(model):
    rows, new = np.arange(60), oscillator(1, 40, 60)
    for forecast, truth, defined in (
        (model.predict(new), new.states, rows >= 1),
        (model.infer_actions(new), new.actions, rows < 59),
        (model.simulate(new, warmup=5), new.states, rows >= 5),
    ):
        assert_array_equal(np.isfinite([forecast.mean, forecast.std]).all(axis=(0, 1, 3)), defined)
        assert rmse(forecast.mean, truth) < 0.8 * np.std(truth)
        inside = np.less(forecast.quantile(0.05), truth) & np.less(truth, forecast.quantile(0.95))
        assert 0.85 < inside[:, defined].mean() < 0.97


def test_nothing_reads_what_it_must_not(model):
    def until(pieces, row):
        return np.array(pieces)[:, : row + 1]

    data = altered(TEST, "states", slice(18, 20), np.nan)
    future = altered(altered(data, "states", slice(20, None), 45), "actions", slice(20, None), 1)
    for call, last in (
        (lambda own: model.predict(own).mean, 20),
        (model.transform, 19),
        (lambda own: model.log_likelihood(own).values, 19),
        (lambda own: model.simulate(own, 20).mean, 20),
    ):
        assert_array_equal(until(call(future), last), until(call(data), last))
    other = altered(altered(TEST, "actions", slice(20, None), 1), "states", slice(22, None), 45)
    assert_allclose(*(until(model.infer_actions(own).mean, 20) for own in (other, TEST)), atol=1e-4)


def test_actions_are_inferred_where_none_is_known(model):
    found = model.infer_actions(bd.Trajectories(TEST.states, times=TEST.times))
    assert rmse(found.mean, TEST.actions) < 0.8


@pytest.mark.parametrize("delay", [0, 1, 3])
def test_an_action_first_shows_after_the_input_delay(delay):
    learned = fit(NAMES[0], TRAIN, 1, hidden=0, input_delay=delay)
    before, after = (learned.predict(own).mean for own in (TEST, altered(TEST, "actions", 9, 3)))
    assert np.flatnonzero(np.abs(before[0] - after[0]) > 0).tolist() == [9 + delay]


def test_gaps_are_filled_from_both_sides(model):
    gappy = altered(TEST, "states", np.r_[10:16, 30:36, 50:56], np.nan)
    filled, missing = np.array(model.fill(gappy)), np.isnan(gappy.states)
    assert_array_equal(filled[~missing], np.array(TEST.states)[~missing])
    ahead = np.where(missing, model.predict(gappy).mean, gappy.states)
    assert rmse(filled, TEST.states) < 0.6 * rmse(ahead, TEST.states)


def test_an_anomaly_has_the_lowest_likelihood_and_only_observed_rows_are_scored(model):
    data = altered(altered(TEST, "states", [0, 7], np.nan), "states", 59, 150)
    values = np.array(model.log_likelihood(data).values)
    assert np.flatnonzero(np.isnan(values).any(axis=0)).tolist() == [0, 1, 7]
    assert_array_equal(np.nanargmin(values, axis=1), 59)


@pytest.mark.parametrize("name", NAMES)
def test_sequences_are_classified_by_likelihood(name, tmp_path):
    def both(seed):
        kinds = [oscillator(seed + k, 5, 80, push=0, stiffness=k).states for k in (1, 3)]
        return bd.Trajectories(kinds[0] + kinds[1], labels=5 * ["slow"] + 5 * ["fast"])

    fit(name, both(0), 3, hidden=1).save(tmp_path / "model.npz")
    learned, new = bd.load(tmp_path / "model.npz"), both(10)
    unlabelled = bd.Trajectories(new.states)
    assert learned.classify(unlabelled).tolist() == new.labels
    swapped = bd.Trajectories(new.states, labels=new.labels[::-1])
    assert learned.log_likelihood(new).mean > learned.log_likelihood(swapped).mean
    with pytest.raises(InputError, match="a label is needed"):
        learned.predict(unlabelled)


def test_a_saved_model_answers_the_same(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = bd.load(tmp_path / "model.npz")
    assert_array_equal(loaded.infer_actions(TEST).mean, model.infer_actions(TEST).mean)
    assert_array_equal(loaded.sample(2, 5, seed=1), model.sample(2, 5, seed=1))
    assert not np.array_equal(loaded.sample(2, 5, seed=2), model.sample(2, 5, seed=1))


def from_epoch(monkeypatch, first, spoil):
    step = MonteCarloEm.step

    def spoiled(self, system, timeline, epoch, record):
        better, evidence = step(self, system, timeline, epoch, record)
        return (spoil(better) if epoch >= first else better), evidence

    monkeypatch.setattr(MonteCarloEm, "step", spoiled)


@pytest.mark.parametrize("failures", [1, 3], ids=["once", "with any particles"])
def test_paths_that_lost_track_undo_nothing(failures, monkeypatch):
    smooth, lost = ParticleFilter.smooth, []

    def losing(self, copies):
        before, after, evidence = smooth(self, copies)
        if self.epoch == 6 and len(lost) < failures:
            lost.append(self.particles)
            before[:, 20, 1] = after[:, 20, 1] = 1e3
            after[:, 21, 0] += 50
            evidence = replace(evidence, values=evidence.values - 8, collapsed=0.01)
        return before, after, evidence

    monkeypatch.setattr(ParticleFilter, "smooth", losing)
    curves = fit(NAMES[0], TEST, validation=TEST, hidden=1).curves
    assert lost == [64, 128, 256][:failures]
    assert curves[-1]["log_likelihood"] > curves[4]["log_likelihood"] - 0.1


@pytest.mark.parametrize("stop", [2, 5], ids=["among rivals", "later"])
def test_a_resumed_run_gives_the_same_bytes(stop, tmp_path, monkeypatch):
    def run(name, data=TEST, **options):
        learner = bd.create(NAMES[0], hidden=1, particles=16)
        learner.fit(data, epochs=8, checkpoint_seconds=0, **options).save(tmp_path / name)
        return (tmp_path / name).read_bytes()

    def interrupt(_):
        raise KeyboardInterrupt

    checkpoint = tmp_path / "checkpoint.npz"
    with monkeypatch.context() as patch:
        from_epoch(patch, stop, interrupt)
        with pytest.raises(KeyboardInterrupt):
            run("cut.npz", checkpoint=checkpoint)
    assert checkpoint.exists()
    assert run("resumed.npz", checkpoint=checkpoint) == run("whole.npz")
    with pytest.raises(InputError, match="other settings: data"):
        run("other.npz", TRAIN, checkpoint=checkpoint)


def test_a_blow_up_is_named_and_the_last_good_epoch_kept(monkeypatch):
    from_epoch(monkeypatch, 3, lambda system: replace(system, noise=system.noise * np.nan))
    learner = bd.create(NAMES[0], hidden=0)
    with pytest.raises(bd.DivergenceError, match="epoch 3: noise"):
        learner.fit(TRAIN, epochs=5)
    assert len(learner.curves) == 2
    assert np.isfinite(learner.log_likelihood(TEST).mean)


def test_validation_chooses_the_epoch():
    few = oscillator(0, 1, 60)
    learned = fit(NAMES[1], few, 20, hidden=3, validation=TEST)
    scores = [numbers["validation_log_likelihood"] for numbers in learned.curves]
    scale = np.log(np.std(few.states))
    assert learned.log_likelihood(TEST).mean == pytest.approx(max(scores) - scale)
    assert max(scores) > scores[-1]


def test_a_collapse_of_the_effective_sample_size_is_reported():
    with pytest.warns(TrainingWarning, match="effective sample size collapsed"):
        fit(NAMES[0], TRAIN, 2, hidden=1, particles=2)


@pytest.mark.parametrize("name", NAMES)
def test_awkward_data_is_learned_from(name):
    """A constant column, a repeated one, a trajectory of one row, and one with nothing seen."""
    states = [np.column_stack([y, y, np.full(len(y), 7.0)]) for y in TEST.states]
    data = bd.Trajectories([*states, states[0][:1], np.full((5, 3), np.nan)])
    learned = fit(name, data, 3, hidden=1)
    assert np.isfinite(learned.log_likelihood(data).mean)
    assert_array_equal(learned.predict(data).mean[0][1:, 2], 7.0)
    assert all(np.isfinite(piece).all() for piece in learned.fill(data))


@pytest.mark.parametrize("name", NAMES)
def test_pairs_of_rows_are_enough_to_learn_from(name):
    pairs = bd.Trajectories(np.reshape(TEST.states, (-1, 2, 1)))
    moves = np.diff(pairs.states, axis=1)
    assert fit(name, pairs, 3).log_likelihood(pairs).mean > -stats.norm(0, moves.std()).entropy()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict(np.zeros((5, 1))), "must be boltzdyn.Trajectories"),
        (lambda m: m.predict(bd.Trajectories(TEST.states)), "has no actions"),
        (lambda m: m.predict(altered(TEST, "states", 4, 1e30)), r"Row 4 of states\[0\]"),
        (
            lambda m: m.predict(bd.Trajectories(*np.ones((2, 3)), times=[0, 1, 1e7])),
            "before row 2 .* usual step",
        ),
        (lambda m: m.simulate(TEST, warmup=0), "warmup must be at least 1"),
        (lambda m: m.simulate(TEST, warmup=60), "more rows than the warmup"),
        (lambda m: m.log_likelihood(altered(TEST, "states", np.s_[1:], np.nan)), "nothing to"),
        (lambda m: m.drift(np.zeros((4, 1))), r"hidden units .* shape \(N, 2\)"),
        (lambda m: m.sample(1, 5, actions=np.zeros(4)), r"actions must have the shape \(5, 1\)"),
        (lambda m: m.sample(dt=1e30), "unit of dt"),
        (lambda m: m.sample(10**12), "Lower count"),
        (lambda m: m.sample(start=[1e300]), "other units"),
        (lambda m: m.sample(scheme="heun"), "Unknown scheme"),
        (lambda m: m.sample(label="a"), "trained without labels"),
        (lambda m: m.fit(oscillator(0, 1, 4)), "3 observed rows .* at least 6"),
        (lambda m: m.fit(bd.Trajectories(TEST.states, labels=4 * [None])), "number or a text"),
        (lambda m: m.fit(TRAIN, "cd"), "does not offer"),
    ],
)
def test_bad_input_is_refused_with_its_cause(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model)


def test_calls_that_training_gave_no_ground_for_are_refused():
    learned = fit(NAMES[0], bd.Trajectories(TEST.states), 1, hidden=0)
    with pytest.raises(UnsupportedCallError, match="without actions"):
        learned.infer_actions(TEST)
    with pytest.raises(UnsupportedCallError, match="without labels"):
        learned.classify(bd.Trajectories(TEST.states))
    with pytest.raises(InputError, match="trained on rows without"):
        learned.predict(bd.Trajectories(TEST.states, dt=0.25))
