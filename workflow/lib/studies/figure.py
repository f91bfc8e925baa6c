"""Figure 1b: Table 6's human precision against the model's confidence."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from selor.io.files import PathLike
from workflow.lib.present.figures import panels, style
from workflow.lib.studies.precision import LEVELS
from workflow.lib.studies.tables import ABOUT_LEVELS, METHOD_NAMES, NOT_OURS, study_table, titled


class StudyFigure(NamedTuple):
    """The arguments of `write_figure`."""

    title: str
    caption: str
    frame: pd.DataFrame
    figure: Figure


def figure1b(key_dir: PathLike | None, returned: Sequence[PathLike]) -> StudyFigure:
    """Draw the sheets returned for `table6`, or with none the paper's Table 6."""
    table = study_table("table6", key_dir, returned)
    frame = table.frame[table.frame["level"].str.isdigit()].astype({"level": int})
    frame = frame.drop(columns=["agreement", "human_confidence"])
    source = frame["source"].iloc[0]
    groups = list(frame.groupby("dataset" if returned else "source", sort=False))
    figure, all_axes = panels(len(groups), size=(4.6, 3.1), sharey=True)
    levels = range(1, LEVELS + 1)
    ranges = [f"{level}\n{(level - 1) / LEVELS:.1f}–{level / LEVELS:.1f}" for level in levels]
    for axes, (name, group) in zip(all_axes, groups, strict=True):
        for method in group["method"].unique():
            line = group[group["method"] == method]
            label = METHOD_NAMES.get(method, method)
            axes.plot(line["level"], line["human_precision"], label=label, **style(method))
        axes.set_xticks(levels, ranges)
        axes.set(
            title=str(name) if returned else "Reported in the paper",
            xlabel="Model confidence level",
            ylabel="Human precision (F1, %)",
            ylim=(0, 103),
        )
        axes.legend(loc="lower right")
    title = titled("Figure 1b: human precision by model confidence", source)
    caption = table.caption if returned else f"{NOT_OURS} {ABOUT_LEVELS}"
    return StudyFigure(title, f"Drawn from Table 6. {caption}", frame, figure)
