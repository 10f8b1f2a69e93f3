"""What the catalogue knows of a model and of a rule."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from boltzdyn.options.base import Options


@dataclass(frozen=True)
class Entry:
    module: str
    class_name: str
    options: type[Options]

    def implementation(self) -> Any:
        return getattr(import_module(self.module), self.class_name)


@dataclass(frozen=True)
class RuleEntry(Entry):
    needs: str


@dataclass(frozen=True)
class Profile:
    """A model's row in the review's Table 1, and its place in the family tree."""

    title: str
    year: int
    visible: str
    hidden: str
    kind: str  # generative, conditional, discriminative or hybrid
    parents: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModelEntry(Entry):
    """`offers` is what rules may need; `can` names the calls that the model answers."""

    family: str
    offers: tuple[str, ...]
    default_rule: str
    can: tuple[str, ...]
    profile: Profile | None = None
    rule_defaults: dict[str, Any] = field(default_factory=dict)  # for the rules that have them

    @property
    def form(self) -> str:
        """How a study trains and scores it, on any data but the rendered pendulum."""
        return "static" if self.is_static else "memories" if "recall" in self.can else "recordings"

    @property
    def is_static(self) -> bool:
        """Whether its cases are independent."""
        return "window" in self.options.names()
