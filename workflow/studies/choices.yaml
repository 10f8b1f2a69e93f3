title: What the paper leaves open, settled on validation data
shortened: true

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
  - { model: ridge, history: 3 }

evaluation: { splits: validation, monitor: 2 }
exhibits: [summary]
