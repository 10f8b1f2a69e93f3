title: The review's sequence models on dynamic systems

datasets:
  tanks: { source: tanks, warmup: 50 }
  silverbox: { source: silverbox, warmup: 50 }
  actuator: { source: actuator, warmup: 50 }
  ball-and-beam: { source: ball-and-beam, warmup: 50 }
  drive: { source: drive, warmup: 50 }
  gas-furnace: { source: gas-furnace, warmup: 50 }
  motion: { source: motion, warmup: 10, horizon: 10, annealing_steps: 300 }
  chorales: &chorales
    { source: chorales, warmup: 4, horizon: 1, annealing_steps: 1000, scored_rows: 700, rank_by: log_likelihood }
  chorales-all: { <<: *chorales, scored_rows: null }
  nottingham: &nottingham
    { source: nottingham, warmup: 4, horizon: 1, annealing_steps: 1000, scored_rows: 500, rank_by: log_likelihood }
  # The same frames and the same training, annealed for longer: these chains mix slowly.
  nottingham-long: { <<: *nottingham, annealing_steps: 12000 }
  balls: { source: balls, warmup: 5, horizon: 5, annealing_steps: 300, scored_rows: 300, rank_by: log_likelihood }
  pendulum: { source: pendulum, train: 100, validation: 20, test: 30 }

runs:
  - model: arx
    dataset: &plants [tanks, silverbox, actuator, ball-and-beam, drive, gas-furnace]
    history: [2, 5, 10]
    options: { input_delay: 0 }
  - { model: persistence, dataset: *plants }

  # All five short records get the same settings.
  - model: crbm
    rule: prediction-error
    dataset: &short [tanks, actuator, ball-and-beam, drive, gas-furnace]
    history: [2, 4]
    options:
      { hidden: [8, 32], <<: &careful { input_delay: 0, horizon: 32, updates: 300, pretraining_updates: 400, weight_cost: 1 } }
  - { model: narx, dataset: *short, history: [2, 4], options: *careful }
  # Without hidden units it is ARX, trained on free runs as the others are.
  - { model: narx, dataset: *short, history: 4, options: { hidden: [[]], <<: *careful } }
  - model: &others [trbm, io-trbm, rtrbm, srtrbm, ss-srtrbm, rnn-rbm, lstm-rbm, gated-rbm,
                    factored-gated-rbm, fcrbm, ffw-crbm]
    rule: prediction-error
    dataset: *short
    history: 3
    options: { input_delay: 0, horizon: 16, updates: 150, pretraining_updates: 100, weight_cost: 0.5 }

  # The upper tank is not measured, so these carry more of the past.
  - model: io-trbm
    rule: prediction-error
    dataset: tanks
    history: 1
    options:
      { input_delay: 0, input_history: 40, hidden: 16, horizon: 32, updates: 500, learning_rate: 0.02, weight_cost: 0.3 }
  - model: [diffusion-network, linear-gaussian]
    dataset: tanks
    options: { input_delay: 0, hidden: [1, 2] }

  # Silverbox is long and clean, so single steps teach most.
  - model: [crbm, narx, io-trbm, gated-rbm, factored-gated-rbm, fcrbm, ffw-crbm]
    rule: prediction-error
    dataset: silverbox
    history: 3
    options: { input_delay: 0, horizon: 32, updates: 200, pretraining_updates: 4000, learning_rate: 0.001 }
  - model: [trbm, rtrbm, srtrbm, ss-srtrbm, rnn-rbm, lstm-rbm]
    rule: prediction-error
    dataset: silverbox
    history: 3
    options: { input_delay: 0, horizon: 16, updates: 50, pretraining_updates: 500, learning_rate: 0.001 }

  - { model: var, dataset: motion, history: [1, 2, 3, 5] }
  - { model: persistence, dataset: [motion, balls] }
  - model: [crbm, rnn-rbm, narx]
    rule: prediction-error
    dataset: motion
    history: [1, 2]
    options: { horizon: 10, updates: 300, learning_rate: 0.01, weight_cost: [1, 5] }
  - model: [crbm, trbm, rtrbm, srtrbm, ss-srtrbm, rnn-rbm, lstm-rbm, gated-rbm, factored-gated-rbm, fcrbm, ffw-crbm]
    dataset: motion
    history: 3
    options: { updates: 500 }

  - model: crbm
    dataset: chorales
    history: [2, 3]
    options: { hidden: [100, 200], k: 15, updates: 6000, learning_rate: 0.01, weight_cost: 0.05 }
  - model: crbm # the best of those on validation data, scored on every frame
    dataset: chorales-all
    history: 2
    options: { hidden: 200, k: 15, updates: 6000, learning_rate: 0.01, weight_cost: 0.05 }
  - model: rnn-rbm
    dataset: [nottingham, nottingham-long]
    history: 2
    options: { hidden: 150, memory: 100, k: 25, updates: 6000, learning_rate: 0.01, weight_cost: 0.05 }
  # Binary frames, at about the same number of them for each model.
  - model: [trbm, rtrbm, srtrbm, rnn-rbm, lstm-rbm]
    dataset: &binary [chorales, nottingham, balls]
    history: 2
    options: { hidden: 100, k: 10, updates: 600, learning_rate: 0.01, weight_cost: 0.05 }
  - model: [crbm, factored-gated-rbm, fcrbm, ffw-crbm]
    dataset: *binary
    history: 2
    options: { hidden: 100, k: 10, updates: 3000, learning_rate: 0.01, weight_cost: 0.05 }
  - model: gated-rbm # its tensor is 15,000 weights for each hidden unit
    dataset: [chorales, nottingham]
    options: { hidden: 16, k: 5, updates: 1000, learning_rate: 0.01, weight_cost: 0.05 }
  - { model: narx, dataset: *binary, options: { updates: 3000, learning_rate: 0.01, weight_cost: 0.05 } }
  - { model: var, dataset: balls, history: [1, 2] }

  - { model: [ridge, last-frame], dataset: pendulum, history: 1 }
  - { model: [mlp, frbm], rule: prediction-error, dataset: pendulum, history: 1, epochs: 30 }
  - model: [crbm, io-trbm, factored-gated-rbm, fcrbm, ffw-crbm]
    rule: prediction-error
    dataset: pendulum
    history: 1
    options: { hidden: 200, updates: 1000, learning_rate: 0.02 }
  - model: [trbm, rtrbm, srtrbm, ss-srtrbm, rnn-rbm, lstm-rbm]
    rule: prediction-error
    dataset: pendulum
    history: 1
    options: { hidden: 200, updates: 500, learning_rate: 0.02, batch_size: 8, truncation: 16, burn_in: 2 }

evaluation: { splits: [validation, test] }
exhibits: [leaderboard, settings, error-cost, forecasts]
