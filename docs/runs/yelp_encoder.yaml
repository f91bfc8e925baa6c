# A pretrained encoder, fine-tuned on every row of Yelp (docs/results.md).
preset: small
results_dir: results/yelp_encoder
datasets: [yelp]
text_backbones: [tiny_bert]
backbones:
  tiny_bert: {max_rows: null}
methods: [base, selor, selor_supported]
explainers: {methods: []}
