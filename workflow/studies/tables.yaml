title: The fRBM paper's two tables, one seed

datasets:
  pendulum: { source: pendulum }

options: { standardise: false }

# These are runs of the study `paper`, which finds them in the store.
runs:
  - { model: frbm, rule: smccd, history: [5, 3, 1], gain: [5, 1, 10], epochs: 600 }
  - { model: ridge, history: [1, 3, 5] }
  - { model: [mean, last-frame] }

exhibits: [figure3, figure4, figure5, table1, table2, summary]
