"""The training of a published study, estimated from the first epochs of each kind of run."""

import statistics
from collections.abc import Mapping
from typing import Any

import numpy as np

import boltzdyn as bd
from benchmarks.harness import Report
from benchmarks.phase import main_phase
from benchmarks.work import Work
from boltzdyn.provenance.environment import SOURCE_ROOT
from boltzdyn.provenance.study_file import read_study
from boltzdyn.studies.matrix import Run, expand
from boltzdyn.training.loop import Loop

WARM_UP_EPOCHS = 3  # in which steps are recorded, and their replay is checked
SAME_COST = "seed", "gain", "epochs"  # options that change no epoch's work


def published(name: str) -> dict[str, Any]:
    """A study with its defaults filled in. Reading its YAML file would take pydantic."""
    return read_study(SOURCE_ROOT / "results" / "published" / name)


def kinds(study: Mapping[str, Any]) -> list[list[Run]]:
    """The runs that are trained in epochs, grouped by the work of an epoch."""
    groups: dict[str, list[Run]] = {}
    for run in expand(study):
        if "epochs" in run.rule_options:
            options = run.model_options | run.rule_options
            key = run.dataset, run.model, run.rule, options | dict.fromkeys(SAME_COST)
            groups.setdefault(repr(key), []).append(run)
    return list(groups.values())


def scaled(seconds: list[float], epochs: int) -> float:
    """The seconds of a whole run, from those of its first epochs."""
    steady = statistics.median(seconds[WARM_UP_EPOCHS:] or seconds[-1:])
    return sum(seconds[:epochs]) + steady * max(epochs - len(seconds), 0)


def estimate(name: str, epochs: int, device: str, threads: int) -> list[Report]:
    study, found = published(name), []
    for runs in kinds(study):
        run = runs[0]
        seconds, diverged = _first_epochs(study, run, WARM_UP_EPOCHS + epochs, device, threads)
        planned = [own.rule_options["epochs"] for own in runs]
        labels = {key: run.labels[key] for key in ("model", "rule", "history", "variant")}
        times = {"timed_epochs": seconds, "seconds": sum(scaled(seconds, n) for n in planned)}
        found.append(
            labels | {"runs": len(runs), "epochs": sum(planned), "diverged": diverged} | times
        )
    return found


def _first_epochs(
    study: Mapping[str, Any], run: Run, epochs: int, device: str, threads: int
) -> tuple[list[float], bool]:
    """Their seconds in the training loop, monitoring included; and whether the run diverged.

    The frames are noise, for a GPU takes the dense path whatever they show. The back end's clock
    leaves out compiling, which a study does once and not for every run.
    """
    trajectories = study["datasets"][run.dataset]["train"]
    states, actions = Work(history=run.model_options["history"], trajectories=trajectories).pieces()
    data, watched = bd.Trajectories(states, actions), study["evaluation"]["monitor"]
    monitor = bd.Trajectories(states[:watched], actions[:watched])
    model = bd.create(run.model, device=device, threads=threads, **run.model_options)
    validation = monitor if run.rule_options["patience"] else None
    phase = main_phase(
        model, data, run.rule, monitor=monitor, validation=validation, **run.rule_options
    )
    loop, seconds, clock = Loop(phase), list[float](), phase.backend.seconds
    with phase.backend.active():
        start = loop.best = phase.parameters()
        for phase.epochs in range(1, epochs + 1):  # the loop goes on by one epoch at each call
            began = clock()
            try:
                loop.run()
            except bd.DivergenceError:  # a study may be out to show that
                return [*seconds, clock() - began], True
            seconds.append(clock() - began)
    if all(np.array_equal(start[name], values) for name, values in loop.best.items()):
        raise RuntimeError(f"Training has changed no weight of {run.labels}.")
    return seconds, False
