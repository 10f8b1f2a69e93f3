"""What each ready-made exhibit needs of a study, so that it is refused before any training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from boltzdyn.errors import InputError
from boltzdyn.figures import paper
from boltzdyn.registry import Outline, RunOutline


@dataclass(frozen=True)
class Need:
    """At least one run of some kind, which is scored on the split that exhibits report.

    Attributes:
        what: that kind, in words.
        first: whether the exhibit shows only the study's first data set.
    """

    what: str
    suits: Callable[[RunOutline], object]
    first: bool = False

    def __call__(self, outline: Outline, options: dict[str, Any]) -> dict[str, Any]:
        split, first = (
            outline.study["evaluation"]["splits"][-1],
            next(iter(outline.study["datasets"])),
        )
        found = {r.labels["dataset"] for r in outline.runs if split in r.splits and self.suits(r)}
        if not found:
            raise InputError(f"It needs {self.what}, and the study has none. Add one, or drop it.")
        if self.first and first not in found:
            raise InputError(
                f"It shows the first data set, {first!r}, and needs {self.what}. "
                f"List {min(found)!r} first."
            )
        return options


def _writes(what: str, *metrics: str) -> Need:
    return Need(what, lambda run: run.metrics.intersection(metrics))


def _of_the_paper(what: str, *settings: tuple[str, int, int]) -> Need:
    """Of these rules, histories and gains."""

    def suits(run: RunOutline) -> bool:
        setting = tuple(run.labels[name] for name in ("rule", "history", "gain"))
        return _is_plain(run, "frbm") and setting in settings

    return Need(f"a run of frbm on the pendulum {what}, without options of its own", suits, True)


def _is_plain(run: RunOutline, *models: str) -> bool:
    return run.traits.rendered and run.labels["model"] in models and not run.labels["variant"]


def _fills_a_grid(run: RunOutline) -> bool:
    is_ours = _is_plain(run, "frbm") and run.labels["rule"] == "smccd"
    return is_ours or _is_plain(run, "ridge", "last-frame", "mean")


def _may_anneal(run: RunOutline) -> bool:
    is_exact = run.traits.settings.get("exact") or run.traits.model.family == "baseline"
    return "annealed_likelihood" in run.metrics and not is_exact


RULES = _of_the_paper(
    "at history 1 and gain 1 by a contrastive rule", *((r, 1, 1) for r in paper.RULES)
)
HISTORIES = _of_the_paper(
    "by smccd at a history and gain of (1, 1), (5, 1) or (5, 5)",
    *(("smccd", 1, 1), ("smccd", 5, 1), ("smccd", 5, 5)),
)
EXAMPLES = _of_the_paper(
    "by smccd at a history and gain of (1, 1) or (5, 5)", ("smccd", 1, 1), ("smccd", 5, 5)
)
GRID = Need(
    "a run of frbm by smccd on the pendulum, without options of its own", _fills_a_grid, True
)
CLAIMS = Need(
    "a run of frbm by smccd on the pendulum",
    lambda run: (
        run.traits.rendered and (run.labels["model"], run.labels["rule"]) == ("frbm", "smccd")
    ),
    first=True,
)
DENOISING = Need(
    "a run of frbm on the pendulum by a contrastive rule, without options of its own",
    lambda run: "denoising_sse" in run.metrics and not run.labels["variant"],
    first=True,
)
INTERVALS = Need(
    "a model that infers actions on the pendulum, other than last-frame",
    lambda run: "interval_score" in run.metrics and run.labels["model"] != "last-frame",
    first=True,
)
VARIANCES = _writes("a run of a model of motion", "coverage_90", "spread_spearman")
NOVELTY = _writes("a run on a pendulum with leave_out", "novelty_auroc")
FRAMES = replace(
    _writes("a run on the pendulum with evaluation.free_run_steps", "free_run_sse"), first=True
)
STATIC = Need("a run of a static model", lambda run: run.traits.model.form == "static")
LIKELIHOOD = Need(
    "a run of a static model that has a likelihood", lambda run: "case-likelihood" in run.evaluators
)
ANNEALING = Need("a run of a static model whose likelihood is annealed", _may_anneal)
GALLERY = Need("a run of a static model that samples", lambda run: "gallery" in run.evaluators)
MOTION = Need("a run of a model of motion", lambda run: run.traits.model.form == "recordings")
FORECASTS = _writes("a run of a model of motion on other data than the pendulum", "free_run_rmse")
EQUATION = Need(
    "a run of a model with a drift, on data without actions",
    lambda run: "equation" in run.evaluators,
)
MEMORY = _writes("a run of a Hopfield network", "overlap")
