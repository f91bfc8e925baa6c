"""Table 11: SELOR beside a random forest."""

import pandas as pd

from workflow.lib.dag.methods import method_named
from workflow.lib.dag.paths import NO_BACKBONE
from workflow.lib.present.results import OURS, Results, table_script
from workflow.lib.present.score_tables import beside, our_means, reported_table11
from workflow.lib.present.tables import MISSING, with_error

TITLE = "Table 11: SELOR against a fully transparent model"
NEEDS = "forest or a SELOR in methods, and a data set of classes in datasets"
CAPTION = (
    'Test scores in percent, ± the standard error over seeds. The paper\'s "AUC" is the area under '
    "a precision-recall curve of yes/no predictions."
)
METRICS = {"macro_f1": "Macro-F1", "paper_pr_auc": 'The paper\'s "AUC"'}
_ROW = ["dataset", "source", "method", "backbone"]


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    scores = results.scores()
    frame = pd.concat(beside(our_means(scores, m), reported_table11(m), m) for m in METRICS)
    shown = [
        {
            "Data": results.name(str(dataset)) if source == OURS else dataset,
            "Source": source,
            "Method": method_named(str(method)).title,
            "Backbone": MISSING if backbone == NO_BACKBONE else backbone,
            **{
                METRICS[row["metric"]]: with_error(row["mean"], row["standard_error"])
                for row in group.to_dict("records")
            },
        }
        for (dataset, source, method, backbone), group in frame.groupby(_ROW, sort=False)
    ]
    results.write(CAPTION, frame, pd.DataFrame(shown))
