"""Metrics, verdicts, and every figure and table."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

from boltzdyn import registry
from boltzdyn.data.shards import Shards
from boltzdyn.evaluation import metrics
from boltzdyn.figures.numbers import Numbers
from boltzdyn.provenance.study_file import exhibits_of
from boltzdyn.provenance.verify import verify
from boltzdyn.studies.config import Settings, load_study
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.recompute import recompute
from boltzdyn.studies.run import run

PUBLISHED = Path(__file__).parents[1] / "results" / "published"


def test_metrics_on_cases_worked_by_hand():
    low, high, truth = np.zeros((3, 1)), np.full((3, 1), 2.0), np.array([[1.0], [-0.5], [3.0]])
    assert metrics.interval_score(low, high, truth, 0.9) == pytest.approx([2, 12, 22])
    assert metrics.auroc(np.array([3.0, 1.0]), np.array([0.0, 1.0, 2.0])) == pytest.approx(4.5 / 6)
    assert metrics.rank_correlation(np.array([1.0, 5, 9]), np.array([1.0, 8, 2])) == pytest.approx(
        0.5
    )
    assert metrics.rank_correlation(np.ones(3), np.arange(3.0)) is None
    known = np.array([[0.0, 0], [10, 0]])
    assert metrics.nearest_distances(np.array([[3.0, 4], [10, 1]]), known) == pytest.approx([5, 1])


def test_left_out_angles_reach_no_window():
    angles = np.array([0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 1.2, 3.0])
    shards = Shards(
        [angles[:, None]], [angles[:, None]], [angles], [angles], 1, (1,), np.zeros(1), 1.0
    )
    pieces = shards.trajectories(leave_out=[0.9, 1.7]).states
    assert [piece.ravel().tolist() for piece in pieces] == [[0, 0.5], [2, 2.5], [3]]


@pytest.mark.parametrize("table", ["anomalies/detection.csv", "recognition/recognition.csv"])
def test_the_tables_of_labelled_studies_come_out_as_published(table):
    assert recompute(Path(__file__).parents[1] / "results" / "published" / table)[0]


def test_every_exhibit_is_drawn(tmp_path):
    """But for those that test_family_studies.py and test_general_exhibits.py draw."""
    ready = [entry.name for entry in registry.entries(registry.ExhibitEntry) if not entry.options]
    ready = [name for name in ready if not name.startswith("control")]  # test_control_study.py's
    ready = [name for name in ready if not name.startswith(("detection", "recognition"))]
    others = yaml.safe_load((Path(__file__).parent / "studies" / "families.yaml").read_text())
    pendulum = {
        "source": "pendulum",
        "train": 4,
        "validation": 2,
        "test": 3,
        "steps": 22,
        "size": 10,
    }
    study = {
        "title": "Everything",
        "datasets": {"whole": pendulum, "gap": pendulum | {"leave_out": [1.0, 2.5]}},
        "runs": [
            {"model": "frbm", "dataset": "whole", "rule": ["smccd", "cd"], "epochs": 2},
            {"model": "frbm", "dataset": "whole", "history": 5, "gain": [1, 1e12], "epochs": 1},
            {"model": "latent-frbm", "dataset": "gap", "epochs": 2},
            {"model": ["ridge", "mean"], "dataset": "whole"},
        ],
        "evaluation": {"free_run_steps": 3, "monitor": 1},
        "exhibits": [name for name in ready if name not in (*others["exhibits"], "closeness")],
    }
    (tmp_path / "all.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    plan = Plan(load_study(Settings(study=str(tmp_path / "all.yaml")), tmp_path))
    for job in (*plan.stored.values(), plan.collect, *plan.exhibits.values()):
        run(job, tmp_path)

    folder = tmp_path / "all"
    assert verify(folder).problems == []
    for path in folder.glob("*.png"):
        assert np.asarray(Image.open(path).convert("L")).std() > 5, path.name
    assert Image.open(folder / "free-run.gif").n_frames == 3
    areas = pd.read_csv(folder / "uncertainty.csv").query("dataset == 'gap'")
    assert areas["AUROC of nearest neighbour"].item() > 0.6
    assert re.search(
        r"history helps \| (holds|fails|inconclusive)", (folder / "claims.md").read_text()
    )


@pytest.mark.parametrize("study", ["quick", "beyond"])
def test_published_tables_are_drawn_again_with_the_same_entries(study, tmp_path):
    numbers, compared = Numbers.read(PUBLISHED / study), 0
    for stem, (kind, options) in exhibits_of(numbers.study).items():
        if "csv" in (entry := registry.find(registry.ExhibitEntry, kind)).suffixes:
            entry.implementation()(numbers, **options).save(tmp_path / stem, numbers.notice)
            old, new = (pd.read_csv(own / f"{stem}.csv") for own in (PUBLISHED / study, tmp_path))
            shared = old.columns.intersection(new.columns)
            assert len(shared) >= len(old.columns) - 1  # a heading may be put better
            rows = [sorted(own[shared].to_csv(index=False).splitlines()) for own in (old, new)]
            assert rows[0] == rows[1]
            compared += 1
    assert compared > 1


class Watched(dict):
    """Examples that remember which of them were asked for."""

    def __init__(self, arrays):
        super().__init__(arrays)
        self.found = set()

    def get(self, name, default=None):
        self.found.add(name.rpartition("/")[2])
        return super().get(name, default)


@pytest.mark.parametrize(
    ("study", "kinds"),
    [
        ("paper", "figure4 figure5 denoising"),
        ("beyond", "novelty free-run"),
    ],
)
def test_an_exhibit_declares_the_examples_that_it_shows(study, kinds):
    numbers = Numbers.read(PUBLISHED / study)
    for entry in (registry.find(registry.ExhibitEntry, kind) for kind in kinds.split()):
        entry.implementation()(replace(numbers, examples=(watched := Watched(numbers.examples))))
        assert set() < watched.found <= set(entry.examples), entry.name
