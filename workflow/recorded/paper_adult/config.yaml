preset: paper
datasets: [adult]
methods: [base, senn, senn_original, rcn, selor]
seeds: [0, 1, 2, 3, 4]
sweep_seeds: 5
record_exhibits: [table9]
