title: The review's static models and rules

datasets:
  mnist: { source: mnist, annealing_steps: 10000, annealing_chains: 40 }
  mnist-grey: { source: mnist-grey }
  mnist-part: { source: mnist, limit: 5000, annealing_steps: 1000, annealing_chains: 10 }
  silhouettes: { source: silhouettes, annealing_steps: 10000, annealing_chains: 40 }
  mushrooms: { source: mushrooms, exact: true }
  mushrooms-annealed: { source: mushrooms, annealing_chains: 50 }
  patches: { source: patches, annealing_steps: 1000, annealing_chains: 40 }
  ecg: { source: ecg, every: 2, limit: 10000, annealing_steps: 3000, annealing_chains: 40 }

runs:
  - { model: independent, dataset: [mnist, mnist-part, silhouettes, mushrooms, mushrooms-annealed] }
  - { model: gaussian, dataset: patches }
  - { model: gaussian, dataset: ecg, options: { window: 32 } }
  - { model: logistic, dataset: mnist-grey, options: { visible: binary } }

  - model: rbm
    dataset: mnist
    epochs: 15
    options: { hidden: 16, k: 5, learning_rate: 0.03, weight_cost: 0, centring: [true, false] }
  - { model: rbm, dataset: mnist, options: { hidden: 500, epochs: [3, 20] } }
  - { model: dbn, dataset: mnist, epochs: 20, options: { hidden: [[500, 784]] } }
  - { model: dbm, dataset: mnist, epochs: 20, options: { hidden: [[500, 100]], k: 2 } }
  - { model: drbm, dataset: mnist-grey, epochs: 15, options: { hidden: 500, visible: binary } }
  - model: hdrbm
    dataset: mnist-grey
    epochs: 25
    options: { hidden: 800, visible: binary, generative_weight: 0.01 }
  - { model: [conv-rbm, conv-dbn, relu-rbm, fuzzy-rbm, rbm], dataset: mnist-part, epochs: 10 }

  - model: rbm
    dataset: silhouettes
    epochs: 200
    options: { hidden: 500, k: 5, weight_cost: 0.1 }

  # Every rule on one model, whose likelihood is exact.
  - model: rbm
    dataset: mushrooms
    rule: [cd, pcd, fast-pcd, tempering, weighted-cd, ratio-matching, score-matching,
           wasserstein, variational, beam]
    epochs: 150
    options: { hidden: 23 }
  - model: rbm
    dataset: mushrooms
    rule: cd
    epochs: 300
    options: { hidden: 23, k: 25, learning_rate: 0.02, weight_cost: 0.001 }
  - { model: [bm, rbm, fuzzy-rbm], dataset: mushrooms-annealed, epochs: 100 }

  - { model: [gbrbm, ssrbm], dataset: patches, epochs: 10, options: { hidden: [32, 128] } }
  - { model: relu-rbm, dataset: patches, epochs: 10, options: { hidden: 32 } }
  - { model: [mcrbm, mpot], rule: [cd, pcd], dataset: patches, epochs: 10, options: { hidden: 32 } }
  - { model: [cov-rbm, pot], rule: [cd, pcd], dataset: patches, epochs: 10, options: { factors: 128 } }
  - { model: pot, dataset: patches, epochs: 10 }
  - { model: csscdbm, dataset: patches, epochs: 5 }
  - { model: [gbrbm, conv-rbm], rule: pcd, dataset: ecg, epochs: 20, options: { window: 32 } }
  - { model: [mcrbm, mpot, pot], dataset: ecg, epochs: 15, options: { window: 32 } }

evaluation: { splits: [validation, test] }
exhibits: [likelihoods, settling, likelihood-cost, filters, samples]
