# Table 9 on one GPU in a weekend (docs/cluster.md). It has been priced, but not run.
preset: paper
device: cuda
text_backbones: [bert]
methods: [base, senn, rcn, selor]
seeds: [0, 1]
