preset: paper
datasets: [clickbait]
methods: [reference, base, selor, selor_supported]
text_backbones: [bert]
seeds: [0]
sweep_seeds: 1
sampling: {min_df: auto}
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
explainers:
  methods: []
backbones:
  bert:
    max_tokens: 64
    training: {epochs: 1, learning_rate: 3.0e-05, group_by_length: true}
    resources: {threads: 1, mem_mb: 8000}
    generator: {learning_rate: 5.0e-05}
record_exhibits: [table9, table_support]
