rule evaluate:
    """Score one run."""
    input:
        flow.stored_inputs,
    output:
        flow.pattern("evaluate"),
    log:
        flow.log("evaluate/{key}"),
    group:
        short_jobs
    conda:
        ENVIRONMENT
    threads: flow.settings.threads
    resources:
        mem_mb=memory,
        runtime=minutes,
        lane=lane,
        gpu=gpus,
    params:
        command=command,
    shell:
        RUN
