title: The fRBM paper's pendulum study

datasets:
  pendulum: { source: pendulum }

options: { standardise: false } # the frames already are, and g multiplies the torque itself

runs:
  # The reading of SMcCD that predicts best. Under it Eq. 18's update is zero.
  - &shared { model: frbm, rule: smccd, variant: shared, history: [5, 3, 1], gain: [5, 1, 10], epochs: 600 }
  - { <<: *shared, history: 5, gain: 5, seed: [1, 2] }
  - { <<: *shared, history: 1, gain: 1, epochs: 10, options: { k: [1, 10] } }
  - { <<: *shared, history: 1, gain: 1, epochs: 10, options: { momentum: [0, 0.9] } }

  # The reading that follows the text, at the setting that the study `search` found closest to the paper's tables.
  - &literal
    <<: *shared
    variant: literal
    options: &closest { reading: literal, chain_trains: own, state_scale: 0.45, bias_scale: 4, batch_size: 600 }
  - { <<: *literal, history: 5, gain: 5, seed: [1, 2] }
  - { <<: *literal, history: 1, gain: 1, epochs: 10, options: { <<: *closest, k: [1, 10] } }
  - { <<: *literal, history: 1, gain: 1, epochs: 10, options: { <<: *closest, momentum: [0, 0.9] } }

  - { model: frbm, rule: [cd, acd, ccd], history: 1, gain: 1, epochs: 600 }
  - { model: ridge, history: [1, 3, 5] }
  - { model: [mean, last-frame] }

evaluation: { probe: false }
exhibits: [figure1, figure2, figure3, figure4, figure5, table1, table2, claims, denoising, summary]
