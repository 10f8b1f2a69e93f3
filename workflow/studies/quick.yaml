title: The fRBM paper's pendulum study, shortened
shortened: true

datasets:
  pendulum: { source: pendulum }

options: { standardise: false } # the frames already are, and g multiplies the torque itself

runs:
  - { model: frbm, rule: smccd, history: 5, gain: [5, 1], epochs: 30 }
  - { model: frbm, rule: [smccd, cd, acd, ccd], history: 1, gain: 1, epochs: 20 }
  - { model: ridge, history: [1, 3, 5] }
  - { model: [mean, last-frame] }

evaluation: { probe: false }
exhibits: [figure1, figure2, figure3, figure4, figure5, table1, table2, summary]
