rule publish:
    """Copy the study's results to published/, where git keeps them."""
    input:
        targets,
    log:
        flow.log(f"{flow.name}/publish"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=lambda wildcards: flow.python,
        results=lambda wildcards: flow.results,
        study=lambda wildcards: flow.name,
    shell:
        "{params.python} -m boltzdyn.studies.publish --results {params.results:q} "
        "--study {params.study:q} 2>&1 | tee {log:q} >&2"


rule redraw:
    """Draw all published figures and tables again from their numbers."""
    log:
        flow.log("redraw"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=lambda wildcards: flow.python,
        results=lambda wildcards: flow.results,
    shell:
        "{params.python} -m boltzdyn.studies.publish --results {params.results:q} "
        "--redraw 2>&1 | tee {log:q} >&2"
