rule train:
    """Train one cell of the matrix. Its checkpoint is no output, so that it outlives a failure."""
    input:
        stored_inputs,
    output:
        stored("train"),
    log:
        flow.log("train/{key}"),
    conda:
        ENVIRONMENT
    threads: training_threads
    resources:
        mem_mb=memory,
        runtime=minutes,
        gpu=gpus,
    params:
        command=command,
    shell:
        RUN_TO_CHECKPOINT
