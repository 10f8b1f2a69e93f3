title: A plugin's rule and model beside the built-in ones

datasets:
  patterns: { source: patterns, limit: 10, annealing_steps: 50, annealing_chains: 10 }
  well: { source: double-well, limit: 500, horizon: 10 }

runs:
  - { model: rbm, dataset: patterns, rule: [cd, averaged-cd], epochs: 40, options: { hidden: 8, k: 3 } }
  - { model: [first-order, persistence], dataset: well }

exhibits: [summary]
