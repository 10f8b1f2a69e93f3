"""What exhibits call the metrics and the curves."""

import re

CHOSEN = "(chosen)"  # ends the variant of the runs that follow a choice on validation data
SHORTENED = "Shortened: not the paper's full training."  # ends the notice of such a study
CAPTION = "caption.txt"  # the suffix of the file beside a figure
# Of a run, and not of a split.
COSTS = "epochs", "parameters", "train_seconds", "step_seconds", "state_size"

METRICS = {
    "state_sse": "state SSE",
    "action_sse": "action SSE",
    "state_reconstruction_sse": "state reconstruction SSE",
    "action_reconstruction_sse": "action reconstruction SSE",
    "denoising_sse": "SSE after denoising",
    "noise_sse": "SSE before denoising",
    "free_run_sse": "free-run SSE",
    "free_run_variance": "free-run variance",
    "action_accuracy": "action accuracy",
    "action_log_loss": "action log loss",
    "action_calibration_error": "action calibration error",
    "probe_r2": "probe R²",
    "state_size": "state size",
    "interval_score": "interval score",
    "spread_spearman": "Spearman of variance and error",
    "novelty_auroc": "novelty AUROC",
    "one_step_rmse": "one-step RMSE",
    "free_run_rmse": "free-run RMSE",
    "free_run_nrmse": "free-run NRMSE",
    "free_run_coverage": "free-run 90 % coverage",
    "log_likelihood": "log-likelihood",
    "annealed_likelihood": "annealed log-likelihood",
    "pseudo_likelihood": "pseudo-likelihood",
    "scored_steps": "steps scored",
    "label_error_percent": "label error %",
    "probe_error_percent": "probe error %",
    "noisy_probe_error_percent": "probe error under noise %",
    "fill_error": "fill error",
    "late_motion": "late motion",
    "late_rhythm": "late rhythm",
    "f1": "F1",
    "false_alarm_rate": "false alarms",
    "missed_alarm_rate": "missed alarms",
    "faulty_share": "faulty rows",
    "accuracy": "accuracy",
    "baseline_accuracy": "accuracy of logistic regression",
    "training_trajectories": "training trajectories",
    "difference_kurtosis": "kurtosis of differences",
    "overlap": "overlap",
    "load": "load",
    "epochs": "epochs",
    "parameters": "weights",
    "train_seconds": "training seconds",
    "step_seconds": "seconds a step",
}
CURVES = {"validation_log_likelihood": "validation log-likelihood"}
COVERAGE = re.compile(r"coverage_(\d+)")


def metric_name(metric: str) -> str:
    if level := COVERAGE.fullmatch(metric):
        return f"{level[1]} % coverage"
    return (METRICS | CURVES).get(metric, metric.replace("_", " "))


def is_built_in(metric: str) -> bool:
    return metric in METRICS or COVERAGE.fullmatch(metric) is not None
