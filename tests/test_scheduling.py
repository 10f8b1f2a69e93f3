"""What jobs ask of a machine or a cluster. tests/cluster holds the test on a real SLURM."""

import re
import shutil
import subprocess
import sys

import pytest
import yaml

from boltzdyn.studies import resources
from boltzdyn.studies.flow import Flow
from pipeline import ROOT, Checkout


@pytest.fixture
def fresh(tmp_path):
    return Checkout.create(tmp_path)


@pytest.mark.parametrize(("profile", "gpus"), [("slurm", [0, 0, 0]), ("slurm-gpu", [0, 1, 1])])
def test_only_jobs_that_gain_from_a_gpu_ask_for_one(fresh, profile, gpus):
    options = "--profile", f"workflow/profiles/{profile}", "--config", "study=tiny.yaml"
    said = fresh.python("-m", "snakemake", "--dry-run", *options)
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
    jobs = Flow({"study": "quick"}, ROOT, str, conda=False).plan.stored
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
        "from pathlib import Path; from boltzdyn.studies.flow import Flow;"
        f"print(Flow({{}}, Path({str(ROOT)!r}), str, conda=True).python)"
    )
    python = subprocess.check_output(
        [sys.executable, "-c", plan], cwd=tmp_path, env={"PYTHONPATH": str(site)}, text=True
    )
    found = tmp_path / re.match(r"PYTHONPATH=(\S+) python", python)[1]
    assert {path.resolve() for path in found.iterdir()} == {*site.glob("boltzdyn*")}
