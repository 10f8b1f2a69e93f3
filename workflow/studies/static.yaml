title: The review's static models and rules

datasets:
  mnist: { source: mnist, annealing_steps: 10000, annealing_chains: 50 }
  mnist-grey: { source: mnist-grey }
  mnist-part: { source: mnist, limit: 5000, annealing_steps: 1000, annealing_chains: 20 }
  silhouettes: { source: silhouettes, annealing_steps: 10000, annealing_chains: 50 }
  mushrooms: { source: mushrooms, exact: true }
  mushrooms-annealed: { source: mushrooms }
  patches: { source: patches, annealing_chains: 50 }
  ecg: { source: ecg, every: 2, limit: 15000, annealing_chains: 50 }

runs:
  - { model: independent, dataset: [mnist, mnist-part, silhouettes, mushrooms, mushrooms-annealed] }
  - { model: gaussian, dataset: patches }
  - { model: gaussian, dataset: ecg, options: { window: 32 } }
  - { model: logistic, dataset: mnist-grey, options: { visible: binary } }

  - model: rbm
    epochs: 30
    options: { hidden: 16, k: 5, learning_rate: 0.03, weight_cost: 0, centring: [true, false] }
  - { model: rbm, options: { hidden: 500, epochs: [5, 30] } }
  - { model: dbn, epochs: 30, options: { hidden: [[500, 784]] } }
  - { model: dbm, epochs: 30, options: { hidden: [[500, 200]], k: 3 } }
  - { model: drbm, dataset: mnist-grey, epochs: 20, options: { hidden: 500, visible: binary } }
  - model: hdrbm
    dataset: mnist-grey
    epochs: 30
    options: { hidden: [500, 1000], visible: binary, generative_weight: 0.01 }
  - { model: [conv-rbm, conv-dbn, relu-rbm, fuzzy-rbm, rbm], dataset: mnist-part, epochs: 15 }

  - model: rbm
    dataset: silhouettes
    epochs: 150
    options: { hidden: 500, k: 5, weight_cost: [0.01, 0.1], learning_rate: 0.005 }

  # Every rule on one model, whose likelihood is exact.
  - model: rbm
    dataset: mushrooms
    rule: [cd, pcd, fast-pcd, tempering, weighted-cd, ratio-matching, score-matching,
           wasserstein, variational, beam]
    epochs: 300
    options: { hidden: 23 }
  - model: rbm
    dataset: mushrooms
    rule: [pcd, tempering]
    epochs: 1000
    options: { hidden: 23, k: 3, learning_rate: 0.03, weight_cost: 0 }
  - { model: [bm, rbm, fuzzy-rbm], dataset: mushrooms-annealed, epochs: 200 }

  - { model: [gbrbm, relu-rbm, mcrbm, mpot, ssrbm], dataset: patches, epochs: 30, options: { hidden: [32, 128] } }
  - { model: [cov-rbm, pot], dataset: patches, epochs: 30, options: { factors: [64, 128] } }
  - { model: csscdbm, dataset: patches, epochs: 10 }
  - { model: [gbrbm, conv-rbm, mcrbm, pot, dbm], dataset: ecg, epochs: 30, options: { window: 32 } }

evaluation: { splits: [validation, test] }
exhibits: [likelihoods, settling, likelihood-cost, filters, samples]
