"""The evaluators, and the runs that each one suits."""

from functools import partial
from typing import Any

from boltzdyn.models.static.entries import BITS
from boltzdyn.models.transition.entries import GIBBS
from boltzdyn.registry import DatasetEntry, EvaluatorEntry, RunTraits, named


def _evaluator(
    package: str, name: str, module: str, *calls: str, metrics: str = "", **declared: Any
) -> EvaluatorEntry:
    code = f"boltzdyn.evaluation.{package}.{module}:evaluate"
    return EvaluatorEntry(name, code, calls=calls, metrics=tuple(metrics.split()), **declared)


_COVERAGES = " ".join(f"coverage_{level}" for level in (*range(10, 100, 10), 95, 99))
_OF_CHOICES = "action_accuracy action_log_loss action_calibration_error"
_recordings = partial(_evaluator, "recordings", form="recordings")
_static = partial(_evaluator, "static", form="static")


def _has_transitions(run: RunTraits) -> bool:
    """Whether its data has images or actions. A user's files may turn out to have either."""
    return run.images or run.actions or run.settings["source"] == "files"


_transitions = partial(
    _evaluator, "transitions", form="recordings", rendered=None, when=_has_transitions
)


def _is_probed(run: RunTraits) -> bool:
    """Whether the study asks for it, a state is learned, and a true one lies behind the images."""
    is_simulated = run.rendered or run.settings.get("observe") == "pixels"
    return run.settings.get("probe", False) and is_simulated and run.rule.name != "closed-form"


def _declares(run: RunTraits, fact: str) -> bool:
    """Whether its data set is a registered one, whose entry says so."""
    return getattr(named(DatasetEntry).get(run.settings["source"]), fact, False)


def _reads_labels(run: RunTraits) -> bool:
    return bool(run.settings.get("reading", {}).get("labels"))


def _control(task: str, module: str, metrics: str) -> EvaluatorEntry:
    def is_asked_for(run: RunTraits) -> bool:
        return run.model.actions and task in (run.settings.get("control") or {}).get("tasks", ())

    read = "id", "observe", "size", "control"
    declared = {"form": "recordings", "when": is_asked_for, "settings": read}
    return _evaluator("control", f"control-{task}", module, "track", metrics=metrics, **declared)


def _has_labels_to_probe(run: RunTraits) -> bool:
    """Whether its data is a set of labelled cases, whose labels the model has not seen."""
    source = named(DatasetEntry).get(run.settings["source"])
    is_labelled = source is not None and source.labels and source.independent
    return is_labelled and run.settings.get("probe", False) and not run.model.labels


def _has_pseudo_likelihood(run: RunTraits) -> bool:
    """A DBN offers that free energy to its rules a layer at a time, and has none as a whole."""
    return BITS in run.model.offers and run.model.name != "dbn"


ENTRIES = [
    _transitions("next-frame", "states", "predict", metrics="state_sse spread_spearman"),
    _transitions(
        "frame-likelihood", "likelihood", "log_likelihood", metrics="log_likelihood", rendered=True
    ),
    _transitions(
        "inferred-action",
        "actions",
        "infer_actions",
        metrics=f"action_sse interval_score {_COVERAGES} {_OF_CHOICES}",
        when=lambda run: run.actions,
    ),
    _transitions(
        "reconstruction",
        "reconstruction",
        "reconstruct",
        metrics="state_reconstruction_sse action_reconstruction_sse denoising_sse noise_sse",
        when=lambda run: _has_transitions(run) and run.rule.needs == GIBBS,
    ),
    _transitions(
        "frame-free-run",
        "free_run",
        "simulate",
        metrics="free_run_sse free_run_variance",
        settings=("free_run_steps",),
        when=lambda run: _has_transitions(run) and run.settings["free_run_steps"] > 0,
    ),
    _transitions(
        "novelty",
        "novelty",
        "predict",
        metrics="novelty_auroc",
        settings=("leave_out",),
        reads_training=True,
        rendered=True,
        when=lambda run: run.settings["leave_out"] is not None,
    ),
    _transitions(
        "probe",
        "probe",
        "transform",
        metrics="probe_r2 state_size",
        reads_training=True,
        when=_is_probed,
    ),
    EvaluatorEntry("axes", "boltzdyn.evaluation.axes:evaluate", "recordings", (), rendered=None),
    _recordings(
        "one-step",
        "one_step",
        "predict",
        metrics="one_step_rmse coverage_90",
        settings=("warmup", "scored_rows"),
    ),
    _recordings(
        "step-likelihood",
        "likelihood",
        "log_likelihood",
        metrics="log_likelihood scored_steps",
        settings=("warmup", "scored_rows", "annealing_steps"),
    ),
    _recordings(
        "free-run",
        "free_run",
        "simulate",
        metrics="free_run_rmse free_run_nrmse free_run_coverage",
        settings=("warmup", "horizon"),
    ),
    _recordings(
        "long-run",
        "long_run",
        "sample",
        metrics="late_motion late_rhythm difference_kurtosis",
        settings=("warmup",),
        when=lambda run: not run.actions and "drift" not in run.model.can,
    ),
    _recordings(
        "equation",
        "equation",
        "sample",
        "drift",
        metrics="difference_kurtosis",
        reads_training=True,
        when=lambda run: not run.actions,
    ),
    _recordings(
        "detection",
        "detection",
        "predict",
        "log_likelihood",
        metrics="f1 false_alarm_rate missed_alarm_rate faulty_share",
        settings=("annealing_steps",),
        reads_training=True,
        when=lambda run: _declares(run, "faults"),
    ),
    _recordings(
        "recognition",
        "recognition",
        "classify",
        metrics="accuracy baseline_accuracy training_trajectories",
        reads_training=True,
        when=lambda run: _declares(run, "classes") or _reads_labels(run),
    ),
    _control("reward", "acting", "return upright"),
    _control("target", "targets", "return upright target_offset"),
    _control("learning", "learning", "return upright learning_return"),
    _control("exploration", "exploration", "steps_to_end ended"),
    _static("classification", "classification", "classify", metrics="label_error_percent"),
    _static(
        "case-likelihood",
        "likelihood",
        "log_likelihood",
        metrics="log_likelihood annealed_likelihood",
        settings=("exact", "annealing_steps", "annealing_chains"),
        when=lambda run: "classify" not in run.model.can,
    ),
    _static(
        "pseudo-likelihood",
        "pseudo_likelihood",
        "log_likelihood",
        metrics="pseudo_likelihood",
        when=_has_pseudo_likelihood,
    ),
    _static("filling", "filling", "fill", metrics="fill_error"),
    _static(
        "case-probe",
        "probe",
        "transform",
        metrics="probe_error_percent noisy_probe_error_percent",
        when=_has_labels_to_probe,
    ),
    _static("gallery", "gallery", "sample"),
    _static("recall", "recall", "recall", metrics="overlap load", form="memories"),
]
