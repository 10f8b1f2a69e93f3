title: The review's sequence models on dynamic systems

datasets:
  tanks: &plant { source: tanks, warmup: 50, annealing_steps: 300, scored_rows: 1000 }
  silverbox: { <<: *plant, source: silverbox }
  actuator: { <<: *plant, source: actuator }
  ball-and-beam: { <<: *plant, source: ball-and-beam }
  drive: { <<: *plant, source: drive }
  gas-furnace: { <<: *plant, source: gas-furnace }
  motion: { source: motion, warmup: 10, horizon: 10, annealing_steps: 300 }
  chorales: &chorales
    { source: chorales, warmup: 4, horizon: 1, annealing_steps: 1000, scored_rows: 700, rank_by: log_likelihood }
  chorales-all: { <<: *chorales, scored_rows: null }
  # These chains mix slowly, so they are annealed for longer.
  nottingham: { <<: *chorales, source: nottingham, annealing_steps: 8000, scored_rows: 400 }
  balls: { source: balls, warmup: 5, horizon: 5, annealing_steps: 300, scored_rows: 300, rank_by: log_likelihood }
  pendulum: { source: pendulum, train: 100, validation: 20, test: 30 }
  groups: { source: groups, warmup: 4, horizon: 1, annealing_steps: 1000, rank_by: log_likelihood }
  dead-time: { source: dead-time, warmup: 30 }

# On each data set, rivals get the same updates and settings, and each keeps its best epoch on validation data.
# The models that the manual compares have three seeds. `--config seeds=0,1,2` gives all as many.
runs:
  - model: arx
    dataset: &plants [tanks, silverbox, actuator, ball-and-beam, drive, gas-furnace]
    history: [2, 5, 10]
    options: { input_delay: 0 }
  - { model: persistence, dataset: *plants }

  - &free-runs
    model: &compared [narx, crbm, rnn-rbm]
    rule: prediction-error
    dataset: &short [tanks, actuator, ball-and-beam, drive, gas-furnace]
    history: 3
    seed: &seeds [0, 1, 2]
    options: &careful { input_delay: 0, horizon: 32, updates: 300, pretraining_updates: 400, weight_cost: 1 }
  # Under prediction-error, trbm is rtrbm.
  - { <<: *free-runs, model: [rtrbm, ss-srtrbm, lstm-rbm, gated-rbm, factored-gated-rbm], seed: 0 }
  - &densities
    model: crbm
    rule: cd
    dataset: *short
    history: 3
    seed: *seeds
    options: { input_delay: 0, updates: 700, weight_cost: 1 }
  - { <<: *densities, model: [trbm, rtrbm, ss-srtrbm, rnn-rbm, lstm-rbm, gated-rbm, factored-gated-rbm], seed: 0 }
  # Without hidden units it is ARX, trained on free runs as the others are.
  - { model: narx, dataset: *short, history: 3, seed: *seeds, options: { hidden: [[]], <<: *careful } }
  # The upper tank is not measured, so these carry more of the past.
  - { model: io-trbm, rule: prediction-error, dataset: tanks, history: 1, options: { input_history: 40, <<: *careful } }
  - { model: [diffusion-network, linear-gaussian], dataset: tanks, options: { input_delay: 0 } }

  # Silverbox is long and clean, so single steps teach most.
  - &silverbox
    <<: *free-runs
    dataset: silverbox
    options: { input_delay: 0, horizon: 32, updates: 200, pretraining_updates: 4000, learning_rate: 0.001 }
  - { <<: *silverbox, model: factored-gated-rbm, seed: 0 }
  - &silverbox-densities { <<: *densities, dataset: silverbox, options: { input_delay: 0, updates: 4200 } }
  - { <<: *silverbox-densities, model: [rnn-rbm, factored-gated-rbm], seed: 0 }

  - { model: var, dataset: motion, history: [1, 2, 3, 5] }
  - { model: persistence, dataset: [motion, balls] }
  - &motion
    <<: *free-runs
    dataset: motion
    history: 2
    options: { horizon: 10, updates: 500, learning_rate: 0.01, weight_cost: 1 }
  - { <<: *motion, model: [rtrbm, srtrbm, ss-srtrbm, lstm-rbm, factored-gated-rbm], seed: 0 }
  - &motion-densities { <<: *densities, dataset: motion, history: 2, options: { updates: 500 } }
  - { <<: *motion-densities, model: [rtrbm, srtrbm, ss-srtrbm, rnn-rbm, lstm-rbm, factored-gated-rbm], seed: 0 }

  # An update reads 128 frames: singly, or as 8 segments of 16 for a model with a memory.
  - model: crbm
    dataset: chorales-all
    history: 2
    seed: *seeds
    options: &frames { hidden: 200, k: 15, updates: 6000, learning_rate: 0.01, weight_cost: 0.05, batch_size: 128 }
  - model: rnn-rbm
    dataset: chorales-all
    history: 2
    seed: *seeds
    options: &segments { <<: *frames, batch_size: 8, truncation: 16, burn_in: 4 }
  - model: narx
    dataset: chorales-all
    history: 2
    seed: *seeds
    options: &forecasts { hidden: 200, updates: 6000, learning_rate: 0.01, weight_cost: 0.05, batch_size: 128 }
  - { model: [crbm, factored-gated-rbm], dataset: chorales, history: 2, options: *frames }
  - { model: [trbm, rtrbm, srtrbm, rnn-rbm, lstm-rbm], dataset: chorales, history: 2, options: *segments }
  - { model: crbm, dataset: nottingham, history: 2, options: *frames }
  - { model: rnn-rbm, dataset: nottingham, history: 2, options: *segments }
  - { model: [narx, crbm], rule: prediction-error, dataset: [chorales, nottingham], history: 2, options: *forecasts }

  - model: [crbm, factored-gated-rbm]
    dataset: balls
    history: 2
    options: { <<: *frames, hidden: 100, k: 10, updates: 3000 }
  - { model: [rtrbm, rnn-rbm], dataset: balls, history: 2, options: { <<: *segments, hidden: 100, k: 10, updates: 3000 } }
  - { model: var, dataset: balls, history: [1, 2] }

  - { model: [ridge, last-frame], dataset: pendulum, history: 1 }
  - { model: [mlp, frbm], rule: prediction-error, dataset: pendulum, history: 1, epochs: 30 }
  - model: [crbm, factored-gated-rbm]
    rule: [cd, prediction-error]
    dataset: pendulum
    history: 1
    options: { hidden: 200, updates: 1000, learning_rate: 0.02, batch_size: 128 }

  # Four groups of bits that never meet: srtrbm can cut the weights between them, and rtrbm cannot.
  - model: rtrbm
    dataset: groups
    seed: *seeds
    options: &groups { hidden: 16, updates: 800, learning_rate: 0.03, batch_size: 32, truncation: 8, burn_in: 2 }
  - { model: srtrbm, dataset: groups, seed: *seeds, options: { graph_cost: 0.05, <<: *groups } }
  # Inputs act 10 to 20 rows later: io-trbm reaches them without reading as many noisy states.
  - model: crbm
    rule: prediction-error
    dataset: dead-time
    history: [1, 24]
    seed: *seeds
    options: &delay { hidden: 8, horizon: 16, updates: 800, learning_rate: 0.02 }
  - model: io-trbm
    rule: prediction-error
    dataset: dead-time
    history: 1
    seed: *seeds
    options: { input_history: 24, <<: *delay }

evaluation: { splits: [validation, test] }
exhibits: [leaderboard, settings, error-cost, forecasts]
