title: The paper's energy with better learning, and its uncertainty

datasets:
  pendulum: { source: pendulum }
  gap: { source: pendulum, leave_out: [0.9, 1.7] }

runs: # here the torque is standardised before g multiplies it
  - { dataset: pendulum, model: frbm, rule: prediction-error, history: 3, gain: 4, seed: [0, 1, 2] }
  - { dataset: pendulum, model: [latent-frbm, mlp], history: 3, seed: [0, 1, 2] }
  # The same settings at the other histories, and with multi-step training.
  - { dataset: pendulum, model: frbm, rule: prediction-error, history: [1, 5], gain: 4 }
  - { dataset: pendulum, model: frbm, rule: prediction-error, history: 1, gain: 4, options: { horizon: 3 } }
  - { dataset: gap, model: frbm, rule: prediction-error, history: 3, gain: 4, epochs: 20 }
  - { dataset: gap, model: latent-frbm, history: 3, epochs: 20 }
  - { dataset: pendulum, model: ridge, history: 3 }
  - { dataset: pendulum, model: [mean, last-frame] }

evaluation: { free_run_steps: 20, monitor: 2 }
exhibits: [summary, uncertainty, calibration, novelty, horizon, free-run]
