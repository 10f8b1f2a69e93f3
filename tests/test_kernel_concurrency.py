"""The CPU back end in several threads, and in forked processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)


def run(scenario, layer="default", **variables):
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "2")
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("concurrent_fits.py"), scenario],
        env=os.environ | threads | {"NUMBA_THREADING_LAYER": layer} | variables,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        try:
            errors = process.communicate(timeout=240)[1]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # its workers too
            pytest.fail(f"It hung. {process.communicate()[1]}")
    assert process.returncode == 0, errors


@pytest.mark.parametrize("layer", ["default", "workqueue"])
@pytest.mark.parametrize(
    "scenario", ["pools_of_processes", "pool_of_threads", "forks_beside_a_fit"]
)
def test_concurrent_fits_give_the_bytes_of_a_lone_one(scenario, layer):
    run(scenario, layer)


@pytest.mark.parametrize(
    "scenario",
    [
        "fork_after_foreign_kernel",
        "fork_with_open_backend",
        "fork_during_compilation",
        "fork_during_lengthy_kernel",
    ],
)
def test_a_forked_child_runs_kernels(scenario, tmp_path):
    run(scenario, BOLTZDYN_CACHE=str(tmp_path))


def test_two_threads_share_a_first_compilation(tmp_path):
    run("first_compilation_in_threads", BOLTZDYN_CACHE=str(tmp_path))


def test_overlapping_contexts_keep_and_then_restore_the_thread_counts():
    run("overlapping_contexts")
