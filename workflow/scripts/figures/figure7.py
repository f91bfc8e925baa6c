"""Figure 7: macro-F1 against the rule length and the number of atoms."""

from workflow.lib.present.results import Results
from workflow.lib.present.sweep_figures import Sweep, draw_sweeps
from workflow.lib.runtime.job import Job, script

TITLE = "Figure 7: SELOR, by rule length and by number of atoms"
CAPTION = "On text, the atoms are the most frequent words; the backbone reads all words."


@script
def main(job: Job) -> None:
    sweeps = [
        Sweep("length", "length", "Most atoms in a rule", flat="base"),
        Sweep("words", "words", "Atoms to choose from", logarithmic=True, flat="base"),
    ]
    draw_sweeps(Results(job), sweeps, TITLE, CAPTION)
