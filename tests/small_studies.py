"""Studies of a user's files, run in this process."""

from pathlib import Path

from boltzdyn.studies.config import Settings, load_study
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.run import run


def write_log(path, seed):
    """A first-order system, whose input follows from the seed."""
    rows, level = ["level,valve"], 0.0
    for step in range(120):
        valve = (step * step * (seed + 3)) % 17 / 17
        rows.append(f"{level:.3f},{valve:.3f}")
        level = 0.8 * level + valve
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(rows) + "\n")


def plan_of(study_file):
    return Plan(load_study(Settings(study=str(study_file)), Path()))


def run_study(study_file, results):
    plan = plan_of(study_file)
    for job in plan.jobs:
        run(job, results, "cpu", 1, locations=plan.locations)
    return plan
