"""The resources that jobs request. None is a param, so changing one reruns no job.

Only this module and hooks.py use Snakemake's `workflow` object, which is not a public interface.
"""

import os
import shlex
import sys
from functools import cache
from typing import Any

from selor.backbones.gpus import visible_gpus
from selor.errors import InputError
from workflow.lib.dag.config import Config

_MIN_MINUTES = 20
_NO_LIMIT = 100  # jobs a second, which is Snakemake's default and which no local run reaches
_DAY = 24 * 60


local_gpus = cache(visible_gpus)


class Machine:
    def __init__(self, config: Config, workflow: Any) -> None:
        self.config = config
        self.workflow = workflow
        # Local jobs compete for GPUs. On a cluster, the scheduler assigns them.
        workflow.resource_scopes.setdefault("gpu", "local")
        os.environ["SELOR_SNAKEMAKE_PID"] = str(os.getpid())  # so that jobs can end with it
        os.environ["SELOR_ON_CLUSTER"] = (
            "" if self.local and "SLURM_JOB_ID" not in os.environ else "1"
        )

    @property
    def local(self) -> bool:
        """Whether jobs run on this machine.

        The executor is unknown while the Snakefile is read, and in a dry run. Every remote executor
        needs `--jobs`, though, which Snakemake otherwise treats as a synonym of `--cores`.
        """
        workflow = self.workflow
        if not workflow.is_main_process:
            return False
        is_known = workflow.executor_plugin is not None and not workflow.dryrun
        return workflow.local_exec if is_known else workflow.resource_settings.nodes is None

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

    def lift_rate_limit(self) -> None:
        """Remove the job rate limiter, whose timers would delay Snakemake's exit."""
        rate = self.workflow.scheduling_settings.max_jobs_per_timespan
        if self.local and rate and rate.max_jobs >= _NO_LIMIT * rate.timespan:
            self.workflow.scheduler.job_rate_limiter = None

    def require_plain_path(self) -> None:
        """Refuse a Python path that needs quotes, which a cluster's job scripts would lack."""
        workflow = self.workflow
        submits = workflow.is_main_process and workflow.executor_plugin and not workflow.dryrun
        if submits and not workflow.local_exec and shlex.quote(sys.executable) != sys.executable:
            raise InputError(
                f"A cluster's jobs cannot start {sys.executable!r}, as its path has a space or a "
                f"special character. Link to the environment (ln -s {shlex.quote(sys.prefix)} "
                "~/selor-env), and start with ~/selor-env/bin/python -m selor reproduce."
            )

    def all_cores(self, _: Any = None) -> int:
        cores = self.workflow.global_resources.get("_cores")
        return (cores and cores.value) or 1

    def gpu(self, _: Any = None) -> int:
        """A cluster's GPUs cannot be seen from its login node, so `auto` asks for them."""
        device = self.config["device"]
        return int(device == "cuda" or (device == "auto" and (not self.local or local_gpus() > 0)))

    @property
    def forks(self) -> bool:
        """Whether jobs are forked from the server. Only small jobs on the CPU gain by it."""
        preload = self.config["preload"]
        return self.local and (not (self.gpu() and local_gpus()) if preload == "auto" else preload)

    def _backbone(self, w: Any) -> dict[str, Any]:
        return self.config["backbones"].get(w.get("backbone"), {})

    def _resources(self, w: Any) -> dict[str, Any]:
        return self.config["resources"] | self._backbone(w).get("resources", {})

    def threads(self, w: Any) -> int:
        return self._resources(w)["threads"]

    def threads_alone(self, w: Any) -> int:
        """Claim all local cores, so that the job runs alone. A cluster reserves the node."""
        return self.all_cores() if self.local else self.threads(w)

    def _minutes(self, w: Any, trainings: float, pretrainings: float, attempt: int) -> int:
        limits = self._resources(w)
        minutes = limits["runtime"]
        if minutes == "auto":
            work = trainings * limits["training_minutes"]
            work += pretrainings * limits["estimator_minutes"]
            minutes = min(_DAY, max(_MIN_MINUTES, round(work)))
        return min(minutes * attempt, self.config["max_runtime"] or max(_DAY, minutes))

    def needs(
        self, trainings: float = 0, pretrainings: float = 0, gpu: bool | str = False
    ) -> dict[str, Any]:
        """Return a rule's resources. Memory and time grow with each attempt.

        Its work is counted in trainings of the base model and pretrainings of the estimator. `gpu`
        is True if the rule can use a GPU, "custom" if the entry of its custom method decides, or
        the key of a backbone that does.
        """

        def gpus(w: Any) -> int:
            if gpu == "custom":
                return self.gpu() if self.config["custom_methods"][w["method"]].get("gpu") else 0
            return self.gpu() if gpu is True or self._backbone(w).get(str(gpu)) else 0

        def memory(w: Any, attempt: int) -> int:
            self.require_plain_path()  # `onstart` does not run in a workflow that is a module
            return self._resources(w)["mem_mb"] * attempt

        def partition(w: Any, input: Any, attempt: int, threads: int) -> str | None:
            """Where the config names none, the one in `--default-resources` stays in force."""
            named = self.config["partitions"]["gpu" if gpus(w) else "cpu"]
            usual = self.workflow.resource_settings._parsed_default_resources.get("slurm_partition")
            if named or usual is None:
                return named
            job = {"input": input, "attempt": attempt, "threads": threads}
            return usual.evaluate(w, **job, rulename="", async_run=self.workflow.async_run).value

        needs: dict[str, Any] = {
            "mem_mb": memory,
            "runtime": lambda w, attempt: self._minutes(w, trainings, pretrainings, attempt),
        }
        if gpu:
            needs["gpu"] = gpus
        if any(self.config["partitions"].values()):
            needs["slurm_partition"] = partition
        return needs
