"""The Python with which jobs are started."""

import os
import shlex
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from boltzdyn.provenance.code import PACKAGES, digest


def python_command(conda: bool) -> str:
    return _conda_python() if conda else shlex.quote(shortened(Path(sys.executable)))


def shortened(path: Path) -> str:
    """Relative if it lies in the working folder, as commands show in reports that are passed on."""
    return f"./{path.relative_to(Path.cwd())}" if path.is_relative_to(Path.cwd()) else str(path)


def _conda_python() -> str:
    """A conda environment's Python, with this very source, from which the keys were made."""
    specs = filter(None, map(find_spec, PACKAGES))
    packages = [Path(str(spec.origin)).parent for spec in specs]
    folders = [package.parent for package in packages]
    if len(set(folders)) == 1:  # installed, among libraries that must not hide the environment's
        links = Path(".snakemake", "source", digest(str(folders[0])))
        links.mkdir(parents=True, exist_ok=True)
        for path in (*packages, *folders[0].glob("boltzdyn-*.dist-info")):
            with suppress(FileExistsError):
                (links / path.name).symlink_to(path)
        folders = [links]
    return f"PYTHONPATH={shlex.quote(os.pathsep.join(map(shortened, folders)))} python -s"
