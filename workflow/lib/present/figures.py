"""The one plot style, and the files that every figure is written to.

Importing this module sets the style.
"""

import math
from collections.abc import Mapping
from typing import Any, cast

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterMathtext, NullFormatter
from matplotlib.transforms import offset_copy

from selor.io.files import atomic_file, write_text
from selor.io.writing import write_csv
from workflow.lib.dag.methods import method_named
from workflow.lib.present.tables import markdown_heading

_WITHOUT_DATES: dict[str, dict[str, None]] = {"png": {}, "pdf": {"CreationDate": None}}

mpl.use("Agg")
mpl.rcdefaults()
mpl.rcParams.update(
    {
        "axes.axisbelow": True,
        "axes.grid": True,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 10,
        "errorbar.capsize": 3,
        "font.size": 9,
        "grid.color": "#E5E5E5",
        "legend.frameon": False,
        "lines.markersize": 5,
        "pdf.fonttype": 42,
        "savefig.dpi": 200,
        "text.parse_math": False,
    }
)


def style(method: str) -> dict[str, Any]:
    """A method's colour and marker, as keywords for `plot` or `errorbar`."""
    return dict(zip(("color", "marker"), method_named(method).style, strict=True))


def panels(
    n: int = 1,
    *,
    columns: int = 3,
    size: tuple[float, float] = (3.6, 2.9),
    sharex: bool = False,
    sharey: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A figure of `n` panels, at most `columns` in a row, each `size` inches."""
    columns = min(n, columns)
    rows = math.ceil(n / columns)
    figure = Figure(figsize=(max(size[0] * columns, 5), size[1] * rows), layout="constrained")
    FigureCanvasAgg(figure)
    axes = list(figure.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False).flat)
    for spare in axes[n:]:
        spare.remove()
    return figure, axes[:n]


def draw_lines(
    axes: Axes,
    lines: Mapping[str, pd.DataFrame],
    labels: Mapping[str, str] | None = None,
    joined: bool = True,
) -> None:
    """Plot each method's `mean` against its `value`, with bars up to `high` or of a standard error.

    Methods can have equal scores, so their markers are offset sideways, and each line is drawn
    thinner than the one under it.
    """
    for number, (method, line) in enumerate(lines.items()):
        line, shift = line.sort_values("value"), number - (len(lines) - 1) / 2
        beside = offset_copy(axes.transData, cast(Figure, axes.figure), 4 * shift, units="points")
        bars = line["high"] - line["mean"] if "high" in line else line["standard_error"]
        axes.errorbar(
            line["value"],
            line["mean"],
            bars if bars.notna().any() else None,
            linestyle="-" if joined else "none",
            label=(labels or {}).get(method, method_named(method).title),
            linewidth=np.interp(number, [0, max(1, len(lines) - 1)], [2.4, 1]),
            elinewidth=0.8,
            capsize=2,
            transform=beside,
            **style(method),
        )
        spread = bars.fillna(0)
        for end in (line["mean"] - spread, line["mean"] + spread):
            axes.update_datalim(np.column_stack([line["value"], end]).astype(float))
    axes.margins(x=0.1)
    axes.autoscale_view()


def legend_above(figure: Figure) -> None:
    """Draw one legend above all panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= zip(labels, handles, strict=True)
    columns = min(len(entries), 5, int(figure.get_figwidth() / 1.6))
    labels = sorted(entries, key=lambda label: not isinstance(entries[label], ErrorbarContainer))
    figure.legend(
        [entries[label] for label in labels], labels, loc="outside upper center", ncols=columns
    )


def _plain_log_labels(figure: Figure) -> None:
    """Label log axes with plain numbers: their default labels are mathtext, which is off."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
                axis.set_major_formatter("{x:,.10g}")
            if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
                axis.set_minor_formatter(NullFormatter())


def write_figure(
    outputs: Any, figure: Figure, frame: pd.DataFrame, *, title: str, caption: str
) -> None:
    """Write the PNG and PDF, the plotted `frame` as CSV, and the title and caption as Markdown."""
    _plain_log_labels(figure)
    for suffix, metadata in _WITHOUT_DATES.items():
        with atomic_file(getattr(outputs, suffix)) as temporary:
            figure.savefig(temporary, format=suffix, bbox_inches="tight", metadata=metadata)
    write_csv(frame, outputs.csv)
    write_text(outputs.md, markdown_heading(title, caption))
