# One machine, left alone with a long study: a job that fails holds up only what needs it.
executor: local
cores: all
keep-going: true
retries: 1
