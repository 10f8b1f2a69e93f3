"""The control tasks of a study, at a tiny size."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import boltzdyn as bd
from boltzdyn.data.environments import CollectOptions, Recorder, episode_seeds
from boltzdyn.evaluation.control.trials import STREAMS
from boltzdyn.studies.config import Settings, load_study
from boltzdyn.studies.plan import Plan
from small_studies import run_study

STUDY = """
title: Acting
shortened: true
datasets:
  states:
    &small { source: gymnasium, id: Pendulum-v1, train: 1, validation: 1, test: 1, steps: 20,
      control: { tasks: [reward, learning], starts: 2, steps: 8, budgets: [12, 20],
                 refit_every: 12, gatherers: [curious-agent, correlated-noise] } }
  pixels:
    { <<: *small, observe: pixels, size: 4,
      control: { tasks: target, target: [0, 0], starts: 1, steps: 4 } }
  car:
    { <<: *small, id: MountainCarContinuous-v0,
      control: { tasks: exploration, starts: 1, steps: 20, budgets: 25, refit_every: 20 } }
  board:
    { <<: *small, id: boltzdyn/TwoHeaters-v0, steps: 300, correlation: 20,
      control: { tasks: target, target: [50, 40], disturbance: { ambient: 15 },
                 starts: 1, steps: 160 } }
runs:
  - { model: arx, dataset: [states, car], history: 1 }
  - { model: arx, dataset: board, history: 3 }
  - { model: ridge, dataset: pixels }
evaluation: { only: [control-reward, control-target, control-learning, control-exploration] }
exhibits: [control, control-curves, control-film]
"""


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
def test_a_study_scores_its_models_by_acting(tmp_path):
    (tmp_path / "acting.yaml").write_text(STUDY)
    run_study(tmp_path / "acting.yaml", tmp_path)
    results = bd.open_study(folder := Path(tmp_path, "acting"))
    rows = results.metrics

    def reported(dataset, metric, method):
        return rows.query("dataset == @dataset and metric == @metric and method == @method")

    (row,) = reported("states", "return", "reward").itertuples()
    controller = bd.Controller(results.model(row.run), -2, 2)
    recorder = Recorder("Pendulum-v1", CollectOptions(steps=8))
    episodes = [recorder.run(controller, *own) for own in episode_seeds(0, STREAMS["test"], 2)]
    assert row.value == pytest.approx(np.mean([sum(own.rewards) for own in episodes]))

    for method in ("curious-agent", "correlated-noise"):
        assert list(reported("states", "learning_return", method)["horizon"]) == [12, 20]
    assert reported("board", "target_offset", "target")["value"].item() < 0.6
    assert reported("car", "steps_to_end", "novelty")["value"].item() == 25
    assert reported("car", "ended", "white-noise")["value"].item() == 0
    assert (folder / "control.csv").read_text().count("true-equations") == 2
    with Image.open(folder / "control-film.gif") as film:
        assert film.n_frames == 5


def test_the_shipped_study_gives_each_run_its_tasks():
    study = load_study(Settings(study="control"), Path(__file__).parents[1] / "workflow/studies")
    for run in Plan(study).runs:
        tasks = study["datasets"][run.candidates[0].dataset]["control"]["tasks"]
        assert {*run.evaluate.parameters["evaluators"]} == {
            "axes",
            *(f"control-{t}" for t in tasks),
        }
