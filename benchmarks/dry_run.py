"""Time a dry run of a 2,000-job sweep: `python benchmarks/dry_run.py [snakemake options]`."""

import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SNAKEFILE = Path(__file__).resolve().parents[1] / "Snakefile"

# 981 runs, each trained and evaluated; with the data and the table, 2,008 jobs.
SWEEP = {
    "title": "A sweep",
    "datasets": {"pendulum": {"source": "pendulum"}},
    "runs": [{"model": "frbm", "history": [1, 3, 5], "gain": [1, 5, 10], "seed": [*range(109)]}],
}


def main() -> None:
    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "sweep.yaml")
        study.write_text(json.dumps(SWEEP))
        command = [sys.executable, "-m", "snakemake", "--dry-run", "--snakefile", str(SNAKEFILE)]
        config = ["--config", f"study={study}", f"results={Path(folder, 'results')}"]
        began = time.perf_counter()
        done = subprocess.run([*command, *sys.argv[1:], *config], capture_output=True, text=True)
        wall = time.perf_counter() - began
    said = done.stdout + done.stderr
    if done.returncode:
        sys.exit(said)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    jobs = re.findall(r"^total +(\d+)$", said, re.MULTILINE)[0]
    print(
        f"{jobs} jobs planned in {wall:.1f} s, with {used.ru_utime + used.ru_stime:.1f} s of CPU "
        f"time. The load was {load:.1f} on {os.cpu_count()} cores."
    )


if __name__ == "__main__":
    main()
