from pathlib import Path

from snakemake.utils import min_version

from boltzdyn.errors import BoltzdynError
from boltzdyn.systems import require_posix

try:
    require_posix("A study")
except BoltzdynError as error:
    raise SystemExit(f"Error: {error}") from None
min_version("9.27")

ROOT = Path(str(workflow.current_basedir))  # also as a module of another workflow


configfile: str(ROOT / "config.yaml")


report: "workflow/report/study.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/publish.smk"


rule all:
    default_target: not EXECUTION.module
    input:
        targets,
