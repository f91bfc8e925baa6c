preset: paper
datasets: [yelp]
methods: [reference, base, selor, selor_supported]
text_backbones: [bert_once]
seeds: [0, 1, 2]
retrain: generator
sampling: {min_df: 100}
explainers:
  methods: []
backbones:
  bert_once:
    learning_rows: 8000
    generator: {batch_size: 32}
    resources: {threads: 1, mem_mb: 8000}
sweep_seeds: 3
record_exhibits: [table9, table_support, table_stability, table14]
