"""What a record says of the machine: enough to explain a difference, and nothing personal."""

import platform
import re
import resource
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

SOURCE_ROOT = Path(__file__).parents[2]
# The folder with the Snakefile: an installed package carries it, and a checkout has it at its root.
_BUNDLED = Path(__file__).parents[1] / "_pipeline"
PIPELINE_ROOT = _BUNDLED if _BUNDLED.is_dir() else SOURCE_ROOT

# The packages that can change a result, by the module that shows that a job has used them.
DISTRIBUTIONS = {
    "boltzdyn": ["boltzdyn"],
    "cupy": ["cupy", "cupy-cuda12x", "cupy-cuda13x", "numba-cuda"],
    "gymnasium": ["gymnasium"],
    "matplotlib": ["matplotlib"],
    "numba": ["numba", "llvmlite"],
    "numpy": ["numpy"],
    "pandas": ["pandas"],
    "PIL": ["pillow"],
    "pyarrow": ["pyarrow"],
    "pygame": ["pygame-ce", "pygame"],
    "scipy": ["scipy"],
}


def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for module, names in DISTRIBUTIONS.items():
        for name in names if module in sys.modules else ():
            try:
                versions[name] = metadata.version(name)
            except metadata.PackageNotFoundError:
                continue
    return versions


def git_state() -> dict[str, Any]:
    """The checkout's commit and whether it has changes; None for both outside a checkout."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(SOURCE_ROOT), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        if (SOURCE_ROOT / ".git").exists():
            changes = git("status", "--porcelain", "--", ".", ":!results")
            return {"commit": git("rev-parse", "HEAD"), "dirty": bool(changes)}
    except (OSError, subprocess.CalledProcessError):
        pass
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
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / 2 ** (20 if sys.platform == "darwin" else 10))
