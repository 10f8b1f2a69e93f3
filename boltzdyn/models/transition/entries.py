"""The fRBM paper's models and rules, and their baselines."""

from dataclasses import replace
from typing import Any

from boltzdyn.models.transition import options
from boltzdyn.options import HistoryOptions
from boltzdyn.registry import CLOSED_FORM, MOTION_CALLS, ModelEntry, Profile, RuleEntry

GIBBS = "Gibbs conditionals of a state and an action"
UNROLLED = "an unrolled prediction"
_HOME = "boltzdyn.models.transition"


def _model(
    name: str,
    code: str,
    settings: Any = HistoryOptions,
    offers: tuple[str, ...] = (CLOSED_FORM,),
    rule: str = "closed-form",
    profile: Profile | None = None,
    **rule_defaults: Any,
) -> ModelEntry:
    family, can = "transition" if profile else "baseline", (*MOTION_CALLS, "reconstruct")
    entry = ModelEntry(name, f"{_HOME}.{code}", settings, family, "recordings", offers, rule, can)
    return replace(entry, profile=profile, rule_defaults=rule_defaults, actions=True)


ENTRIES = [
    RuleEntry("cd", f"{_HOME}.contrastive:JointCd", options.ContrastiveOptions, GIBBS),
    RuleEntry("acd", f"{_HOME}.contrastive:AlternatingCd", options.ContrastiveOptions, GIBBS),
    RuleEntry("ccd", f"{_HOME}.contrastive:CyclicCd", options.ContrastiveOptions, GIBBS),
    RuleEntry("smccd", f"{_HOME}.contrastive:SequentialCd", options.SequentialOptions, GIBBS),
    RuleEntry(
        "prediction-error",
        f"{_HOME}.prediction_error:PredictionError",
        options.PredictionErrorOptions,
        UNROLLED,
    ),
    _model(
        "frbm",
        "frbm:FactoredRBM",
        options.FrbmOptions,
        (GIBBS, UNROLLED),
        "smccd",
        Profile("Factored RBM", 2020, "real", "binary", "conditional", ("factored-gated-rbm",)),
    ),
    _model(
        "latent-frbm",
        "latent_frbm:LatentFactoredRBM",
        options.LatentFrbmOptions,
        (UNROLLED,),
        "prediction-error",
        Profile("Latent factored RBM", 2020, "real", "binary", "conditional", ("frbm",)),
        action_weight=0.05,
        batch_size=0,
        weight_cost=0.15,
        epochs=40,
    ),
    _model(
        "stacked-frbm",
        "stacked:StackedFactoredRBM",
        options.StackedFrbmOptions,
        (GIBBS,),
        "smccd",
        Profile("Stacked factored RBM", 2020, "real", "binary", "conditional", ("frbm",)),
        optimiser="adam",
        learning_rate=6e-3,
        schedule="cosine",
    ),
    _model(
        "mlp",
        "mlp:Mlp",
        options.MlpOptions,
        (UNROLLED,),
        "prediction-error",
        action_weight=1.0,
        weight_cost=0.3,
    ),
    _model("mean", "baselines:Mean"),
    _model("last-frame", "baselines:LastFrame"),
    _model("ridge", "baselines:Ridge"),
]
