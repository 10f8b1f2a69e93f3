title: The review's static models and rules

datasets:
  mnist: { source: mnist, annealing_steps: 10000, annealing_chains: 40 }
  mnist-grey: { source: mnist-grey }
  mnist-part: { source: mnist, limit: 5000, annealing_steps: 1000, annealing_chains: 10 }
  grey-part: { source: mnist-grey, limit: 2000, annealing_steps: 100, annealing_chains: 10 }
  silhouettes: { source: silhouettes, annealing_steps: 10000, annealing_chains: 40 }
  mushrooms: { source: mushrooms, exact: true }
  mushrooms-annealed: { source: mushrooms, annealing_chains: 50 }
  patches: { source: patches, annealing_steps: 1000, annealing_chains: 40 }
  ecg: { source: ecg, every: 2, limit: 10000, annealing_steps: 3000, annealing_chains: 40 }

# On each data set, rivals get the same epochs and batches. A stack gets them for each layer.
# The costliest runs have one seed. `--config seeds=0,1,2` gives all as many.
runs:
  - { model: independent, dataset: [mnist, mnist-part, silhouettes, mushrooms, mushrooms-annealed] }
  - { model: gaussian, dataset: patches }
  - { model: gaussian, dataset: ecg, options: { window: 32 } }
  - { model: logistic, dataset: mnist-grey, options: { visible: binary } }

  - model: rbm
    dataset: mnist
    rule: pcd
    epochs: 20
    seed: &seeds [0, 1, 2]
    options: { hidden: 16, k: 5, learning_rate: 0.03, weight_cost: 0, centring: [true, false] }
  - { model: rbm, dataset: mnist, rule: pcd, epochs: 20, seed: *seeds, options: { hidden: 500 } }
  - model: dbn
    dataset: mnist
    rule: pcd
    epochs: 20
    options: { hidden: [[500, 784]], fine_tuning_epochs: [0, 10] }
  - { model: dbm, dataset: mnist, rule: pcd, epochs: 20, options: { hidden: [[500, 100]], k: 2 } }
  - { model: drbm, dataset: mnist-grey, epochs: 25, options: { hidden: 500, visible: binary } }
  - model: hdrbm
    dataset: mnist-grey
    epochs: 25
    options: { hidden: 500, visible: binary, generative_weight: 0.01 }
  - { model: [conv-rbm, conv-dbn, relu-rbm, fuzzy-rbm, rbm], dataset: mnist-part, epochs: 10 }

  # The contractive penalty, beside the same model without it and one without slabs.
  # It acts only in pretraining, and a longer main training undoes it.
  - model: csscdbm
    dataset: grey-part
    epochs: 1
    options: { contraction: [0, 30000], pretraining_epochs: 3, <<: &filters { hidden: 8, filter_size: [[3, 3]], whiten: false } }
  - { model: conv-rbm, dataset: grey-part, epochs: 4, options: { visible: gaussian, <<: *filters } }

  - model: rbm
    dataset: silhouettes
    rule: pcd
    epochs: 200
    options: { hidden: 500, k: 5, weight_cost: 0.1 }

  # Every rule on one model, whose likelihood is exact.
  - model: rbm
    dataset: mushrooms
    rule: [cd, pcd, jump-pcd, fast-pcd, tempering, weighted-cd, ratio-matching, score-matching,
           wasserstein, variational, beam]
    epochs: 150
    seed: *seeds
    options: { hidden: 23 }
  - { model: rbm, dataset: mushrooms, rule: cd, epochs: 150, seed: *seeds, options: { hidden: 23, k: 25 } }
  - { model: [bm, rbm, fuzzy-rbm], dataset: mushrooms-annealed, epochs: 100 }

  - { model: relu-rbm, dataset: patches, epochs: 10 }
  - model: [gbrbm, ssrbm, mcrbm, mpot]
    dataset: patches
    rule: [cd, pcd]
    epochs: 10
    options: { hidden: 128 }
  - { model: [cov-rbm, pot], dataset: patches, rule: [cd, pcd], epochs: 10, options: { factors: 128 } }
  - { model: csscdbm, dataset: patches, rule: [cd, pcd], epochs: 10, options: { hidden: 16 } }
  - { model: gbrbm, dataset: ecg, epochs: 30, seed: *seeds, options: { window: 32, whiten: [true, false] } }
  - model: [conv-rbm, ssrbm, cov-rbm, mcrbm, pot, mpot]
    dataset: ecg
    epochs: 30
    seed: *seeds
    options: { window: 32 }
  - { model: dbm, dataset: ecg, epochs: 30, seed: *seeds, options: { window: 32, k: 2 } }

evaluation: { splits: [validation, test] }
exhibits:
  - likelihoods
  - settling
  - likelihood-cost
  - filters
  - samples
  - kind: pivot
    name: contraction
    metric: noisy_probe_error_percent
    rows: model
    columns: contraction
    where: { dataset: grey-part }
