"""Wrote `version1`, with a clean checkout of the release's commit, 3f047d0, on the path:

    cd RELEASE && PYTHONPATH=$PWD:$PWD/kernels:HERE/tests python -m stored.write

Fixtures are never replaced, as users' files are not. A later format gets a folder of its own,
written at the commit of its release.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np

import boltzdyn as bd
from boltzdyn import storage
from boltzdyn.errors import UnsupportedCallError
from stored.questions import ASKERS, EFFORT, VERSION1, data, train, with_overall_mean

SEED = 1000  # not the tests' own


def recipe(name, asker, kind, fit, **options):
    return {"name": name, "asker": asker, "data": kind, "fit": fit, "options": options}


def transition(name, kind="plant", fit=None, **options):
    if name in ("frbm", "latent-frbm"):
        options |= {"hidden": 4, "action_factors": 3, "state_factors": 5}
    usual = {"rule": "prediction-error", "epochs": 10, "batch_size": 10, "learning_rate": 0.05}
    fit = usual | {"validation": True, "weight_cost": 0.01} if fit is None else fit
    return recipe(name, "Transition", kind, fit, **options)


def sequence(name, rule, kind="plant", fit=(), **options):
    if rule != "closed-form":
        fit = {"updates": 60, "learning_rate": 0.04} | dict(fit)
        options = {"hidden": 3} | SEQUENCES.get(name, {}) | options
    return recipe(name, "Sequence", kind, {"rule": rule, "validation": True} | dict(fit), **options)


def static(name, kind, fit=(), **options):
    fit = ({"epochs": 6, "batch_size": 8, "learning_rate": 0.05} if options else {}) | dict(fit)
    return recipe(name, "Classifier" if "labels" in fit else "Static", kind, fit, **options)


def continuous(name, kind="plant", fit=(), **options):
    options |= {"particles": 64} if name == "diffusion-network" else {}
    return recipe(name, "Continuous", kind, {"epochs": 6} | dict(fit), **{"hidden": 1} | options)


SEQUENCES = {
    "crbm": {},
    "trbm": {"lags": 2},
    "io-trbm": {"input_history": 3},
    "rtrbm": {},
    "srtrbm": {"hidden": 4, "groups": 2},
    "ss-srtrbm": {"hidden": 4, "groups": 2},
    "rnn-rbm": {"memory": 2},
    "lstm-rbm": {"memory": 2},
    "gated-rbm": {},
    "factored-gated-rbm": {"factors": 4},
    "fcrbm": {"factors": 4, "styles": 2},
    "ffw-crbm": {"factors": 4},
}
PE, CLOSED = "prediction-error", "closed-form"
LABELS, VALIDATED = {"labels": True}, {"validation": True}
CHAINS = {"epochs": 10, "batch_size": 10, "learning_rate": 0.01}
GENTLE = {"learning_rate": 0.005}  # or the top units saturate, and hide their weights
WILD = {"optimiser": "sgd", "schedule": "constant", "epochs": 40, "batch_size": 200}
MODELS = {
    "frbm": transition("frbm", fit=CHAINS | VALIDATED),
    "frbm.cd": transition("frbm", fit=CHAINS | {"rule": "cd", "k": 3}, input_delay=0, gain=2),
    "frbm.film": transition("frbm", "film", history=2),
    "frbm.constant": transition("frbm", "constant", history=2, input_delay=2),
    "latent-frbm": transition("latent-frbm", "film", codes=4),
    "mlp": transition("mlp", hidden=4, gain=1),
    "mean": transition("mean", fit={}),
    "last-frame": transition("last-frame", fit={}, standardise=False),
    "ridge": transition("ridge", "named", VALIDATED, history=2),
    **{
        name + suffix: sequence(
            name, rule, "labelled" if "fcrbm" in name or "ffw" in name else "plant"
        )
        for name in SEQUENCES
        for suffix, rule in (("", PE), (".cd", "cd"))
    },
    "crbm.binary": sequence("crbm", PE, "binary"),
    "rnn-rbm.binary-cd": sequence("rnn-rbm", "cd", "binary", history=0),
    "crbm.film": sequence("crbm", PE, "film", history=1),
    "crbm.unforced": sequence("crbm", PE, "unforced", {"horizon": 4, "validation": False}),
    "crbm.constant": sequence("crbm", PE, "constant", input_delay=0, gain=2),
    "gated-rbm.delayed": sequence("gated-rbm", PE, input_delay=2, autoregressive=False),
    "arx": sequence("arx", CLOSED, "named"),
    "var": sequence("var", CLOSED),
    "persistence": sequence("persistence", CLOSED),
    "narx": sequence("narx", PE, hidden=(4, 3)),
    "bm": static("bm", "bits", hidden=3),
    "rbm": static("rbm", "bits", VALIDATED, hidden=3),
    "gbrbm": static("gbrbm", "flat reals", hidden=3),
    "gbrbm.windowed": static("gbrbm", "named", hidden=3, window=3),
    "relu-rbm": static("relu-rbm", "reals", hidden=3),
    "fuzzy-rbm": static("fuzzy-rbm", "bits", hidden=3),
    "drbm": static("drbm", "reals", LABELS, hidden=3),
    "hdrbm": static("hdrbm", "bits", LABELS, hidden=3),
    "dbn": static("dbn", "bits", hidden=(3, 2)),
    "dbm": static("dbm", "bits", hidden=(3, 2)),
    "conv-rbm": static("conv-rbm", "images", hidden=2, filter_size=(3,)),
    "conv-dbn": static("conv-dbn", "images", hidden=(2, 2), filter_size=(3, 1)),
    "cov-rbm": static("cov-rbm", "reals", factors=4),
    "mcrbm": static("mcrbm", "reals", factors=4, hidden=2),
    "pot": static("pot", "reals", factors=4),
    "mpot": static("mpot", "reals", factors=4, hidden=2),
    "ssrbm": static("ssrbm", "reals", hidden=3, slabs=2),
    "csscdbm": static(
        "csscdbm", "greys", GENTLE, hidden=(2, 2), filter_size=(3,), pretraining_epochs=1
    ),
    "dn-rbm": static("dn-rbm", "reals", hidden=(3,)),
    "independent": static("independent", "bits"),
    "gaussian": static("gaussian", "reals"),
    "logistic": static("logistic", "reals", LABELS),
    "hopfield": recipe("hopfield", "Memory", "patterns", {}),
    "continuous-hopfield": recipe("continuous-hopfield", "Memory", "signed patterns", {}, slope=6),
    "diffusion-network": continuous("diffusion-network", observation_noise=True),
    "diffusion-network.labelled": continuous("diffusion-network", "labelled"),
    "diffusion-network.visible": continuous("diffusion-network", hidden=0, input_delay=2),
    "diffusion-network.uneven": continuous("diffusion-network", "uneven", substeps=2),
    "linear-gaussian": continuous("linear-gaussian", "constant", VALIDATED, input_delay=0),
    "linear-gaussian.unforced": continuous("linear-gaussian", "unforced", observation_noise=True),
}
DIVERGED = {
    "frbm.diverged": transition(
        "frbm", fit=WILD | {"rule": PE, "learning_rate": 0.1, "weight_cost": 30}
    ),
    "crbm.diverged": sequence("crbm", PE, fit=WILD | {"learning_rate": 100, "weight_cost": 0.1}),
}
PRETRAINED = {"pretraining_updates": 30, "horizon": 3, "validation": False}
CHECKPOINTS = {  # each with the number of saves after which it is stopped
    "frbm": (MODELS["frbm.film"], 4),
    "frbm.smccd": (transition("frbm", fit=CHAINS | {"momentum": 0.5}), 4),
    "dbn": (MODELS["dbn"], 9),
    "crbm": (sequence("crbm", PE, fit={"horizon": 3}), 3),
    "rnn-rbm.pretraining": (sequence("rnn-rbm", PE, fit=PRETRAINED), 1),
    "rnn-rbm.pretrained": (sequence("rnn-rbm", PE, fit=PRETRAINED), 5),
    "linear-gaussian": (continuous("linear-gaussian", fit={"epochs": 12} | VALIDATED), 2),
}
UNANSWERED = {
    "log_likelihood": {"drbm", "logistic"},
    "infer_actions": {"unforced", "var", "persistence"},
}
STUDY = """title: A tiny study
datasets:
  tank: { source: files, paths: log.csv, states: [level, flow], actions: pump }
runs:
  - { model: [arx, last-frame] }
evaluation: { splits: [validation, test] }
exhibits: [leaderboard]
"""


def write_inputs():
    random = np.random.default_rng(0)
    inputs = {"patterns": np.arange(16) // np.array([[1], [4]]) % 2}
    for split, count, rows in (("train", 6, 40), ("validation", 2, 40), ("test", 2, 9)):
        actions = random.uniform(-1, 1, (count, rows + 5, 1))
        states, rate = np.zeros((count, rows + 5, 2)), np.resize([0.8, 0.2], count)
        for t in range(1, rows + 5):
            (x, y), u = states[:, t - 1].T, actions[:, t - 1, 0]
            states[:, t] = np.c_[rate * x + np.tanh(2 * u) / 2, 0.6 * y + x * u + 0.3 * x]
            states[:, t] += 0.1 * random.normal(size=(count, 2))
        states, actions, grid = states[:, 5:], actions[:, 5:], np.linspace(-2, 2, 6)
        x, y = states[..., 0, None, None], states[..., 1, None, None]
        found = {
            "states": states * [1.5, 0.8] + [0.5, -1],
            "actions": 2 * actions + 1,
            "bits": states @ [[1, 1, -1, 0], [0, 1, 0.5, 1]]
            > random.normal(0, 0.2, (count, rows, 4)),
            "frames": np.exp(-((grid - x) ** 2 + (grid[:, None] - y) ** 2) / 3),
            "times": random.uniform(0.3, 0.7, (count, rows)).cumsum(axis=1),
        }
        for name, values in found.items():
            known = inputs.get(f"train/{name}", values)
            within = np.clip(values, known.min(axis=(0, 1)), known.max(axis=(0, 1)))
            inputs[f"{split}/{name}"] = np.round(within * 256.0).astype(np.float32) / 256
    np.savez_compressed(VERSION1 / "inputs.npz", **inputs)


def packed(arrays):
    """As one record, since each entry of an archive costs more than these small arrays."""
    fields = [(name, np.float32, np.shape(array)) for name, array in arrays.items()]
    return np.array(tuple(arrays.values()), fields)


def ask(model, made):
    """The means and scatters of the draws, and for each question what is not an array."""
    asker, arrays, said = ASKERS[made["asker"]](model, made["data"], EFFORT, SEED), {}, {}
    for question in (q for q in dir(type(asker)) if not q.startswith("_")):
        if {made["name"], made["data"]} & UNANSWERED.get(question, set()):
            continue
        with suppress(UnsupportedCallError):
            answers = getattr(asker, question)()
            said[question] = {}
            for part, answer in answers.items():
                if isinstance(answer, np.ndarray):
                    draws = with_overall_mean(answer)
                    arrays[f"{question}.{part}"] = draws.mean(axis=0), draws.std(axis=0)
                    answer = list(answer.shape[1:])
                said[question][part] = answer
    return arrays, said


def write_models(answers, facts):
    for case, made in (MODELS | DIVERGED).items():
        (model, fit), path = train(made), VERSION1 / "models" / f"{case}.npz"
        try:
            fit()
            assert case in MODELS, case
        except bd.DivergenceError:
            assert case in DIVERGED, case
        model.save(path)
        model = bd.load(path)
        arrays, said = ask(model, made) if case in MODELS else ({}, {})
        answers[f"{case}/parameters"] = packed(model.parameters)
        answers |= {f"{case}/answers": packed(arrays)} if arrays else {}
        known = {"curves": model.curves, "classes": getattr(model, "classes", None)}
        facts["models"][case] = made | known | {"questions": said}


def write_checkpoints(answers, facts):
    write = storage.write_arrays
    for case, (made, saves) in CHECKPOINTS.items():
        folder, epochs = VERSION1 / "checkpoints" / case, []

        def stop(path, kind, metadata, arrays, epochs=epochs, saves=saves):
            write(path, kind, metadata, arrays)
            epochs.append(metadata["progress"]["epoch"])
            if len(epochs) == saves:
                raise KeyboardInterrupt

        with mock.patch.object(storage, "write_arrays", stop), suppress(KeyboardInterrupt):
            train(made, checkpoint=folder / "run.npz", checkpoint_seconds=0)[1]()
        model = train(made)[1]()
        answers[f"{case}/resumed"] = packed(model.parameters)
        facts["checkpoints"][case] = made | {"epoch": epochs[saves - 1]}


def write_by_commands(scratch):
    def run(*words):
        subprocess.run([sys.executable, "-m", *words], cwd=scratch, check=True)

    for name, split in (("log.csv", "train"), ("new.csv", "test")):
        given = data("plant", split)
        table = np.c_[np.vstack(given.actions[::2]), np.vstack(given.states[::2])[:, ::-1]]
        table[-1, 1:] = -999 if split == "test" else table[-1, 1:]
        rows, heading = np.c_[np.arange(len(table)) / 2, table], "time,pump,flow,level"
        np.savetxt(scratch / name, rows, "%.8g", ",", header=heading, comments="")
    columns = "--states", "level", "--states", "flow", "--actions", "pump", "--missing", "-999"
    run("boltzdyn", "fit", "log.csv", *columns, "--model", "arx", "--out", "fitted.npz")
    for command in ("predict", "score"):
        run("boltzdyn", command, "fitted.npz", "new.csv", "--out", f"{command}.csv")
    (VERSION1 / "commands").mkdir()
    for name in ("fitted.npz", "new.csv", "predict.csv", "score.csv"):
        shutil.copy(scratch / name, VERSION1 / "commands")
    (scratch / "tiny.yaml").write_text(STUDY)
    run("boltzdyn", "run", "tiny.yaml", "--cores", "1", "--config", "device=cpu")
    run("boltzdyn.studies.publish", "--study", "tiny")
    shutil.copytree(scratch / "results" / "published", VERSION1 / "published")


def main():
    VERSION1.mkdir()
    write_inputs()
    answers, facts = {}, {"models": {}, "checkpoints": {}}
    write_models(answers, facts)
    write_checkpoints(answers, facts)
    text = np.frombuffer(json.dumps(facts).encode(), np.uint8)
    np.savez_compressed(VERSION1 / "answers.npz", facts=text, **answers)
    with tempfile.TemporaryDirectory() as scratch:
        write_by_commands(Path(scratch))


if __name__ == "__main__":
    main()
