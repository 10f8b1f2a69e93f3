"""Follows a tutorial as its reader would, but in this process.

It saves each block that comes after "as `NAME`:", runs the other Python, and types the commands of
each `console` block. Their output must hold the lines that are shown, where … stands for any text.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from docs.builder.pages import FENCE, ROOT
from small_studies import run_study


def follow(name, typed, monkeypatch, quicker=("", "")):
    """Gives the names that its Python has defined. `quicker` is a text and its replacement."""
    text, names = (ROOT / "docs/tutorials" / f"{name}.md").read_text().replace(*quicker), {}
    for block in FENCE.finditer(text):
        language, body = block.groups()
        if saved := re.search(r"as `(\S+)`:\n\n\Z", text[: block.start()]):
            Path(saved[1]).write_text(body)
        elif language == "python":
            exec(body, names)
        elif language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", body, re.MULTILINE):
                said = _squeezed(_type(line, typed, monkeypatch))
                for expected in map(_squeezed, shown.splitlines()):
                    assert re.search(".*".join(map(re.escape, expected.split("…"))), said), said
    return names


def _type(line, typed, monkeypatch):
    words = shlex.split(line.replace("$PWD", str(Path.cwd())), comments=True)
    if words[:2] == ["boltzdyn", "run"]:  # the same jobs, without Snakemake's process for each
        run_study(words[2], Path("results"))
    elif words[0] == "boltzdyn":
        said = typed(shlex.join(words), status=int(line.endswith("# exits with 1")))
        return said.out + said.err
    elif words[0] == "export":
        for name, value in (word.split("=") for word in words[1:]):
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(sys, "path", [*os.getenv("PYTHONPATH", "").split(":"), *sys.path])
    else:
        subprocess.run(words, check=True)
    return ""


def _squeezed(text):
    return re.sub(" +", " ", text).strip()
