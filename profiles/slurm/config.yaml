executor: slurm
jobs: 50
retries: 2
