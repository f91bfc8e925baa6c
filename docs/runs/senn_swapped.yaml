# Each SENN with the other's penalty, to tell the size's effect from the penalty's (docs/results.md).
preset: paper
results_dir: results/senn_swapped
datasets: [adult]
seeds: [0, 1]
methods: [senn, senn_original]
senn: {penalty: probability}
senn_original: {penalty: logit}
