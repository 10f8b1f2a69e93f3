"""Configuration is checked, and planned, before any job."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from snakemake.cli import parse_config

from boltzdyn.errors import InputError
from boltzdyn.studies.config import Settings, Study, load_study
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.sections import validate

WORKFLOW = Path(__file__).parents[1] / "workflow"
STUDY = """
title: test
datasets:
  pendulum: { source: pendulum }
runs:
  - { model: frbm, rule: smccd, history: 3 }
"""


def plan(study, **settings):
    checked = validate(Settings, {"study": str(study), **settings}, "configuration")
    return Plan(load_study(checked, WORKFLOW / "studies"))


def keys(planned, *stages):
    return {key for key, job in planned.stored.items() if job.stage in stages}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("history", "histroy", "runs.0: Unknown key 'histroy'. Did you mean 'history'"),
        ("history: 3", "history: 0", "runs.0.history.0: Cannot be 0. The nearest valid value is 1"),
        ("history: 3", "history: 6", "nearest valid value is 5"),
        ("history: 3", "history: three", "valid integer, not 'three'"),
        ("history: 3", "history: 3, history: 4", "'history' is given twice"),
        ("history: 3", "dataset: pendel", "Did you mean 'pendulum'"),
        ("history: 3", "options: {learning_rat: 1}", "Did you mean 'learning_rate'"),
        ("history: 3", "options: {momentum: 1.5}", "nearest valid value is 0.999"),
        ("history: 3", "options: {reading: litteral}", "Did you mean 'literal'"),
        ("history: 3", "options: {gain: 2}", "key of the block itself"),
        ("history: 3 }", "epochs: 1 }\n  - { model: frbm }", "for other epochs"),
        (
            "history: 3 }",
            "variant: a }\n  - { model: frbm, variant: a, options: { hidden: 3 } }",
            "another variant than 'a'",
        ),
        ("history", "t_N", "Did you mean 'history'"),
        ("history: 3", "options: {input_delay: 0}", "input_delay cannot be 0"),
        ("smccd", "prediction-error, options: {horizon: 99}", "nearest valid value is 50"),
        ("runs:", "options: {standardize: false}\nruns:", "Did you mean 'standardise'"),
        ("runs:", "evaluation: {free_run_steps: 51}\nruns:", "nearest valid value is 50"),
        ("smccd", "smcd", "Did you mean 'smccd'"),
        ("frbm", "mlp", "needs Gibbs conditionals"),
        ("source: pendulum", "source: pendulum, leave_out: [2, 1]", "lower angle first"),
        ("title: test", "exhibits: [figure6]\ntitle: test", "Unknown exhibit 'figure6'"),
        ("title: test", "", "title: This key is required"),
        ("runs:", "runs: [", "not valid YAML"),
    ],
)
def test_a_mistake_in_a_study_is_named(tmp_path, old, new, message):
    (tmp_path / "mine.yaml").write_text(STUDY.replace(old, new))
    with pytest.raises(InputError, match=message):
        plan(tmp_path / "mine.yaml")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"study": "papr"}, "Did you mean 'paper'"),
        ({"study": "absent.yaml"}, "Cannot read the study"),
        ({"study": "store.yaml"}, "Rename store.yaml"),
        ({"study": "quick", "device": "cude"}, "device: .* Did you mean 'cuda'"),
        ({"study": "quick", "seed": 1}, "Did you mean 'seeds'"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        plan(**settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_spellings_of_the_same_run_have_the_same_key(tmp_path, encoding):
    spelt_out = "history: [3], gain: 1, options: {learning_rate: 1e-4, k: 1.0}"
    (tmp_path / "one.yaml").write_text(STUDY)
    (tmp_path / "other.yaml").write_text(
        STUDY.replace("history: 3", spelt_out), encoding, newline="\r\n"
    )
    assert plan(tmp_path / "one.yaml").stored.keys() == plan(tmp_path / "other.yaml").stored.keys()


def test_the_papers_studies_share_their_data_and_baselines():
    plans = {name: plan(name) for name in ("quick", "paper", "choices", "beyond")}
    for planned in plans.values():
        assert keys(planned, "generate", "standardise") <= plans["paper"].stored.keys()
    assert len(keys(plans["quick"], "train") & keys(plans["paper"], "train")) == 5


@pytest.mark.parametrize("study", ["quick", "paper", "choices"])
def test_the_papers_gain_multiplies_the_torque_itself(study):
    runs = [job.parameters for job in plan(study).stored.values() if job.stage == "train"]
    assert {run["model_options"]["standardise"] for run in runs} == {False}


@pytest.mark.parametrize("given", [{"seeds": [3, 4]}, parse_config(["seeds=[3,4]"])])
def test_seeds_are_a_setting(given):
    runs = plan("quick", **given).collect.parameters["runs"]
    assert {run["seed"] for run in runs if run["model"] == "frbm"} == {3, 4}
    assert [run["seed"] for run in runs if run["model"] == "mean"] == [None]


def test_planning_imports_nothing_heavy():
    """The registry imports its entries by name, where import-linter cannot follow."""
    script = (
        "import sys; from pathlib import Path; from boltzdyn.studies.flow import Flow;"
        f"Flow({{'study': 'diffusion'}}, Path({str(WORKFLOW.parent)!r}), str);"
        "print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "pandas", "matplotlib"} & set(imported)


def test_choices_never_sees_test_data():
    assert {job.parameters.get("split") for job in plan("choices").stored.values()} == {
        None,
        "train",
        "validation",
    }


@pytest.mark.parametrize(("name", "kind"), [("config", Settings), ("study", Study)])
def test_the_schemas_are_current(name, kind):
    committed = json.loads((WORKFLOW / "schemas" / f"{name}.json").read_text())
    assert committed == kind.model_json_schema(), "run: make schemas"
