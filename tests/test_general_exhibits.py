"""Sweeps, learning curves, heat maps and pivot tables; and the refusal of unsuitable exhibits."""

import csv
import math
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.text import Text

from boltzdyn import registry
from boltzdyn.errors import InputError
from boltzdyn.figures import summaries
from boltzdyn.figures.general import expected, heat_map, learning_curves, pivot, sweep
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.tables import Table, plain
from boltzdyn.provenance.explain import explain
from boltzdyn.provenance.verify import verify
from boltzdyn.studies.config import Settings, load_study
from boltzdyn.studies.matrix import expand
from boltzdyn.studies.outline import checked_exhibits, outline_of
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.run import run
from printing import faults

ROOT = Path(__file__).parents[1]
STUDIES = ROOT / "workflow" / "studies"
HEATER = {"source": "files", "paths": "heater.csv", "states": "temperature", "actions": "voltage"}


def numbers_of(runs, curves=(), **scoring):
    """Each run is its labels, with a `value` that is None if it diverged."""
    rows = []
    for index, given in enumerate(runs):
        row = {"run": f"r{index}", "dataset": "d", "model": "crbm", "variant": "", "rule": "cd"}
        row |= {"history": 1, "gain": 1.0, "seed": 0, "split": "test", "horizon": None}
        row |= {"metric": "one_step_rmse", "method": "", "stderr": None, "status": "ok"}
        row |= scoring | given
        if row["value"] is None:
            row |= {"metric": "log_likelihood", "method": "", "status": "diverged"}
        rows.append(row)
    datasets = {row["dataset"]: {"source": "files"} for row in rows}
    study = {"name": "s", "shortened": False, "evaluation": {"splits": ["validation", "test"]}}
    kept = [
        (f"r{index}", epoch, "validation_score", value)
        for index, curve in enumerate(curves)
        for epoch, value in enumerate(curve, 1)
    ]
    kept = pd.DataFrame(kept, columns=["run", "epoch", "metric", "value"])
    return Numbers(study | {"datasets": datasets}, pd.DataFrame(rows), kept, None, {})


def grid(**labels):
    """A run's value is its `hidden`, times its `rate`, plus its seed."""
    runs = [dict(zip(labels, values, strict=True)) for values in product(*labels.values())]
    return [r | {"value": r["hidden"] * r.get("rate", 1) + r.get("seed", 0)} for r in runs]


def legend(picture):
    return [text.get_text() for own in picture.figure.legends for text in own.get_texts()]


def heights(axes):
    return [np.asarray(line.get_ydata(), float).tolist() for line in axes.lines]


def texts(table):
    return [[entry.text for entry in row] for row in table.rows]


def test_a_sweep_averages_seeds_and_nothing_else():
    runs = grid(dataset=["a", "b"], hidden=[8, 2], rate=[1, 10], seed=[0, 2])
    runs += [{"dataset": "a", "model": "arx", "rule": "closed-form", "seed": None, "value": 5}]
    picture = sweep.draw(numbers_of(runs), metric="one_step_rmse", x="hidden")
    assert [axes.get_title() for axes in picture.axes] == ["a", "b"]
    assert legend(picture) == ["crbm, rate = 1", "crbm, rate = 10", "arx"]
    assert heights(picture.axes[0]) == [[3, 9], [21, 81], [5, 5]]
    band = picture.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((3 - math.sqrt(2), 9 + math.sqrt(2)))

    options = {"by": "dataset", "where": {"model": "crbm"}, "band": "range"}
    picture = sweep.draw(numbers_of(runs), metric="one_step_rmse", x="hidden", **options)
    assert [axes.get_title() for axes in picture.axes] == ["rate = 1", "rate = 10"]
    assert legend(picture) == ["a", "b"]
    band = picture.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (2, 10)


def test_methods_horizons_and_splits_are_kept_apart():
    runs = [
        {"run": f"h{hidden}", "hidden": hidden, "value": hidden + offset}
        | {"method": method, "horizon": horizon, "split": split}
        for hidden in (1, 2)
        for offset, (split, method, horizon) in enumerate(
            product(("test", "validation"), ("ais", "exact"), (1, 5))
        )
    ]
    numbers, options = numbers_of(runs), {"metric": "one_step_rmse", "x": "hidden"}
    assert heights(sweep.draw(numbers, **options).axes[0]) == [[1, 2], [2, 3], [3, 4], [4, 5]]
    picture = sweep.draw(numbers, **options, split="validation", method="exact", horizon=5)
    assert heights(picture.axes[0]) == [[8, 9]]
    assert (picture.notice, picture.note) == (
        "Study s, validation data.",
        "All runs: d, crbm, exact, horizon = 5. One run each.",
    )
    with pytest.raises(InputError, match="Give a method or a horizon"):
        numbers.cells()[0].mean("one_step_rmse")
    assert numbers.cells()[0].mean("one_step_rmse", "exact", horizon=5) == 4


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([1, 2, 3, 4], "linear"),
        ([1, 5, 10], "linear"),
        ([8, 32, 128], "log"),
        ([0, 1e-4, 1e-3, 1e-2], "symlog"),
        ([0, 0.5, 0.9], "linear"),
    ],
)
def test_the_scale_that_spaces_a_parameter_evenly_is_chosen(values, scale):
    (axes,) = sweep.draw(numbers_of(grid(hidden=values)), metric="one_step_rmse", x="hidden").axes
    assert axes.get_xscale() == scale
    assert list(axes.get_xticks()) == values


FAILING = [
    {"hidden": hidden, "rate": rate, "seed": seed, "value": value}
    for (hidden, rate), values in {
        (1, 0.1): [1.0, 3.0, None],
        (2, 0.1): [None, None, None],
        (1, 0.5): [0.012345, math.inf],
    }.items()
    for seed, value in enumerate(values)
]


def test_a_pivot_counts_failed_runs_and_records_them(tmp_path):
    table = pivot.draw(numbers_of(FAILING), metric="one_step_rmse", rows="hidden", columns="rate")
    assert texts(table) == [
        ["1", "2.000 ± 1.414 (1 of 3 diverged)", "0.01235 (1 of 2 not finite)"],
        ["2", "diverged", "not run"],
    ]
    cells = table.save(tmp_path / "v1.2", "")
    assert cells["1"]["rate = 0.1"] == cells["1"]["std of rate = 0.1"] == ["r0", "r1", "r2"]
    assert cells["2"] == {
        "rate = 0.1": ["r3", "r4", "r5"],
        "rate = 0.5": [],
        "std of rate = 0.1": ["r3", "r4", "r5"],
    }
    assert pd.read_csv(tmp_path / "v1.2.csv")["std of rate = 0.1"][0] == 1.414


def test_figures_show_failed_runs():
    numbers, options = numbers_of(FAILING), {"metric": "one_step_rmse", "x": "hidden"}
    picture = sweep.draw(numbers, **options)
    marks = [(text.get_text(), text.xy[0]) for text in picture.axes[0].texts]
    assert marks == [("× 1/3", 1), ("× 3/3", 2), ("× 1/2", 1)]
    assert legend(picture)[-1] == "diverged or not finite"
    cells = heat_map.draw(numbers, **options, y="rate").axes[0].texts
    assert {text.get_position(): text.get_text() for text in cells} == {
        (0, 0): "2.00\n± 1.41\n1/3 diverged",
        (1, 0): "diverged",
        (0, 1): "0.0123\n1/2 not finite",
        (1, 1): "not run",
    }


def test_a_study_whose_runs_all_diverged_is_still_drawn():
    numbers = numbers_of([given | {"value": None} for given in FAILING])
    options = {"metric": "one_step_rmse", "x": "hidden"}
    pictures = [
        sweep.draw(numbers, **options),
        heat_map.draw(numbers, **options, y="rate"),
        learning_curves.draw(numbers, metric="validation_score"),
    ]
    for picture in pictures:
        assert any("diverged" in text.get_text() for text in picture.figure.findobj(Text))
    assert all("diverged" in row for row in texts(summaries.errors(numbers)))


def test_the_mean_of_curves_ends_where_a_seed_stops():
    runs = [{"seed": seed, "value": value} for seed, value in enumerate([1, 1, None, None])]
    numbers = numbers_of(runs, curves=[[4, 2], [6, 4, 3, 2], [5, 9], []])
    picture = learning_curves.draw(numbers, metric="validation_score")
    assert heights(picture.axes[0]) == [[5, 3], [4, 3, 2], [5, 9]]
    assert picture.axes[0].lines[2].get_marker() == "x"
    assert legend(picture) == ["2 of 4 diverged", "diverged"]


def test_candidates_stay_out_of_exhibits_of_the_test_split():
    runs = [given | {"split": "validation"} for given in grid(hidden=[1, 2])]
    runs += [{"hidden": 3, "split": "validation", "value": None}]
    chosen = {"run": "final", "hidden": 1, "seed": 1, "variant": "hidden=1 (chosen)"}
    runs += [chosen | {"split": "validation", "value": 7}, chosen | {"value": 9}]
    numbers, options = numbers_of(runs), {"metric": "one_step_rmse", "rows": "hidden"}
    assert [cell.runs for cell in numbers.cells()] == [["final"]]
    assert texts(pivot.draw(numbers, **options, columns="split")) == [
        ["1", "false", "1", "not run"],
        ["1", "true", "7", "9"],
        ["2", "false", "2", "not run"],
        ["3", "false", "diverged", "not run"],
    ]


def test_older_results_keep_their_variants_apart_and_need_no_plugin():
    runs = [{"model": "unheard-of", "variant": f"k={k}", "value": k} for k in (1, 2)]
    numbers = numbers_of(runs)
    table = pivot.draw(numbers, metric="one_step_rmse", rows="model", columns="history")
    assert texts(table) == [["unheard-of", "k=1", "1"], ["unheard-of", "k=2", "2"]]
    assert [cell.is_baseline for cell in numbers.cells_of("recordings")] == [False, False]


def test_a_users_text_stays_text_in_a_table(tmp_path):
    cells = ["=1+1", "-2.5", "[a](b) <i> *c* _d_ e_f | $g$", "test_N t_N"]
    Table("50 %\n\n_t_", ["@x"], rows=[[plain(text)] for text in cells]).save(tmp_path / "t", "n")
    with (tmp_path / "t.csv").open() as file:
        assert [row[0] for row in csv.reader(file)] == ["'@x", "'=1+1", *cells[1:]]
    markdown, latex = ((tmp_path / f"t.{kind}").read_text() for kind in ("md", "tex"))
    assert markdown.startswith(r"**50 % \_t\_**")
    assert r"| \[a\](b) \<i> \*c\* \_d\_ e_f \| \$g\$ |" in markdown
    assert r"\caption{50 \% \_t\_}" in latex
    assert r"{[}a{]}(b) $<$i$>$ {*}c{*} \_d\_ e\_f \textbar{} \$g\$ \\" in latex
    assert r"test\_N $t_N$ \\" in latex


def test_a_users_text_stays_text_in_a_figure_whose_legend_is_clear_of_the_data(tmp_path):
    formula = r"$\nonsense{$"
    picture = sweep.draw(
        numbers_of(grid(dataset=["_a", "b " * 30], hidden=[1, 2])),
        metric="one_step_rmse",
        x="hidden",
        by="dataset",
        title=formula,
        names={"hidden": formula, "one_step_rmse": formula},
    )
    picture.save(tmp_path / "v1.2", "")
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "v1.2.caption.txt",
        "v1.2.pdf",
        "v1.2.png",
    ]
    assert legend(picture)[0] == "_a"
    assert faults(picture) == []


def plan(folder, exhibits, **study):
    shutil.copy(STUDIES / "heater.csv", folder)
    options = {"hidden": [2, 4], "horizon": [1, 2], "updates": 5}
    runs = [{"model": "crbm", "rule": "prediction-error", "options": options}, {"model": "arx"}]
    content = {"title": "t", "datasets": {"heater": HEATER}, "runs": runs, "exhibits": exhibits}
    (folder / "own.yaml").write_text(yaml.safe_dump(content | study, sort_keys=False))
    return Plan(load_study(Settings(study=str(folder / "own.yaml")), STUDIES))


SWEEP = "kind: sweep, metric: one_step_rmse, x: hidden"


@pytest.mark.parametrize(
    ("exhibit", "message"),
    [
        ("kind: sweep, metric: one_step_rmse", "needs the key x"),
        ("kind: sweep, metric: one_step_rsme, x: hidden", "Did you mean 'one_step_rmse'"),
        ("kind: sweep, metric: fill_error, x: hidden", "None of the runs writes it"),
        ("kind: sweep, metric: one_step_rmse, x: hiden", "Did you mean 'hidden'"),
        ("kind: sweep, metric: one_step_rmse, x: gain", "gain does not vary"),
        ("kind: sweep, metric: one_step_rmse, x: updates", "updates does not vary: it is 5"),
        ("kind: sweep, metric: one_step_rmse, x: horizon", "write option_horizon"),
        ("kind: sweep, metric: one_step_rmse, x: [hidden]", "x must be a text"),
        ("kind: sweep, metric: one_step_rmse, x: model, x_scale: log", "cannot be log"),
        ("kind: sweep, metric: one_step_rmse, x: method", "method does not vary"),
        ("kind: sweep, metric: epochs, x: hidden, split: test", "to no split"),
        ("kind: sweep, metric: log_likelihood, x: hidden, method: forcast", "mean 'forecast'"),
        (f"{SWEEP}, split: validation", "add it to evaluation.splits"),
        (f"{SWEEP}, horizon: 3", "no horizons"),
        (f"{SWEEP}, by: hidden", "named twice"),
        (f"{SWEEP}, y_scale: logs", "Did you mean 'log'"),
        (f"{SWEEP}, where: crbm", "must be a mapping"),
        (f"{SWEEP}, where: {{model: crmb}}", "Did you mean 'crbm'"),
        (f"{SWEEP}, where: {{option_horizon: 3}}", "nearest valid value is 2"),
        (f"{SWEEP}, where: {{model: arx, option_horizon: 2}}", "together"),
        (f"{SWEEP}, where: {{hidden: 2}}", "hidden does not vary"),
        (f"{SWEEP}, names: {{hiden: units}}", "Did you mean 'hidden'"),
        ("kind: learning-curves, metric: state_sse", "Choose from: validation_score"),
        ("kind: learning-curves, metric: loss, where: {model: arx}", "no epochs"),
        ("kind: heat-map, metric: one_step_rmse, x: hidden, y: model", "both hidden and model"),
        ("kind: pivot, metric: one_step_rmse, rows: [], columns: hidden", "needs the key rows"),
        ("kind: pivot, metric: load, rows: model, columns: hidden, digits: 0", "value is 1"),
    ],
)
def test_an_exhibit_that_cannot_be_drawn_is_refused_when_planned(tmp_path, exhibit, message):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, [yaml.safe_load(f"{{{exhibit}}}")])


def test_only_the_exhibits_that_a_log_can_fill_are_accepted(tmp_path):
    study, accepted = plan(tmp_path, []).study, set()
    outline = outline_of(study, expand(study))
    for entry in (e for e in registry.entries(registry.ExhibitEntry) if not e.options):
        with suppress(InputError):
            accepted |= checked_exhibits(
                replace(outline, study=study | {"exhibits": [entry.name]})
            ).keys()
    forecasting = {"leaderboard", "settings", "error-cost", "forecasts", "uncertainty"}
    assert accepted == {
        "summary",
        "figure1",
        "slopes",
        "table1",
        "table2",
        "figure5",
        "calibration",
        *forecasting,
    }


def test_a_sweep_over_the_candidates_of_a_choice_needs_the_validation_split(tmp_path):
    choose = {"metric": "one_step_rmse", "seeds": [1]}
    runs = [{"model": "crbm", "options": {"hidden": [1, 2]}, "choose": choose}]
    exhibit = yaml.safe_load(f"{{{SWEEP}}}")
    with pytest.raises(InputError, match="under split: validation"):
        plan(tmp_path, [exhibit], runs=runs)
    assert plan(tmp_path, [exhibit | {"split": "validation"}], runs=runs).exhibits


@pytest.mark.parametrize("name", ["beyond", "diffusion", "static"])
def test_planning_foresees_the_curves_and_methods_of_the_published_runs(name):
    study = load_study(Settings(study=name), STUDIES)
    numbers = Numbers.read(ROOT / "results" / "published" / name)
    kept = numbers.curves.groupby("run")["metric"].unique()
    labels = ["dataset", "model", "rule", "variant"]
    published = dict(iter(numbers.metrics.groupby(labels)))
    runs = {tuple(map(r.labels.get, labels)): r for r in outline_of(study, expand(study)).runs}
    both = runs.keys() & published.keys()
    assert len(both) > len(published) / 2
    for planned, rows in ((runs[key], published[key]) for key in both):
        curves, foreseen = set(kept.get(rows["run"].iloc[0], ())), expected.curves(planned)
        assert curves <= foreseen <= curves | {"log_likelihood", "likelihood_bound"}
        for metric, method in set(zip(rows["metric"], rows["method"], strict=True)):
            assert (
                not method
                or metric not in planned.metrics
                or method in expected.methods(planned, metric)
            )


@pytest.mark.parametrize("kind", ["leaderboard", "error-cost", "forecasts", "uncertainty"])
def test_an_exhibit_of_motion_is_refused_for_static_models(tmp_path, kind):
    with pytest.raises(InputError, match="model of motion"):
        plan(tmp_path, [kind], runs=[{"model": "gaussian"}])


def test_an_exhibit_of_frames_need_not_have_them_in_the_first_data_set(tmp_path):
    datasets = {"heater": HEATER, "frames": {"source": "pendulum"}}
    assert plan(tmp_path, ["figure4"], datasets=datasets, runs=[{"model": "frbm"}]).exhibits


@pytest.mark.parametrize("change", [{"size": 20}, {"leave_out": [0, 1]}])
def test_closeness_needs_the_papers_data_but_for_its_arrow(tmp_path, change):
    frames, runs = {"source": "pendulum", "arrow": 0.5}, [{"model": "frbm"}]
    assert plan(tmp_path, ["closeness"], datasets={"d": frames}, runs=runs).exhibits
    with pytest.raises(InputError, match="default size"):
        plan(tmp_path, ["closeness"], datasets={"d": frames | change}, runs=runs)


def test_too_many_lines_are_refused(tmp_path):
    runs = [{"model": "crbm", "options": {"hidden": [1, 2], "k": [*range(1, 26)]}}]
    with pytest.raises(InputError, match="25 lines, one for each k"):
        plan(tmp_path, [yaml.safe_load(f"{{{SWEEP}}}")], runs=runs)


def test_the_manuals_study_is_accepted(tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/exhibits.md").read_text(), re.DOTALL)
    assert len(plan(tmp_path, **yaml.safe_load(text)).exhibits) == 6


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.ExtrapolationWarning")
def test_a_study_of_ones_own_is_drawn_and_explained(tmp_path):
    blocks = [{"model": "arx", "history": [1, 2], "options": {"input_delay": [0, 1]}}]
    table = {"kind": "pivot", "metric": "one_step_rmse", "rows": "model", "columns": "history"}
    jobs = plan(
        tmp_path,
        ["summary", table | {"name": "rmse.v2"}],
        runs=[*blocks, {"model": "gaussian"}],
        datasets={"heater": HEATER | {"limit": 60}},
    )
    for job in (*jobs.stored.values(), jobs.collect, *jobs.exhibits.values()):
        run(job, tmp_path, locations=jobs.locations)
    folder = tmp_path / "own"
    assert verify(folder).problems == []
    rows = pd.read_csv(folder / "metrics.csv", dtype={"run": str})
    (row,) = rows.query("metric == 'one_step_rmse' & history == 2 & input_delay == 0").itertuples()
    found = pd.read_csv(folder / "rmse.v2.csv").set_index("input_delay")
    assert found.loc[0, "history = 2"] == pytest.approx(row.value, rel=1e-3)
    assert row.run in "\n".join(explain(folder / "rmse.v2.csv", "arx 0", "history = 2"))

    summary = pd.read_csv(folder / "summary.csv")
    assert summary["one-step RMSE"][2] == pytest.approx(row.value, rel=1e-3)
    assert summary["log-likelihood (exact)"].notna().tolist() == [False] * 4 + [True]
    numbers = Numbers.read(folder)
    assert numbers.examples == {}

    page = (ROOT / "docs/exhibits.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert texts(names["worst_seeds"](numbers, "one_step_rmse"))[2][2] == f"{row.value:.3g}"
