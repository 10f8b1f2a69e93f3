"""The public Python interface: which calls belong to it, and its page."""

import inspect
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import boltzdyn as bd
from boltzdyn import errors, registry

MODULES = "boltzdyn", "boltzdyn.sklearn", "boltzdyn.testing"
# Methods that the package calls across its modules, and that users have no need of.
INTERNAL = {"of", "refusal", "require_even_times", "restore", "shifted"}


def exported() -> dict[str, Any]:
    """The public functions and classes by their full names, without the errors."""
    modules = map(import_module, MODULES)
    found = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}
    return {name: own for name, own in found.items() if own.__module__ != errors.__name__}


def members(kind: type) -> list[str]:
    """Of a schema or an entry, only the fields are public."""
    if issubclass(kind, bd.Schema | registry.Entry):
        return []
    hidden = INTERNAL | (model_calls().keys() if kind is bd.Model else set())
    return [
        name for name in dir(kind) if name[0] != "_" and name not in hidden and _is_ours(kind, name)
    ]


def _is_ours(kind: type, name: str) -> bool:
    """Whether it is a documented method or property, and not inherited from another library."""
    member = getattr(kind, name, None)
    code = getattr(member, "fget", getattr(member, "func", member))
    return inspect.isroutine(code) and code.__module__.startswith("boltzdyn") and bool(code.__doc__)


def model_calls() -> dict[str, dict[Callable[..., Any], list[str]]]:
    """For each call that only some models answer: each documented form of it, and its models."""
    calls: dict[str, dict[Callable[..., Any], list[str]]] = {}
    for model, entry in registry.models().items():
        for call in entry.can:
            forms = (getattr(base, call, None) for base in entry.implementation().__mro__)
            form = next(form for form in forms if form and form.__doc__)
            calls.setdefault(call, {}).setdefault(form, []).append(model)
    return calls


def calls() -> Iterator[tuple[str, Any]]:
    """Every public function and method."""
    for name, own in exported().items():
        if not inspect.isclass(own):
            yield name, own
            continue
        for member in members(own):
            if callable(getattr(own, member)):
                yield f"{name}.{member}", getattr(own, member)
    for forms in model_calls().values():
        yield from ((form.__qualname__, form) for form in forms)


def page() -> Iterator[str]:
    public = exported()
    yield "## Functions"
    yield from (_rst(f".. autofunction:: {n}") for n, f in public.items() if not inspect.isclass(f))
    yield "## A model's calls"
    yield "Every [model](#classes) has `fit` and `save`. It has these calls if it can answer them."
    for call, forms in model_calls().items():
        yield f"### {call}"
        for form, models in forms.items():
            yield f"Of {', '.join(f'`{model}`' for model in models)}:"
            yield _rst(f".. automethod:: {form.__module__}::{form.__qualname__}\n   :no-index:")
    yield "## Classes"
    for name, kind in public.items():
        if inspect.isclass(kind):
            directives = [f".. autoclass:: {name}"]
            for member in members(kind):
                what = "method" if callable(getattr(kind, member)) else "property"
                directives.append(f"   .. auto{what}:: {member}")
            yield _rst("\n\n".join(directives))
    yield "## Errors and warnings"
    yield _rst(".. automodule:: boltzdyn.errors\n   :members:\n   :exclude-members: unknown")
    yield _rst(".. autoexception:: boltzdyn_kernels.backend.DeviceWarning")


def _rst(text: str) -> str:
    return f"```{{eval-rst}}\n{text}\n```"
