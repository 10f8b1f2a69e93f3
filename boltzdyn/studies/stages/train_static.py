"""Train one static model on a data set's cases."""

from typing import Any

from boltzdyn import registry
from boltzdyn.data.split import Split
from boltzdyn.studies.stages.outcome import train
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    given = task.parameters
    training, validation = (Split.read(*task.inputs[role]) for role in ("train", "validation"))
    labels: dict[str, Any] = {"labels": training.labels, "validation_labels": validation.labels}
    train(
        task,
        f"{given['model']} {given['rule']}",
        training.static_form,
        validation=validation.static_form,
        **labels if "classify" in registry.find_model(given["model"]).can else {},
    )
