# The settings of the paper's appendix (C.2) and, where it is silent, of its authors' code
# (docs/method.md), with the full grids. It needs GPUs (docs/cluster.md).
datasets: [adult, yelp, clickbait]
methods: [majority, reference, base, forest, senn, senn_original, rcn, selor, selor_additive,
          selor_counted, rule_list]
table_backbones: [dnn]
text_backbones: [bert, roberta]
seeds: [0, 1, 2, 3, 4]
sweep_seeds: 5
tf32: true
preload: false
resources: {mem_mb: 16000, training_minutes: 30, estimator_minutes: 90}

atoms: {alphabetic: true, count_repeats: true}
sampling: {rules: 10000, min_df: 200}
estimator:
  layers: 6
  heads: 8
  feedforward: 2048
  dropout: 0.1
  by_length: true
  min_steps: 0
  loss: distance
  head_layers: 3
  spread_head: true
  embeddings: raw
  training: {epochs: 10, batch_size: 16, learning_rate: 0.00001, decay: 0.95}
generator: {dropout: 0.1}
backbones:
  bert: &encoder {segments: false, atom_embeddings: pretrained, training: {group_by_length: false}}
  roberta: *encoder
explainers: {rows: 200}

experiments:
  estimator: {datasets: &all [adult, yelp, clickbait]}
  rules: {datasets: *all, values: [10, 100, 1000, 5000]}
  length: {datasets: *all}
  words: {datasets: [yelp, clickbait], values: [10, 100, 1000, 10000]}
  noise: {datasets: *all, values: [0.05, 0.1, 0.15, 0.2]}
  connectives: {datasets: [yelp]}
  stability: {datasets: [yelp]}
  clusters: {datasets: [yelp], count: 10}
  steering: {datasets: [yelp]}
  edits: {datasets: [yelp]}
  cost: {post_hoc_rows: 20}
  rationales: {words: [10, 100, 1000, 10000]}
  studies:
    datasets: [adult, yelp]
    rows: {table6: 500, table10: 50}
