"""What a run's `model` and `rule` may name: the registry's entries, or the search."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from boltzdyn import registry
from boltzdyn.errors import InputError
from boltzdyn.identification import entries as search
from boltzdyn.options import Options
from boltzdyn.provenance.code import digest
from boltzdyn.registry import SEARCH, ModelEntry, RuleEntry

# What a model reads of its own entry as it runs. Entries are not hashed, so a key holds these.
DECLARED = "form", "can", "actions", "labels", "gaps", "uneven_times"


def find_model(name: str) -> ModelEntry:
    return search.MODEL if name == SEARCH else registry.find_model(name)


def find_rule(name: str, model: str) -> RuleEntry:
    if model != SEARCH:
        return registry.find_rule(name, model)
    if name != search.RULE.name:
        raise InputError(f"{SEARCH!r} chooses its own rules. Give it a block without `rule`.")
    return search.RULE


def rule_options(name: str, model: str, given: Mapping[str, Any]) -> Options:
    if model == SEARCH:
        return search.RULE.options.parse(repr(SEARCH), given)
    return registry.rule_options(name, model, given)


def models_behind(name: str) -> list[ModelEntry]:
    """Those whose code a run may use. The search is free to try any of our models of motion."""
    if name != SEARCH:
        return [registry.find_model(name)]
    ours = (own for own in registry.models().values() if own.module.startswith("boltzdyn."))
    return [entry for entry in ours if entry.form == "recordings"]


def rules_behind(name: str, model: str) -> list[RuleEntry]:
    if model != SEARCH:
        return [registry.find_rule(name, model)]
    return [rule for entry in models_behind(model) for rule in _our_rules(entry)]


def candidates_hash() -> str:
    """Of all that the search takes from the registry, such as its candidates' default options."""
    described: dict[str, list[Any]] = {}
    for entry in models_behind(SEARCH):
        declared = (getattr(entry, name) for name in (*DECLARED, "code", "offers", "default_rule"))
        rules = {
            rule.name: [rule.code, asdict(registry.rule_options(rule.name, entry.name, {}))]
            for rule in _our_rules(entry)
        }
        described[entry.name] = [*declared, asdict(entry.options()), rules]
    return digest(described)


def _our_rules(entry: ModelEntry) -> list[RuleEntry]:
    rules = (registry.find_rule(name, entry.name) for name in registry.rules_for(entry.name))
    return [rule for rule in rules if rule.module.startswith("boltzdyn.")]
