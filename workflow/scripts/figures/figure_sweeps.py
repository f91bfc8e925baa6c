"""Macro-F1 at each value of the config's sweeps."""

from workflow.lib.present.results import Results
from workflow.lib.present.sweep_figures import draw_sweeps
from workflow.lib.present.sweeps import NEEDS
from workflow.lib.runtime.job import Job, script

CAPTION = "Each panel changes one setting, and keeps the main run's others."


@script
def main(job: Job) -> None:
    draw_sweeps(Results(job), "Sweeps, as a figure", CAPTION, NEEDS, {})
