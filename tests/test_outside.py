"""The workflow from outside the checkout: with a plugin, as a module, and killed at random."""

import os
import subprocess
import sys
import tomllib

import pandas as pd
import pytest

import boltzdyn as bd
from boltzdyn import registry
from boltzdyn.errors import InputError
from killing import survive
from pipeline import ROOT
from small_studies import run_study

PLUGIN = ROOT / "examples" / "plugin"
PARENT = """
configfile: "parent.yaml"

rule count:
    input: "out/heater/leaderboard.csv"
    output: config["count"]
    default_target: True
    shell: "wc -l {input} > {output}"

module boltzdyn:
    snakefile: "SNAKEFILE"
    config: config

use rule * from boltzdyn as bd_*
"""


def python(folder, *arguments, **variables):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_example_plugin_runs_through_its_entry_point(tmp_path):
    ((group, points),) = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"][
        "entry-points"
    ].items()
    (installed := tmp_path / "site/boltzdyn_example-0.1.dist-info").mkdir(parents=True)
    (installed / "METADATA").write_text("Name: boltzdyn-example\nVersion: 0.1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nexample = {points['example']}\n")
    path = os.pathsep.join(map(str, (installed.parent, PLUGIN, ROOT, ROOT / "kernels")))
    # The built-in runs are made here, without the plugin and far more quickly.
    built_in = (PLUGIN / "study.yaml").read_text().replace(", averaged-cd]", "]")
    (tmp_path / "built-in.yaml").write_text(built_in.replace("[first-order, ", "["))
    run_study(tmp_path / "built-in.yaml", tmp_path / "results")
    python(tmp_path, "-m", "boltzdyn", "run", PLUGIN / "study.yaml", "--cores", 1, PYTHONPATH=path)
    metrics = pd.read_csv(tmp_path / "results/study/metrics.csv").set_index("metric")
    errors = metrics.loc["one_step_rmse"].set_index("model")["value"]
    assert errors["first-order"] == pytest.approx(errors["persistence"], rel=0.2)
    filled = metrics.loc["fill_error"].set_index("rule")["value"]
    assert filled["averaged-cd"] != filled["cd"]
    assert filled["averaged-cd"] == pytest.approx(filled["cd"], rel=0.2)


def test_a_broken_plugin_is_named_and_costs_no_other(tmp_path):
    variables = {"BOLTZDYN_PLUGINS": "absent,boltzdyn_example.entries"}
    path = os.pathsep.join(map(str, (PLUGIN, ROOT, ROOT / "kernels")))
    said = python(tmp_path, "-m", "boltzdyn", "models", PYTHONPATH=path, **variables)
    assert "The plugin absent is left out" in said
    assert "first-order" in said


def test_a_function_can_be_registered_as_it_is(monkeypatch):
    def load(files):
        return files

    table = dict(registry._table())
    monkeypatch.setattr(registry, "_built_in", lambda: table)
    bd.register(bd.DatasetEntry("mine", load, 1, 1, "Generated"))
    assert registry.find(bd.DatasetEntry, "mine").implementation() is load
    with pytest.raises(InputError, match="top level of a module"):
        registry.find(bd.DatasetEntry, "mine").modules()
    with pytest.raises(InputError, match="is taken"):
        bd.register(bd.DatasetEntry("mnist", load, 1, 1, "Generated"))
    with pytest.raises(InputError, match="Only entries"):
        bd.register(load)


def test_as_a_module_each_output_is_an_up_to_date_target(tmp_path):
    study = (ROOT / "workflow/studies/heater.yaml").read_text().split("runs:")[0]
    study = study.replace("heater.csv", str(ROOT / "workflow/studies/heater.csv"))
    study += "exhibits: [leaderboard]\nruns:\n  - { model: persistence }\n"
    (tmp_path / "Snakefile").write_text(PARENT.replace("SNAKEFILE", str(ROOT / "Snakefile")))
    (tmp_path / "parent.yaml").write_text("count: lines.txt\nstudy: heater.yaml\nresults: out\n")
    for lines, added in ((2, ""), (3, "  - { model: arx }\n")):
        (tmp_path / "heater.yaml").write_text(study + added)
        python(tmp_path, "-m", "snakemake", "--cores", 1)
        assert int((tmp_path / "lines.txt").read_text().split()[0]) == lines


def test_a_study_that_is_killed_at_random_ends_with_the_same_bytes(tmp_path):
    assert survive(tmp_path, kills=3, seed=0) >= 1


def test_one_minimum_of_snakemake_is_stated():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    minimum = (ROOT / "Snakefile").read_text().split('min_version("')[1].split('"')[0]
    assert f"snakemake[reports]>={minimum},<10" in needed
