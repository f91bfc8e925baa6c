"""Table 9: every method's macro-F1."""

import pandas as pd

from workflow.lib.dag.methods import BUILT_IN, titles
from workflow.lib.dag.paths import NO_BACKBONE
from workflow.lib.present.reported import reported
from workflow.lib.present.results import OURS, SCORES_NEED, Results, sentences, table_script
from workflow.lib.present.score_tables import beside, our_means, two_panels

TITLE = "Table 9: classification performance"


def _averages(frame: pd.DataFrame) -> pd.DataFrame:
    """Compute the paper's last column, which is meaningful only over all of its data sets."""
    cells = frame[frame["backbone"] != NO_BACKBONE]
    # Where our original SENN ran, it is the counterpart of the paper's.
    original = cells["method"] == "senn_original"
    cells = pd.concat([cells[~original], cells[original].assign(method="senn")])
    cells = cells.drop_duplicates(["source", "dataset", "backbone", "method"], keep="last")
    means = cells.pivot_table("mean", "source", "method", sort=False)
    mark = " (not the paper's data)" if cells["data"].fillna("").any() else ""
    means = means.rename(index=lambda name: f"{name}, mean of the cells{mark * (name == OURS)}")
    printed = reported("table9_averages").set_index("method")["mean"]
    means.loc["reported, as printed"] = printed
    names = titles(means.columns)
    names["senn"] += ", on Adult the original" * bool(original.any())
    return means.rename(columns=names).rename_axis(index="Source")


@table_script(TITLE, SCORES_NEED)
def main(results: Results) -> None:
    paper = reported("table9")
    frame = beside(our_means(results.scores(), "macro_f1"), paper.assign(seeds=5), "macro_f1")
    shown = two_panels(results, frame, bold=True)
    if set(frame.loc[frame["source"] == OURS, "dataset"]) == set(paper["dataset"]):
        shown["Average"] = _averages(frame)
    epochs = "; ".join(
        f"on {backbone}, " + ", ".join(f"{stage} {count}" for stage, count in stages.items())
        for backbone, stages in results.settings["epochs"].items()
    )
    has_paper = (frame["source"] != OURS).any()
    caption = sentences(
        "Test macro-F1 in percent: the mean over seeds, ± its standard error. Each row's best mean "
        "is in bold, whether or not its lead is clear.",
        (has_paper, "Reported rows are the paper's, over five seeds."),
        (results.has("selor"), "SELOR's generator starts from the trained base."),
        (results.has("selor_additive"), "Additive SELOR learns to give the base's decisions."),
        (results.has("selor_counted"), "Counted SELOR searches for rules that match the base."),
        (
            any(run.method not in BUILT_IN for run in results.runs),
            "A method of your own reads the rows itself, and uses no backbone.",
        ),
        (results.has("senn"), "Our SENN starts afresh, and has the full backbone."),
        (results.has("senn_original"), "The original SENN has a tiny network."),
        (
            has_paper and (frame["backbone"] == "dnn").any(),
            "On Adult, the paper's SENN stands in the column of the original, which it follows.",
        ),
        (epochs, f"Epochs: {epochs}."),
    )
    results.write(caption, frame, shown)
