# A SLURM cluster with GPUs. A job that gains from a GPU asks for one, and no other job does.
executor: slurm
set-scatter: { gpu: 1 } # makes `device: auto` mean cuda; no --config or --configfile displaces it
jobs: 100
retries: 3 # each with twice the time and half as much memory again
keep-going: true
latency-wait: 60
scheduler: greedy

# All but source-cache, which lies in the home folder, where a node may be unable to write.
shared-fs-usage:
  - persistence
  - input-output
  - software-deployment
  - software-deployment-cache
  - sources
  - storage-local-copies

# How many shards, runs or exhibits share one cluster job.
group-components: { frames: 6, scores: 10, gpu_scores: 10, exhibits: 20 }
