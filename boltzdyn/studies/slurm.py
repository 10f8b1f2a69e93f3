"""Telling Snakemake's SLURM plugin truly whether a job has ended.

The plugin waits for ever on `PREEMPTED` and on `CANCELLED by 1000`, and it submits a job again
that `sacct` shows as failed while SLURM is requeueing it. So its status query goes through this
file, which wrappers on the PATH run as a script. Every other call goes straight to SLURM.
"""

import os
import shlex
import shutil
import subprocess
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

# The argument by which each tool's status query is known.
QUERIES = {"sacct": "--format=JobIdRaw,State", "squeue": "--format=%i|%T"}
FAILURES = {
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
SQUEUE_SECONDS = 20  # the plugin gives the whole query 60

WRAPPER = """#!/bin/sh
for word in "$@"; do
    if [ "$word" = {query} ]; then exec {script} "$@"; fi
done
exec {real} "$@"
"""


def prepare(folder: Path) -> None:
    """Set up the environment of the login node's Snakemake, which its jobs inherit."""
    from boltzdyn import caches, storage  # as a script, this file has only the standard library

    folder = folder.absolute()
    # The Snakemake that `srun` starts writes in XDG_CACHE_HOME whatever the profile says, and the
    # login node cannot tell whether the compute nodes may write there.
    os.environ["BOLTZDYN_CACHE"] = str(caches.folder())
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")

    wrappers = folder / "bin"
    wrappers.mkdir(parents=True, exist_ok=True)
    others = [own for own in os.get_exec_path() if Path(own).resolve() != wrappers.resolve()]
    found = {tool: shutil.which(tool, path=os.pathsep.join(others)) for tool in QUERIES}
    os.environ["PATH"] = os.pathsep.join([str(wrappers), *others])
    for tool, real in found.items():
        if real is None:  # the plugin chooses its tool by which ones exist
            (wrappers / tool).unlink(missing_ok=True)
            continue
        script = shlex.join([sys.executable, "-I", "-S", __file__, found["squeue"] or "", real])
        query = shlex.quote(QUERIES[tool])
        with storage.atomic(wrappers / tool) as partial:
            partial.write_text(WRAPPER.format(query=query, script=script, real=shlex.quote(real)))
            partial.chmod(0o755)
        if shutil.which(tool) != str(wrappers / tool):
            warnings.warn(
                f"Programs in {wrappers} cannot be run, so a job that SLURM preempts or cancels "
                "may be waited for without end. If so, start the study again.",
                stacklevel=2,
            )


def _states(output: str) -> dict[str, str]:
    """Each job's state, without additions such as `by 1000`."""
    rows = (line.replace("|", " ").split() for line in output.splitlines() if "|" in line)
    return {row[0]: row[1] for row in rows if len(row) > 1}


def _in_queue(squeue: str, name: str) -> dict[str, str] | None:
    """What the controller says now, where accounting lags behind. None if it does not answer."""
    command = [squeue, "--format=%A|%T", "--states=all", "--noheader", "--name", name]
    for clusters in (["--clusters", "all"], []):
        with suppress(OSError, subprocess.SubprocessError):
            return _states(
                subprocess.check_output(
                    [*command, *clusters],
                    text=True,
                    stderr=subprocess.DEVNULL,
                    timeout=SQUEUE_SECONDS,
                )
            )
    return None


def _report(squeue: str, query: Sequence[str]) -> int:
    """Answer the plugin's query. `squeue` is the real one, or empty if there is none."""
    answer = subprocess.run(query, stdout=subprocess.PIPE, text=True)
    if answer.returncode:
        return answer.returncode
    states = _states(answer.stdout)
    failed = [job for job, state in states.items() if state in FAILURES]
    if failed and squeue and QUERIES["sacct"] in query:
        queue = _in_queue(squeue, query[query.index("--name") + 1])
        for job in failed:  # without an answer it may have been requeued, so ask again later
            states[job] = "PENDING" if queue is None else queue.get(job, states[job])
    for job, state in states.items():
        # The controller shows a job that it requeues as completing or pending, never as preempted.
        print(f"{job}|{'CANCELLED' if state == 'PREEMPTED' else state}")
    return 0


if __name__ == "__main__":
    sys.exit(_report(sys.argv[1], sys.argv[2:]))
