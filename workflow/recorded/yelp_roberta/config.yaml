preset: small
datasets: [yelp]
methods: [reference, base, selor, selor_additive]
text_backbones: [roberta_once]
seeds: [0, 1, 2]
retrain: generator
explainers:
  methods: [lime]
  rows: 1
  lime: {text_samples: 1000}
backbones:
  roberta_once:
    fine_tune_first:
      rows: 1600
      training: {batch_size: 8}
    learning_rows: 3000
    max_tokens: 96
    mixed_precision: false
    generator: {batch_size: 32}
    resources: {threads: 1, mem_mb: 8000}
experiments:
  rationales: {shortest: 100}
sweep_seeds: 1
record_exhibits: [table_rationales, table9, table_support, table_stability, table14]
