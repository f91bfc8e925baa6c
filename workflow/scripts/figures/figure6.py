"""Figure 6: macro-F1 against the number of pretraining rules."""

from workflow.lib.present.results import Results, carrier
from workflow.lib.present.sweep_figures import draw_sweeps
from workflow.lib.runtime.job import Job, script

TITLE = "Figure 6: SELOR, by the number of pretraining rules"
CAPTION = (
    "The estimator always sees every single atom, and up to this many rules of each longer length."
)


@script
def main(job: Job) -> None:
    labels = {"sampling.rules": "Rules of each length"}
    draw_sweeps(Results(job), TITLE, CAPTION, carrier("rules"), labels)
