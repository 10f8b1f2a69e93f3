"""What jobs ask of a machine or a cluster. tests/cluster holds the test on a real SLURM."""

import re
import shutil
import subprocess
import sys

import pytest
import yaml

from boltzdyn.studies import costs, resources, sizes
from boltzdyn.studies.flow import Flow
from pipeline import ROOT, Checkout


@pytest.fixture
def fresh(tmp_path):
    return Checkout.create(tmp_path)


@pytest.mark.parametrize(("profile", "gpus"), [("slurm", [0, 0, 0]), ("slurm-gpu", [0, 1, 1])])
def test_only_jobs_that_gain_from_a_gpu_ask_for_one(fresh, monkeypatch, profile, gpus):
    """Also with the user's own configuration, and with a home that cannot be written."""
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(fresh.root / "tiny.yaml" / "home"))
    (fresh.root / "mine.yaml").write_text("study: tiny.yaml")
    options = "--profile", f"workflow/profiles/{profile}", "--configfile", "mine.yaml"
    said = fresh.python("-m", "snakemake", "--dry-run", *options, "--config", "threads=1")
    asked = re.findall(r"rule (\w+):\n(?:.+\n)*? +resources: .*?(?:gpu=(\d).*)?\n", said)
    for stage in ("train", "evaluate"):  # of two fRBMs and the ridge baseline
        assert sorted(int(count) for rule, count in asked if rule == stage) == gpus
    assert {rule for rule, count in asked if count} == {"train", "evaluate"}


def test_jobs_on_one_machine_take_turns_on_its_gpu(checkout):
    """Touching goes through the scheduler as running does, and needs no GPU."""
    options = "--touch", "--forcerun", "train", "--cores", "8", "--scheduler", "greedy"
    config = "--config", "study=tiny.yaml", "device=cuda"

    def most_at_once(*limit):
        said = checkout.python("-m", "snakemake", *options, *limit, *config)
        return max(len(re.findall(r"tmpdir=.*gpu=1", batch)) for batch in said.split("Execute "))

    assert most_at_once() == 1
    assert most_at_once("--resources", "gpu=2") == 2


def test_training_and_long_evaluations_join_no_group():
    jobs = Flow({"study": "quick"}, ROOT, str).plan.stored
    groups = {
        (job.stage, job.parameters["model"]): resources.group(job, jobs, "cuda")
        for job in jobs.values()
        if "model" in job.parameters
    }
    assert groups["train", "mean"] is None
    assert (groups["evaluate", "frbm"], groups["evaluate", "ridge"]) == ("gpu_scores", "scores")

    job = next(job for job in jobs.values() if job.stage == "evaluate")
    job.parameters["free_run_steps"] = 1000
    assert resources.group(job, jobs, "cuda") is None


def planned(folder, rows, **block):
    (folder / "log.csv").write_text("x,u\n" + "0.5,1.5\n" * rows)
    data = {"source": "files", "paths": ["log.csv"], "states": ["x"], "actions": ["u"]}
    study = {"title": "A study", "datasets": {"log": data}, "runs": [block], "exhibits": []}
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return Flow({"study": str(folder / "study.yaml")}, ROOT, str).plan


def test_a_chosen_run_asks_for_what_its_largest_candidate_needs(tmp_path):
    choose = {"metric": "free_run_rmse", "best": "lowest", "seeds": [7]}
    plan = planned(tmp_path, 100, model="crbm", options={"hidden": [8, 800]}, choose=choose)
    *trials, final = plan.runs
    jobs = plan.stored
    for stage in ("train", "evaluate"):
        job, tried = getattr(final, stage), [getattr(run, stage) for run in trials]
        assert resources.needs(job, jobs) == resources.needs(tried[-1], jobs)
        assert resources.gpus(job, "cuda") == 1
    small, large = (costs.cost(run.train, jobs).seconds for run in trials)
    assert small < costs.cost(final.train, jobs).seconds < large
    assert resources.gpus(final.choice, "cuda") == 0
    assert resources.needs(final.choice, jobs).minutes(1) <= 2


def test_a_larger_file_asks_for_more_memory(tmp_path):
    def memory(rows):
        plan = planned(tmp_path, rows, model="arx")
        sizes.measure(plan.locations)
        return resources.needs(plan.runs[0].train, plan.stored).memory(1)

    assert memory(1_000_000) > memory(100) + 50


@pytest.mark.parametrize(("name", "lock"), [("cpu", "cpu"), ("cuda", "cuda13")])
def test_conda_environments_hold_the_locked_versions(name, lock):
    environment = yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())
    pins = {re.sub(r"\[.*\]", "", pin) for pin in environment["dependencies"][-1]["pip"]}
    assert pins <= set((ROOT / f"envs/{lock}.txt").read_text().split())


def test_under_conda_an_installed_boltzdyn_brings_no_other_library(tmp_path):
    site = tmp_path / "site-packages"
    for package in (ROOT / "boltzdyn", ROOT / "kernels/boltzdyn_kernels"):
        shutil.copytree(package, site / package.name)
    (site / "neighbour.py").touch()
    plan = (
        "from pathlib import Path; from boltzdyn.studies.flow import Execution, Flow;"
        f"print(Flow({{}}, Path({str(ROOT)!r}), str, Execution(conda=True)).python)"
    )
    python = subprocess.check_output(
        [sys.executable, "-c", plan], cwd=tmp_path, env={"PYTHONPATH": str(site)}, text=True
    )
    found = tmp_path / re.match(r"PYTHONPATH=(\S+) python", python)[1]
    assert {path.resolve() for path in found.iterdir()} == {*site.glob("boltzdyn*")}
