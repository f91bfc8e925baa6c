preset: small
methods: [reference, base, selor, selor_additive, selor_counted]
text_backbones: [bag]
seeds: [0, 1, 2, 3, 4]
explainers:
  methods: [lime]
  rows: 1
experiments:
  estimator:
    datasets: [clickbait]
  cost: {post_hoc_rows: 2}
sweep_seeds: 1
datasets: [adult, yelp, clickbait]
record_exhibits: [table_rationales, table9, table_support, figure5, table_stability,
  table_cost]
