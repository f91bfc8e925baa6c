preset: paper
datasets: [yelp]
methods: [reference, base, selor, selor_supported, selor_counted]
text_backbones: [bert_once]
seeds: [0, 1, 2]
retrain: generator
sampling: {min_df: 100}
counted: {rows: 100}
explainers:
  methods: [lime]
  rows: 1
  lime: {text_samples: 250}
backbones:
  bert_once:
    learning_rows: 8000
    generator: {batch_size: 32}
    resources: {threads: 1, mem_mb: 8000}
experiments:
  rationales:
    rows: {lime: 90, selor_counted: 120}
sweep_seeds: 3
record_exhibits: [table_rationales, table9, table_support, table_stability, table14]
