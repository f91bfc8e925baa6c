"""Table 8: the sizes of the data sets."""

import pandas as pd

from workflow.lib.datasets.parts import PARTS
from workflow.lib.present.reported import reported
from workflow.lib.present.results import OURS, REPORTED, Results, table_script

TITLE = "Table 8: the data sets"
NEEDS = "a data set of classes in datasets"
CAPTION = "Rows in each split. The ratio is that of the labels, in their order, over all splits."


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    paper = reported("table8").set_index("dataset")
    records = []
    for run in results.runs:
        parts = {name: getattr(results.splits(run), name).labels for name in PARTS}
        counts = pd.concat(parts.values()).value_counts()
        labels = sorted(counts.index, key=lambda label: (label == results.positive(run), label))
        records.append(
            {
                "source": OURS,
                "dataset": run.dataset,
                **{name: len(part) for name, part in parts.items()},
                "labels": ", ".join(labels),
                "ratio": " : ".join(
                    f"{round(n / counts[labels[-1]], 1):g}" for n in counts[labels]
                ),
                "data": results.mark(run),
            }
        )
        if run.dataset in paper.index:
            row = paper.loc[run.dataset].to_dict()
            records.append(
                {
                    "source": REPORTED,
                    "dataset": run.dataset,
                    **{name: row[name] for name in PARTS},
                    "labels": f"{row['negative_label']}, {row['positive_label']}",
                    "ratio": f"{row['label_ratio']:g} : 1",
                }
            )
    frame = pd.DataFrame(records)
    shown = frame.assign(
        dataset=frame["dataset"].where(
            frame["source"] == REPORTED, frame["dataset"].map(results.name)
        ),
        **{name: frame[name].map("{:,}".format) for name in PARTS},
    )
    shown = shown[["dataset", "source", *PARTS, "labels", "ratio"]].rename(columns=str.capitalize)
    results.write(CAPTION, frame, shown)
