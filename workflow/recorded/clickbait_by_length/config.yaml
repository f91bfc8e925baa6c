preset: small
datasets: [clickbait]
methods: [base, selor]
text_backbones: [bag]
seeds: [0, 1, 2, 3, 4]
estimator: {by_length: true}
explainers:
  methods: []
sweep_seeds: 1
record_exhibits: [table9, figure5]
