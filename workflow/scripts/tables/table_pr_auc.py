"""Every method's areas under curves."""

import pandas as pd

from workflow.lib.present.results import REPORTED, SCORES_NEED, Results, sentences, table_script
from workflow.lib.present.score_tables import beside, our_means, reported_table11, two_panels

TITLE = "Areas under curves"
CAPTION = (
    'Test scores in percent, ± the standard error over seeds. The paper\'s "AUC" is the trapezoid '
    "under a precision-recall curve of yes/no predictions. It is here for comparison only, since "
    "it rewards even a constant prediction."
)
METRICS = {
    "paper_pr_auc": 'The paper\'s "AUC"',
    "average_precision": "Average precision",
    "roc_auc": "ROC-AUC",
}


@table_script(TITLE, SCORES_NEED)
def main(results: Results) -> None:
    scores, frames = results.scores(), []
    shown: dict[str, pd.DataFrame] = {}
    for metric, heading in METRICS.items():
        frames.append(beside(our_means(scores, metric), reported_table11(metric), metric))
        shown |= two_panels(results, frames[-1], f"{heading}. ")
    frame = pd.concat(frames)
    reported = ((frame["source"] == REPORTED).any(), "The reported cells are those of Table 11.")
    results.write(sentences(CAPTION, reported), frame, shown)
