preset: small
datasets: [adult, yelp]
methods: [reference, base, forest, senn, senn_original, rcn, selor, selor_supported]
text_backbones: [bag]
seeds: [0, 1, 2, 3, 4]
sweep_seeds: 5
experiments:
  rules:
    values: [1000]
  length:
    values: [2, 3]
  words:
    values: [1000]
  noise:
    values: [0.2]
record_exhibits: [table_claims, table_rationales, table9, table_support, figure5,
  figure6, figure7, table_connectives, table_stability, figure_noise, table_cost]
