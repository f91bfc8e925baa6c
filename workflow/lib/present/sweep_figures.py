"""Figures of a score against one setting."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes

from workflow.lib.dag.methods import method_named
from workflow.lib.present.figures import draw_lines, legend_above, panels, style, write_figure
from workflow.lib.present.results import OURS, Results, carrier, not_run, summarise

_MIN_SPAN = 8  # points on the y axis, so that chance differences look small


@dataclass(frozen=True)
class Sweep:
    group: str  # of runs
    setting: str  # the field in which they differ
    label: str
    logarithmic: bool = False
    flat: str | None = None  # a method that the setting does not affect, drawn horizontally


def draw_not_run(results: Results, title: str, needs: str) -> None:
    figure, (axes,) = panels(size=(5, 0.6))
    axes.set_axis_off()
    axes.text(0.5, 0.5, "Not run", ha="center", va="center")
    frame = pd.DataFrame(columns=["source", "dataset"])
    write_figure(results.job.output, figure, frame, title=title, caption=not_run(needs))


def _draw_level(axes: Axes, point: pd.Series, method: str) -> None:
    mean, error, colour = point["mean"], point["standard_error"], style(method)["color"]
    label = method_named(method).title
    axes.axhline(mean, label=label, color=colour, linestyle="--", linewidth=1, zorder=3)
    if pd.notna(error):
        axes.axhspan(mean - error, mean + error, color=colour, alpha=0.12, linewidth=0)


def _points(results: Results, sweep: Sweep) -> pd.DataFrame:
    scores = results.scores(results.group(sweep.group))
    scores = scores.assign(value=scores[sweep.setting], percent=100 * scores["macro_f1"])
    points = summarise(scores, ["dataset", "backbone", "method", "data", "value"], "percent")
    points["value"] = points["value"].where(points["method"] != sweep.flat)
    return points.assign(source=OURS, setting=sweep.setting, metric="macro_f1")


def draw_sweeps(results: Results, sweeps: list[Sweep], title: str, caption: str) -> None:
    """Draw one panel for each sweep and data set, and one line for each method."""
    ran = {
        sweep.setting: sweep
        for sweep in sweeps
        if any(run.method != sweep.flat for run in results.group(sweep.group))
    }
    if not ran:
        draw_not_run(results, title, carrier(sweeps[0].setting))
        return
    frame = pd.concat(_points(results, sweep) for sweep in ran.values())
    groups = list(frame.groupby(["setting", "dataset"], sort=False))
    figure, all_axes = panels(len(groups), size=(4.2, 3))
    grids = []
    for axes, ((setting, dataset), group) in zip(all_axes, groups, strict=True):
        sweep, values = ran[str(setting)], sorted(group["value"].dropna().unique())
        axes.set_xscale("log" if sweep.logarithmic else "linear")
        lines = {str(method): line for method, line in group.groupby("method", sort=False)}
        if sweep.flat in lines:
            _draw_level(axes, lines.pop(sweep.flat).iloc[0], sweep.flat)
        draw_lines(axes, lines)
        axes.set(title=results.name(str(dataset)), xlabel=sweep.label, ylabel="Test macro-F1 (%)")
        axes.set_xticks(values, [f"{value:,g}" for value in values])
        low, high = axes.get_ylim()
        margin = max(0, _MIN_SPAN - (high - low)) / 2
        axes.set_ylim(low - margin, high + margin)
        grids.append(f"{sweep.label}: {', '.join(f'{value:g}' for value in values)}.")
    legend_above(figure)
    bars = "One seed gives no error bars; Table 9 shows how far seeds differ."
    if (frame["seeds"] > 1).any():
        bars = "Bars and bands are standard errors over seeds; a point without one has one seed."
    caption = f"{caption} {bars} {' '.join(dict.fromkeys(grids))} {results.grid()}"
    columns = ["source", "dataset", "backbone", "method", "setting", "value", "metric", "mean"]
    frame = frame[[*columns, "standard_error", "seeds", "data"]]
    write_figure(results.job.output, figure, frame, title=title, caption=caption)
