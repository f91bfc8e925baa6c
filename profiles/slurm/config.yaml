# Each job through sbatch, with the threads, memory, time and GPU of its rule (docs/cluster.md).
executor: slurm
jobs: 50             # queued or running at once
retries: 2           # the second attempt has twice the memory and time, the third three times
keep-going: true     # one failure leaves the other days of work running
slurm-requeue: true  # a pre-empted job goes back into the queue, and resumes from its checkpoint
latency-wait: 60     # a shared file system may show a job's outputs late
# Snakemake's usual rate, over a minute. Over a second, its timers would keep a core busy.
max-jobs-per-timespan: 6000/1m
local-cores: 2       # for downloads, which stay on the login node

# Name your site's account, if its default will not do. Partitions are in the config.
# default-resources:
#   slurm_account: my-project

# Without Slurm's accounting database, sacct knows no job and Snakemake waits for ever. Then set:
# slurm-status-command: squeue
