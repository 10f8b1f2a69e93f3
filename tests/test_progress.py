"""The estimate of a study's cost, and the reports on its progress."""

import re
import sys
import threading

import pytest

from boltzdyn.studies import costs, progress
from boltzdyn.studies.jobs import Job
from pipeline import ROOT

sys.path.insert(0, str(ROOT))  # the benchmarks are not installed

from benchmarks.estimates import PUBLISHED, recorded


def shard(seed, frames=100_000):
    return Job("generate", {"first": 0, "stop": 1, "frames": frames, "seed": seed}, {})


SHARDS = [shard(seed) for seed in range(100)]
EACH = costs.cost(SHARDS[0], {}).seconds


@pytest.mark.parametrize("study", ["paper", "static", "dynamics", "diffusion"])
def test_the_estimate_is_near_what_a_published_study_took(study):
    jobs, seconds = recorded(PUBLISHED / study)
    hours = float(re.search(r"([\d.]+) core-hours", progress.estimate(jobs.values(), jobs))[1])
    assert 0.5 < hours * 3600 / sum(seconds.values()) < 2


def test_the_estimate_counts_only_what_is_pending():
    assert re.fullmatch(
        r"The 100 jobs to run will take about \d+ core-hours and \d+ GB of disk\.",
        progress.estimate(SHARDS, {}),
    )
    assert re.search(r"1 job .* seconds on one core.* MB", progress.estimate([shard(0, 1000)], {}))
    assert "0 core-hours" in progress.estimate([], {})


@pytest.mark.parametrize("slowness", [0.25, 1, 4])
def test_the_time_left_follows_the_pace_of_finished_jobs(slowness):
    state = progress.Progress(SHARDS, {}, lambda job: job.parameters["seed"] < 80, cores=2)
    assert state.seconds_left(0) == pytest.approx(50 * EACH)
    elapsed = 40 * EACH * slowness
    assert state.look(elapsed)
    assert state.seconds_left(elapsed) == pytest.approx(10 * EACH * slowness, rel=0.2)
    assert re.match(r"80 of 100 jobs done \((79|80)% .* left", state.line(elapsed))
    assert not state.look(2 * elapsed)
    assert "slower than estimated" in state.line(2 * elapsed)


def test_no_job_is_asked_about_once_done_or_before_its_inputs():
    first, second = shard(0), shard(1)
    later = Job("downscale", {"size": 8}, {"frames": [second.path()]})
    asked = []
    state = progress.Progress(
        [first, second, later], {second.key: second}, lambda j: asked.append(j) or j is first, 1
    )
    state.look(1)
    state.look(2)
    assert asked == [first, second, second]


def test_a_short_study_stays_quiet_and_a_long_one_reports(capsys, monkeypatch):
    progress.watch("sweep", SHARDS, {}, lambda job: job is SHARDS[0], 1)()
    assert capsys.readouterr().err == ""

    monkeypatch.setattr(progress, "REPORT_SECONDS", 0.001)
    looks = threading.Semaphore(0)
    stop = progress.watch("sweep", SHARDS[:2], {}, lambda j: looks.release() or j is SHARDS[0], 1)
    assert all(looks.acquire(timeout=60) for _ in range(5))
    stop()
    assert re.fullmatch(r"sweep: 1 of 2 jobs done .* left\.\n", capsys.readouterr().err)
