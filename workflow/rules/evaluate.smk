rule evaluate:
    """Score one run."""
    input:
        stored_inputs,
    output:
        stored("evaluate"),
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


rule choose:
    """Find the setting that did best on the validation data."""
    input:
        stored_inputs,
    output:
        stored("choose"),
    log:
        flow.log("choose/{key}"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command,
    shell:
        RUN
