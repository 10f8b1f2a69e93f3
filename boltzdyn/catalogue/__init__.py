"""The names of the models and learning rules, and where their code is.

Entries name their classes as text: a study is planned without importing them, and a run's key
hashes only the modules that it uses, so a new entry retrains nothing.
"""

from collections.abc import Mapping
from typing import Any

from boltzdyn.catalogue import continuous, sequence, static, transition
from boltzdyn.catalogue.entries import ModelEntry, RuleEntry
from boltzdyn.errors import InputError, unknown
from boltzdyn.options.base import Options

_FAMILIES = (transition, static, sequence, continuous)

MODELS: dict[str, ModelEntry] = {
    name: entry for family in _FAMILIES for name, entry in family.MODELS.items()
}

# A rule such as CD has a form for each kind of model.
RULES: dict[str, list[RuleEntry]] = {
    name: [other.RULES[name] for other in _FAMILIES if name in other.RULES]
    for family in _FAMILIES
    for name in family.RULES
}


def find_model(name: str) -> ModelEntry:
    if not isinstance(name, str) or name not in MODELS:
        raise unknown("model", name, MODELS)
    return MODELS[name]


def models_that_can(call: str) -> list[str]:
    return [name for name, entry in MODELS.items() if call in entry.can]


def rules_for(model: str) -> list[str]:
    offers = find_model(model).offers
    return [name for name, forms in RULES.items() if any(form.needs in offers for form in forms)]


def find_rule(name: str, model: str) -> RuleEntry:
    """The form of a rule that can train the model."""
    if not isinstance(name, str) or name not in RULES:
        raise unknown("rule", name, RULES)
    for form in RULES[name]:
        if form.needs in find_model(model).offers:
            return form
    needs = ", or ".join(form.needs for form in RULES[name])
    raise InputError(
        f"The rule {name!r} needs {needs}, which {model!r} does not offer. "
        f"Its rules are: {', '.join(rules_for(model))}."
    )


def rule_options(name: str, model: str, given: Mapping[str, Any]) -> Options:
    """A rule's options: what is given, or else the model's defaults, or else its own."""
    options, defaults = find_rule(name, model).options, find_model(model).rule_defaults
    chosen = {key: value for key, value in defaults.items() if key in options.names()}
    return options.parse(f"the rule {name!r}", {**chosen, **given})
