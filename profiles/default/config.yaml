# Snakemake applies this to every run, together with any --profile. It looks for it only here,
# beside the Snakefile; the profiles to choose from are in workflow/profiles.
rerun-triggers: [mtime] # code and parameters are in the keys, which name the files
ignore-incomplete: true # outputs are whole or absent, so a job that outlived Snakemake is finished
rerun-incomplete: true # which that overrides in runs; --report heeds only this one
nolock: true # the workflow has its own lock, which a killed run does not leave behind
keep-incomplete: true # a job that fails, or its group, loses no outputs
