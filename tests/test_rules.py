"""Each rule's mean update against its exact value on a tiny model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import boltzdyn as bd
import oracles
from boltzdyn import registry
from boltzdyn.models.transition.frame_contrast import FrameContrast
from boltzdyn.models.transition.mean_field import MeanField
from boltzdyn.models.transition.predictor import TransitionNetwork
from boltzdyn.options import TrainingOptions
from boltzdyn.training.rule import TrainingState
from boltzdyn_kernels.philox import new_clock
from helpers import as_batch, as_transitions, plant, random_cases, random_frbm, take_gradients

COPIES = 300_000
TOLERANCE = 0.012  # about five standard errors of the noisiest entry


def flat(gradient):
    return np.concatenate([gradient[name].ravel() for name in sorted(gradient)])


def mean_update(backend, theta, case, rule, step=1, copies=COPIES, **options):
    network = TransitionNetwork(backend, theta, MeanField)
    settings = registry.rule_options(rule, "frbm", {"sparsity_cost": 0, **options})
    batch = as_batch(backend, *(np.tile(part, (copies, 1)) for part in case))
    state = TrainingState(None, None, new_clock(7, step), step)
    registry.find_rule(rule, "frbm").implementation()(settings, network).add_gradient(
        network, batch, state
    )
    return flat(take_gradients(network)) / copies


def exact_update(chain, rule, k, reading=None, orders=()):
    positives, negatives, data = [], [], chain.states(chain.start())
    if rule in ("cd", "acd"):
        mass = chain.start()
        draws = (
            [("action", "state")] * k if rule == "cd" else [(x,) for order in orders for x in order]
        )
        for layers in draws:
            mass = chain.draw(mass, *layers)
        return flat(chain.update([data], [chain.states(mass)]))
    for layer in ("state", "action"):
        mass = chain.start(zeroed=layer if rule == "smccd" else None)
        for step in range(k):
            masses, actions, targets, probabilities = chain.states(mass)
            mass = chain.draw(mass, layer)
            if rule == "smccd" or step == 0:
                positives.append((masses, *chain.data, probabilities))
            if reading == "shared":  # −∂E is linear in the sample, whose mean is linear in h
                mean = oracles.visible_mean(
                    chain.theta, layer, chain.past, *chain.data, probabilities
                )
                sample = (
                    (actions, mean)
                    if layer == "state"
                    else (oracles.with_last(actions, mean), targets)
                )
                negatives.append((masses, *sample, probabilities))
            elif rule == "smccd" or step == k - 1:
                negatives.append(chain.states(mass))
    return flat(chain.update(positives, negatives))


@pytest.fixture(params=[3, 1], ids=["plain chain", "in factor space"])
def setting(request):
    theta = random_frbm(11, state_factors=request.param, scale=0.7)
    case = [part[0] for part in random_cases(12, theta, 1)]
    return theta, case, oracles.ExactChain(theta, *case)


RULES = [
    ("cd", {}),
    ("ccd", {}),
    ("smccd", {"reading": "literal"}),
    ("smccd", {"reading": "shared"}),
]


@pytest.mark.parametrize("k", [1, 2])
def test_mean_updates(exact, setting, k):
    theta, case, chain = setting
    expected = np.array([exact_update(chain, rule, k, **options) for rule, options in RULES])
    for index, (rule, options) in enumerate(RULES):
        found = mean_update(exact, theta, case, rule, k=k, **options)
        distances = np.abs(expected - found).max(axis=1)
        assert distances[index] < TOLERANCE, (rule, options)
        assert np.delete(distances, index).min() > 2 * TOLERANCE, "the test cannot tell rules apart"


def test_a_chain_can_leave_the_other_factor_alone(exact):
    """Its own factor then gets just that chain's statistics, and B those of both."""
    theta = random_frbm(11, scale=0.7)
    case = [part[0] for part in random_cases(12, theta, 1)]
    chain, updates = oracles.ExactChain(theta, *case), {}
    for layer in ("state", "action"):
        first = chain.start(zeroed=layer)
        masses, *_, probabilities = chain.states(first)
        positive, negative = (masses, *chain.data, probabilities), chain.draw(first, layer)
        updates[layer] = chain.update([positive], [chain.states(negative)])
    both = {name: updates["state"][name] + updates["action"][name] for name in theta}
    own = {name: updates.get(name.split("_")[0], both)[name].copy() for name in theta}
    ends = np.cumsum([theta[f"{layer}_weights"].shape[1] for layer in ("action", "state")])
    for layer, gates in zip(("action", "state"), map(slice, (0, ends[0]), ends), strict=True):
        own["context_weights"][:, gates] = updates[layer]["context_weights"][:, gates]
    found = mean_update(exact, theta, case, "smccd", reading="literal", chain_trains="own")
    assert np.abs(found - flat(own)).max() < TOLERANCE < np.abs(found - flat(both)).max() / 2


def test_updates_after_each_chain_agree_with_one_for_both_only_at_a_small_rate():
    def learned(rate, when):
        options = {"sparsity_cost": 0, "weight_cost": 0, "normalise": False, "norms": "glorot"}
        model = bd.create("frbm", hidden=4, action_factors=3, state_factors=3)
        model.fit(
            plant(0),
            validation=plant(1),
            epochs=1,
            learning_rate=rate,
            update_after=when,
            **options,
        )
        return flat(model.parameters)

    start = learned(1e-12, "batch")
    gaps = []
    for rate in (1e-3, 1e-1):
        batch, chain = (learned(rate, when) - start for when in ("batch", "chain"))
        gaps.append(np.linalg.norm(batch - chain) / np.linalg.norm(batch))
    assert gaps[0] < 0.01
    assert gaps[1] > 20 * gaps[0] > 0


def test_glorot_lengths_are_those_of_his_uniform_weights():
    model = bd.create("frbm", hidden=300, action_factors=100, state_factors=200)
    model.fit(plant(0), validation=plant(1), epochs=1, norms="glorot", state_scale=0.5)
    limit = np.sqrt(6 / (300 + 200))
    drawn = np.random.default_rng(0).uniform(-limit, limit, (300, 200))
    lengths = np.linalg.norm(model.parameters["state_hidden_weights"], axis=0)
    assert_allclose(lengths, np.linalg.norm(drawn, axis=0).mean() / 2, rtol=0.01)


def test_the_stacked_model_learns_motion_without_moving_its_encoder():
    film = bd.Trajectories(np.tile(np.eye(6), (40, 1)), frame_shape=(2, 3))
    sizes = {"codes": 12, "hidden": 16, "action_factors": 2, "state_factors": 16}
    models = [
        bd.create("stacked-frbm", pretraining_epochs=60, **sizes).fit(
            film, validation=film, epochs=epochs, batch_size=10
        )
        for epochs in (1, 30)
    ]
    assert_allclose(*(own.parameters["encoder_weights"] for own in models), rtol=0, atol=0)
    errors = [np.nanmean((own.predict(film).mean[0] - film.states[0]) ** 2) for own in models]
    assert errors[1] < film.states[0].var() / 5 < errors[0]


def test_alternating_cd_takes_each_order_of_the_layers(exact, setting):
    theta, case, chain = setting
    orders = [("action", "state"), ("state", "action")]
    expected = np.array(
        [exact_update(chain, "acd", 2, orders=(a, b)) for a in orders for b in orders]
    )
    taken = set()
    for step in range(1, 6):
        distances = np.abs(expected - mean_update(exact, theta, case, "acd", step, k=2)).max(axis=1)
        assert distances.min() < TOLERANCE
        taken.add(distances.argmin())
    assert len(taken) > 1


def test_long_chains_give_the_likelihood_gradient(exact):
    theta = random_frbm(11, scale=0.5)
    past, actions, _ = case = [part[0] for part in random_cases(12, theta, 1)]

    def log_likelihood(theta):
        hidden = oracles.hidden_states(theta)
        action, state = (oracles.visible_mean(theta, x, *case, hidden) for x in ("action", "state"))
        lowest = oracles.energy(theta, past, oracles.with_last(actions, action), state, hidden)
        return -oracles.free_energy(theta, *case) - np.log(np.exp(-lowest).sum())

    expected = flat(oracles.finite_differences(log_likelihood, theta))
    assert_allclose(mean_update(exact, theta, case, "cd", k=12), expected, atol=TOLERANCE)


TINY = {"hidden": 3, "action_factors": 2, "state_factors": 2}


@pytest.mark.parametrize("horizon", [1, 3])
@pytest.mark.parametrize(
    ("name", "sizes", "predictions"),
    [
        ("frbm", TINY, oracles.frbm_predictions),
        ("latent-frbm", {**TINY, "codes": 3}, oracles.latent_predictions),
        ("mlp", {"hidden": 3}, oracles.mlp_predictions),
    ],
)
def test_prediction_error_is_the_exact_gradient(exact, name, sizes, predictions, horizon):
    data, random = plant(0, trajectories=2, steps=7), np.random.default_rng(1)
    model = bd.create(name, history=2, **sizes).fit(data, "prediction-error", epochs=1)
    theta = {key: 0.5 * random.normal(size=a.shape) for key, a in model.parameters.items()}
    network = TransitionNetwork(exact, theta, model._predictor)
    transitions = as_transitions(exact, data.states, data.actions, history=2)
    positions = transitions.positions(horizon, horizon)
    options = registry.rule_options(
        "prediction-error", name, {"horizon": horizon, "action_weight": 0.7}
    )
    rule = registry.find_rule("prediction-error", "frbm").implementation()(options, network)
    rule.add_gradient(
        network, transitions.batch(positions), TrainingState(transitions, None, None, 0)
    )

    states, actions = np.concatenate(data.states), np.concatenate(data.actions)
    weight = 0.7 * states.var(axis=0).sum() / actions.var()

    def squares(theta):
        past, total = np.hstack([states[positions - 2], states[positions - 1]]), 0
        for now in (positions + step for step in range(horizon)):
            state, action = predictions(
                theta, past, np.hstack([actions[now - 2], actions[now - 1]]), states[now]
            )
            total += ((state - states[now]) ** 2).sum() / horizon
            total += weight * ((action - actions[now - 1]) ** 2).sum() * (now[0] == positions[0])
            past = np.hstack([past[:, 2:], state])
        return total

    (variance,) = rule.arrays["variance"]
    assert variance == pytest.approx((1 + squares(theta) / (2 * len(positions))) / 2, rel=1e-6)
    expected = oracles.finite_differences(lambda theta: -squares(theta) / 2 / variance, theta)
    for key, found in take_gradients(network).items():
        assert_allclose(found, expected[key], atol=1e-5, rtol=1e-5, err_msg=key)


def test_the_encoders_rule_contrasts_free_energies(exact):
    random = np.random.default_rng(2)
    shapes = {"encoder_weights": (4, 3), "code_bias": (1, 3), "frame_bias": (1, 4)}
    theta = {name: 0.5 * random.normal(size=shape) for name, shape in shapes.items()}
    frames, off = random.normal(size=(5, 4)), -4 * expit(-2)
    network = TransitionNetwork(exact, theta, None)
    FrameContrast(TrainingOptions(), network).add_gradient(
        network, as_batch(exact, frames, frames, frames), None
    )

    codes = off + 4 * expit(frames @ theta["encoder_weights"] + theta["code_bias"])
    echoes = theta["frame_bias"] + codes @ theta["encoder_weights"].T

    def free_energy(theta, frames):
        inputs = frames @ theta["encoder_weights"] + theta["code_bias"]
        hidden = np.logaddexp(inputs * off / 4, inputs * (off + 4) / 4)
        return ((frames - theta["frame_bias"]) ** 2).sum() / 8 - hidden.sum()

    expected = oracles.finite_differences(
        lambda t: 4 * (free_energy(t, echoes) - free_energy(t, frames)), theta
    )
    for name, found in take_gradients(network).items():
        assert_allclose(found, expected[name], atol=1e-6, err_msg=name)
