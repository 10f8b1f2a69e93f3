title: A run that is long enough to be caught at work
shortened: true

datasets:
  pendulum: { source: pendulum, train: 6, validation: 2, test: 2, steps: 12, lead_in: 1, size: 12 }

runs:
  - { model: frbm, rule: smccd, history: 1, gain: 1, epochs: 1000 }
  - { model: ridge }

evaluation: { monitor: 1 }
exhibits: [table1, summary]
