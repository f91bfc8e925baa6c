"""Find NVIDIA's GPUs without torch, which may be slow to import or unable to use them."""

import os
import subprocess


def visible_gpus(count_broken: bool = False) -> int:
    """Count the GPUs that this process may use.

    With a driver that does not match its library, nvidia-smi lists none, but there is one at least.
    """
    try:
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return 0
    installed = sum(line.startswith("GPU ") for line in listed.stdout.splitlines())
    installed = installed or int(count_broken and "version mismatch" in listed.stdout)
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return installed
    return min(installed, sum(name.strip() not in ("", "-1") for name in visible.split(",")))
