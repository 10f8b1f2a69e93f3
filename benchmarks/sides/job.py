"""The start of a real training job."""

import os
from pathlib import Path
from typing import Any
from unittest import mock

from boltzdyn.studies import jobs, run
from boltzdyn.training.optimiser import Optimiser


def first_update(job: dict[str, Any], folder: str, results: str, threads: int) -> None:
    """End the process as soon as the job has made its first update."""
    update = Optimiser.update

    def update_and_leave(optimiser: Optimiser) -> None:
        update(optimiser)
        os._exit(0)

    train = jobs.Job(**job)
    with mock.patch.object(Optimiser, "update", update_and_leave):
        inputs = run.checked_inputs(train, Path(folder), Path(results))
        run.perform(train, inputs, Path(folder), Path(results), "cpu", threads)
    raise RuntimeError("The job ended without an update.")
