title: Bach's chorales, with longer training and annealing than in the study dynamics

# A well-trained model mixes slowly, so the two estimates of its likelihood need many steps to meet.
datasets:
  chorales: { source: chorales, warmup: 4, horizon: 1, annealing_steps: 8000, scored_rows: null, rank_by: log_likelihood }

# An update reads 128 frames: singly, or as 8 segments of 16 for a model with a memory.
runs:
  - model: narx
    history: 2
    seed: &seeds [0, 1, 2]
    options: &forecasts { hidden: 200, updates: 18000, learning_rate: 0.01, weight_cost: 0.05, batch_size: 128 }
  - { model: crbm, history: 2, seed: *seeds, options: { <<: *forecasts, k: 15 } }
  - model: rnn-rbm
    history: 2
    seed: *seeds
    options: { <<: *forecasts, k: 15, batch_size: 8, truncation: 16, burn_in: 4 }

evaluation: { splits: [test] }
exhibits: [leaderboard]
