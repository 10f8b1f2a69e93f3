"""The units of a data set's time, actions and errors."""

from collections.abc import Iterable, Sequence

import numpy as np

from boltzdyn.figures import paper
from boltzdyn.figures.names import COVERAGE, metric_name
from boltzdyn.figures.numbers import Cell, Numbers

OF_STATES = (
    "state_sse", "state_reconstruction_sse", "denoising_sse", "noise_sse", "free_run_sse",
    "free_run_variance",
)  # fmt: skip
OF_ACTIONS = "action_sse", "action_reconstruction_sse"
DATA, BRIER, GREY = "data units", "Brier score", "grey level²"
PLAIN = "share", "probability"  # which a table need not explain
FIXED = {
    "action_log_loss": "nats",
    "action_accuracy": "share",
    "free_run_coverage": "share",
    **dict.fromkeys(("f1", "false_alarm_rate", "missed_alarm_rate", "faulty_share"), "share"),
    **dict.fromkeys(("accuracy", "baseline_accuracy"), "share"),
    "action_calibration_error": "probability",
    "fill_error": f"{DATA}²",
    "load": "patterns per unit",
}


def is_pendulum(numbers: Numbers, dataset: str) -> bool:
    return bool(numbers.study["datasets"][dataset]["source"] == "pendulum")


def has_images(numbers: Numbers, dataset: str) -> bool:
    is_drawn = numbers.study["datasets"][dataset].get("observe") == "pixels"
    return is_pendulum(numbers, dataset) or is_drawn


def has_choices(numbers: Numbers, dataset: str) -> bool:
    """Whether its actions are discrete."""
    rows = numbers.metrics
    return bool((rows["metric"].eq("action_accuracy") & rows["dataset"].eq(dataset)).any())


def unit(numbers: Numbers, dataset: str, metric: str, is_curve: bool = False) -> str:
    """Empty if the metric has none, says it in its name, or is a plugin's."""
    action = "N m" if is_pendulum(numbers, dataset) else DATA
    if metric in OF_STATES:
        if is_pendulum(numbers, dataset):
            return "standardised units²"
        return GREY if has_images(numbers, dataset) else f"{DATA}²"
    if metric in OF_ACTIONS:
        if has_choices(numbers, dataset):
            # Only the scored probabilities are calibrated.
            return BRIER if metric == "action_sse" and not is_curve else "one-hot units²"
        return "N² m²" if is_pendulum(numbers, dataset) else f"{DATA}²"
    if metric == "interval_score":
        return action
    if metric.endswith("_rmse"):
        return DATA
    if "likelihood" in metric:
        return "nats"
    return "share" if COVERAGE.fullmatch(metric) else FIXED.get(metric, "")


def label(
    numbers: Numbers, datasets: Iterable[str], metric: str, name: str = "", is_curve: bool = False
) -> str:
    """For an axis: with the unit, if the data sets share one."""
    found = {unit(numbers, dataset, metric, is_curve) for dataset in datasets}
    name = name or metric_name(metric)
    return f"{name} ({found.pop()})" if len(found) == 1 and all(found) else name


def note(cells: Sequence[Cell], *metrics: str) -> str:
    """For a table or a caption: the units of those metrics that these settings have."""
    parts: dict[str, list[str]] = {}
    for metric in metrics:
        sharing: dict[str, list[str]] = {}
        for dataset in dict.fromkeys(cell["dataset"] for cell in cells if cell.has(metric)):
            sharing.setdefault(unit(cells[0].numbers, dataset, metric), []).append(dataset)
        texts = [
            ("as the " if text == BRIER else "in ")
            + text.replace(GREY, f"{GREY} (black is 0, white 1)")
            + f" on {', '.join(own)}" * (len(sharing) > 1)
            for text, own in sharing.items()
            if text and text not in PLAIN
        ]
        if texts:
            parts.setdefault(", and ".join(texts), []).append(metric_name(metric))
    clauses = "; ".join(f"{', '.join(names)} {text}" for text, names in parts.items())
    return f"Units: {clauses}." if parts else ""


def times(numbers: Numbers, dataset: str, steps: np.ndarray) -> tuple[np.ndarray, str]:
    """Numbers of steps as times, and their unit. They stay steps where the step is not known."""
    if is_pendulum(numbers, dataset):
        return steps * paper.TIME_STEP, "s"
    if (step := numbers.example(dataset, "time_step")) is None:
        return steps, "steps"
    return steps * float(step), text(numbers, dataset, "time_unit") or "the data's time unit"


def text(numbers: Numbers, dataset: str, name: str) -> str:
    """An example that is a text, such as `action_name`; empty if there is none."""
    found = numbers.example(dataset, name)
    return "" if found is None else str(found)


def action(numbers: Numbers, dataset: str) -> str:
    """The label of an axis of actions."""
    if is_pendulum(numbers, dataset):
        return "torque (N m)"
    return _with_unit(text(numbers, dataset, "action_name") or "action")


def state(name: object) -> str:
    """The label of an axis of one of the states, whose name may not be known."""
    return _with_unit("state" if name is None else str(name))


def _with_unit(name: str) -> str:
    """A column's name often ends in its unit."""
    return name if name.endswith((")", "]")) else f"{name} ({DATA})"
