"""The tutorials and the docstrings' examples run, and show what they say."""

import doctest
import shutil
import sys
import threading

import numpy as np
import pytest

import boltzdyn as bd
from boltzdyn import registry
from docs.builder import interface
from docs.builder.pages import ROOT
from tutorials import follow

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
CALLS = dict(interface.calls())


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The parts of the repository that the tutorials read."""
    folder = tmp_path_factory.mktemp("clone")
    for part in "results/published/paper", "workflow/studies":
        shutil.copytree(ROOT / part, folder / part)
    return folder


@pytest.fixture(autouse=True)
def _in_the_clone(clone, monkeypatch):
    """With a registry of its own, which has not yet looked for plugins."""
    table = dict(registry._table())
    monkeypatch.setattr(registry, "_built_in", lambda: table)
    monkeypatch.setattr(registry, "_sought", threading.Event())
    monkeypatch.chdir(clone)
    yield
    sys.modules.pop("noisy", None)


@pytest.fixture
def sweep(clone, typed, monkeypatch):
    if not (clone / "results/sweep").exists():
        follow("sweep", typed, monkeypatch)
    return bd.open_study("results/sweep")


def test_the_audit(typed, monkeypatch):
    assert len(follow("audit", typed, monkeypatch)["runs"]) == 3


def test_in_the_sweep_one_step_of_history_is_too_few(sweep):
    errors = sweep.metrics.query("metric == 'free_run_rmse' and split == 'validation'")
    means = errors.groupby("history")["value"].mean()
    assert means[1] > 1.1 * means[2]


def test_the_controller_returns_to_its_targets(typed, monkeypatch):
    one_model = (
        "boltzdyn fit",
        "boltzdyn fit --model state-space --epochs 10",
    )  # not the search
    temperatures = follow("controller", typed, monkeypatch, one_model)["loop"].to_numpy()[:, :2]
    assert temperatures[-20:].mean(axis=0) == pytest.approx([50, 40], abs=0.5)


def test_the_plugins_noise_harms(typed, monkeypatch):
    follow("plugin", typed, monkeypatch)
    scores = bd.open_study("results/flips").metrics.query("metric == 'log_likelihood'")
    means = scores.groupby("flip")["value"].mean()
    assert means[0.3] < means[0] - 0.5


@pytest.mark.parametrize("name", CALLS)
def test_a_public_calls_example(name, request):
    if "results/sweep" in (docstring := CALLS[name].__doc__):
        request.getfixturevalue("sweep")
    example = doctest.DocTestParser().get_doctest(docstring, {"bd": bd, "np": np}, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
