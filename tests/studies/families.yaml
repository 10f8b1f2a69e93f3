title: One tiny run of each form

datasets:
  heater: { source: files, paths: ../../workflow/studies/heater.csv, states: temperature, actions: voltage, limit: 120 }
  well: { source: double-well, limit: 200, horizon: 3, annealing_steps: 10, rank_by: log_likelihood }
  patterns: { source: patterns, limit: 8, annealing_steps: 10, annealing_chains: 4 }

runs:
  - { model: [persistence, arx], dataset: heater }
  - { model: mlp, dataset: well, epochs: 1, options: { hidden: 2 } } # without actions
  - { model: crbm, dataset: [heater, well], options: { hidden: 2, updates: 5 } }
  - { model: diffusion-network, dataset: well, epochs: 2, options: { hidden: 0 } }
  - { model: [hopfield, independent], dataset: patterns }
  - { model: conv-dbn, dataset: patterns, epochs: 1, options: { hidden: 1 } }
  - { model: rbm, dataset: patterns, epochs: 1, options: { hidden: [2, 40] } }

evaluation: { splits: [validation, test] }
exhibits: [leaderboard, settings, error-cost, forecasts, equations, slopes, recall, likelihoods,
           settling, likelihood-cost, filters, samples]
