"""What a record says of the machine: enough to explain a difference, and nothing personal."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

SOURCE_ROOT = Path(__file__).parents[2]
# The folder with the Snakefile: an installed package carries it, and a checkout has it at its root.
_BUNDLED = Path(__file__).parents[1] / "_pipeline"
PIPELINE_ROOT = _BUNDLED if _BUNDLED.is_dir() else SOURCE_ROOT


def package_versions() -> dict[str, str]:
    """Of Python, boltzdyn and every distribution from which this process has imported a file.

    Every job pays for this, and `importlib.metadata.packages_distributions` takes far longer.
    """
    files, used = _imported_files(), list[Path]()
    projects: dict[Path, Path] = {}
    elsewhere = set(files)
    for site, distributions in _sites():
        if not distributions:
            continue
        prefix = f"{site}{os.sep}"
        own = {file.removeprefix(prefix) for file in files if file.startswith(prefix)}
        tops = "|".join(map(re.escape, {file.partition("/")[0] for file in own}))
        lines = re.compile(rf"\n((?:{tops})[^,\n]*)")  # of a RECORD, which may list one of them
        for distribution in distributions:
            listed = _installed_files(distribution, own, lines)
            elsewhere -= {prefix + name for name in listed}
            if listed or distribution.name.startswith("boltzdyn-"):
                used.append(distribution)
            if project := _editable_project(distribution):
                projects.setdefault(project, distribution)
    for folder in {file.rpartition(os.sep)[0] for file in elsewhere} if projects else ():
        whole = Path(folder).resolve()
        used += [projects[p] for p in (whole, *whole.parents) if p in projects][:1]
    versions = dict(filter(None, map(_name_and_version, reversed(used))))  # the first one counts
    return {"python": platform.python_version(), **dict(sorted(versions.items()))}


def _imported_files() -> set[str]:
    files = set()
    for name, module in list(sys.modules.items()):
        if name != "__main__" and name.partition(".")[0] not in sys.stdlib_module_names:
            with suppress(AttributeError):  # getattr would load a lazy module
                files.add(object.__getattribute__(module, "__dict__").get("__file__"))
    return {file for file in files if isinstance(file, str)}


def _sites() -> Iterator[tuple[Path, list[Path]]]:
    """The folders on the import path, each with the metadata folders of its distributions."""
    for site in dict.fromkeys(Path(entry).absolute() for entry in sys.path):
        with suppress(OSError):
            yield site, [p for p in site.iterdir() if p.name.endswith((".dist-info", ".egg-info"))]


def _installed_files(distribution: Path, files: set[str], lines: re.Pattern[str]) -> set[str]:
    """Those of the files that belong to a distribution. Some installers keep no RECORD."""
    if record := _text(distribution / "RECORD"):
        return files.intersection(lines.findall("\n" + record))
    packages = _text(distribution / "top_level.txt").split()
    return {file for file in files if re.split(r"[/.]", file)[0] in packages}


def _editable_project(distribution: Path) -> Path | None:
    origin = _origin(distribution)
    with suppress(KeyError, TypeError):
        if origin["dir_info"]["editable"]:
            return Path(unquote(urlsplit(origin["url"]).path)).resolve()
    return None


def _origin(distribution: Path) -> Any:
    """Where it was installed from. The address may hold a name or a token: never record it."""
    try:
        return json.loads(_text(distribution / "direct_url.json") or "{}")
    except ValueError:
        return {}


def _name_and_version(distribution: Path) -> tuple[str, str] | None:
    text = _text(distribution / "METADATA") or _text(distribution / "PKG-INFO")
    name, version = (re.search(rf"^{key}: *(\S+)", text, re.M) for key in ("Name", "Version"))
    return (re.sub(r"[-_.]+", "-", name[1]).lower(), version[1]) if name and version else None


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace")
    except OSError:
        return ""


def git_state() -> dict[str, Any]:
    """The source's commit and whether it has changes; None for both if that is not known."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(SOURCE_ROOT), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    # First, as a package may have been installed into the checkout of another project.
    for distribution in SOURCE_ROOT.glob("boltzdyn-*.dist-info"):
        with suppress(KeyError, TypeError):
            commit = _origin(distribution)["vcs_info"]["commit_id"]
            if re.fullmatch(r"[0-9a-f]{40,64}", commit):
                return {"commit": commit, "dirty": False}
        return {"commit": None, "dirty": None}
    with suppress(OSError, subprocess.CalledProcessError):
        if (SOURCE_ROOT / ".git").exists():
            changes = git("status", "--porcelain", "--", ".", ":!results")
            return {"commit": git("rev-parse", "HEAD"), "dirty": bool(changes)}
    return {"commit": None, "dirty": None}


def processor() -> str:
    """The processor's model, and the widest vectors that it has."""
    try:
        lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
    except OSError:
        return platform.machine()
    facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    vectors = [flag for flag in ("avx512f", "avx2") if flag in facts.get("flags", "").split()]
    family = f"family {facts.get('cpu family')} model {facts.get('model')}"
    return ", ".join([facts.get("model name", platform.machine()), family, *vectors[:1]])


def peak_memory_mb() -> int:
    """On Linux not from getrusage, which counts the peak of the parent process too."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return round(int(found[1]) / 2**10)
    import resource  # which Windows lacks

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / 2 ** (20 if sys.platform == "darwin" else 10))
