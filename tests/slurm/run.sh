#!/usr/bin/env bash
# Run the tiny workflow through a real one-node Slurm with dummy GPUs, and compare it with a local
# run. Arguments go to Snakemake. It needs root, and Debian's slurm-wlm, munge and iproute2.
# It takes about half an hour; ARGS="metrics table_cost --config datasets=adult" shortens it.
# Slurm gets its own network, mounts, host name and process numbers, so it ends with this script.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
bin=${BIN:-$root/.venv/bin}

if [[ $$ != 1 ]]; then
  for program in slurmctld slurmd sbatch munged ip unshare; do
    command -v $program >/dev/null || {
      echo "$program is missing: apt-get install slurm-wlm munge iproute2" >&2
      exit 1
    }
  done
  [[ $EUID == 0 ]] || { echo "Slurm's daemons need root." >&2; exit 1; }
  exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi

work=$(mktemp -d -t selor-slurm-XXXXXX)
trap 'echo "Failed. Logs and results are in $work" >&2' EXIT
cd "$work"

start_slurm() {
  hostname localhost
  ip link set lo up
  ip address add 127.0.0.2/8 dev lo # Slurm resolves no name on a host with 127.0.0.1 alone
  # Job steps read Slurm's default folder, whatever SLURM_CONF says.
  for folder in /etc/slurm /run; do mount -t tmpfs -o mode=755 none $folder; done
  mkdir /run/munge /run/slurm
  mknod /run/slurm/gpu0 c 1 3
  mknod /run/slurm/gpu1 c 1 5
  echo "Name=gpu File=/run/slurm/gpu[0-1]" >/etc/slurm/gres.conf
  echo "CgroupPlugin=cgroup/v1" >/etc/slurm/cgroup.conf
  cp "$root/tests/slurm/slurm.conf" /etc/slurm/
  (umask 077 && head -c 1024 /dev/urandom >/run/munge/key)
  munged --foreground --key-file /run/munge/key --seed-file /run/munge/seed &>munged.log &
  wait_for test -S /run/munge/munge.socket.2
  slurmctld -D &>slurmctld.log &
  slurmd -D &>slurmd.log &
  wait_for sh -c 'sinfo --noheader --format %T | grep -qx idle'
}

wait_for() {
  for _ in {1..60}; do
    "$@" &>/dev/null && return
    sleep 1
  done
  return 1
}

snakemake() {
  mkdir "$1"
  (cd "$1" && "$bin/snakemake" "${@:2}" --snakefile "$root/Snakefile" \
    --configfile "$root/tests/workflow/tiny.yaml") &>"$1.log" || { tail -n 40 "$1.log"; return 1; }
}

start_slurm

# An sbatch that notes its arguments, and one training job that dies on its first attempt.
mkdir bin faults
cat >bin/sbatch <<SH
#!/bin/sh
echo "\$*" >>"$work/sbatch.log"
exec $(command -v sbatch) "\$@"
SH
chmod +x bin/sbatch
echo "kill job" >faults/train_base

echo "Running through Slurm, in $work"
PATH=$work/bin:$PATH FAULTS=$work/faults PYTHONPATH=$root/tests/workflow/faults \
  snakemake cluster "$@" --profile "$root/profiles/slurm" --resources gpu=1 \
  --slurm-status-command squeue --slurm-init-seconds-before-status-checks 2 \
  --seconds-between-status-checks 2
echo "Running locally"
snakemake local "$@" --cores 2

"$bin/python" -m pytest -q -p no:cacheprovider "$root/tests/slurm/checks.py"
trap - EXIT
rm -r "$work"
