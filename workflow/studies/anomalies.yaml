title: Faults in a pump's water loop, found without labels

datasets:
  skab: { source: skab, warmup: 40, horizon: 5, rank_by: log_likelihood }

runs:
  - { model: mean }
  - { model: var }
  - { model: hmm, seed: &seeds [0, 1, 2] }
  # With 8 hidden units, the likelihood is exact.
  - { model: crbm, rule: [cd, prediction-error], seed: *seeds, options: { hidden: 8, updates: 600 } }
  - { model: rnn-rbm, seed: *seeds, options: { hidden: 8, memory: 8, updates: 600 } }

evaluation: { splits: [validation, test] }
exhibits: [detection]
