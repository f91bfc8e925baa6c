"""SELOR's macro-F1 under each logical connective."""

import pandas as pd

from workflow.lib.dag.plan import connective_of
from workflow.lib.present.reported import reported
from workflow.lib.present.results import OURS, REPORTED, Results, carrier, summarise, table_script
from workflow.lib.present.tables import with_error

TITLE = "Logical connectives"
NEEDS = carrier("connectives")
CAPTION = (
    "SELOR's test macro-F1 in percent (C.5.3). An OR rule covers the rows that have any of its "
    "atoms, and an ORDERED AND rule those that have its words in that order. NOT is AND with half "
    "as many words, each also negated."
)
NAMES = {"and": "AND", "or": "OR", "not": "NOT", "ordered_and": "ORDERED AND"}


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    scores = results.scores()
    scores = scores.assign(
        connective=[connective_of(run) for run in results.runs], percent=100 * scores["macro_f1"]
    )
    ours = summarise(scores, ["dataset", "backbone", "data", "connective"], "percent")
    paper = reported("connectives").rename(columns={"macro_f1": "mean"})
    frame = pd.concat([ours.assign(source=OURS), paper.assign(source=REPORTED)])
    columns = ["source", "dataset", "backbone", "connective", "mean", "standard_error", "seeds"]
    shown = [
        {
            "Data": results.name(str(dataset)) if source == OURS else dataset,
            "Backbone": backbone,
            "Source": source,
            **{
                NAMES[row["connective"]]: with_error(row["mean"], row["standard_error"])
                for row in group.to_dict("records")
            },
        }
        for (source, dataset, backbone), group in frame.groupby(columns[:3], sort=False)
    ]
    results.write(CAPTION, frame[[*columns, "data"]], pd.DataFrame(shown))
