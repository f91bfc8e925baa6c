# Each job through sbatch, with the threads, memory, time and GPU of its rule (docs/cluster.md).
executor: slurm
jobs: 50             # queued or running at once
retries: 2           # the second attempt has twice the memory and time, the third three times
keep-going: true     # one failure leaves the other days of work running
slurm-requeue: true  # a pre-empted job goes back into the queue, and resumes from its checkpoint
latency-wait: 60     # a shared file system may show a job's outputs late
local-cores: 2       # for downloads, which stay on the login node

# Name your site's partition and account, if its defaults will not do:
# default-resources:
#   slurm_partition: gpu
#   slurm_account: my-project

# Without Slurm's accounting database, sacct knows no job and Snakemake waits for ever. Then set:
# slurm-status-command: squeue

# Rules that only read finished scores ask for less than the config's `resources`.
set-resources:
  collect_metrics: &light {mem_mb: 4000 * attempt, runtime: 20 * attempt}
  draw_figure: *light
  write_report: *light
