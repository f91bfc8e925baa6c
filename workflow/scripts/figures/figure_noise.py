"""Macro-F1 against the share of flipped training labels."""

from workflow.lib.present.results import Results
from workflow.lib.present.sweep_figures import Sweep, draw_sweeps
from workflow.lib.runtime.job import Job, script

TITLE = "Label noise"
CAPTION = "Every stage sees the flipped training labels; validation and test labels stay clean."


@script
def main(job: Job) -> None:
    sweep = Sweep("runs", "noise", "Share of training labels flipped")
    draw_sweeps(Results(job), [sweep], TITLE, CAPTION)
