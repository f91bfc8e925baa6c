import pandas as pd

from workflow.lib.job import Job, run
from workflow.lib.results import Results
from workflow.lib.score_tables import beside, by_method, our_means, reported_table11

TITLE = "Table 11: SELOR against a fully transparent model"
CAPTION = (
    'Test scores in percent, ± the standard error over seeds. The paper\'s "AUC" is the area under '
    "a precision-recall curve of yes/no predictions."
)
METRICS = {"macro_f1": "Macro-F1", "paper_pr_auc": 'The paper\'s "AUC"'}


def main(job: Job) -> None:
    results = Results(job)
    if not results.runs:
        return results.write_not_run(TITLE)
    scores = results.scores()
    parts = {
        heading: beside(our_means(scores, metric), reported_table11(metric), metric)
        for metric, heading in METRICS.items()
    }
    shown = {heading: by_method(results, part) for heading, part in parts.items()}
    return results.write(TITLE, CAPTION, pd.concat(parts.values()), shown)


if __name__ == "__main__":
    run(main)
