"""Hashing the source that a job runs, without importing it."""

import ast
import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("boltzdyn", "boltzdyn_kernels")

# These decide no result: what a job takes from them is among its resolved parameters.
NOT_HASHED = re.compile(r"boltzdyn\.(errors|registry|options|.*\.entries|models\.\w+\.options)")


def digest(content: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


@cache
def source_file(module: str) -> Path | None:
    """Where one of our modules is. A package has no source here: its `__init__` does no work."""
    package, *rest = module.split(".")
    spec = find_spec(package) if package in PACKAGES and rest else None
    if spec is None or spec.origin is None:
        return None
    path = Path(spec.origin).parent.joinpath(*rest).with_suffix(".py")
    return path if path.is_file() else None


@cache
def _read(module: str) -> tuple[str, frozenset[str]]:
    """A module's hash, and the modules that it imports anywhere in its text."""
    path = source_file(module)
    if path is None:
        return "absent", frozenset()
    text = path.read_bytes()
    names = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    imported = frozenset(
        name for name in names if not NOT_HASHED.fullmatch(name) and source_file(name)
    )
    return hashlib.sha256(text).hexdigest()[:16], imported


def module_hashes(roots: Iterable[str]) -> dict[str, str]:
    """The hashes of some modules and of all that they import, directly or not."""
    hashes: dict[str, str] = {}
    pending = set(roots)
    while pending:
        module = pending.pop()
        hashes[module], imported = _read(module)
        pending |= imported - hashes.keys()
    return dict(sorted(hashes.items()))


@cache
def code_hash(roots: tuple[str, ...]) -> str:
    return digest(module_hashes(roots))
