rule generate:
    """Simulate and render a shard of trajectories."""
    input:
        stored_inputs,
    output:
        stored("generate"),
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
        stored_inputs,
    output:
        stored("downscale"),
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
        stored_inputs,
    output:
        stored("statistics"),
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
        stored_inputs,
    output:
        stored("standardise"),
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
        stored_inputs,
    output:
        stored("prepare"),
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
