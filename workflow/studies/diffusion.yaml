title: The Diffusion Network, Hopfield networks and the continuous RBM

datasets:
  double-well: { source: double-well, horizon: 10, rank_by: log_likelihood }
  oscillator: { source: oscillator, horizon: 10, rank_by: log_likelihood }
  swing: { source: swing, every: 20, horizon: 10, rank_by: log_likelihood }
  ecg: { source: ecg, every: 2, limit: 12000, horizon: 10, annealing_steps: 300, annealing_chains: 40, rank_by: log_likelihood }
  ice-core: { source: ice-core, horizon: 10, rank_by: log_likelihood }
  poses: { source: motion, annealing_chains: 40 }
  load-05: { source: patterns, limit: 20 }
  load-10: { source: patterns, limit: 40 }
  load-12: { source: patterns, limit: 48 }
  load-14: { source: patterns, limit: 56 }
  load-16: { source: patterns, limit: 64 }
  load-18: { source: patterns, limit: 72 }
  load-22: { source: patterns, limit: 88 }

runs:
  - model: &both [diffusion-network, linear-gaussian]
    dataset: [double-well, swing]
    seed: &seeds [0, 1, 2]
    options: { hidden: 0, substeps: [1, 4] }
  - { model: *both, dataset: oscillator, seed: *seeds, options: { hidden: [0, 1] } }
  - { model: *both, dataset: ice-core, seed: *seeds, options: { hidden: 0, observation_noise: true } }

  # Five seeds show whether MCEM ends in one place. The kurtosis shows which models generate beats.
  - { model: *both, dataset: ecg, seed: [0, 1, 2, 3, 4], options: { hidden: 2 } }
  - { model: hmm, dataset: ecg, seed: *seeds, options: { hidden: 16 } }
  - { model: var, dataset: ecg, history: 8 }
  - { model: [crbm, rnn-rbm, gated-rbm], rule: [cd, prediction-error], dataset: ecg, history: 8, seed: *seeds }

  - model: [hopfield, continuous-hopfield]
    dataset: [load-05, load-10, load-12, load-14, load-16, load-18, load-22]

  - { model: dn-rbm, dataset: ecg, epochs: 20, seed: *seeds, options: { window: 32, hidden: 32, noise: [0.05, 0.2] } }
  - { model: gbrbm, rule: [cd, pcd], dataset: ecg, epochs: 20, seed: *seeds, options: { window: 32, hidden: 32 } }
  - { model: gaussian, dataset: ecg, options: { window: 32 } }
  - { model: dn-rbm, dataset: poses, epochs: 100, seed: *seeds, options: { hidden: 64, noise: [0.05, 0.2] } }
  - { model: gbrbm, rule: [cd, pcd], dataset: poses, epochs: 100, seed: *seeds, options: { hidden: 64 } }
  - { model: gaussian, dataset: poses }

evaluation: { splits: [validation, test] }
exhibits: [leaderboard, settings, equations, forecasts, slopes, recall, likelihoods, samples]
