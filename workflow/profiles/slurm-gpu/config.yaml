# A SLURM cluster with GPUs. A job that gains from a GPU asks for one, and no other job does.
executor: slurm
configfile: device.yaml # `config:` here would give way to any --config on the command line
jobs: 100
retries: 3 # each with twice the time and half as much memory again
keep-going: true
latency-wait: 60
scheduler: greedy

# How many shards, runs or exhibits share one cluster job.
group-components: { frames: 6, scores: 10, gpu_scores: 10, exhibits: 20 }
