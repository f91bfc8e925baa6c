# The settings of the paper's appendix (C.2) and, where it is silent, of its authors' code,
# with the full grids. It needs GPUs (docs/cluster.md). A comment marks each setting that comes from
# the code, and says what our default does instead.
datasets: [adult, yelp, clickbait]
methods: [majority, reference, base, forest, senn, senn_original, rcn, selor, selor_additive,
          selor_counted, rule_list]
table_backbones: [dnn]
text_backbones: [bert, roberta]
seeds: [0, 1, 2, 3, 4]
sweep_seeds: 5
tf32: true  # the default of their torch; ours is the full 32 bits
preload: false
resources: {mem_mb: 16000, training_minutes: 30, estimator_minutes: 90}

# Alphabetic words, ranked by their total count. We take any word, ranked by the rows that have it.
atoms: {alphabetic: true, count_repeats: true}
sampling: {rules: 10000, min_df: 200}
estimator:
  layers: 6
  heads: 8
  feedforward: 2048
  dropout: 0.1
  by_length: true    # one rule length after another; we learn all together
  min_steps: 0
  loss: distance     # each rule's Euclidean distance from its target; ours is the mean squared error
  head_layers: 3     # linear layers in each head; we have two
  # A third head learns the spread of the covered rows' labels. No prediction reads it, but its loss
  # trains the shared encoder. We have none.
  spread_head: true
  # The atoms' mean embeddings stay fixed. They lie close together, so we centre, scale and train them.
  embeddings: raw
  training: {epochs: 10, batch_size: 16, learning_rate: 0.00001, decay: 0.95}
generator: {dropout: 0.1}  # on the GRU's state before the scores; we have none
backbones:
  # The encoder gets no segment ids, where we mark the tokens of the first text column. The atoms'
  # means are taken before it is fine-tuned, where we use the trained base, as the authors do on
  # tables. Batches are a plain shuffle, where we put texts of similar length together.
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
