"""Every method's areas under curves."""

import pandas as pd

from workflow.lib.present.results import Results
from workflow.lib.present.score_tables import beside, our_means, reported_table11, two_panels
from workflow.lib.runtime.job import Job, run

TITLE = "Areas under curves"
CAPTION = (
    'Test scores in percent, ± the standard error over seeds. The paper\'s "AUC" is the trapezoid '
    "under a precision-recall curve of yes/no predictions. It is here for comparison only: see "
    "what it gives the majority class. The reported cells are those of Table 11."
)
METRICS = {
    "paper_pr_auc": 'The paper\'s "AUC"',
    "average_precision": "Average precision",
    "roc_auc": "ROC-AUC",
}


def main(job: Job) -> None:
    results = Results(job)
    if not results.runs:
        return results.write_not_run(TITLE)
    scores, parts = results.scores(), []
    shown: dict[str, pd.DataFrame] = {}
    for metric, heading in METRICS.items():
        parts.append(beside(our_means(scores, metric), reported_table11(metric), metric))
        shown |= two_panels(results, parts[-1], f"{heading}. ")
    return results.write(TITLE, CAPTION, pd.concat(parts), shown)


if __name__ == "__main__":
    run(main)
