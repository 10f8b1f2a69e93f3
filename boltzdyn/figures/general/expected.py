"""What a run will write, as far as that is known before it is trained."""

from boltzdyn import registry
from boltzdyn.figures.names import COVERAGE, is_built_in
from boltzdyn.models.transition.entries import GIBBS
from boltzdyn.registry import DatasetEntry, RunOutline

ANNEALED = [name + bound for name in ("reverse-ais", "ais") for bound in ("", "-bound")]
DETECTORS = ["residuals", "likelihood", "alarms"]
GAPS = [f"{percent} % missing" for percent in (0, 25, 50, 75)]
METHODS = {
    **dict.fromkeys(("f1", "false_alarm_rate", "missed_alarm_rate"), DETECTORS),
    **dict.fromkeys(("accuracy", "baseline_accuracy"), GAPS),
    "difference_kurtosis": ["generated", "recorded"],
    "novelty_auroc": ["spread", "nearest-neighbour"],
    "annealed_likelihood": ANNEALED,
    "probe_r2": ["learned", "principal-components"],
}
STEPPED = "free_run_sse", "free_run_variance", "annealed_likelihood"  # a value for each horizon
OF_FREE_RUNS = "free_run_rmse", "free_run_nrmse", "free_run_coverage"
MOST_ENUMERATED = 23  # units in a layer, for a likelihood after every epoch


def horizons(run: RunOutline, metric: str) -> list[int | None]:
    settings = run.traits.settings
    if metric == "annealed_likelihood":
        return [*{max(settings["annealing_steps"] // fewer, 1) for fewer in (100, 10, 1)}]
    if metric in STEPPED:
        return [*range(1, settings["free_run_steps"] + 1)]
    return [settings["horizon"] or None] if metric in OF_FREE_RUNS else [None]


def methods(run: RunOutline, metric: str) -> list[str] | None:
    """Those that may score a metric; None if a plugin decides."""
    model = run.traits.model
    if not is_built_in(metric) or ("likelihood" in metric and not _family(run)):
        return None
    if COVERAGE.fullmatch(metric):
        has_state = metric == "coverage_90" and not run.traits.rendered
        return ["state"] * has_state + ["action"] * ("action_sse" in run.metrics)
    if metric != "log_likelihood":
        return METHODS.get(metric, [])
    if _family(run) == "diffusion":
        return ["exact", "particle filter"]
    if model.form == "static":
        return ["exact"] if model.family == "baseline" else ["exact", "exact-bound", *ANNEALED]
    if run.traits.rendered or _family(run) == "transition" or model.family == "baseline":
        return ["forecast"]
    return ["forecast", "exact", "exact-bound", *ANNEALED]


def curves(run: RunOutline) -> set[str] | None:
    """The numbers that are kept after every epoch; None if a plugin decides."""
    if "epochs" not in run.options:
        return set()
    if not (family := _family(run)):
        return None
    if family == "diffusion":
        return {"log_likelihood", "validation_log_likelihood", "collapsed"}
    found = {"validation_score"} if run.options.get("patience") else set()
    if family == "static":
        return found | _static_curves(run)
    if run.traits.rendered or run.traits.is_transition:
        has_action = family == "transition" and run.traits.actions
        kinds = ["sse"] + ["reconstruction_sse"] * (run.traits.rule.needs == GIBBS)
        found |= {
            f"{name}_{kind}" for name in ["state"] + ["action"] * has_action for kind in kinds
        }
    return found


def _static_curves(run: RunOutline) -> set[str]:
    model, hidden = run.traits.model, run.options.get("hidden")
    if model.labels:
        return {"label_error", "label_loss"}
    public = registry.named(DatasetEntry).get(run.traits.settings["source"])
    is_large = public and isinstance(hidden, int) and min(hidden, public.columns) > MOST_ENUMERATED
    if is_large or model.name == "dbn" or "log_likelihood" not in model.can:
        return {"reconstruction_error"}
    return {"reconstruction_error", "log_likelihood", "likelihood_bound"}


def _family(run: RunOutline) -> str:
    """The folder of one of our models, or nothing."""
    package, _, rest = run.traits.model.module.partition(".models.")
    return rest.partition(".")[0] if package == "boltzdyn" else ""
