# BERT-base on Yelp, fine-tuned once and then held fixed, with the authors' estimator (docs/results.md).
preset: paper
results_dir: results/yelp_bert
datasets: [yelp]
text_backbones: [bert_once]
methods: [reference, base, selor, selor_supported]
seeds: [0, 1, 2]
retrain: generator
# The paper's 200 is for twice as many training rows.
sampling: {min_df: 100}
backbones:
  bert_once:
    learning_rows: 8000
    generator: {batch_size: 32}
    resources: {threads: 1, mem_mb: 8000}
explainers: {methods: []}
record_exhibits: [table9, table14, table_support, table_stability]
