title: Acting with the model, from states and from pixels

datasets:
  states: # 2,000 steps
    &states
    source: gymnasium
    id: Pendulum-v1
    <<: &few { train: 10, validation: 2, test: 2, steps: 200 }
    control: { tasks: [reward, learning], budgets: [500, 1000, 2000], refit_every: 250 }
  states-baselines:
    <<: *states
    control: { tasks: [reward, learning], budgets: 2000, refit_every: 250, gatherers: agent }
  pixels: # 16,500 steps
    &pixels
    source: gymnasium
    id: Pendulum-v1
    observe: pixels
    size: 35
    train: 300
    validation: 40
    test: 2
    steps: 55
    control: { tasks: [reward, target], target: [0, 0] }
  # In these three the agent brings its own data, and a run gives it only its settings.
  pixels-agent:
    <<: *pixels
    train: 4
    validation: 2
    control: { tasks: learning, budgets: [2000, 5000], refit_every: 1000, gatherers: agent }
  pixels-agent-baselines: # which decode every frame, and plan far more slowly
    <<: *pixels
    train: 4
    validation: 2
    control: { tasks: learning, budgets: 5000, refit_every: 1000, gatherers: agent }
  mountain-car:
    source: gymnasium
    id: MountainCarContinuous-v0
    <<: *few
    control: { tasks: exploration, steps: 999, budgets: 5000, refit_every: 100 }
  board:
    source: gymnasium
    id: boltzdyn/TwoHeaters-v0
    train: 2
    validation: 1
    test: 1
    steps: 300
    correlation: 20
    warmup: 4
    control: { tasks: target, target: [50, 40], disturbance: { ambient: 15 }, steps: 300 }

runs:
  - &crbm
    dataset: states
    model: crbm
    rule: prediction-error
    history: 1
    seed: [0, 1, 2]
  - { <<: *crbm, dataset: mountain-car, options: { updates: 300 } }
  - { dataset: [states-baselines, mountain-car], model: mlp, history: 1, seed: [0, 1, 2], gain: 1, options: { hidden: 64 } }
  - { dataset: [states-baselines, mountain-car], model: arx, history: 1 }

  - { dataset: board, model: fit, seed: [0, 1, 2] }
  - { dataset: board, model: mlp, history: 4, seed: [0, 1, 2], gain: 1, options: { hidden: 64 } }
  - { dataset: board, model: arx, history: 4 }

  - { dataset: [pixels, pixels-agent], model: latent-frbm, history: 3, seed: [0, 1, 2] }
  - &mlp { dataset: pixels, model: mlp, history: 3, seed: [0, 1, 2], options: { hidden: 128 } }
  - { <<: *mlp, dataset: pixels-agent-baselines, seed: 0 }
  - { dataset: [pixels, pixels-agent-baselines], model: ridge, history: 3 }

evaluation:
  only: [control-reward, control-target, control-learning, control-exploration]
  monitor: 1
exhibits: [control, control-curves, control-film]
