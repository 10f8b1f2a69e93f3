title: A log of a simulated heater

datasets:
  heater: { source: files, paths: heater.csv, states: temperature, actions: voltage }

runs:
  - { model: arx, history: [1, 2, 3] }
  - { model: crbm, rule: prediction-error, history: 2, options: { horizon: 16, updates: 500 } }

evaluation: { splits: [validation, test] }
exhibits: [leaderboard, error-cost, forecasts]
