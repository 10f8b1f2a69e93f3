# Override any of these on the command line: snakemake --cores all --config study=paper
study: quick # a name in workflow/studies, or the path of your own YAML file
results: results
device: auto # auto, cpu or cuda
threads: 1 # of each training job; several one-thread jobs get through a study fastest
seeds: null # a list here replaces the seeds of every run
