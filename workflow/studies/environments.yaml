title: Three environments from pixels, with one set of defaults

datasets:
  pendulum: { source: pendulum }
  acrobot: { source: gymnasium, id: Acrobot-v1, observe: pixels, train: 100, validation: 20, test: 40 }
  cartpole:
    { source: gymnasium, id: CartPole-v1, observe: pixels, train: 500, validation: 100, test: 200, warmup: 4 }

runs:
  - { dataset: [pendulum, acrobot], model: [latent-frbm, mlp], history: 3, seed: [0, 1, 2] }
  - { dataset: [pendulum, acrobot], model: [ridge, mean], history: 3 }
  # CartPole's push changes only the velocities in its first step, so the picture shows it after two.
  - &cart { dataset: cartpole, model: [latent-frbm, mlp], history: 3, seed: [0, 1, 2], variant: delayed, options: { input_delay: 2 } }
  - { <<: *cart, model: [ridge, mean], seed: 0 }
  - { dataset: pendulum, model: stacked-frbm, history: 3, seed: [0, 1, 2] }

evaluation: { free_run_steps: 10, monitor: 2 }
exhibits: [summary, probe, uncertainty, calibration, horizon, free-run]
