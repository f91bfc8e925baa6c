"""Macro-F1 against the share of flipped training labels."""

from workflow.lib.present.results import Results, carrier
from workflow.lib.present.sweep_figures import draw_sweeps
from workflow.lib.runtime.job import Job, script

TITLE = "Label noise"
CAPTION = "Every stage sees the flipped training labels; validation and test labels stay clean."


@script
def main(job: Job) -> None:
    labels = {"label_noise": "Share of training labels flipped"}
    draw_sweeps(Results(job), TITLE, CAPTION, carrier("noise"), labels)
