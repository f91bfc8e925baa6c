"""Figure 5: the estimator's score against the length of the rule."""

import pandas as pd

from workflow.lib.present.claims import FEWEST_RULES
from workflow.lib.present.figures import draw_lines, panels, write_figure
from workflow.lib.present.results import OURS, Results, carrier, summarise
from workflow.lib.present.sweep_figures import draw_not_run
from workflow.lib.runtime.job import Job, script

TITLE = "Figure 5: the consequent estimator, by rule length"
CAPTION = (
    "Macro-F1 of the estimated against the counted majority class of sampled rules that were held "
    "out; every single atom is trained on. NE-1 is pretrained on single atoms alone. Under each "
    f"length is the number of rules behind its points, for one seed. Under {FEWEST_RULES} rules "
    "are too few to judge by: such a length is shaded, and its claim gets no verdict."
)
_STYLES = {"NE": "selor", "NE-1": "majority"}


@script
def main(job: Job) -> None:
    results = Results(job)
    if not results.runs:
        return draw_not_run(results, TITLE, carrier("estimator"))
    scores = pd.concat(
        results.frame("estimator_scores", run).assign(**results.record(run)) for run in results.runs
    )
    keys = ["source", "dataset", "backbone", "data", "estimator", "atoms"]
    frame = summarise(scores.assign(percent=100 * scores["macro_f1"]), keys, "percent")
    others = scores.groupby(keys, as_index=False)[["scored_rules", "probability_error"]].mean()
    frame = frame.merge(others).assign(source=OURS, metric="macro_f1")
    groups = list(frame.groupby("dataset", sort=False))
    figure, all_axes = panels(len(groups), sharey=True)
    for axes, (dataset, group) in zip(all_axes, groups, strict=True):
        lines = group.assign(value=group["atoms"]).groupby("estimator")
        labels = {method: name for name, method in _STYLES.items()}
        draw_lines(axes, {_STYLES[str(name)]: line for name, line in lines}, labels)
        axes.set(
            title=results.name(str(dataset)), xlabel="Atoms in the rule", ylabel="Macro-F1 (%)"
        )
        rules = group.groupby("atoms")["scored_rules"].min()
        axes.set_xticks(rules.index, [f"{atoms}\n{n:,.0f} rules" for atoms, n in rules.items()])
        for atoms in rules.index[rules < FEWEST_RULES]:
            axes.axvspan(atoms - 0.3, atoms + 0.3, color="#000000", alpha=0.07, linewidth=0)
        axes.legend()
    caption = f"{CAPTION} {results.grid()}"
    return write_figure(job.output, figure, frame, title=TITLE, caption=caption)
