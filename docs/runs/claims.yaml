# The paper's claims, with its baselines and sweeps, on Adult and Yelp (docs/results.md).
preset: small
datasets: [adult, yelp]
text_backbones: [bag]
methods: [reference, base, forest, senn, senn_original, rcn, selor, selor_supported]
seeds: [0, 1, 2, 3, 4]
sweep_seeds: 5
preload: true
# Only the points that a claim is about.
experiments:
  rules: {values: [1000]}
  length: {values: [2, 3]}
  words: {values: [1000]}
  noise: {values: [0.2]}
