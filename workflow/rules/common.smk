import sys
from functools import cache
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

from boltzdyn import registry
from boltzdyn.errors import BoltzdynError
from boltzdyn.studies import overview
from boltzdyn.studies import resources as sizing
from boltzdyn.studies.flow import Execution, Flow


# A profile sets this to 1 to ask for GPUs. Its `config` would give way to the user's.
scattergather:
    gpu=0,


def plainly(function, *arguments):
    """A mistake of the user's gets its message, and no traceback."""
    try:
        return function(*arguments)
    except BoltzdynError as error:
        # Snakemake lists the frames of any exception. Another's workflow is not ours to end.
        raise (WorkflowError(str(error)) if AS_MODULE else SystemExit(f"Error: {error}")) from None


IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
ON_CLUSTER = bool(workflow.nodes or workflow.remote_exec)
WANTS_GPUS = bool(scatter.gpu("{scatteritem}"))
AS_MODULE = ROOT != Path(workflow.basedir)
EXECUTION = Execution(IN_CONDA, ON_CLUSTER, WANTS_GPUS, AS_MODULE, not workflow.is_main_process)
flow = plainly(Flow, config, ROOT, ancient, EXECUTION)
REPORTING = any(word.partition("=")[0] == "--report" for word in sys.argv)
if REPORTING and not AS_MODULE:
    config["overview"] = overview.describe(flow.plan.study, flow.results / flow.name)

# These limits are local: they hold on one machine, or within one job of a cluster.
workflow.global_resources.setdefault("gpu", 1)
workflow.global_resources.setdefault("lane", 1)

ENVIRONMENT = f"../../envs/{'cuda' if flow.device == 'cuda' else 'cpu'}.yaml"

# Progress goes to the terminal and to the log alike.
RUN = "{params.command} --threads {threads} 2>&1 | tee {log:q} >&2"
# This shell outlives SIGTERM, so that the job lasts until its checkpoint is written.
RUN_TO_CHECKPOINT = f"trap : TERM; {RUN}"


resource_scopes:
    gpu="local",
    lane="local",


wildcard_constraints:
    key="[0-9a-f]{16}",


onstart:
    lift_default_rate_limit()
    plainly(flow.start, workflow.nodes if ON_CLUSTER else workflow.cores)


onsuccess:
    flow.finish(True)


onerror:
    flow.finish(False)


@cache
def announce():
    """Once the jobs are sought, it is known whether they will run. A module gets no `onstart`."""
    if EXECUTION.inside_job or not flow.pending:
        return
    if workflow.dryrun:
        flow.print_estimate()
    elif EXECUTION.module:
        flow.start(1)


def inputs(job):
    plainly(announce)
    return plainly(flow.inputs, job)


def stored(stage):
    """A parent workflow may rerun jobs for reasons of its own, so there their outputs are kept."""
    return [update(path) if EXECUTION.module else path for path in flow.pattern(stage)]


def stored_inputs(wildcards):
    return inputs(flow.job(wildcards))


def lift_default_rate_limit():
    """Under a limit, each finished job leaves a timer that wakes the scheduler every second.

    That costs a large study a third of a core, and no study nears the default limit.
    Snakemake has no setting for no limit.
    """
    limiter = getattr(workflow.scheduler, "job_rate_limiter", None)
    if limiter and not ON_CLUSTER and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def drawing_command(job):
    """A report shows a figure's parameters, and the command's paths could name the user."""
    return "" if REPORTING and "--report-after-run" not in sys.argv else flow.command(job)


def command(wildcards):
    return flow.command(flow.job(wildcards))


def memory(wildcards, attempt):
    return sizing.needs(flow.job(wildcards), flow.plan.stored).memory(attempt)


def minutes(wildcards, attempt):
    return sizing.needs(flow.job(wildcards), flow.plan.stored).minutes(attempt)


def training_threads(wildcards):
    return sizing.threads(flow.job(wildcards), flow.settings.threads)


def gpus(wildcards):
    return sizing.gpus(flow.job(wildcards), flow.device)


def group_of(job):
    """Only a cluster, which has --jobs, uses groups. Elsewhere they just slow a dry run."""
    return sizing.group(job, flow.plan.stored, flow.device) if workflow.nodes else None


def short_jobs(wildcards):
    return group_of(flow.job(wildcards))


def lane(wildcards):
    """On a cluster a group's members take turns, so that it asks for the sum of their times."""
    return int(workflow.non_local_exec or workflow.remote_exec)


def targets(wildcards):
    """A function, so that the jobs on a cluster, which read these rules too, list no targets."""
    return flow.targets()


def caption_of(exhibit):
    given = flow.plan.exhibits[exhibit].parameters
    return registry.find(registry.ExhibitEntry, given["kind"]).caption


def shown(path, exhibit):
    """An output, with its place in the report if it is the form that a browser shows."""
    kind = {".png": "figure", ".gif": "figure", ".csv": "table"}.get(Path(path).suffix)
    if kind is None:
        return update(path)
    labels = {"name": exhibit, "exhibit": caption_of(exhibit)}
    place = {"category": f"{kind.title()}s", "labels": labels}
    return update(report(path, caption=f"../report/{kind}.rst", **place))
