"""Figure 7: macro-F1 against the rule length and the number of atoms."""

from workflow.lib.present.results import Results, carrier
from workflow.lib.present.sweep_figures import draw_sweeps
from workflow.lib.runtime.job import Job, script

TITLE = "Figure 7: SELOR, by rule length and by number of atoms"
CAPTION = "On text, the atoms are the most frequent words; the backbone reads all words."


@script
def main(job: Job) -> None:
    labels = {"max_length": "Most atoms in a rule", "atoms.words": "Atoms to choose from"}
    draw_sweeps(
        Results(job), TITLE, CAPTION, f"a SELOR in methods, and {carrier('length')}", labels
    )
