"""Running the workflow and the commands as a user does, in a copy of the source."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ["Snakefile", "config.yaml", "profiles", "workflow", "envs", "boltzdyn"]
PLANNING = """
from pathlib import Path
from boltzdyn.studies.flow import Flow
for job in Flow({"study": "tiny.yaml"}, Path(), str).pending.values():
    print(f"draw_{job.name}" if job.stage == "draw" else job.stage)
"""


def jobs_in(said):
    """How many jobs of each rule Snakemake said that it would start."""
    counts = re.findall(r"^(\w+) +(\d+)$", said, re.MULTILINE)
    return {rule: int(count) for rule, count in counts if rule not in ("all", "total")}


@dataclass
class Checkout:
    root: Path

    @classmethod
    def create(cls, root):
        for name in SOURCES:
            copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
            copy(ROOT / name, root / name)
        shutil.copy(ROOT / "tests" / "studies" / "tiny.yaml", root / "tiny.yaml")
        return cls(root)

    def copy(self, root):
        """Every file gets a new time, as in a clone or a copy to a cluster."""
        shutil.copytree(self.root, root, copy_function=shutil.copy)
        return Checkout(root)

    @property
    def environment(self):
        """The kernels are copied only to be changed, as each copy is compiled anew."""
        kernels = (self.root if (self.root / "kernels").exists() else ROOT) / "kernels"
        return os.environ | {"PYTHONPATH": f"{self.root}{os.pathsep}{kernels}"}

    def own(self, name):
        if name.startswith("kernels/") and not (self.root / "kernels").exists():
            shutil.copytree(ROOT / "kernels", self.root / "kernels")
        return self.root / name

    def python(self, *arguments, succeeds=True):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=self.root,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode == 0) == succeeds, done.stdout
        return done.stdout

    def snakemake(self, *arguments, study="tiny.yaml", succeeds=True):
        options = "--cores", "1", "--config", f"study={study}", "device=cpu"
        return self.python("-m", "snakemake", *arguments, *options, succeeds=succeeds)

    def boltzdyn(self, *arguments, succeeds=True):
        return self.python("-m", "boltzdyn", *arguments, succeeds=succeeds)

    def pending(self, study="tiny.yaml"):
        """How many jobs of each rule a run would start."""
        return jobs_in(self.snakemake("--dry-run", study=study))

    def planned(self):
        """The same counts as the workflow hands them to Snakemake, which is slow to start."""
        return Counter(self.python("-c", PLANNING).split())

    def edit(self, name, old, new):
        text = self.own(name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new, 1))

    def add_statement(self, name):
        """Change a module's code, and not only its comments or docstrings."""
        self.own(name).write_text(self.own(name).read_text() + "\nCHANGED = True\n")

    def stored(self, name):
        return sorted((self.root / "results" / "store").glob(f"*/{name}"))
