"""Tables of one score, with a column for each method and the paper's rows under ours."""

from collections.abc import Callable

import pandas as pd

from workflow.lib.dag.methods import BUILT_IN, method_named, titles
from workflow.lib.dag.paths import NO_BACKBONE
from workflow.lib.present.reported import reported
from workflow.lib.present.results import OURS, REPORTED, Results, summarise
from workflow.lib.present.tables import BOLD, MISSING, with_error

_KEYS = ["dataset", "backbone", "method"]
_TABLE_BACKBONE = "dnn"  # the paper's


def our_means(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Average a metric over seeds, in percent as in the paper."""
    means = summarise(scores.assign(value=100 * scores[metric]), [*_KEYS, "data"], "value")
    return means.assign(source=OURS, metric=metric)


def beside(ours: pd.DataFrame, paper: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Join our rows and the paper's on the same data sets, in the format of a table's CSV."""
    datasets = list(ours["dataset"].unique())
    paper = paper[paper["dataset"].isin(datasets)].assign(source=REPORTED, metric=metric)
    frame = pd.concat([ours, paper]).sort_values(
        "dataset", key=lambda names: names.map(datasets.index), kind="stable"
    )
    columns = ["source", *_KEYS, "metric", "mean", "standard_error", "seeds", "data"]
    return frame[columns].astype({"seeds": "Int64"}).reset_index(drop=True)


def with_original_senn(paper: pd.DataFrame) -> pd.DataFrame:
    """Relabel the paper's SENN on tables as `senn_original`, our method of the same design."""
    original = (paper["method"] == "senn") & (paper["backbone"] == _TABLE_BACKBONE)
    original &= paper.get("source", REPORTED) == REPORTED
    return paper.assign(method=paper["method"].mask(original, "senn_original"))


def by_method(frame: pd.DataFrame, name: Callable[[str], str], bold: bool = False) -> pd.DataFrame:
    """Pivot to a row for each backbone and source. `name` gives our data sets' display names.

    With `bold`, each row's best mean is set in bold.
    """
    rows, frame = [], with_original_senn(frame)
    for (dataset, backbone, source), group in frame.groupby(
        ["dataset", "backbone", "source"], sort=False
    ):
        cells = zip(group["method"], group["mean"], group["standard_error"], strict=True)
        best = round(float(group["mean"].max()), 2) if bold and len(group) > 1 else None
        rows.append(
            {
                "Data": name(str(dataset)) if source == OURS else dataset,
                "Backbone": MISSING if backbone == NO_BACKBONE else backbone,
                "Source": source,
                **{
                    method_named(method).title: BOLD * bool(round(mean, 2) == best)
                    + with_error(mean, error)
                    for method, mean, error in cells
                },
            }
        )
    shown = pd.DataFrame(rows)
    if (frame["backbone"] == NO_BACKBONE).all():
        shown = shown.drop(columns="Backbone", errors="ignore")
    return shown.filter(["Data", "Backbone", "Source", *titles(frame["method"]).values()])


def two_panels(
    results: Results, frame: pd.DataFrame, prefix: str = "", bold: bool = False
) -> dict[str, pd.DataFrame]:
    """Part the methods with a backbone from the rest. A custom method stands in SELOR's rows."""
    plain = frame["backbone"] == NO_BACKBONE
    ours = frame.loc[~plain & (frame["source"] == OURS), ["dataset", "backbone", "data"]]
    custom = frame[~frame["method"].isin(BUILT_IN)].drop(columns="backbone")
    beside = custom.reset_index(names="line").merge(ours.drop_duplicates())  # on the same rows
    panels = {
        "With a backbone": pd.concat([frame[~plain], beside]),
        "Without a backbone": frame[plain & ~frame.index.isin(beside["line"])],
    }
    return {
        prefix + name: by_method(rows, results.name, bold)
        for name, rows in panels.items()
        if len(rows)
    }


def reported_table11(metric: str) -> pd.DataFrame:
    paper = reported("table11")
    backbone = paper["dataset"].map({"adult": "dnn"}).fillna("roberta")
    backbone = backbone.where(paper["method"] == "selor", NO_BACKBONE)
    return paper.assign(backbone=backbone, mean=paper.get(metric)).dropna(subset="mean")
