title: Every stage, at a size for tests
shortened: true

datasets:
  pendulum: { source: pendulum, train: 6, validation: 2, test: 2, steps: 12, lead_in: 1, size: 12 }

runs:
  - { model: frbm, rule: smccd, history: 1, gain: 1, epochs: 3 }
  - { model: frbm, rule: smccd, history: 2, gain: 1e12, epochs: 3 } # diverges
  - { model: ridge }

evaluation: { free_run_steps: 3, monitor: 1 }
exhibits: [figure2, table1]
