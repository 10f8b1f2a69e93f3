"""Hashing the code that a job runs, without importing it.

A hash is of the syntax tree, so comments, docstrings and layout do not count. It covers boltzdyn
and plugins; libraries are known by their versions, in the records.
"""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import all_suffixes
from importlib.util import find_spec, resolve_name
from pathlib import Path

from boltzdyn import caches, storage
from boltzdyn.errors import InputError

PACKAGES = ("boltzdyn", "boltzdyn_kernels")
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}

# What a job takes from these is among its resolved parameters, and its device is in its record.
NOT_HASHED = re.compile(
    r"boltzdyn\.(errors|registry|options|.*\.entries|models\.\w+\.options)"
    r"|boltzdyn_kernels\.cuda(\..*)?"
)


class MissingCodeError(InputError):
    """A module that a job runs is not there, or cannot be parsed."""


def digest(content: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


@cache
def source_file(module: str) -> Path | None:
    """Where a module is; for a package, its `__init__.py`."""
    top, *rest = module.split(".")
    spec = find_spec(top) if top.isidentifier() and top != "__main__" else None
    if spec is None:
        return None
    if not rest:
        return Path(spec.origin) if spec.origin and spec.has_location else None
    stems = [Path(folder, *rest) for folder in spec.submodule_search_locations or ()]
    places = [stem / "__init__.py" for stem in stems]
    places += [stem.with_name(stem.name + suffix) for stem in stems for suffix in all_suffixes()]
    return next(filter(Path.is_file, places), None)


def module_hashes(roots: Iterable[str]) -> dict[str, str]:
    """The hashes of some modules and of all that they import, directly or not."""
    hashes: dict[str, str] = {}
    pending = set(roots)
    followed = frozenset({*PACKAGES, *map(_top, pending)})
    while pending:
        module = pending.pop()
        hashes[module] = _read(module)[0]
        pending |= _followed_imports(module, followed) - hashes.keys()
    return dict(sorted(hashes.items()))


@cache
def code_hash(roots: tuple[str, ...]) -> str:
    return digest(module_hashes(roots))


def syntax_hash(tree: ast.AST) -> str:
    """The same on every Python: `ast.dump` is not, as each version adds fields and formats anew."""
    return hashlib.sha256(_outline(tree, []).encode()).hexdigest()[:16]


def _outline(node: object, seen: list[ast.AST]) -> str:
    """A tree as text. The nodes that can lead to other modules are added to `seen`."""
    if isinstance(node, list):
        return "[" + ",".join([_outline(item, seen) for item in node if not _is_inert(item)]) + "]"
    if isinstance(node, ast.Constant):
        return f"<{node.value!a}>"
    if not isinstance(node, ast.AST):
        return ascii(node)
    if isinstance(node, ast.Import | ast.ImportFrom | ast.Attribute):
        seen.append(node)
    fields = dict(ast.iter_fields(node))
    if isinstance(node, ast.JoinedStr):  # some versions put empty pieces in an f-string
        fields["values"] = [piece for piece in node.values if getattr(piece, "value", 1) != ""]
    parts = ((name, _outline(value, seen)) for name, value in fields.items() if value is not None)
    return f"{type(node).__name__}({','.join([f'{n}={t}' for n, t in parts if t != '[]'])})"


def _is_inert(node: object) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, ast.Pass)


@cache
def _read(module: str) -> tuple[str, frozenset[str]]:
    """A module's hash, and the dotted names that it imports anywhere in its text."""
    if (path := source_file(module)) is None:
        raise MissingCodeError(
            f"The module {module!r} cannot be found. Jobs run in processes of their own, so a "
            "plugin's code must be in a module that is installed or on PYTHONPATH."
        )
    if path.suffix != ".py":  # compiled
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16], frozenset()
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    return _remembered(path, package)


def _remembered(path: Path, package: str) -> tuple[str, frozenset[str]]:
    """Parsing all that it imports would take each job half a second, so the answers are cached.

    An entry is named by everything that decides it, and so is never out of date.
    """
    source = path.read_bytes()
    name = digest([hashlib.sha256(source).hexdigest(), package, _reader()])
    entry = caches.folder() / "modules" / f"{name}.json"
    with suppress(*storage.DAMAGE):
        hashed, imports, check = json.loads(entry.read_bytes())
        if check == digest([name, hashed, imports]):
            return hashed, frozenset(imports)
    hashed, imports = _parsed(source, path, package)
    with suppress(OSError):  # it only saves time, and a torn entry fails its check
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.write_text(json.dumps([hashed, imports, digest([name, hashed, imports])]))
    return hashed, frozenset(imports)


@cache
def _reader() -> str:
    return digest([sys.version, Path(__file__).read_text(encoding="utf-8")])


def _parsed(source: bytes, path: Path, package: str) -> tuple[str, list[str]]:
    seen: list[ast.AST] = []
    try:
        outline = _outline(ast.parse(source, path), seen)
    except SyntaxError as error:
        raise MissingCodeError(f"{path} is not valid Python: {error}") from error
    return hashlib.sha256(outline.encode()).hexdigest()[:16], sorted({*_names(seen, package)})


def _names(nodes: list[ast.AST], package: str) -> Iterator[str]:
    bound: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            bound |= {alias.asname or alias.name: alias.name for alias in node.names}
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (source, *(f"{source}.{alias.name}" for alias in node.names))
    for node in nodes:  # such as `bd.read`, which is imported on first use
        owner = node.value if isinstance(node, ast.Attribute) else None
        if isinstance(owner, ast.Name) and bound.get(owner.id) == "boltzdyn":
            yield f"boltzdyn.{node.attr}"  # type: ignore[attr-defined]


@cache
def _followed_imports(module: str, followed: frozenset[str]) -> frozenset[str]:
    names = {_lazy_exports().get(name, name) for name in (module, *_read(module)[1])}
    names = {name for name in names if _top(name) in followed or _is_neighbour(name, module)}
    # Importing a module runs the `__init__.py` of each package above it.
    above = {name.rsplit(".", count)[0] for name in names for count in range(name.count(".") + 1)}
    return frozenset(n for n in above if not NOT_HASHED.fullmatch(n) and source_file(n))


@cache
def _lazy_exports() -> dict[str, str]:
    """The module behind each name that boltzdyn exports."""
    stub = ast.parse(Path(__file__).parents[1].joinpath("__init__.pyi").read_bytes())
    imports = (node for node in stub.body if isinstance(node, ast.ImportFrom))
    return {f"boltzdyn.{a.name}": f"boltzdyn.{node.module}" for node in imports for a in node.names}


def _is_neighbour(name: str, importer: str) -> bool:
    """Whether a plugin that is not installed takes a name from its author's other modules."""
    if _top(importer) in PACKAGES or _top(name) in sys.stdlib_module_names:
        return False
    folder = _search_folder(name)
    is_own = folder is not None and folder.name not in LIBRARY_FOLDERS
    return is_own and folder == _search_folder(importer)


def _search_folder(module: str) -> Path | None:
    """The folder from which a module's top package is imported."""
    path = source_file(module) or source_file(module := _top(module))
    return path and path.parents[module.count(".") + (path.name == "__init__.py")]


def _top(module: str) -> str:
    return module.partition(".")[0]
