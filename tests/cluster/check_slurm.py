"""A study on a real SLURM that ends its jobs in four ways. `make test-cluster` runs it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pytest

from boltzdyn import storage
from pipeline import Checkout

HERE = Path(__file__).parent
PATIENCE_SECONDS = 1200
SLURM = [
    *("--profile", "workflow/profiles/slurm", "--latency-wait", "5"),
    *("--slurm-status-command", "squeue", "--slurm-no-account"),  # there is no accounting
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
]


@dataclass
class Outcome:
    checkout: Checkout
    keys: dict[str, str]  # of the training jobs, by model
    minutes: list[int] = field(default_factory=list)  # that each start of the fRBM's asked for
    saved: list[int] = field(default_factory=list)  # its checkpoint's epoch after each signal
    resumed: list[int] = field(default_factory=list)  # the epoch after which it then went on


def queue():
    """Every job that SLURM has had, in order."""
    fields = {"id": "%i", "state": "%T", "limit": "%l", "memory": "%m", "comment": "%k"}
    command = ["squeue", "--noheader", "--states=all", "--sort=i", "-o", "|".join(fields.values())]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [dict(zip(fields, line.split("|"), strict=True)) for line in lines]


def attempts(key):
    return [job for job in queue() if job["comment"] == f"rule_train_wildcards_{key}"]


def update(job, *changes):
    subprocess.run(["scontrol", "update", f"JobId={job['id']}", *changes], check=True)


def preempt():
    urgent = "--partition=urgent", "--exclusive", "--mem=100", "--output=/dev/null"
    subprocess.run(["sbatch", *urgent, "--comment=urgent", "--wrap=true"], check=True)


def in_training_loop(key):
    """The process of this run, once it is there. Only the loop catches SIGTERM."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_text().split("\0")
            if "boltzdyn.studies.run" in words and "train" in words and key in words:
                caught = re.search(r"SigCgt:\s*(\w+)", (process / "status").read_text())[1]
                if int(caught, 16) >> (signal.SIGTERM - 1) & 1:
                    return process
    return None


def disturb(outcome, wait_for):
    """Hold the fRBM's training still, three times, until SLURM ends it."""
    key, results = outcome.keys["frbm"], outcome.checkout.root / "results"

    def resumed():
        log = (results / f"logs/train/{key}.log").read_text()
        return [int(epoch) for epoch in re.findall(r"resuming after epoch (\d+)", log)]

    def alone():
        time.sleep(0.5)
        return "COMPLETED" in [job["state"] for job in attempts(outcome.keys["ridge"])]

    for ending in ("requeue", "cancel", "time limit"):
        process = wait_for(lambda: in_training_loop(key))
        os.kill(int(process.name), signal.SIGSTOP)
        job = attempts(key)[-1]
        outcome.minutes.append(int(job["limit"].removesuffix(":00")))
        if ending != "requeue":
            outcome.resumed += wait_for(resumed)
        if ending == "time limit":
            update(job, "EndTime=now+2")
        else:
            update(job, "TimeLimit=30", f"Requeue={int(ending == 'requeue')}")
            wait_for(alone)
            preempt()
        wait_for(lambda process=process: not process.exists())
        saved = storage.read_arrays(results / "store" / key / "checkpoint.npz", "checkpoint")[0]
        outcome.saved.append(saved["progress"]["epoch"])
    wait_for(lambda: (results / "store" / key / "model.npz").exists())
    outcome.resumed += resumed()


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    checkout = Checkout.create(tmp_path_factory.mktemp("cluster"))
    root = checkout.root
    shutil.copy(HERE / "resumed.yaml", root)
    no_home = root / "resumed.yaml" / "home"  # beneath a file, where not even root can write
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOLTZDYN_CACHE", str(root / "cache"))  # so that kernels are compiled once
        for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"):
            patch.delenv(name, raising=False)

        patch.setenv("HOME", str(no_home))
        local = "--profile", "workflow/profiles/local", "--config", "device=cpu", "results=local"
        (root / "local.txt").write_text(checkout.boltzdyn("run", "resumed.yaml", *local))
        environment = checkout.environment

    records = map(json.loads, map(Path.read_text, root.glob("local/store/*/train.record.json")))
    outcome = Outcome(checkout, {own["parameters"]["model"]: own["key"] for own in records})
    environment |= {
        "HOME": str(tmp_path_factory.mktemp("home")),
        "NODES_HOME": str(no_home),
        "STARVED": f"rule_train_wildcards_{outcome.keys['ridge']}",
        "REAL_SBATCH": shutil.which("sbatch"),
        "PATH": f"{HERE}{os.pathsep}{environment['PATH']}",
    }
    said, deadline = root / "said.txt", time.monotonic() + PATIENCE_SECONDS
    with said.open("w") as file:
        workflow = subprocess.Popen(
            [sys.executable, "-m", "snakemake", *SLURM, "--config", "study=resumed.yaml"],
            cwd=root,
            env=environment,
            stdout=file,
            stderr=file,
        )

    def wait_for(condition):
        while not (found := condition()):
            assert workflow.poll() is None, said.read_text()
            assert time.monotonic() < deadline, said.read_text()
            time.sleep(0.05)
        return found

    try:
        disturb(outcome, wait_for)
        assert workflow.wait(deadline - time.monotonic()) == 0, said.read_text()
    finally:
        workflow.kill()
    return outcome


def test_a_cancelled_job_is_submitted_again_and_a_requeued_one_is_not(outcome):
    jobs = attempts(outcome.keys["frbm"])
    assert [job["state"] for job in jobs] == ["PREEMPTED", "TIMEOUT", "COMPLETED"]
    first = subprocess.check_output(["scontrol", "show", "job", jobs[0]["id"]], text=True)
    assert "Restarts=1" in first


def test_each_retry_asks_for_more_time_and_memory(outcome):
    jobs = attempts(outcome.keys["frbm"])
    first, _, second = outcome.minutes
    assert (second, jobs[2]["limit"]) == (2 * first, f"{4 * first}:00")
    memory = [int(job["memory"].removesuffix("M")) for job in jobs]
    assert memory[0] < memory[1] < memory[2]


def test_each_start_resumes_from_what_was_saved_at_the_signal(outcome):
    assert outcome.resumed == outcome.saved
    assert 0 < outcome.saved[0] < outcome.saved[1] < outcome.saved[2] < 1000


def test_a_job_that_runs_out_of_memory_is_tried_again(outcome):
    first, second = attempts(outcome.keys["ridge"])
    logs = outcome.checkout.root / ".snakemake" / "slurm_logs"
    assert "exceeded memory limit" in next(logs.rglob(f"{first['id']}.log")).read_text().lower()
    assert second["state"] == "COMPLETED"


@pytest.mark.usefixtures("outcome")
def test_short_jobs_share_cluster_jobs_and_none_fails():
    others = [job for job in queue() if not job["comment"].startswith(("rule_train", "urgent"))]
    assert [job["state"] for job in others] == ["COMPLETED"] * 5  # for 15 of the study's jobs


def test_no_job_misses_its_home_or_leaves_a_claim(outcome):
    root = outcome.checkout.root
    for log in (root / "local.txt", *root.glob("results/logs/**/*.log")):
        assert "resumed.yaml/home" not in log.read_text()
    assert [*root.rglob("*.claim")] == []


def test_the_results_are_those_of_a_local_run(outcome):
    def made_in(name):
        folder = outcome.checkout.root / name
        models = {path.parent.name: path.read_bytes() for path in folder.glob("store/*/model.npz")}
        metrics = pd.read_csv(folder / "resumed/metrics.csv")
        return models, metrics[~metrics["metric"].str.endswith("_seconds")].to_csv()

    assert outcome.keys["frbm"] in made_in("results")[0]
    assert made_in("results") == made_in("local")
    outcome.checkout.boltzdyn("verify", "--strict", "results/resumed")
