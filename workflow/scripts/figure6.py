from workflow.lib.job import Job, run
from workflow.lib.results import Results
from workflow.lib.sweep_figures import Sweep, draw_sweeps

TITLE = "Figure 6: SELOR, by the number of pretraining rules"
CAPTION = (
    "The estimator always sees every single atom, and up to this many rules of each longer length."
)


def main(job: Job) -> None:
    sweep = Sweep("runs", "rules", "Rules of each length", logarithmic=True)
    draw_sweeps(Results(job), [sweep], TITLE, CAPTION)


if __name__ == "__main__":
    run(main)
