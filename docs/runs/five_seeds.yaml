# The paper's method beside its repairs, with five seeds and small backbones (docs/results.md).
preset: small
text_backbones: [bag]
methods: [reference, base, selor, selor_additive, selor_counted]
seeds: [0, 1, 2, 3, 4]
preload: true
explainers: {methods: [lime], rows: 1}
experiments:
  estimator: {datasets: [clickbait]}
  cost: {post_hoc_rows: 2}
record_exhibits: [table9, table_support, table_stability, table_rationales, table_cost, figure5]
