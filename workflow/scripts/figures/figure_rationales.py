"""The marked share against the model's confidence, the rule length and the number of atoms."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from workflow.lib.dag.methods import titles
from workflow.lib.dag.paths import Run
from workflow.lib.present import rationales
from workflow.lib.present.figures import draw_lines, legend_above, panels, style, write_figure
from workflow.lib.present.rationales import NOT_THE_QUESTION, MarkedResults
from workflow.lib.present.results import Results
from workflow.lib.present.sweep_figures import draw_not_run
from workflow.lib.runtime.job import Job, script
from workflow.lib.studies.precision import LEVELS, confidence_level

TITLE = "People's marks, by confidence, rule length and number of atoms"
CAPTION = (
    "Our counterparts of Figure 1b and Tables 12 and 13, by the marked share of table_rationales. "
    "The confidence levels are fifths of the way from an even guess to certainty; for LIME and "
    "Anchor they are the base model's. A level is drawn from the seeds that put at least {least} "
    "rows with a word in it. The other two panels train each SELOR anew. Fewer words score higher, "
    "so a dotted line gives LIME's share at as many words as the method of its colour. Bars are "
    "standard errors over rows and seeds."
)
_MIN_ROWS = 10
_LABELS = {
    "confidence": "Model confidence level",
    "length": "Most atoms in a rule",
    "words": "Atoms to choose from",
}


def _levels(results: Results, run: Run) -> pd.Series:
    probabilities = results.probabilities(run)
    even = 1 / probabilities.shape[1]
    beyond_even = (probabilities.max(axis=1) - even) / (1 - even)
    return confidence_level(pd.Series(0.5 + beyond_even / 2))


def _lines(marked: MarkedResults) -> Iterator[dict[str, Any]]:
    results = marked.results

    def line(run: Run, setting: str, value: Any, rows: pd.DataFrame) -> dict[str, Any]:
        point = {"setting": setting, "value": value, "seed": run.seed}
        return results.record(run, **point, **rationales.summary(rows))

    for run in results.group("confidence"):
        for level, rows in marked.scores(run).groupby(_levels(results, run)):
            if rows["share"].count() >= _MIN_ROWS:
                yield line(run, "confidence", level, rows)
    for setting in ("length", "words"):
        for run in results.group(setting):
            yield line(run, setting, getattr(run, setting), marked.scores(run))


def _draw(axes: Axes, setting: str, points: pd.DataFrame) -> None:
    points = points.assign(mean=points["share"], standard_error=points["share_error"])
    lines = {method: points[points["method"] == method] for method in titles(points["method"])}
    axes.set_xscale("log" if setting == "words" else "linear")
    draw_lines(axes, lines)
    ticks = range(1, LEVELS + 1) if setting == "confidence" else sorted(points["value"].unique())
    for method, line in lines.items():
        if setting != "confidence" and line["lime_share"].notna().any():
            line, colour = line.sort_values("value"), style(method)["color"]
            label = f"LIME, as many words as {titles([method])[method]}"
            axes.plot(line["value"], line["lime_share"], ":_", color=colour, label=label)
    axes.set(xlabel=_LABELS[setting], ylabel="Marked share (%)")
    axes.set_xticks(ticks, [f"{value:,g}" for value in ticks])


@script
def main(job: Job) -> None:
    results = Results(job)
    marked = MarkedResults(results)
    if (lines := pd.DataFrame(_lines(marked))).empty:
        return draw_not_run(results, TITLE, rationales.NEEDS)
    points = lines.groupby(["dataset", "setting", "value"], sort=False)
    frame = pd.concat(rationales.pooled(seeds) for _, seeds in points)
    groups = list(frame[frame["seed"].isna()].groupby(["dataset", "setting"], sort=False))
    figure, all_axes = panels(len(groups), size=(3.8, 3.8), sharey=True)
    for axes, ((dataset, setting), group) in zip(all_axes, groups, strict=True):
        _draw(axes, str(setting), group)
        axes.set_title(results.name(str(dataset)))
    legend_above(figure)
    swept = {run.seed for name in ("length", "words") for run in results.group(name)}
    sentences = [NOT_THE_QUESTION, CAPTION.format(least=_MIN_ROWS)]
    if (seeds := results.settings["sweep_seeds"]) < len(swept):
        sentences.append(f"Points other than the main runs' have {seeds} of the seeds.")
    caption = " ".join([*sentences, marked.provenance(), results.grid()])
    return write_figure(job.output, figure, frame, title=TITLE, caption=caption)
