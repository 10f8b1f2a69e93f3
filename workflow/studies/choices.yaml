title: What the paper leaves open, settled on validation data

datasets:
  pendulum: { source: pendulum }

options: { standardise: false } # the frames already are, and g multiplies the torque itself

runs:
  - &short
    model: frbm
    rule: smccd
    history: 3
    gain: 5
    epochs: 20
    options: { reading: [shared, literal], norms: [graded, unit] }
  - { <<: *short, options: { first_steps: all } }
  - { <<: *short, options: { normalise: false } }
  - { <<: *short, options: { batch_size: [25, 400] } }
  - { <<: *short, options: { optimiser: adam } }
  # The batch size again, at full length and at the paper's chosen model.
  - { <<: *short, history: 5, epochs: 600, options: { batch_size: [25, 100] } }
  # k = 10 and momentum each make an update ten times as large. These tell that from their own effect.
  - &steps { model: frbm, rule: smccd, epochs: 10, options: { learning_rate: [1.0e-4, 1.0e-3] } }
  - { <<: *steps, options: { learning_rate: [1.0e-4, 1.0e-5], k: 10 } }
  - { <<: *steps, options: { learning_rate: [1.0e-4, 1.0e-5], momentum: 0.9 } }
  - { model: ridge, history: [3, 5] }

evaluation: { splits: validation, monitor: 2, probe: false }
exhibits: [summary]
