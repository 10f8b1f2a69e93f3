rule generate:
    """Simulate and render a shard of trajectories."""
    input:
        flow.stored_inputs,
    output:
        flow.pattern("generate"),
    log:
        flow.log("generate/{key}"),
    group:
        short_jobs
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
        lane=lane,
    params:
        command=command,
    shell:
        RUN


rule downscale:
    """Make its frames small and grey."""
    input:
        flow.stored_inputs,
    output:
        flow.pattern("downscale"),
    log:
        flow.log("downscale/{key}"),
    group:
        short_jobs
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
        lane=lane,
    params:
        command=command,
    shell:
        RUN


rule statistics:
    """Find the mean frame and the pixels' deviation, from training frames alone."""
    input:
        flow.stored_inputs,
    output:
        flow.pattern("statistics"),
    log:
        flow.log("statistics/{key}"),
    group:
        short_jobs
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
        lane=lane,
    params:
        command=command,
    shell:
        RUN


rule standardise:
    """Standardise a shard."""
    input:
        flow.stored_inputs,
    output:
        flow.pattern("standardise"),
    log:
        flow.log("standardise/{key}"),
    group:
        short_jobs
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
        lane=lane,
    params:
        command=command,
    shell:
        RUN


rule prepare:
    """Fetch a data set and cut it into splits."""
    input:
        flow.stored_inputs,
    output:
        flow.pattern("prepare"),
    log:
        flow.log("prepare/{key}"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        command=command,
    shell:
        RUN
