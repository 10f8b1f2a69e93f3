"""What each ready-made exhibit needs of a study, so that it is refused before any training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from boltzdyn.errors import InputError
from boltzdyn.figures import paper
from boltzdyn.registry import Outline, RunOutline

ARRAYS = ".npz", ".npy", ".mat"
MOVING = "data with images or actions"


@dataclass(frozen=True)
class Need:
    """At least one run of some kind, which is scored on the split that exhibits report.

    Attributes:
        what: that kind, in words.
    """

    what: str
    suits: Callable[[RunOutline], object]

    def __call__(self, outline: Outline, options: dict[str, Any]) -> dict[str, Any]:
        split = outline.study["evaluation"]["splits"][-1]
        if not any(split in run.splits and self.suits(run) for run in outline.runs):
            raise InputError(f"It needs {self.what}, and the study has none. Add one, or drop it.")
        return options


def _writes(what: str, *metrics: str) -> Need:
    return Need(what, lambda run: run.metrics.intersection(metrics))


def _of_images(what: str, metric: str) -> Need:
    return Need(what, lambda run: _may_have_images(run) and metric in run.metrics)


def _may_have_images(run: RunOutline) -> bool:
    """A user's file of arrays may turn out to hold frames."""
    paths = run.traits.settings.get("paths", ())
    return run.traits.images or any(str(path).lower().endswith(ARRAYS) for path in paths)


def _is_frbm(run: RunOutline, *rules: str) -> bool:
    is_ours = run.labels["model"] == "frbm" and run.labels["rule"] in rules
    return is_ours and "state_sse" in run.metrics


def _grid(what: str, metric: str) -> Need:
    def suits(run: RunOutline) -> bool:
        is_shown = _is_frbm(run, "smccd") or run.labels["model"] in paper.BASELINES
        return is_shown and metric in run.metrics

    return Need(f"a run of frbm by smccd, or of a baseline, on {what}", suits)


def _is_comparable(run: RunOutline) -> bool:
    has_cell = (run.labels["history"], run.labels["gain"]) in paper.STATE_SSE
    return _is_frbm(run, "smccd") and has_cell and paper.is_its_data(run.traits.settings, "arrow")


def _may_anneal(run: RunOutline) -> bool:
    is_exact = run.traits.settings.get("exact") or run.traits.model.family == "baseline"
    return "annealed_likelihood" in run.metrics and not is_exact


RULES = Need(
    f"a run of frbm by smccd, cd, acd or ccd on {MOVING}", lambda run: _is_frbm(run, *paper.RULES)
)
SMCCD = Need(f"a run of frbm by smccd on {MOVING}", lambda run: _is_frbm(run, "smccd"))
CLOSENESS = Need(
    "a run of frbm by smccd at one of the paper's histories and gains, on a pendulum with the "
    "default size, train and steps, and without leave_out",
    _is_comparable,
)
STATE_GRID, ACTION_GRID = _grid(MOVING, "state_sse"), _grid("data with actions", "action_sse")
NEXT_FRAMES = _of_images("a run of a model of motion on images", "state_sse")
ACTIONS = _writes("a run of a model that infers actions, on data with actions", "action_sse")
DENOISING = _of_images("a run of frbm on images by a contrastive rule", "denoising_sse")
INTERVALS = _writes(
    "a run of a model that infers actions, on data with actions",
    "interval_score",
    "action_log_loss",
)
PROBE = _writes(
    "a trained model of motion on images of an environment, with evaluation.probe", "probe_r2"
)
VARIANCES = _writes("a run of a model of motion", "coverage_90", "spread_spearman")
NOVELTY = _writes("a run on a pendulum with leave_out", "novelty_auroc")
HORIZON = _writes(f"a run on {MOVING}, with evaluation.free_run_steps", "free_run_sse")
FRAMES = _of_images("a run on images, with evaluation.free_run_steps", "free_run_sse")
STATIC = Need("a run of a static model", lambda run: run.traits.model.form == "static")
LIKELIHOOD = Need(
    "a run of a static model that has a likelihood", lambda run: "case-likelihood" in run.evaluators
)
ANNEALING = Need("a run of a static model whose likelihood is annealed", _may_anneal)
GALLERY = Need("a run of a static model that samples", lambda run: "gallery" in run.evaluators)
MOTION = Need("a run of a model of motion", lambda run: run.traits.model.form == "recordings")
FORECASTS = _writes("a run of a model of motion", "free_run_rmse", "state_sse")
EQUATION = Need(
    "a run of a model with a drift, on data without actions",
    lambda run: "equation" in run.evaluators,
)
MEMORY = _writes("a run of a Hopfield network", "overlap")
DETECTION = _writes("a run of a model of motion on data with marked faults", "f1")
RECOGNITION = _writes("a run of a model that classifies, on labelled trajectories", "accuracy")
CONTROL = _writes("a run on an environment with control tasks", "return", "steps_to_end")
LEARNING = _writes("a run on an environment with the control task learning", "learning_return")
ACTED_FRAMES = Need(
    "a run on an environment's pixels, with the control task reward or target",
    lambda run: run.traits.images and run.evaluators & {"control-reward", "control-target"},
)
