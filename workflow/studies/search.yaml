title: Which reading of SMcCD comes closest to the paper's tables, on validation data

datasets:
  pendulum: { source: pendulum }
  half-arrow: { source: pendulum, arrow: 0.5 }

# A run stands in for the paper's 600 epochs at η = 1e-4, by as much learning in fewer and larger steps:
# 60 epochs at 1e-3 stand for batches of 100, 20 at 1e-3 for batches of 300, and 20 at 5e-4 for batches of 600.
options: { standardise: false, learning_rate: 1.0e-3 }

runs:
  # The middle cell, mostly from Glorot's lengths. B's first length decides how far its drift spoils a run.
  - &middle
    dataset: pendulum
    model: frbm
    history: 3
    gain: 5
    epochs: 60
    options: { reading: literal, chain_trains: own, norms: glorot, first_steps: all, bias_scale: [0.1, 1, 4, 16] }
  - { <<: *middle, options: { reading: literal, chain_trains: own, norms: glorot, first_steps: all, state_scale: 0.6, bias_scale: [1, 16] } }
  - { <<: *middle, options: { reading: literal, chain_trains: both, norms: glorot, first_steps: all, bias_scale: [1, 16] } }
  - { <<: *middle, options: { reading: literal, chain_trains: own, norms: graded, first_steps: newest } }
  - { <<: *middle, options: { reading: shared, norms: glorot, first_steps: all, bias_scale: [0.1, 1] } }

  # Slower learning, at both ends of the history.
  - &ends
    dataset: pendulum
    model: frbm
    history: [1, 5]
    gain: 5
    options: { epochs: 20, reading: literal, chain_trains: own, norms: glorot, first_steps: all, state_scale: [0.3, 0.6], action_scale: 1.5, bias_scale: 16 }
  - { <<: *ends, options: { epochs: 20, reading: literal, chain_trains: own, norms: glorot, first_steps: all, state_scale: 0.3, action_scale: 1.5, bias_scale: 1 } }
  - { <<: *ends, options: { epochs: 20, learning_rate: 5.0e-4, reading: literal, chain_trains: own, state_scale: 1, bias_scale: 4 } }

  # All nine cells for the best of those, and then one change at a time.
  - { <<: *ends, history: [1, 3, 5], gain: [1, 5, 10], options: { epochs: 20, learning_rate: 5.0e-4, reading: literal, chain_trains: own, state_scale: [0.6, 0.45], bias_scale: 4 } }
  - { <<: *ends, options: { epochs: 20, learning_rate: 5.0e-4, reading: literal, chain_trains: both, state_scale: 0.45, bias_scale: 4 } }
  - { <<: *ends, options: { epochs: 20, learning_rate: 5.0e-4, reading: literal, chain_trains: own, state_scale: 0.45, bias_scale: 4, update_after: chain } }

  # The closest at the paper's own rate and length, as a check on the stand-in.
  - { <<: *ends, options: { epochs: 600, learning_rate: 1.0e-4, batch_size: 600, reading: literal, chain_trains: own, state_scale: 0.45, bias_scale: 4 } }

  # Ridge regression shows how much history can help under another arrow.
  - { dataset: [pendulum, half-arrow], model: ridge, history: [1, 5] }

evaluation: { splits: validation, monitor: 4 }
exhibits: [closeness, summary]
