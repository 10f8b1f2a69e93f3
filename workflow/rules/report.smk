COLLECT = flow.plan.collect
COLLECT_NEEDS = sizing.needs(COLLECT, flow.plan.stored)


rule collect:
    """Gather the study's numbers."""
    input:
        lambda wildcards: inputs(COLLECT),
    output:
        [update(path) for path in flow.files(COLLECT)],
    log:
        flow.log(f"{flow.name}/collect"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: COLLECT_NEEDS.memory(attempt),
        runtime=lambda wildcards, attempt: COLLECT_NEEDS.minutes(attempt),
    params:
        command=lambda wildcards: flow.command(COLLECT),
    shell:
        RUN


for exhibit, job in flow.plan.exhibits.items():

    rule:
        name:
            f"draw_{exhibit.replace('-', '_').replace('.', '_')}"
        input:
            lambda wildcards, job=job: inputs(job),
        output:
            [shown(path, exhibit) for path in flow.files(job)],
        log:
            flow.log(f"{flow.name}/{exhibit}"),
        group:
            lambda wildcards, job=job: group_of(job)
        conda:
            ENVIRONMENT
        resources:
            mem_mb=lambda wildcards, attempt: COLLECT_NEEDS.memory(attempt),
            runtime=lambda wildcards, attempt: COLLECT_NEEDS.minutes(attempt),
            lane=lane,
        params:
            command=lambda wildcards, job=job: drawing_command(job),
            caption=caption_of(exhibit),
        shell:
            RUN
