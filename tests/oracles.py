"""The mathematics again, in plain NumPy that shares no code with the product."""

import itertools

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit, logsumexp


def energy(theta, past, actions, target, hidden):
    """Eq. 13, term by term. Arguments broadcast over their leading axes."""
    first, second = theta["action_weights"].shape[1], theta["state_weights"].shape[1]
    gate_1, gate_2, dynamic = np.split(past @ theta["context_weights"], [first, first + second], -1)
    last_action = actions[..., -theta["action_bias"].shape[1] :]
    one = actions @ theta["action_weights"] * gate_1 * (hidden @ theta["action_hidden_weights"])
    two = target @ theta["state_weights"] * gate_2 * (hidden @ theta["state_hidden_weights"])
    return (
        ((last_action - theta["action_bias"][0]) ** 2).sum(-1) / 2
        + ((target - theta["state_bias"][0]) ** 2).sum(-1) / 2
        - one.sum(-1)
        - two.sum(-1)
        - (hidden * (theta["hidden_bias"][0] + dynamic)).sum(-1)
    )


def hidden_states(theta):
    return np.array(list(itertools.product([0.0, 1.0], repeat=theta["hidden_bias"].shape[1])))


def energies(theta, past, actions, target):
    """With a last axis over all hidden states."""
    visible = (part[..., None, :] for part in (past, actions, target))
    return energy(theta, *visible, hidden_states(theta))


def free_energy(theta, past, actions, target):
    return -logsumexp(-energies(theta, past, actions, target), axis=-1)


def posterior(theta, past, actions, target):
    logits = -energies(theta, past, actions, target)
    return np.exp(logits - logsumexp(logits, axis=-1, keepdims=True))


def hidden_probabilities(theta, past, actions, target):
    return posterior(theta, past, actions, target) @ hidden_states(theta)


def visible_mean(theta, layer, past, actions, target, hidden):
    """The minimum of the energy, a parabola of unit curvature, over a layer's free units."""
    free = theta[f"{layer}_bias"].shape[1]

    def at(values):
        if layer == "state":
            return energy(theta, past, actions, values, hidden)
        return energy(theta, past, with_last(actions, values), target, hidden)

    return np.stack([(at(-unit) - at(unit)) / 2 for unit in np.eye(free)], axis=-1)


def with_last(actions, values):
    shape = np.broadcast_shapes(actions.shape[:-1], np.shape(values)[:-1])
    out = np.broadcast_to(actions, (*shape, actions.shape[-1])).copy()
    out[..., -np.shape(values)[-1] :] = values
    return out


def mean_field_step(theta, layer, past, actions, target, values, centre=0.0):
    """From some values of a layer's free units to the next."""
    point = (with_last(actions, values), target) if layer == "action" else (actions, values)
    probabilities = hidden_probabilities(theta, past, *point)
    return visible_mean(theta, layer, past, actions, target, probabilities - centre)


def frbm_predictions(theta, past, actions, target, centre=0.0):
    zeros = {"state": np.zeros_like(target), "action": np.zeros(theta["action_bias"].shape)}
    return [
        mean_field_step(theta, layer, past, actions, target, zero, centre)
        for layer, zero in zeros.items()
    ]


def latent_predictions(theta, past, actions, target):
    def code(inputs):
        return 4 * (expit(inputs + theta["code_bias"][0]) - expit(-2))

    frames = past.reshape(len(past), -1, target.shape[1])
    codes = code(frames @ theta["encoder_weights"]).reshape(len(past), -1)
    target_code = code(target @ theta["encoder_weights"])
    inputs, action = frbm_predictions(theta, codes, actions, target_code, centre=0.5)
    return code(4 * inputs) @ theta["decoder_weights"] + theta["frame_bias"], action


def mlp_predictions(theta, past, actions, target):
    def gelu(x):
        return x * expit(1.702 * x)

    def rest(name, total):
        first = gelu(total + past @ theta[f"{name}_from_past"] + theta[f"{name}_first_bias"])
        second = gelu(first @ theta[f"{name}_middle_weights"] + theta[f"{name}_middle_bias"])
        return second @ theta[f"{name}_weights"] + theta[f"{name}_bias"]

    earlier = with_last(actions, np.zeros(theta["action_bias"].shape))
    inverse = earlier @ theta["action_from_actions"] + target @ theta["action_from_target"]
    return rest("state", actions @ theta["state_from_actions"]), rest("action", inverse)


def finite_differences(function, theta, step=1e-5):
    gradient = {name: np.zeros_like(values) for name, values in theta.items()}
    for name, values in theta.items():
        for index in np.ndindex(values.shape):
            shift = np.zeros_like(values)
            shift[index] = step
            up, down = (function({**theta, name: values + s}) for s in (shift, -shift))
            gradient[name][index] = (up - down) / (2 * step)
    return gradient


class ExactChain:
    """Gibbs sampling for one case, exactly: h is enumerated, and v lies on quadrature nodes.

    A distribution is a matrix of masses over (action points, state points). A layer's points
    are its data, zero, and the nodes around its mean for each hidden state.
    """

    DATA, ZERO = 0, 1

    def __init__(self, theta, past, actions, target, order=7):
        self.theta, self.past, self.data = theta, past, (actions, target)
        nodes, masses = hermegauss(order)
        self.masses, points = {}, {}
        for layer, data in (("action", actions[-1:]), ("state", target)):
            noise = np.array(list(itertools.product(nodes, repeat=len(data))))
            products = itertools.product(masses / masses.sum(), repeat=len(data))
            self.masses[layer] = np.prod(list(products), axis=1)
            means = visible_mean(theta, layer, past, actions, target, hidden_states(theta))
            around = (means[:, None] + noise).reshape(-1, len(data))
            points[layer] = np.vstack([data, np.zeros_like(data), around])
        self.actions, self.targets = with_last(actions, points["action"])[:, None], points["state"]
        self.posterior = posterior(theta, past, self.actions, self.targets[None])
        self.probabilities = self.posterior @ hidden_states(theta)

    def start(self, zeroed=None):
        mass = np.zeros(self.posterior.shape[:2])
        mass[tuple(self.ZERO if zeroed == name else self.DATA for name in ("action", "state"))] = 1
        return mass

    def draw(self, mass, *layers):
        """Draw h, and then the named layers."""
        joint, out = mass[..., None] * self.posterior, np.zeros_like(mass)
        action, state = self.masses["action"], self.masses["state"]
        if layers == ("action",):
            out[2:] = np.einsum("ash,n->hns", joint, action).reshape(-1, mass.shape[1])
        elif layers == ("state",):
            out[:, 2:] = np.einsum("ash,n->ahn", joint, state).reshape(len(mass), -1)
        else:
            by_hidden = np.diag(joint.sum(axis=(0, 1)))
            out[2:, 2:] = np.kron(by_hidden, np.outer(action, state))
        return out

    def states(self, mass):
        """(masses, actions, targets, hidden probabilities) of the points that have any mass."""
        rows, columns = np.nonzero(mass)
        return (
            mass[rows, columns],
            self.actions[rows, 0],
            self.targets[columns],
            self.probabilities[rows, columns],
        )

    def update(self, positives, negatives):
        """⟨−∂E/∂θ⟩ over the positive states, minus that over the negative ones."""

        def contrast(theta):
            return sum(
                -sign * masses @ energy(theta, self.past, *state)
                for sign, group in ((1, positives), (-1, negatives))
                for masses, *state in group
            )

        return finite_differences(contrast, self.theta)
