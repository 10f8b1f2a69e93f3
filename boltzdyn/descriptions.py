"""What the code says about options. `boltzdyn models NAME` and the manual's reference show it."""

import inspect
import math
import re
from dataclasses import Field, dataclass, fields
from typing import Any

from boltzdyn import registry
from boltzdyn.options import Options


@dataclass(frozen=True)
class Described:
    name: str
    default: Any
    values: str
    meaning: str


def section(docstring: str | None, heading: str) -> dict[str, str]:
    """The items of a Google-style section. An item `a, b: text` describes both names."""
    found = re.search(
        rf"^{heading}:\n((?:    .*\n)+)", f"{inspect.cleandoc(docstring or '')}\n", re.M
    )
    items = re.findall(r"^    (\S.*?): (.*\n(?:     .*\n)*)", found[1] if found else "", re.M)
    return {name: _sentence(text) for names, text in items for name in names.split(", ")}


def _sentence(text: str) -> str:
    first = (
        text[0].upper() if re.match(r"[a-z]{2}|a ", text) else text[0]
    )  # a symbol keeps its case
    return first + " ".join(text.split())[1:]


def attributes(kind: type) -> dict[str, str]:
    """From the docstrings of a class and its bases, of which the nearest counts."""
    found: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        found |= section(base.__doc__, "Attributes")
    return found


def model_options(model: str) -> list[Described]:
    """Those of `create`."""
    return described(registry.find_model(model).options())


def rule_options(rule: str, model: str) -> list[Described]:
    """Those of `fit`, with the defaults that they have for this model."""
    return described(registry.rule_options(rule, model, {}))


def described(defaults: Options) -> list[Described]:
    meanings = attributes(type(defaults))
    return [
        Described(own.name, getattr(defaults, own.name), _values(own), meanings.get(own.name, ""))
        for own in fields(defaults)
    ]


def _values(option: Field[Any]) -> str:
    limits = option.metadata
    if option.type is bool:
        return "true, false"
    if "choices" in limits:
        return ", ".join(sorted(limits["choices"]))
    if limits.get("positive"):
        return "above 0"
    least, most = limits.get("least", -math.inf), limits.get("most", math.inf)
    span = f"{least:g} to {most:,.10g}" if most < 2**63 else f"{least:g} or more"
    return f"a list, each {span}" if option.type == tuple[int, ...] else span
