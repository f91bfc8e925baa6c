# SELOR as in five_seeds.yaml, but its estimator learns one length after another (docs/results.md).
preset: small
results_dir: results/clickbait_by_length
datasets: [clickbait]
text_backbones: [bag]
methods: [base, selor]
seeds: [0, 1, 2, 3, 4]
preload: true
explainers: {methods: []}
estimator: {by_length: true}
record_exhibits: [table9, figure5]
