"""What the SLURM plugin hears of a job. Scripts play SLURM here; tests/cluster has a real one."""

import asyncio
import logging
import os
import shutil
import subprocess

import pytest
from snakemake_executor_plugin_slurm import job_status_query as plugin

from boltzdyn import caches
from boltzdyn.studies import slurm


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Installs tools that print a text, or else fail, and then prepares the run."""
    tools = tmp_path / "slurm's tools"
    tools.mkdir()
    monkeypatch.setenv("PATH", str(tools))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("BOLTZDYN_CACHE", "")

    def install(**answers):
        for tool, text in answers.items():
            body = "exit 3" if text is None else f"printf '{text}'"
            (tools / tool).write_text(f"#!/bin/sh\n{body}\n")
            (tools / tool).chmod(0o755)
        slurm.prepare(tmp_path / "run $1")

    return install


def heard(tool):
    query = getattr(plugin, f"query_job_status_{tool}")("a-run")
    return asyncio.run(plugin.query_job_status(query, logging.getLogger()))[0]


def test_a_job_that_was_preempted_or_cancelled_for_good_has_failed(cluster):
    cluster(
        sacct="1|PREEMPTED\n2|CANCELLED by 1000\n3|COMPLETED\n4|RUNNING\n5|OUT_OF_MEMORY\n",
        squeue="CLUSTER: main\n1|PREEMPTED\n4|RUNNING\n",
    )
    assert heard("sacct") == {
        "1": "CANCELLED",
        "2": "CANCELLED",
        "3": "COMPLETED",
        "4": "RUNNING",
        "5": "OUT_OF_MEMORY",
    }
    assert heard("squeue") == {"1": "CANCELLED", "4": "RUNNING"}


def test_a_job_that_slurm_requeues_has_not_failed(cluster):
    cluster(sacct="1|PREEMPTED\n2|NODE_FAIL\n", squeue="1|COMPLETING\n2|PENDING\n")
    assert heard("sacct") == {"1": "COMPLETING", "2": "PENDING"}


def test_nothing_is_decided_while_slurm_does_not_answer(cluster):
    cluster(sacct="1|PREEMPTED\n2|COMPLETED\n", squeue=None)
    assert heard("sacct") == {"1": "PENDING", "2": "COMPLETED"}
    assert heard("squeue") is None


def test_other_calls_get_slurms_own_answer(cluster):
    cluster(sacct="1|CANCELLED by 1000\n", squeue=None)
    assert subprocess.check_output(["sacct", "-j", "1"]) == b"1|CANCELLED by 1000\n"
    assert subprocess.run(["squeue"]).returncode == 3


def test_only_tools_that_exist_are_wrapped_and_only_once(cluster):
    cluster(squeue="1|PREEMPTED\n")
    path = os.environ["PATH"]
    cluster()
    assert (shutil.which("sacct"), os.environ["PATH"]) == (None, path)
    assert heard("squeue") == {"1": "CANCELLED"}


def test_jobs_keep_snakemakes_cache_out_of_the_home_and_still_find_the_downloads(cluster, tmp_path):
    downloads = caches.folder()
    cluster()
    assert os.environ["XDG_CACHE_HOME"].startswith(str(tmp_path / "run $1"))
    assert caches.folder() == downloads
