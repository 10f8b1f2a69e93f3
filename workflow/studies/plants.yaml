title: The search behind fit, on 17 benchmarks of system identification

# Every model learns from the whole estimation record. The warm-ups are the benchmarks' own.
datasets:
  silverbox: { source: silverbox, <<: &usual { learn_from: estimation, warmup: 50 } }
  wiener-hammerstein: { source: wiener-hammerstein, <<: *usual }
  bouc-wen: { source: bouc-wen, <<: *usual, warmup: 300 } # it has none; this is dynoNet's
  tanks: { source: tanks, <<: *usual }
  coupled-drives-low: { source: coupled-drives-low, <<: *usual, warmup: 10 }
  coupled-drives-high: { source: coupled-drives-high, <<: *usual, warmup: 10 }
  emps: { source: emps, <<: *usual, warmup: 20 }
  battery: { source: battery, <<: *usual }
  tclab: { source: tclab, <<: *usual, warmup: 10 }
  armadillo: { source: armadillo, <<: *usual, warmup: 10 }
  actuator: { source: actuator, <<: *usual }
  ball-and-beam: { source: ball-and-beam, <<: *usual }
  drive: { source: drive, <<: *usual }
  gas-furnace: { source: gas-furnace, <<: *usual }
  cd-arm: { source: cd-arm, <<: *usual }
  glass-furnace: { source: glass-furnace, <<: *usual }
  steam-generator: { source: steam-generator, <<: *usual }

runs:
  - { model: fit }
  - { model: state-space, options: { input_delay: 0 } }
  - { model: arx, history: [2, 5, 10], options: { input_delay: 0 } }
  - model: arx
    history: 20
    options: { input_delay: 0 }
    dataset: # those whose warm-up is long enough
      [silverbox, wiener-hammerstein, bouc-wen, tanks, emps, battery, actuator, ball-and-beam, drive,
       gas-furnace, cd-arm, glass-furnace, steam-generator]

evaluation: { only: free-run }
exhibits:
  - kind: against-arx
    name: plants
    relative: &relative [cd-arm, glass-furnace, steam-generator]
    published:
      silverbox: "0.23 (second-hand)"
      wiener-hammerstein: "0.241; generic 3.97 (second-hand, Champneys and others 2024)"
      bouc-wen: "1.87e-05 (second-hand, Esfahani and others 2017); dynoNet 4.52e-05 (Forgione and Piga 2021)"
      tanks: "0.306; generic 0.396 (second-hand); grey box 0.18, without the warm-up rule (Forgione and Piga 2021)"
      coupled-drives-low: "generic 0.102 (second-hand, Champneys and others 2024)"
      coupled-drives-high: "0.074 (second-hand); generic 0.090 (second-hand, Champneys and others 2024)"
      emps: "1.8 (second-hand); generic 5.17 (second-hand, Champneys and others 2024); dynoNet 2.64 (Forgione and Piga 2021)"
    note: >-
      A second-hand score was not checked against the paper that first gave it, and "generic" is the
      best general-purpose model of a comparison. The linear model state-space has four states. On the
      coupled drives, every model learns from both records. Bouc-Wen and the steam generator are simulated. On EMPS, which is finely sampled
      and integrates, the single-precision weights of arx cost it accuracy: least squares in double
      precision reaches 7.76 mm.
  - { kind: runs-against-arx, name: free-runs, relative: *relative }
