"""Fine-tuning a DBN, and forecasting with one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_expit

import boltzdyn as bd
from boltzdyn.models.static.options import ChainOptions
from boltzdyn.models.static.rules.wake_sleep import UpDown
from boltzdyn.training.phases import Training
from boltzdyn_kernels.draws import Draws
from machines import assert_same, bits, finite_differences, take_gradients, tiny

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")


def log_bernoulli(states, logits):
    """(logits, states)."""
    return log_expit(logits) @ states.T + log_expit(-logits) @ (1 - states).T


def test_waking_and_sleeping_follow_the_gradients_of_their_log_probabilities(exact):
    tied = tiny(exact, "dbn", 3, hidden=(2, 2), seed=1).theta
    given = {f"recognition_{name}": a for name, a in tied.items() if name.startswith("layer1")}
    made, draws = tiny(exact, "dbn", 3, hidden=(2, 2), given=given), Draws.seeded(exact, 0)
    theta = {name: weights.values for name, weights in made.store.weights.items()}
    rule, data, hidden = UpDown(ChainOptions(), made.machine), bits(3)[[5]], bits(2)[[2]]

    def down(states):
        logits = states @ theta["layer1_weights"].T + theta["layer1_visible_bias"]
        return log_bernoulli(bits(3), logits)

    def up(states):
        logits = states @ theta["recognition_layer1_weights"]
        return log_bernoulli(bits(2), logits + theta["recognition_layer1_hidden_bias"])

    posterior, dreams = np.exp(up(data))[0], np.exp(down(hidden))[0]
    expected = finite_differences(
        made.store, lambda: posterior @ down(bits(2))[:, 5] + dreams @ up(bits(3))[:, 2]
    )
    rule.wake(data.repeat(20000, axis=0), draws)
    rule.sleep(hidden.repeat(20000, axis=0), draws, 1.0)
    assert_same({n: a / 20000 for n, a in take_gradients(made.store).items()}, expected, 0.02)


def test_fine_tuning_raises_the_bound_and_survives_a_file_and_a_warm_start(tmp_path):
    random = np.random.default_rng(0)
    data = np.kron(np.eye(4), np.ones(3))[random.integers(4, size=300)]
    data = np.abs(data - (random.random(data.shape) < 0.03))
    greedy, tuned = (
        bd.create("dbn", hidden=(4, 6), fine_tuning_epochs=n).fit(
            data, epochs=15, learning_rate=0.1
        )
        for n in (0, 60)
    )
    bound = tuned.log_likelihood(data).mean
    assert bound > greedy.log_likelihood(data).mean + 0.3
    tuned.save(tmp_path / "dbn.npz")
    assert (loaded := bd.load(tmp_path / "dbn.npz")).log_likelihood(data).mean == bound
    assert loaded.fit(data, warm_start=True).log_likelihood(data).mean > bound - 0.2


def test_a_pretrained_narx_starts_as_its_rbms(monkeypatch):
    series, run, rbms = np.sin(np.arange(60.0) ** 1.2)[:, None], Training.run, []

    def noting(training, phase, name="", **options):
        loop = run(training, phase, name, **options)
        if name.startswith("layer"):
            rbms.append((phase.state.data.values, loop.best))
        return loop

    monkeypatch.setattr(Training, "run", noting)
    model = bd.create("narx", hidden=(3, 2), pretraining_epochs=3)
    data = bd.Trajectories([series])
    theta = model.fit(data, validation=data, updates=1, learning_rate=1e-9).parameters
    (values, _), (probabilities, top) = rbms
    for number in (1, 2):
        values = np.tanh(values @ theta[f"weights{number}"] + theta[f"hidden{number}_bias"])
    expected = expit(probabilities @ top["weights"] + top["hidden_bias"])
    assert_allclose((values + 1) / 2, expected, atol=1e-5)
