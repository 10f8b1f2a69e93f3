import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

from boltzdyn.errors import BoltzdynError
from boltzdyn.studies import resources as sizing
from boltzdyn.studies.flow import Flow

try:
    flow = Flow(config, Path(workflow.basedir), ancient)
except BoltzdynError as error:
    raise WorkflowError(str(error)) from None

IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
PYTHON = "python" if IN_CONDA else sys.executable
ENVIRONMENT = f"../../envs/{'cuda' if flow.settings.device == 'cuda' else 'cpu'}.yaml"

# Progress goes to the terminal and to the log alike.
RUN = "{params.command} --threads {threads} 2>&1 | tee {log:q} >&2"


wildcard_constraints:
    key="[0-9a-f]{16}",


onstart:
    try:
        flow.claim_results()
    except BoltzdynError as error:
        raise WorkflowError(str(error)) from None


onsuccess:
    flow.farewell()


def command(wildcards):
    return flow.command(flow.job(wildcards), PYTHON)


def memory(wildcards, attempt):
    return sizing.needs(flow.job(wildcards), flow.plan.stored).memory(attempt)


def minutes(wildcards, attempt):
    return sizing.needs(flow.job(wildcards), flow.plan.stored).minutes(attempt)


def gpus(wildcards):
    return sizing.gpus(flow.job(wildcards), flow.settings.device)
