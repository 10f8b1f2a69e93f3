"""Kill a tiny study at random moments, and compare what it ends with to an undisturbed one.

python tests/killing.py 200
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from boltzdyn.provenance.verify import verify
from small_studies import run_study

STUDY = """
title: Killed
datasets:
  well: { source: double-well, limit: 100, horizon: 3 }
runs:
  - { model: crbm, rule: prediction-error, options: { hidden: 2, updates: 10 } }
exhibits: [{ kind: pivot, metric: one_step_rmse, rows: model, columns: dataset }]
"""
COMMAND = [sys.executable, "-m", "boltzdyn", "run", "killed.yaml", "--cores", "1"]
COMMAND += ["--config", "device=cpu"]


def write_study(folder):
    folder.mkdir(exist_ok=True)
    (folder / "killed.yaml").write_text(STUDY)
    return folder / "killed.yaml"


def start(folder):
    write_study(folder)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(COMMAND, cwd=folder, start_new_session=True, **quiet)


def finish(folder):
    said = (process := start(folder)).communicate()[1]
    assert process.returncode == 0, said.decode()
    return contents(folder)


def undisturbed(folder):
    run_study(write_study(folder), folder / "results")
    return contents(folder)


def contents(folder):
    """The bytes of all results, but for those that hold times."""
    results, findings = folder / "results", verify(folder / "results/killed")
    assert findings.problems + findings.unrecorded == []
    files = [*results.glob("store/*/*.npz"), *results.glob("killed/pivot.[cmt]*")]
    if left := [path for path in files if path.name.startswith("checkpoint")]:
        print(f"A kill just after a record left {len(left)} checkpoints, which are no results.")
        files = [path for path in files if path not in left]
    metrics = pd.read_csv(results / "killed/metrics.csv")
    untimed = metrics[~metrics["metric"].str.endswith("_seconds")].to_csv()
    return {path.relative_to(results): path.read_bytes() for path in files} | {"metrics": untimed}


def kill_once(folder, changes, delay):
    """Kill it so long after so many changes among its results. False if it finishes first."""
    with start(folder) as process:
        seen = listing(folder)
        while changes and process.poll() is None:
            time.sleep(0.005)
            changes, seen = changes - ((now := listing(folder)) != seen), now
        time.sleep(delay)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            return True
        said = process.communicate()[1]
    assert process.returncode == 0, said.decode()
    return False


def listing(folder):
    return {(place, *sorted(names)) for place, _, names in os.walk(folder / "results")}


def survive(folder, kills, seed):
    """Half of the kills come just as files are written. A study that ends is compared."""
    expected, draws, studies = undisturbed(folder / "undisturbed"), random.Random(seed), 0
    while kills:
        studies += 1
        own = folder / str(studies)
        while kills and kill_once(own, draws.randint(1, 9), draws.choice([0, draws.random()])):
            kills -= 1
        found = finish(own)
        differing = [name for name in found | expected if found.get(name) != expected.get(name)]
        assert not differing, differing
        print(f"{kills} kills to go", flush=True)
    return studies


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        count = survive(Path(scratch), int(sys.argv[1]), seed=int((sys.argv[2:] or [1])[0]))
    print(f"After {sys.argv[1]} kills, {count} studies ended with the undisturbed one's bytes.")
