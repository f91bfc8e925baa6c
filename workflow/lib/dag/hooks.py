"""What the workflow changes in Snakemake's run: its defaults, its check of results, its console.

A profile beside the Snakefile would override a site's own, so the defaults are set here instead.
"""

import atexit
import os
import sys
from pathlib import Path

from snakemake.logging import logger
from snakemake.settings.enums import RerunTrigger

from selor.cli.reproduce import ESTIMATING
from workflow.lib.dag.machine import Machine
from workflow.lib.dag.origins import was_made_otherwise
from workflow.lib.dag.plan import Plan
from workflow.lib.runtime.progress import Progress

_NAMED_FILES = 4


class Hooks:
    def __init__(self, machine: Machine, plan: Plan) -> None:
        self.machine, self.workflow, self.plan = machine, machine.workflow, plan
        self.progress = Progress(self._results)

    def install(self) -> None:
        """Act before and after Snakemake plans the jobs."""
        build_dag = self.workflow._build_dag

        def build_and_check() -> None:
            self._set_defaults()
            build_dag()
            self._after_planning()

        if self.workflow.is_main_process:
            self.workflow._build_dag = build_and_check

    def _set_defaults(self) -> None:
        settings = self.workflow.dag_settings
        # `code` would rerun a job whose script was merely touched. Each rule's `code` param
        # follows real changes instead, also in what the script imports.
        if settings.rerun_triggers == RerunTrigger.all():
            settings.rerun_triggers = RerunTrigger.all() - {RerunTrigger.CODE}
        settings.force_incomplete = True  # every job writes atomically, and may just run again

    def _after_planning(self) -> None:
        workflow, dag = self.workflow, self.workflow.dag
        if workflow.executor_plugin is None or workflow.touch:
            return
        # Snakemake takes a file that it has no record of, such as a copied one, to be current.
        work = self.plan.results + os.sep
        stale = [
            file
            for job in dag.jobs
            if job.log and job.log[0].startswith(work) and job.output and not dag.needrun(job)
            if all(map(os.path.exists, job.output)) and not workflow.persistence.has_metadata(job)
            if was_made_otherwise(job)
            for file in job.output
        ]
        if stale:
            dag.forcefiles.update(stale)
            workflow.async_run(dag.update_needrun())
        consoles = [h for h in logger.handlers if h.name == "DefaultStreamHandler"]
        output = workflow.output_settings
        if os.environ.get(ESTIMATING):
            from workflow.lib.costs.estimate import print_estimate

            print_estimate(self.plan, list(dag.jobs), set(dag.needrun_jobs()), self.machine.forks)
            sys.exit()
        elif consoles and not (workflow.dryrun or output.verbose or output.quiet):
            consoles[0].addFilter(self.progress.passes)  # a logger plugin leaves no such console
            logger.addHandler(self.progress)
            atexit.register(self.progress.finish)

    def start_progress(self) -> None:
        if self.progress in logger.handlers:
            self.progress.start(len(self.workflow.dag))

    def _results(self) -> str:
        """Return the line that says where the targets' files are."""
        jobs = self.workflow.dag.targetjobs
        files = [
            str(file)
            for job in jobs
            for file in job.output or job.input
            if job.rule.name != "record"
        ]
        if (report := f"{self.plan.results}/report.html") in files:
            return f"The report is {Path(report)}"
        pages = {Path(file).with_suffix("") for file in files if file.endswith((".md", ".png"))}
        shown = [
            file
            for file in files
            if file.endswith((".md", ".png")) or Path(file).with_suffix("") not in pages
        ]
        more = ", and more" * (len(shown) > _NAMED_FILES)
        return f"The results are in {', '.join(shown[:_NAMED_FILES])}{more}" if shown else ""
