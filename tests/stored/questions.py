"""What is asked of the stored models, by the tests and by the script that wrote the answers.

A question gives each of its answers many times over along the first axis, from independent draws.
Their scatter at the release is the Monte Carlo error, and is zero where nothing is drawn. So no
answer depends on the order of the random numbers. Never change a question; add another.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

import boltzdyn as bd

VERSION1 = Path(__file__).parent / "version1"
COPIES, SAMPLES, WARMUP, SWEEPS = 48, 1500, 4, 40
EFFORT = 16  # times as many draws went into the stored answers
STANDARD_ERRORS = 6  # thousands of values are compared, and none may fail by chance
ROUNDING = 1e-4
ROUGHER = {"frbm.cd": 2e-3}  # rounding breaks ties in energy between its steps of mean field
# Two estimators have changed, as CHANGELOG.md says. In shares of the stored deviation:
CHANGED = {
    # The variance of 48 drawn bits was too low; it now comes from their probabilities.
    ("crbm.binary", "simulate.std"): 0.02,
    ("rnn-rbm.binary-cd", "simulate.std"): 0.02,
    # After a gap the mean was that of noisy paths, and is now a path without noise.
    ("rnn-rbm", "predict_after_gaps.mean"): 0.1,
    ("ss-srtrbm", "predict_after_gaps.mean"): 0.2,
}


@cache
def archive(name):
    with np.load(VERSION1 / f"{name}.npz") as file:
        return dict(file)


@cache
def facts():
    """For each model and checkpoint, how it was made and the answers that are not arrays."""
    return json.loads(archive("answers")["facts"].tobytes())


def data(kind, split):
    """The inputs are stored, as a checkpoint knows its data by their bytes."""
    inputs = archive("inputs")
    if kind in ("patterns", "signed patterns"):
        return inputs["patterns"] * 1.0 if kind == "patterns" else inputs["patterns"] * 2.0 - 1
    states, actions = (inputs[f"{split}/{name}"].astype(float) for name in ("states", "actions"))
    bits, frames, times = (
        inputs[f"{split}/{n}"].astype(float) for n in ("bits", "frames", "times")
    )
    labels = ["slow", "fast"] * (len(states) // 2)
    plant = {"states": states, "actions": actions, "dt": 0.5}
    trajectories = {
        "plant": plant,
        "named": plant | {"names": ["level", "flow", "pump"]},
        "labelled": plant | {"labels": labels},
        "unforced": plant | {"actions": None},
        "constant": plant | {"states": np.insert(states, 1, 2.5, axis=2)},
        "binary": plant | {"states": bits},
        "film": plant | {"states": frames[..., 2:4, 2:5].reshape(len(states), -1, 6)},
        "uneven": plant | {"dt": None, "times": times},
    }
    trajectories["film"]["frame_shape"] = 2, 3
    if given := trajectories.get(kind):
        lists = {name: list(a) for name, a in given.items() if isinstance(a, np.ndarray)}
        return bd.Trajectories(**given | lists)
    cases = {
        "reals": np.dstack([states, actions]),
        "flat reals": np.insert(states, 1, 2.5, axis=2),
        "bits": bits,
        "greys": frames,
        "images": (frames > 0.4).astype(float),
    }[kind]
    cases = cases.reshape(-1, *cases.shape[2:])
    return cases[::4] if split == "test" else cases


def labels_of(cases):
    return np.where(cases[:, 0] > 0.5, 7, 3)


def train(recipe, **more):
    """The `fit` call of a recipe, as (model, call)."""
    model, kind = bd.create(recipe["name"], **recipe["options"]), recipe["data"]
    options = recipe["fit"] | more
    if options.pop("validation", False):
        options["validation"] = data(kind, "validation")
    if options.pop("labels", False):
        options["labels"] = labels_of(data(kind, "train"))
    return model, lambda: model.fit(data(kind, "train"), **options)


def waves(points):
    """Their means pin a distribution, and unlike moments they are safe under heavy tails."""
    columns = np.arange(1, points.shape[-1] + 1)
    phases = points @ np.sin(np.outer(columns, [1.0, 2.3, 4.1, 5.2]) + columns[:, None] ** 2)
    return np.concatenate([np.sin(phases), np.cos(phases)], axis=-1)


class Asker:
    """Its public methods are the questions. `effort` multiplies the draws."""

    def __init__(self, model, kind, effort=1, seed=0):
        self.model, self.kind, self.effort, self.seed = model, kind, effort, seed
        self.held = data(kind, "test")

    def _repeated(self, gaps=False, copies=COPIES):
        """Calls that take no seed still draw afresh for each trajectory."""
        held, copies = self.held, copies * self.effort
        if isinstance(held, np.ndarray):
            cases = held.copy()
            if gaps:
                cases[np.arange(cases.size).reshape(cases.shape) % 5 == 1] = np.nan
            return np.concatenate([cases] * copies)
        states = [piece.copy() for piece in held.states]
        if gaps:
            states[0][5], states[1][6, 0] = np.nan, np.nan
        lists = {n: getattr(held, n) for n in ("actions", "labels") + ("times",) * (not held.dt)}
        lists = {name: list(own) * copies for name, own in lists.items() if own is not None}
        return bd.Trajectories(states * copies, dt=held.dt, frame_shape=held.frame_shape, **lists)

    def _each(self, found):
        found = np.asarray(found, float)
        return found.reshape(len(found) // len(self.held), len(self.held), *found.shape[1:])

    def _moments(self, forecast):
        return {"mean": self._each(forecast.mean), "std": self._each(forecast.std)}

    def _likelihood(self, found):
        return {"values": self._each(found.values), "method": found.method}

    def transform(self):
        return {"features": self._each(self.model.transform(self._repeated()))}


class Forecasting(Asker):
    def predict(self):
        return self._moments(self.model.predict(self._repeated()))

    def simulate(self):
        return self._moments(self.model.simulate(self._repeated(), WARMUP, 48, self.seed))

    def infer_actions(self):
        return self._moments(self.model.infer_actions(self._repeated()))

    def log_likelihood(self):
        return self._likelihood(self.model.log_likelihood(self._repeated()))


class Transition(Forecasting):
    def quantile(self):
        return {"upper": self._each(self.model.predict(self._repeated()).quantile(0.9))}

    def reconstruct(self):
        given = self._repeated()
        return {t: self._each(self.model.reconstruct(given, t)) for t in ("state", "action")}


class Sequence(Forecasting):
    def predict_after_gaps(self):
        return self._moments(self.model.predict(self._repeated(gaps=True, copies=8)))

    def fill(self):
        filled = self.model.fill(self._repeated(gaps=True, copies=4), seed=self.seed)
        return {"states": self._each(filled)}

    def sample(self):
        runs = self.model.sample(self.held, WARMUP, SAMPLES * self.effort, self.seed)
        return {"waves": waves(np.stack(runs, axis=1)[:, :, WARMUP::2])}

    def classify(self):
        chances = self.model.classify(self._repeated(), probabilities=True)
        return {"chances": self._each(chances), "labels": self.model.classify(self.held).tolist()}


class Continuous(Forecasting):
    predict_after_gaps = Sequence.predict_after_gaps

    def _label(self):
        return {"label": "fast"} if self.held.labels else {}

    def fill(self):
        return {"states": self._each(self.model.fill(self._repeated(gaps=True)))}

    def classify(self):
        return {"labels": self.model.classify(self.held).tolist()}

    def sample(self):
        actions = self.held.actions and self.held.actions[0][:5]
        count, label = SAMPLES * self.effort, self._label()
        return {
            "waves": waves(self.model.sample(count, 5, actions=actions, seed=self.seed, **label))
        }

    def drift(self):
        hidden = self.model.transform(self.held)[0].shape[1]
        points = np.c_[self.held.states[0], np.full((len(self.held.states[0]), hidden), 0.3)]
        actions = self.held.actions and self.held.actions[0]
        return {"rates": self.model.drift(points, actions, **self._label())[None]}


class Static(Asker):
    def _waves(self, **labels):
        count = SAMPLES * self.effort
        cases = self.model.sample(count, steps=SWEEPS, seed=self.seed, **labels)
        return {"waves": waves(cases.reshape(count, -1)), "shape": list(cases.shape[1:])}

    def sample(self):
        return self._waves()

    def fill(self):
        filled = self.model.fill(self._repeated(gaps=True), steps=SWEEPS, seed=self.seed)
        return {"cases": self._each(filled)}

    def log_likelihood(self):
        """All cases share an estimate of Z, so only another seed is another draw."""
        cases, values = Asker(self.model, self.kind)._repeated(), []
        for seed in range(self.seed, self.seed + 2 * self.effort):
            found = self.model.log_likelihood(cases, steps=60, chains=100, seed=seed)
            values.append(np.reshape(found.values, (COPIES, -1)).mean(axis=0))
        return {"values": np.array(values), "method": found.method}


class Classifier(Static):
    def classify(self):
        chances = self.model.classify(self.held, probabilities=True)
        return {"chances": chances[None], "labels": self.model.classify(self.held).tolist()}

    def sample_of_a_class(self):
        return self._waves(labels=7)

    def log_likelihood_with_labels(self):
        found = self.model.log_likelihood(self.held, labels=labels_of(self.held))
        return {"values": found.values[None], "method": found.method}


class Memory:
    """Each cue is so near its pattern that the order of updates does not matter."""

    def __init__(self, model, kind, effort=1, seed=0):
        self.model, self.seed, self.cues = model, seed, data(kind, "train")
        self.cues[:, 3] = self.cues.min() + 1 - self.cues[:, 3]

    def recall(self):
        return {"states": self.model.recall(self.cues, self.seed)[None]}

    def fill(self):
        cues = np.where(np.arange(self.cues.shape[1]) % 5 == 1, np.nan, self.cues)
        return {"states": self.model.fill(cues, self.seed)[None]}

    def energy(self):
        return {"values": self.model.energy(self.cues)[None]}


ASKERS = {a.__name__: a for a in (Transition, Sequence, Continuous, Static, Classifier, Memory)}


def with_overall_mean(draws):
    """Flat, with a last column that shows a shift too small to see in any one value."""
    flat = draws.reshape(len(draws), -1).astype(float)
    return np.c_[flat, np.nansum(flat, axis=1) / max(np.isfinite(flat[0]).sum(), 1)]


def stored(key):
    record = archive("answers")[key]
    return {name: record[name] for name in record.dtype.names}


def misfits(model, case, seed=0, questions=None):
    """For each answer that is an array, its largest difference in units of what is allowed."""
    made, expected = facts()["models"][case], stored(f"{case}/answers")
    asker, found = ASKERS[made["asker"]](model, made["data"], seed=seed), {}
    for question in questions or made["questions"]:
        for part, answer in getattr(asker, question)().items():
            name, said = f"{question}.{part}", made["questions"][question][part]
            if name not in expected:
                assert answer == said, f"{name} is {answer}, and was {said}"
                continue
            assert list(answer.shape[1:]) == said, f"{name} has the shape {answer.shape[1:]}"
            (mean, scatter), now = expected[name], with_overall_mean(answer).mean(axis=0)
            assert (np.isnan(now) == np.isnan(mean)).all(), f"{name} is defined in other places"
            error = scatter * np.sqrt((1 + 1 / EFFORT) / len(answer))
            allowed = STANDARD_ERRORS * error + ROUGHER.get(case, ROUNDING) * (1 + np.abs(mean))
            if share := CHANGED.get((case, name)):
                allowed += share * expected[f"{question}.std"][0]
            found[name] = float(np.nanmax(np.abs(now - mean) / allowed))
    return found


def check_answers(model, case, questions=None):
    wrong = {n: round(x, 2) for n, x in misfits(model, case, 0, questions).items() if not x <= 1}
    assert not wrong, f"These answers are off by so many times their tolerance: {wrong}"
