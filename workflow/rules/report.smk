from boltzdyn.figures.exhibits import EXHIBITS

COLLECT = flow.plan.collect
COLLECT_NEEDS = sizing.needs(COLLECT, flow.plan.stored)


def shown(path, exhibit):
    """An output, with its place in the report if it is the form that a browser shows."""
    category = {".png": "Figures", ".gif": "Figures", ".csv": "Tables"}.get(Path(path).suffix)
    if category is None:
        return path
    labels = {"exhibit": EXHIBITS[exhibit].caption}
    return report(path, caption="../report/exhibit.rst", category=category, labels=labels)


rule collect:
    """Gather the study's numbers."""
    input:
        lambda wildcards: flow.inputs(COLLECT),
    output:
        flow.files(COLLECT),
    log:
        flow.log(f"{flow.name}/collect"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: COLLECT_NEEDS.memory(attempt),
        runtime=lambda wildcards, attempt: COLLECT_NEEDS.minutes(attempt),
    params:
        command=lambda wildcards: flow.command(COLLECT, PYTHON),
    shell:
        RUN


for exhibit, job in flow.plan.exhibits.items():

    rule:
        name:
            f"draw_{exhibit.replace('-', '_')}"
        input:
            lambda wildcards, job=job: flow.inputs(job),
        output:
            [shown(path, exhibit) for path in flow.files(job)],
        log:
            flow.log(f"{flow.name}/{exhibit}"),
        conda:
            ENVIRONMENT
        resources:
            mem_mb=lambda wildcards, attempt: COLLECT_NEEDS.memory(attempt),
            runtime=lambda wildcards, attempt: COLLECT_NEEDS.minutes(attempt),
        params:
            command=lambda wildcards, job=job: flow.command(job, PYTHON),
            caption=EXHIBITS[exhibit].caption,
        shell:
            RUN
