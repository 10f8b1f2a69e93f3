"""The names of the models and learning rules, and where their code is.

Entries name their classes as text: a study is planned without importing them, and a run's key
hashes only the modules that it uses, so a new entry retrains nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from boltzdyn import options
from boltzdyn.errors import InputError, unknown


@dataclass(frozen=True)
class Entry:
    module: str
    class_name: str

    def implementation(self) -> Any:
        return getattr(import_module(self.module), self.class_name)


@dataclass(frozen=True)
class RuleEntry(Entry):
    options: type[options.Options]
    needs: str


@dataclass(frozen=True)
class ModelEntry(Entry):
    options: type[options.TransitionOptions]
    family: str
    offers: tuple[str, ...]
    default_rule: str
    rule_defaults: dict[str, Any] = field(default_factory=dict)  # for all its rules


GIBBS, UNROLLED, SOLVED = "Gibbs conditionals", "an unrolled prediction", "a closed form"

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
    "closed-form": RuleEntry("boltzdyn.learning.rule", "Rule", options.Options, SOLVED),
}


def _solved(class_name: str) -> ModelEntry:
    module, settings = "boltzdyn.evaluation.baselines", options.TransitionOptions
    return ModelEntry(module, class_name, settings, "baseline", (SOLVED,), "closed-form")


MODELS = {
    "frbm": ModelEntry(
        "boltzdyn.models.frbm",
        "FactoredRBM",
        options.FrbmOptions,
        family="transition",
        offers=(GIBBS, UNROLLED),
        default_rule="smccd",
    ),
    "latent-frbm": ModelEntry(
        "boltzdyn.models.latent_frbm",
        "LatentFactoredRBM",
        options.LatentFrbmOptions,
        family="transition",
        offers=(UNROLLED,),
        default_rule="prediction-error",
        rule_defaults={"action_weight": 0.05, "weight_cost": 0.15, "epochs": 40},
    ),
    "mlp": ModelEntry(
        "boltzdyn.evaluation.mlp",
        "Mlp",
        options.MlpOptions,
        family="baseline",
        offers=(UNROLLED,),
        default_rule="prediction-error",
        rule_defaults={"action_weight": 1.0, "weight_cost": 0.3},
    ),
    "mean": _solved("Mean"),
    "last-frame": _solved("LastFrame"),
    "ridge": _solved("Ridge"),
}


def find_model(name: str) -> ModelEntry:
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    return MODELS[name]


def rules_for(model: str) -> list[str]:
    return [name for name, rule in RULES.items() if rule.needs in find_model(model).offers]


def find_rule(name: str, model: str) -> RuleEntry:
    """A rule, provided that it can train the model."""
    if name not in RULES:
        raise unknown("rule", name, RULES)
    if name not in rules_for(model):
        raise InputError(
            f"The rule {name!r} needs {RULES[name].needs}, which {model!r} does not offer. "
            f"Its rules are: {', '.join(rules_for(model))}."
        )
    return RULES[name]


def rule_options(name: str, model: str, given: Mapping[str, Any]) -> options.Options:
    """A rule's options: what is given, or else the model's defaults, or else its own."""
    chosen = {**find_model(model).rule_defaults, **given}
    return find_rule(name, model).options.parse(f"the rule {name!r}", chosen)
