# The whole workflow, as small as it can be while every method still learns something.
max_rows: 400
seeds: [0]
max_length: 2
atoms: {words: 300}
sampling: {rules: 50}
estimator: {min_steps: 30, training: {epochs: 2}}
forest: {trees: 5, words: 300}
explainers:
  rows: 3
  lime: {text_samples: 100, table_samples: 100}
  anchor: {budget: 1000}
backbones:
  mlp: {hidden: 16, training: {epochs: 3, batch_size: 32, learning_rate: 0.01, min_batches: null}, generator: {epochs: 3}}
  bag: {hidden: 16, training: {epochs: 3, batch_size: 32, learning_rate: 0.01, min_batches: null}, generator: {epochs: 3}}
experiments:
  rules: {values: [10]}
  length: {values: [3]}
  words: {values: [100]}
  noise: {values: [0.2]}
  clusters: {count: 3}
  cost: {rows: 20, post_hoc_rows: 2}
  validity: {rows: 300, altered_rows: 3}
  rationales: {rows: {anchor: 4}, lengths: [], words: [100]}
  studies:
    raters: {table6: 2, table10: 2, table12: 2, table13: 2}
    rows: {table6: 5, table10: 3, table12: 3, table13: 3}
selor_additive: {min_steps: 30}
sweeps:
  concepts: {setting: senn.concepts, values: [3]}
