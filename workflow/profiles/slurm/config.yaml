# A SLURM cluster, on its processors. docs/cluster.md says how to add an account or a partition.
executor: slurm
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
