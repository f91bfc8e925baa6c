# Two pretrained encoders, fine-tuned on every row of Yelp (docs/results.md).
preset: small
results_dir: results/yelp_encoder
datasets: [yelp]
text_backbones: [tiny_bert, tuned_minilm]
backbones:
  tiny_bert: {max_rows: null}
  tuned_minilm:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    max_tokens: 128
    training: {epochs: 1, batch_size: 32, learning_rate: 0.0001, decay: 0.5}
    generator: {epochs: 2}
methods: [base, selor, selor_supported]
explainers: {methods: []}
