"""The one plot style, and the files that every figure is written to.

Importing this module sets the style.
"""

import math
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterMathtext, NullFormatter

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
    """Write the figure to `outputs.png` and `.pdf`, the plotted numbers in `frame`
    to `outputs.csv`, and the title and caption to `outputs.md`."""
    _plain_log_labels(figure)
    for suffix, metadata in _WITHOUT_DATES.items():
        with atomic_file(getattr(outputs, suffix)) as temporary:
            figure.savefig(temporary, format=suffix, bbox_inches="tight", metadata=metadata)
    write_csv(frame, outputs.csv)
    write_text(outputs.md, markdown_heading(title, caption))
