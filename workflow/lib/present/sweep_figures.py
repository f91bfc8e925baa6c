"""Figures of a score against one setting."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from workflow.lib.dag.methods import method_named
from workflow.lib.present.figures import draw_lines, legend_above, panels, style, write_figure
from workflow.lib.present.results import Results, not_run
from workflow.lib.present.sweeps import ABOUT_INTERVALS, sweep_scores, value_text

_MIN_SPAN = 8  # points on the y axis, so that chance differences look small
_LOGARITHMIC_RATIO = 30  # of the highest value to the lowest


def draw_not_run(results: Results, title: str, needs: str) -> None:
    """Write the files that the rule must have. The report lists such a figure, without it."""
    figure, (axes,) = panels(size=(5, 0.6))
    axes.set_axis_off()
    axes.text(0.5, 0.5, "Not run", ha="center", va="center")
    frame = pd.DataFrame(columns=["source", "dataset"])
    write_figure(results.job.output, figure, frame, title=title, caption=not_run(needs))


def _draw_level(axes: Axes, point: pd.Series, method: str) -> None:
    colour, label = style(method)["color"], method_named(method).title
    axes.axhline(point["mean"], label=label, color=colour, linestyle="--", linewidth=1, zorder=3)
    if pd.notna(point["low"]):
        axes.axhspan(point["low"], point["high"], color=colour, alpha=0.12, linewidth=0)


def _draw_panel(axes: Axes, points: pd.DataFrame) -> None:
    """Put numbers where they lie on the x axis, and other values side by side."""
    labels = points["value"].map(value_text)
    numbers = all(type(value) in (int, float) for value in points["value"])
    places = points["value"].astype(float) if numbers else pd.Series(labels.factorize()[0])
    points = points.assign(value=places.to_numpy())
    wide = numbers and 0 < _LOGARITHMIC_RATIO * places.min() <= places.max()
    axes.set_xscale("log" if wide else "linear")
    lines = {str(method): line for method, line in points.groupby("method", sort=False)}
    for method in [method for method, line in lines.items() if line["main"].all()]:
        _draw_level(axes, lines.pop(method).iloc[0], method)
    draw_lines(axes, lines, joined=numbers)
    ticks = dict(zip(places, labels, strict=True))
    axes.set_xticks(list(ticks), list(ticks.values()))
    low, high = axes.get_ylim()
    margin = max(0, _MIN_SPAN - (high - low)) / 2
    axes.set_ylim(max(0, low - margin), min(100, high + margin))


def draw_sweeps(
    results: Results, title: str, caption: str, needs: str, labels: Mapping[str, str]
) -> None:
    """Draw a panel for each sweep and data set. `labels` name the settings on the x axis."""
    if not results.runs:
        draw_not_run(results, title, needs)
        return
    frame = sweep_scores(results)
    groups = list(frame.groupby(["sweep", "dataset"], sort=False))
    figure, all_axes = panels(len(groups), size=(4.2, 3))
    grids = []
    for axes, ((_, dataset), points) in zip(all_axes, groups, strict=True):
        label = labels.get(setting := points["setting"].iloc[0], setting)
        _draw_panel(axes, points)
        axes.set(title=results.name(str(dataset)), xlabel=label, ylabel="Test macro-F1 (%)")
        grids.append(f"{label}: {'; '.join(points['value'].map(value_text).unique())}.")
    legend_above(figure)
    bars = "Bars and bands are 95% intervals. The setting does not reach a dashed line's method."
    sentences = [caption, bars, ABOUT_INTERVALS, *dict.fromkeys(grids), results.grid()]
    write_figure(results.job.output, figure, frame, title=title, caption=" ".join(sentences))
