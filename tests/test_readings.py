"""The paper's tables, its claims and the closeness to it, under several readings of SMcCD."""

import numpy as np
import pandas as pd
import pytest

from boltzdyn.figures import claims, closeness, curves, examples, grids, paper
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.readings import readings
from boltzdyn.studies.sources import Pendulum
from printing import faults

PAPERS, OTHER = {"source": "pendulum"}, {"source": "gymnasium", "observe": "pixels"}


def numbers_with(variants, datasets=None):
    """By variant and (history, gain): each seed's two errors, one for both, or None if it diverged.

    A variant may name its data set, as in `gap/literal`.
    """
    datasets = datasets or {"d": PAPERS}
    rows, trajectories, kept, arrays = [], [], [], {}
    hardness = np.random.default_rng(0).lognormal(size=50)  # shared by all runs
    for name, cells in variants.items():
        dataset, _, variant = name.rpartition("/")
        for (history, gain), levels in cells.items():
            for seed, level in enumerate(levels):
                run = f"{name}{history}-{gain}-{seed}"
                setting = {"dataset": dataset or "d", "model": "frbm", "rule": "smccd"}
                setting |= {"variant": variant, "history": history, "gain": gain, "seed": seed}
                setting |= {"method": "", "status": "ok" if level else "diverged"}
                errors = level if isinstance(level, tuple) else (level, level)
                for metric, error in zip(paper.TABLES, errors, strict=True):
                    labels = {"run": run, "split": "test", "metric": metric}
                    rows.append(labels | setting | {"value": error})
                    for index, value in enumerate(error * hardness if error else ()):
                        trajectories.append(labels | {"trajectory": index, "value": value})
                    kept += [(run, epoch, metric, error / epoch) for epoch in (1, 2) if error]
                frames = np.full((3, 4, 4), history, np.uint8)
                arrays |= {f"{run}/true_frames": 0 * frames, f"{run}/predicted_frames": frames}
    study = {"datasets": datasets, "evaluation": {"splits": ["test"], "monitor": 1}}
    kept = pd.DataFrame(kept, columns=["run", "epoch", "metric", "value"])
    return Numbers(study, pd.DataFrame(rows), kept, pd.DataFrame(trajectories), arrays)


def scaled(state, action, places=paper.STATE_SSE):
    return {p: [(state * paper.STATE_SSE[p], action * paper.ACTION_SSE[p])] for p in places}


def lines(table):
    return [dict(zip(table.columns, (e.value for e in row), strict=True)) for row in table.rows]


def verdicts(numbers):
    return {(row["claim"], row.get("reading")): row for row in lines(claims.verdicts(numbers))}


def test_the_papers_data_is_the_default_pendulum():
    assert paper.DATA.items() <= Pendulum(source="pendulum").model_dump().items()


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
    found = verdicts(numbers_with({"": {(1, 1): short, (5, 1): long}}))
    assert found["State: history helps", None]["verdict"] == verdict


def test_the_best_gain_is_judged_beside_the_papers_own_ratio():
    found = verdicts(numbers_with({"": {(3, 1): [300], (3, 5): [200], (3, 10): [400]}}))
    row = found["State: g = 10 is best at t_N = 3", None]
    assert (row["verdict"], row["value"], row["paper"]) == ("fails", "0.5", "1.04")
    assert found["Momentum destabilises", None]["paper"] == ""


def test_each_reading_is_judged_by_its_own_short_runs():
    short = {"k=1": 10, "k=10": None, "momentum=0.9": 5}
    short |= {"literal k=1": 10, "literal k=10": 9, "literal momentum=0.0": 10}
    short |= {"literal momentum=0.9": 30}
    variants = {"": scaled(1, 1), "literal": scaled(2, 2)}
    numbers = numbers_with(variants | {name: {(1, 1): [level]} for name, level in short.items()})
    assert [own.name for own in readings(numbers)] == ["shared", "literal"]
    found = [(r["verdict"], r["value"], r["interval"]) for r in verdicts(numbers).values()]
    assert found[-4:] == [
        ("holds", "diverged", ""),
        ("fails", "0.9", "0.9 to 0.9"),
        ("fails", "0.5", "0.5 to 0.5"),
        ("holds", "3", "3 to 3"),
    ]


def test_a_table_averages_seeds_and_owns_up_to_diverged_ones(tmp_path):
    table = grids.states(
        numbers_with({"": {(1, 1): [100, 104], (1, 5): [90, None], (3, 1): [None]}})
    )
    cells = table.save(tmp_path / "table", "Study a_b & 5%.")
    markdown = (tmp_path / "table.md").read_text()
    assert "| 1 | 102.0 ± 2.8 | 637.80 | 90.0 (1 of 2 diverged) | 635.33 | not run |" in markdown
    assert "| 3 | diverged | 434.84 |" in markdown
    assert r"Study a\_b \& 5\%." in (tmp_path / "table.tex").read_text()
    assert cells["1"]["g = 1"] == ["1-1-0", "1-1-1"]


def test_each_reading_has_its_deviation_and_only_the_papers_data_has_its_values():
    variants = {"shared": scaled(0.5, 1.3), "literal": scaled(1.1, 1), "gap/": scaled(1, 1)}
    numbers = numbers_with(variants, {"d": PAPERS, "gap": PAPERS | {"leave_out": [0, 1]}})
    keys = "dataset", "reading", "paper, g = 5", "deviation %"
    assert [[row[key] for key in keys] for row in lines(grids.actions(numbers))[2::3]] == [
        ["d", "shared", "0.34", "30.0"],
        ["d", "literal", "0.34", "0.0"],
        ["gap", "default", "", ""],
    ]


def test_another_environment_is_shown_at_its_own_settings():
    cells = {(1, 2): [4], (1, 3): [3], (4, 2): [2], (4, 3): [1]}
    numbers = numbers_with({"hidden=32": cells}, {"d": OTHER})
    assert lines(grids.states(numbers)) == [
        {"t_N": "1", "g = 2": "4.000", "g = 3": "3.000"},
        {"t_N": "4", "g = 2": "2.000", "g = 3": "1.000"},
    ]
    row = verdicts(numbers)["State: g = 3 is best at t_N = 4", None]
    assert (row["verdict"], "paper" in row) == ("holds", False)
    (axes,) = examples.frames(numbers).axes
    assert [label.get_text()[:15] for label in axes.get_yticklabels()] == [
        "frbm, $t_N$ = 4",
        "frbm, $t_N$ = 1",
        "truth",
    ]
    assert [image.get_array()[2, 2] for image in axes.images] == [4, 1, 0]


def test_curves_have_a_row_for_each_reading_and_a_band_over_seeds():
    picture = curves.history(numbers_with({"shared": {(1, 1): [2, 4]}, "literal": {(1, 1): [8]}}))
    assert [axes.get_title() for axes in picture.axes] == ["shared"] * 2 + ["literal"] * 2
    assert [list(axes.lines[0].get_ydata()) for axes in picture.axes[::2]] == [[3, 1.5], [8, 4]]
    band = picture.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {1, 2, 4}
    assert faults(picture) == []


def test_closeness_groups_by_cells_and_counts_orderings():
    pair = (1, 5), (5, 5)
    variants = {
        "far=1": scaled(0.5, 1.3, pair),
        "lost=1": scaled(1, 1, pair[:1]) | {(5, 5): [(391, 0.34), None]},
        "flat=1": {place: [(635.33, 0.87)] for place in pair},
        "long/near": scaled(1.1, 0.9, pair),
        "whole": scaled(2, 2),
        "small/same": scaled(1, 1),
    }
    datasets = {"d": PAPERS, "long": PAPERS | {"arrow": 2}, "small": PAPERS | {"size": 12}}
    found = lines(closeness.table(numbers_with(variants, datasets)))
    assert [list(row.values())[1:] for row in found] == [
        ["whole", "9", "100.0", "100.0", "100.0", "25 of 25", "yes", "0"],
        ["near", "2", "10.0", "10.0", "10.0", "2 of 2", "yes", "0"],
        ["flat=1", "2", "31.3", "31.3", "77.9", "0 of 2", "no", "0"],
        ["far=1", "2", "40.0", "50.0", "30.0", "2 of 2", "yes", "0"],
        ["lost=1", "2", "diverged", "diverged", "diverged", "0 of 2", "no", "1"],
    ]
