# RoBERTa-base on Yelp, fine-tuned once and then held fixed, against a full LIME (docs/results.md).
preset: small
results_dir: results/yelp_roberta
datasets: [yelp]
text_backbones: [roberta_once]
methods: [reference, base, selor, selor_additive]
seeds: [0, 1, 2]
retrain: generator
backbones:
  roberta_once:
    fine_tune_first: {rows: 1600, training: {batch_size: 8}}
    learning_rows: 3000
    max_tokens: 96
    mixed_precision: false
    generator: {batch_size: 32}
    resources: {threads: 1, mem_mb: 8000}
explainers: {methods: [lime], rows: 1, lime: {text_samples: 1000}}
experiments:
  rationales: {shortest: 100}
record_exhibits: [table9, table14, table_support, table_stability, table_rationales]
