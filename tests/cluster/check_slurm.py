"""A study on a real SLURM, with one job ended by its time limit. `make test-cluster` runs it."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from boltzdyn import storage
from boltzdyn.training.loop import Supervision
from pipeline import Checkout

PATIENCE_SECONDS = 900
SLURM = [
    *("--profile", "workflow/profiles/slurm", "--latency-wait", "5"),
    *("--slurm-status-command", "squeue", "--slurm-no-account"),  # there is no accounting
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
]


@dataclass
class Outcome:
    checkout: Checkout
    key: str  # of the run that met its time limit
    minutes: int  # what its first attempt asked for
    saved_epoch: int  # of its checkpoint before that


def queue():
    """Every job that SLURM has had, in order."""
    fields = {"id": "%i", "state": "%T", "limit": "%l", "memory": "%m", "comment": "%k"}
    command = ["squeue", "--noheader", "--states=all", "--sort=i", "-o", "|".join(fields.values())]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [dict(zip(fields, line.split("|"), strict=True)) for line in lines]


def attempts(key):
    return [job for job in queue() if job["comment"] == f"rule_train_wildcards_{key}"]


def minutes(job):
    return int(job["limit"].removesuffix(":00"))


def in_training_loop():
    """The process and key of the run that is there now. Only the loop catches SIGTERM."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_text().split("\0")
            if "boltzdyn.studies.run" in words and "train" in words and "frbm" in "".join(words):
                caught = re.search(r"SigCgt:\s*(\w+)", (process / "status").read_text())[1]
                if int(caught, 16) >> (signal.SIGTERM - 1) & 1:
                    return int(process.name), words[words.index("--key") + 1]
    return None


def interrupt(checkout, wait_for):
    """Hold the run still, so that its time passes without work, until SLURM ends it."""
    process, key = wait_for(in_training_loop)
    checkpoint = checkout.root / "results/store" / key / "checkpoint.npz"
    os.kill(process, signal.SIGSTOP)
    time.sleep(Supervision.checkpoint_seconds)
    os.kill(process, signal.SIGCONT)
    wait_for(checkpoint.exists)
    os.kill(process, signal.SIGSTOP)
    epoch = storage.read_arrays(checkpoint, "checkpoint")[0]["progress"]["epoch"]
    (job,) = attempts(key)
    subprocess.run(["scontrol", "update", f"JobId={job['id']}", "TimeLimit=1"], check=True)
    return Outcome(checkout, key, minutes(job), epoch)


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    checkout = Checkout.create(tmp_path_factory.mktemp("cluster"))
    shutil.copy(Path(__file__).with_name("resumed.yaml"), checkout.root)
    study = "--config", "study=resumed.yaml"
    local = "--profile", "workflow/profiles/local"
    checkout.python("-m", "snakemake", *local, *study, "device=cpu", "results=local")

    said, deadline = checkout.root / "said.txt", time.monotonic() + PATIENCE_SECONDS
    with said.open("w") as file:
        workflow = subprocess.Popen(
            [sys.executable, "-m", "snakemake", *SLURM, *study],
            cwd=checkout.root,
            env=checkout.environment,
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
        outcome = interrupt(checkout, wait_for)
        assert workflow.wait(deadline - time.monotonic()) == 0, said.read_text()
    finally:
        workflow.kill()
    return outcome


def test_the_retry_asks_for_more_time_and_memory(outcome):
    first, second = attempts(outcome.key)
    assert (first["state"], second["state"]) == ("TIMEOUT", "COMPLETED")
    assert minutes(second) == 2 * outcome.minutes
    assert int(second["memory"].removesuffix("M")) > int(first["memory"].removesuffix("M"))


def test_the_retry_resumes_from_what_was_saved_at_the_time_limit(outcome):
    log = (outcome.checkout.root / f"results/logs/train/{outcome.key}.log").read_text()
    assert outcome.saved_epoch < int(re.search(r"resuming after epoch (\d+)", log)[1]) < 400


@pytest.mark.usefixtures("outcome")
def test_short_jobs_share_cluster_jobs_and_none_fails():
    others = [job for job in queue() if not job["comment"].startswith("rule_train")]
    assert [job["state"] for job in others] == ["COMPLETED"] * 5  # for 15 of the study's jobs


def test_the_results_are_those_of_a_local_run(outcome):
    def made_in(name):
        folder = outcome.checkout.root / name
        models = {path.parent.name: path.read_bytes() for path in folder.glob("store/*/model.npz")}
        metrics = pd.read_csv(folder / "resumed/metrics.csv").query("metric != 'train_seconds'")
        return models, metrics.to_csv()

    assert outcome.key in made_in("results")[0]
    assert made_in("results") == made_in("local")
    outcome.checkout.boltzdyn("verify", "--strict", "results/resumed")
