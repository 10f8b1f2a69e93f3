title: The review's sequence models on dynamic systems

datasets:
  tanks: { source: tanks, warmup: 50 }
  silverbox: { source: silverbox, warmup: 50 }
  actuator: { source: actuator, warmup: 50 }
  ball-and-beam: { source: ball-and-beam, warmup: 50 }
  drive: { source: drive, warmup: 50 }
  gas-furnace: { source: gas-furnace, warmup: 50 }
  motion: { source: motion, warmup: 10, horizon: 10, annealing_steps: 300 }
  chorales: { source: chorales, warmup: 2, horizon: 1, annealing_steps: 500, rank_by: log_likelihood }
  nottingham:
    { source: nottingham, warmup: 2, horizon: 1, annealing_steps: 500, scored_rows: 4000, rank_by: log_likelihood }
  balls: { source: balls, warmup: 5, horizon: 5, annealing_steps: 200, scored_rows: 600 }
  pendulum: { source: pendulum, train: 100, validation: 20, test: 50 }

runs:
  - model: arx
    dataset: &plants [tanks, silverbox, actuator, ball-and-beam, drive, gas-furnace]
    history: [1, 2, 3, 5, 10]
    options: { input_delay: 0 }
  - { model: last-frame, dataset: *plants }
  # One set of settings for all plants.
  - model: [crbm, mlp]
    rule: prediction-error
    dataset: *plants
    history: [2, 4]
    options: { input_delay: 0, horizon: 32, updates: 400, pretraining_updates: 400, weight_cost: 1 }
  - model: [crbm, mlp]
    rule: prediction-error
    dataset: *plants
    history: [2, 4]
    options: { input_delay: 0, horizon: 32, updates: 500, pretraining_updates: 5000, learning_rate: 0.001 }
  - model: [trbm, io-trbm, rtrbm, srtrbm, ss-srtrbm, rnn-rbm, lstm-rbm, gated-rbm,
            factored-gated-rbm, fcrbm, ffw-crbm]
    rule: prediction-error
    dataset: *plants
    history: 3
    options: { input_delay: 0, horizon: 32, updates: 300, pretraining_updates: 400, weight_cost: 0.5 }
  - { model: crbm, rule: cd, dataset: [tanks], history: 3, options: { input_delay: 0 } }
  - model: [diffusion-network, linear-gaussian]
    dataset: tanks
    options: { hidden: [1, 2] }

  - { model: var, dataset: motion, history: [1, 2, 3, 5] }
  - { model: last-frame, dataset: [motion, balls] }
  - model: [crbm, rnn-rbm, mlp]
    rule: prediction-error
    dataset: motion
    history: [2, 3]
    options: { horizon: 10, hidden: [32, 128] }
  - model: [crbm, trbm, rtrbm, srtrbm, ss-srtrbm, rnn-rbm, lstm-rbm, factored-gated-rbm, fcrbm, ffw-crbm]
    dataset: motion
    history: 3

  - model: [crbm, rtrbm, rnn-rbm, lstm-rbm]
    dataset: [chorales, nottingham]
    options: { hidden: [100, 300], k: 15, updates: 4000 }
  - model: [trbm, srtrbm, factored-gated-rbm, fcrbm]
    dataset: [chorales, nottingham]
    options: { hidden: 100, k: 15, updates: 4000 }
  - { model: mlp, dataset: [chorales, nottingham, balls], options: { updates: 4000 } }
  - { model: var, dataset: balls, history: [1, 2, 3] }
  - model: [crbm, trbm, rtrbm, srtrbm, rnn-rbm, lstm-rbm, factored-gated-rbm]
    dataset: balls
    options: { hidden: 200 }

  - { model: [ridge, last-frame], dataset: pendulum, history: 1 }
  - { model: [mlp, frbm], rule: prediction-error, dataset: pendulum, history: 1, epochs: 30 }
  - model: [crbm, rtrbm, rnn-rbm, factored-gated-rbm]
    rule: prediction-error
    dataset: pendulum
    history: 1
    options: { hidden: 200, updates: 800 }

evaluation: { splits: [validation, test] }
exhibits: [leaderboard, settings, error-cost, forecasts]
