title: Naming the speaker of a vowel, from few utterances and with frames missing

datasets:
  vowels-4: &vowels
    { source: japanese_vowels, per_class: 4, warmup: 2, horizon: 2, annealing_steps: 100, scored_rows: 200 }
  vowels-10: { <<: *vowels, per_class: 10 }
  vowels-24: { <<: *vowels, per_class: 24 }

runs:
  - model: ffw-crbm
    rule: [cd, smccd]
    history: 1
    seed: &seeds [0, 1, 2]
    options: { autoregressive: false, updates: 300, learning_rate: 0.02, weight_cost: 0.3 }
  - model: diffusion-network
    seed: *seeds
    epochs: 8
    options: { hidden: 0, observation_noise: true, particles: 64 }
  - { model: hmm, seed: *seeds }

evaluation: { splits: [validation, test] }
exhibits: [recognition, recognition-curves]
