"""Figure 5: the estimator's score against the length of the rule."""

import pandas as pd

from workflow.lib.present.figures import panels, write_figure
from workflow.lib.present.results import OURS, Results, carrier, summarise
from workflow.lib.present.sweep_figures import draw_line, draw_not_run
from workflow.lib.runtime.job import Job, script

TITLE = "Figure 5: the consequent estimator, by rule length"
CAPTION = (
    "Macro-F1 of the estimated against the counted majority class of sampled rules that were held "
    "out; every single atom is trained on. NE-1 is pretrained on single atoms alone."
)
_STYLES = {"NE": "selor", "NE-1": "majority"}


@script
def main(job: Job) -> None:
    results = Results(job)
    if not results.runs:
        return draw_not_run(results, TITLE, carrier("estimator"))
    scores = pd.concat(
        results.frame("estimator_scores", each).assign(**results.record(each))
        for each in results.runs
    )
    keys = ["source", "dataset", "backbone", "data", "estimator", "atoms"]
    frame = summarise(scores.assign(percent=100 * scores["macro_f1"]), keys, "percent")
    others = scores.groupby(keys, as_index=False)[["scored_rules", "probability_error"]].mean()
    frame = frame.merge(others).assign(source=OURS, metric="macro_f1")
    groups = list(frame.groupby("dataset", sort=False))
    figure, all_axes = panels(len(groups), sharey=True)
    for axes, (dataset, group) in zip(all_axes, groups, strict=True):
        for name, line in group.groupby("estimator"):
            draw_line(axes, line["atoms"], line, str(name), _STYLES[str(name)])
        axes.set(
            title=results.name(str(dataset)), xlabel="Atoms in the rule", ylabel="Macro-F1 (%)"
        )
        axes.set_xticks(group["atoms"].unique())
        axes.legend()
    caption = f"{CAPTION} {results.grid()}"
    return write_figure(job.output, figure, frame, title=TITLE, caption=caption)
