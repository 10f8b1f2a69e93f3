title: The fRBM paper's pendulum study

datasets:
  pendulum: { source: pendulum }

options: { standardise: false } # the frames already are, and g multiplies the torque itself

runs:
  - { model: frbm, rule: smccd, history: [5, 3, 1], gain: [5, 1, 10], epochs: 600 }
  - { model: frbm, rule: [cd, acd, ccd], history: 1, gain: 1, epochs: 600 }
  - { model: frbm, rule: smccd, history: 5, gain: [5, 1, 10], seed: [1, 2], epochs: 600 }
  - { model: frbm, rule: smccd, history: 1, gain: 1, seed: [1, 2], epochs: 600 }
  # Short runs, for the two claims on stability.
  - { model: frbm, rule: smccd, epochs: 10, options: { k: [1, 10] } }
  - { model: frbm, rule: smccd, epochs: 10, options: { momentum: 0.9 } }
  - { model: ridge, history: [1, 3, 5] }
  - { model: [mean, last-frame] }

evaluation: { probe: false }
exhibits: [figure1, figure2, figure3, figure4, figure5, table1, table2, claims, denoising, summary]
