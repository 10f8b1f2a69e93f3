# Snakemake applies this to every run from the checkout's root, under any other profile.
rerun-triggers: [mtime] # code and parameters are in the keys, which name the files
rerun-incomplete: true
nolock: true # the workflow has its own lock, which a killed run does not leave behind
