# Snakemake reads this by itself. `code` is no trigger: it would rerun a job whose script was
# merely touched, while each rule's `code` param follows real changes, also in what it imports.
rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
