"""The fRBM paper's models and rules, and their baselines."""

from boltzdyn.catalogue.entries import ModelEntry, Profile, RuleEntry
from boltzdyn.options import transition as options
from boltzdyn.options.base import Options

GIBBS = "Gibbs conditionals of a state and an action"
UNROLLED, SOLVED = "an unrolled prediction", "a closed form"
CALLS = ("predict", "simulate", "infer_actions", "log_likelihood")

_CONTRASTIVE = "boltzdyn.learning.contrastive"
RULES = {
    "cd": RuleEntry(_CONTRASTIVE, "Plain", options.ContrastiveOptions, GIBBS),
    "acd": RuleEntry(_CONTRASTIVE, "Alternating", options.ContrastiveOptions, GIBBS),
    "ccd": RuleEntry(_CONTRASTIVE, "Cyclic", options.ContrastiveOptions, GIBBS),
    "smccd": RuleEntry(_CONTRASTIVE, "Sequential", options.SequentialOptions, GIBBS),
    "prediction-error": RuleEntry(
        "boltzdyn.learning.prediction_error",
        "PredictionError",
        options.PredictionErrorOptions,
        UNROLLED,
    ),
    "closed-form": RuleEntry("boltzdyn.learning.rule", "Rule", Options, SOLVED),
}


def _solved(class_name: str) -> ModelEntry:
    module, settings = "boltzdyn.evaluation.baselines", options.TransitionOptions
    return ModelEntry(module, class_name, settings, "baseline", (SOLVED,), "closed-form", CALLS)


MODELS = {
    "frbm": ModelEntry(
        "boltzdyn.models.frbm",
        "FactoredRBM",
        options.FrbmOptions,
        family="transition",
        offers=(GIBBS, UNROLLED),
        default_rule="smccd",
        can=CALLS,
        profile=Profile(
            "Factored RBM", 2020, "real", "binary", "conditional", ("factored-gated-rbm",)
        ),
    ),
    "latent-frbm": ModelEntry(
        "boltzdyn.models.latent_frbm",
        "LatentFactoredRBM",
        options.LatentFrbmOptions,
        family="transition",
        offers=(UNROLLED,),
        default_rule="prediction-error",
        can=CALLS,
        profile=Profile("Latent factored RBM", 2020, "real", "binary", "conditional", ("frbm",)),
        rule_defaults={"action_weight": 0.05, "weight_cost": 0.15, "epochs": 40},
    ),
    "mlp": ModelEntry(
        "boltzdyn.evaluation.mlp",
        "Mlp",
        options.MlpOptions,
        family="baseline",
        offers=(UNROLLED,),
        default_rule="prediction-error",
        can=CALLS,
        rule_defaults={"action_weight": 1.0, "weight_cost": 0.3},
    ),
    "mean": _solved("Mean"),
    "last-frame": _solved("LastFrame"),
    "ridge": _solved("Ridge"),
}
