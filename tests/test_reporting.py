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
from boltzdyn.figures import claims, grids
from boltzdyn.figures.numbers import Numbers
from boltzdyn.provenance.study_file import exhibits_of
from boltzdyn.provenance.verify import verify
from boltzdyn.studies.config import Settings, load_study
from boltzdyn.studies.plan import Plan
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
    shards = Shards([angles[:, None]], [angles[:, None]], [angles], 1, (1,), np.zeros(1), 1.0)
    pieces = shards.trajectories(leave_out=[0.9, 1.7]).states
    assert [piece.ravel().tolist() for piece in pieces] == [[0, 0.5], [2, 2.5], [3]]


def numbers_with(errors):
    """SMcCD's state errors: for each (history, gain), each seed's level, or None if it diverged."""
    rows, trajectories = [], []
    hardness = np.random.default_rng(0).lognormal(size=50)  # shared by all runs
    for (history, gain), levels in errors.items():
        for seed, level in enumerate(levels):
            labels = {"run": f"{history}-{gain}-{seed}", "split": "test", "metric": "state_sse"}
            setting = {
                "dataset": "d",
                "model": "frbm",
                "rule": "smccd",
                "variant": "",
                "method": "",
            }
            status = {"status": "ok" if level else "diverged", "value": level}
            rows.append(
                labels | setting | status | {"history": history, "gain": gain, "seed": seed}
            )
            for index, value in enumerate(level * hardness if level else ()):
                trajectories.append(labels | {"trajectory": index, "value": value})
    study = {"datasets": {"d": {}}, "evaluation": {"splits": ["test"]}}
    return Numbers(study, pd.DataFrame(rows), None, pd.DataFrame(trajectories), {})


@pytest.mark.parametrize(
    ("short", "long", "verdict"),
    [
        ([100, 101, 102], [97, 98, 96], "holds"),  # seen only because trajectories are paired
        ([97, 98, 96], [100, 101, 102], "fails"),
        ([90, 100, 115], [88, 100, 110], "inconclusive"),
        ([100], [None], "fails"),
        ([100], [], "not run"),
    ],
)
def test_a_verdict_follows_from_the_results(short, long, verdict):
    numbers = numbers_with({(1, 1): short, (5, 1): long})
    (claim,) = (claim for claim in claims.listed(numbers) if claim.text == "State: history helps")
    assert claims.judge(claim)[0] == verdict


def test_the_best_gain_is_judged_beside_the_papers_own_ratio():
    numbers = numbers_with({(3, 1): [300], (3, 5): [200], (3, 10): [400]})
    listed = {claim.text: claim for claim in claims.listed(numbers)}
    claim = listed["State: g = 10 is best at t_N = 3"]
    assert claims.judge(claim)[:2] == ("fails", "0.5")
    assert claims.reported(claim) == f"{434.84 / 417.89:.3g}"
    assert claims.reported(listed["Momentum destabilises"]) == ""


def test_a_table_averages_seeds_and_owns_up_to_diverged_ones(tmp_path):
    table = grids.states(numbers_with({(1, 1): [100, 104], (1, 5): [90, None], (3, 1): [None]}))
    cells = table.save(tmp_path / "table", "Study a_b & 5%.")
    markdown = (tmp_path / "table.md").read_text()
    assert "| 1 | 102.0 ± 2.8 | 637.80 | 90.0 (1 of 2 diverged) | 635.33 | not run |" in markdown
    assert "| 3 | diverged | 434.84 |" in markdown
    assert r"Study a\_b \& 5\%." in (tmp_path / "table.tex").read_text()
    assert cells["1"]["g = 1"] == ["1-1-0", "1-1-1"]


def test_every_exhibit_is_drawn(tmp_path):
    """But for those that test_family_studies.py and test_general_exhibits.py draw."""
    ready = [entry.name for entry in registry.entries(registry.ExhibitEntry) if not entry.options]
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
        "exhibits": [name for name in ready if name not in others["exhibits"]],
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
def test_published_tables_are_drawn_again_as_they_were(study, tmp_path):
    numbers = Numbers.read(PUBLISHED / study)
    for stem, (kind, options) in exhibits_of(numbers.study).items():
        if "csv" in (entry := registry.find(registry.ExhibitEntry, kind)).suffixes:
            entry.implementation()(numbers, **options).save(tmp_path / stem, numbers.notice)
    assert (drawn := list(tmp_path.iterdir()))
    assert [
        p.name for p in drawn if p.read_text() != (PUBLISHED / study / p.name).read_text()
    ] == []


class Watched(dict):
    """Examples that remember which of them were found."""

    def __init__(self, arrays):
        super().__init__(arrays)
        self.found = set()

    def get(self, name, default=None):
        self.found |= {name.rpartition("/")[2]} if name in self else set()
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
        assert watched.found == set(entry.examples), entry.name
