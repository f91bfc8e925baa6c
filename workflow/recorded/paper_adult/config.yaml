preset: paper
datasets: [adult]
methods: [base, senn, senn_original, rcn]
sweep_seeds: 5
seeds: [0, 1, 2, 3, 4]
record_exhibits: [table9]
