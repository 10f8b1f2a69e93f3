title: CartPole under random pushes

datasets:
  cartpole: { source: gymnasium, id: CartPole-v1, train: 200, validation: 40, test: 40 }

runs:
  - { model: [persistence, arx], history: 1 }
  - { model: [crbm, narx], rule: prediction-error, history: 1, options: { horizon: 8, updates: 500 } }

evaluation: { splits: [validation, test] }
exhibits: [leaderboard, error-cost, forecasts]
