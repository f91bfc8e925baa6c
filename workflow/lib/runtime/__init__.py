"""How a job runs: its log, checkpoints, threads and GPU."""
