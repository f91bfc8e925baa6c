# Snakemake reads this by itself. `code` is no trigger: it would rerun a job whose script was
# merely touched, while each rule's `code` param follows real changes, also in what it imports.
rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
# Snakemake's usual rate, over a minute. Each finished job makes its scheduler wake once more in
# every such span, so that with the default of a second it soon keeps a core busy.
max-jobs-per-timespan: 6000/1m
