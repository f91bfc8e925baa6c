"""What jobs ask of the machine or the cluster. None of it is a param, so none reruns a job."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from selor.io.files import atomic_file
from workflow.lib.dag.config import Config


@cache
def local_gpus() -> int:
    """The NVIDIA GPUs that this process may use, found without importing torch."""
    if not (program := shutil.which("nvidia-smi")):
        return 0
    listed = subprocess.run([program, "--list-gpus"], capture_output=True, text=True, check=False)
    found = sum(line.startswith("GPU ") for line in listed.stdout.splitlines())
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return found
    return min(found, sum(name.strip() not in ("", "-1") for name in visible.split(",")))


def _plain_path_to_python() -> str:
    """Snakemake starts jobs with Python's path unquoted, so one with spaces needs a stand-in."""
    if (quoted := shlex.quote(sys.executable)) == sys.executable:
        return sys.executable
    with atomic_file(stand_in := ".snakemake/python") as script:
        script.write_text(f'#!/bin/sh\nexec {quoted} "$@"\n', encoding="utf-8")
        script.chmod(0o755)
    return stand_in


class Machine:
    def __init__(self, config: Config, workflow: Any) -> None:
        self.config = config
        self.workflow = workflow
        # Here a job takes a GPU from the others. On a cluster that is the scheduler's business.
        workflow.resource_scopes.setdefault("gpu", "local")
        os.environ["SELOR_SNAKEMAKE_PID"] = str(os.getpid())  # so that jobs can end with it
        sys.executable = _plain_path_to_python()

    @property
    def local(self) -> bool:
        """Whether jobs run on this machine.

        The executor is not known while the Snakefile is read, nor in a dry run. Every remote one
        needs `--jobs`, though, which Snakemake otherwise takes as another word for `--cores`.
        """
        workflow = self.workflow
        if not workflow.is_main_process:
            return False
        known = workflow.executor_plugin is not None and not workflow.dryrun
        return workflow.local_exec if known else workflow.resource_settings.nodes is None

    def cap_resources(self) -> None:
        """Never run more jobs at once than this machine has cores or GPUs for."""
        from snakemake.utils import available_cpu_count

        if not self.local:
            return
        if (asked := self.workflow.resource_settings.cores) and asked > available_cpu_count():
            self.workflow.register_resource("_cores", available_cpu_count())
        if not local_gpus():
            if self.config["device"] == "cuda":  # its jobs will use the CPU, and need not queue
                self.workflow.register_resource("gpu", self.all_cores())
        elif "gpu" not in self.workflow.global_resources:
            self.workflow.register_resource("gpu", local_gpus())

    def all_cores(self, _: Any = None) -> int:
        cores = self.workflow.global_resources.get("_cores")
        return (cores and cores.value) or 1

    def gpu(self, _: Any = None) -> int:
        """A cluster's GPUs cannot be seen from its login node, so `auto` asks for them."""
        device = self.config["device"]
        return int(device == "cuda" or (device == "auto" and (not self.local or local_gpus() > 0)))

    def gpu_if_frozen(self, w: Any) -> int:
        return self.gpu() if self.config["backbones"][w.backbone].get("frozen") else 0

    def _needs(self, w: Any) -> dict[str, int]:
        backbone = self.config["backbones"].get(w.get("backbone"), {})
        return self.config["resources"] | backbone.get("resources", {})

    def threads(self, w: Any) -> int:
        return self._needs(w)["threads"]

    def threads_alone(self, w: Any) -> int:
        """All cores here, so that no job runs beside; a cluster gives the node instead."""
        return self.all_cores() if self.local else self.threads(w)

    def growing(self, resource: str) -> Callable[[Any, int], int]:
        """Memory or time, more of it with each attempt."""
        return lambda wildcards, attempt: self._needs(wildcards)[resource] * attempt
