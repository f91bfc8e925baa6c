# BERT-base on Clickbait's titles, fine-tuned by every method as in the paper (docs/results.md).
preset: paper
results_dir: results/clickbait_bert
datasets: [clickbait]
text_backbones: [bert]
methods: [reference, base, selor, selor_supported]
seeds: [0]
sweep_seeds: 1
explainers: {methods: []}
# Hardly any two words share 200 titles, so the paper's minimum would leave only single words.
sampling: {min_df: auto}
# Our small estimator, which learns all lengths together.
estimator:
  layers: 1
  heads: 4
  feedforward: 128
  dropout: 0
  by_length: false
  loss: squared
  head_layers: 2
  spread_head: false
  embeddings: learned
  training: {epochs: 3, batch_size: 128, learning_rate: 0.001, decay: 0.75}
# One epoch in place of ten, at a higher learning rate.
backbones:
  bert:
    max_tokens: 64
    training: {epochs: 1, learning_rate: 0.00003, group_by_length: true}
    generator: {learning_rate: 0.00005}
    resources: {threads: 1, mem_mb: 8000}
record_exhibits: [table9, table_support]
