"""Our macro-F1 beside the paper's, for each data set that both have."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from workflow.lib.dag.methods import titles
from workflow.lib.dag.paths import NO_BACKBONE
from workflow.lib.present.figures import panels, write_figure
from workflow.lib.present.reported import reported
from workflow.lib.present.results import OURS, Results
from workflow.lib.present.score_tables import beside, our_means, with_original_senn
from workflow.lib.present.sweep_figures import draw_not_run
from workflow.lib.runtime.job import Job, script

TITLE = "Our scores against the reported ones"
CAPTION = (
    "Test macro-F1 of Table 9, with standard errors over seeds. Hollow marks are the paper's. "
    "Scores can be compared only where the data and the backbone are the same."
)
_MARKERS = "osD^v<>"


def _draw(axes: Axes, frame: pd.DataFrame) -> None:
    names = titles(frame["method"])
    series = list(frame.groupby(["source", "backbone"], sort=False))
    shifts = np.linspace(-0.3, 0.3, len(series) + 2)[1:-1]
    for number, ((source, backbone), points) in enumerate(series):
        colour = "#0072B2" if source == OURS else "#000000"
        axes.errorbar(
            points["mean"],
            points["method"].map(list(names).index) + shifts[number],
            xerr=points["standard_error"].fillna(0),
            fmt=_MARKERS[number % len(_MARKERS)],
            color=colour,
            markerfacecolor=colour if source == OURS else "white",
            label=f"{source}, {backbone}",
        )
    axes.set_yticks(range(len(names)), names.values())
    axes.set(xlabel="Test macro-F1 (%)", ylim=(len(names) - 0.5, -0.5))
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)


@script
def main(job: Job) -> None:
    results, paper = Results(job), reported("table9").assign(seeds=5)
    shared = set(paper["dataset"])
    runs = [run for run in results.runs if run.dataset in shared and run.backbone != NO_BACKBONE]
    if not runs:
        needs = "adult, yelp or clickbait in datasets, and a method with a backbone in methods"
        return draw_not_run(results, TITLE, needs)
    frame = beside(our_means(results.scores(runs), "macro_f1"), paper, "macro_f1")
    groups = list(frame.groupby("dataset", sort=False))
    figure, all_axes = panels(len(groups), size=(4.4, 3.4))
    for axes, (dataset, group) in zip(all_axes, groups, strict=True):
        _draw(axes, with_original_senn(group))
        axes.set_title(results.name(str(dataset)))
    caption = f"{CAPTION} {results.grid()}"
    return write_figure(job.output, figure, frame, title=TITLE, caption=caption)
