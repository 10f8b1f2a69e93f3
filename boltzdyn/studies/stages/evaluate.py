"""Score one run with the evaluators that the plan chose for it."""

from boltzdyn import registry, storage
from boltzdyn.core.loading import load
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    model = load(task.inputs["model"][0], device=task.device, threads=task.threads)
    trained, scores = TrainedRun(model, task.inputs, task.parameters), Scores()
    scores.add("", "parameters", sum(array.size for array in model.parameters.values()))
    if storage.read_json(task.inputs["training"][0], "training")["status"] == "ok":
        for entry in registry.entries(registry.EvaluatorEntry):
            if entry.name in task.parameters["evaluators"]:
                entry.implementation()(trained, scores)
        task.used_device, task.threads = model.computed_on
    scores.write(task.folder, model.curves)
