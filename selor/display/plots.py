"""Plots for notebooks. Matplotlib is imported only when one is drawn."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900", "#8a8f98")


def _as_text(names: Iterable[str]) -> list[str]:
    return [name.replace("$", r"\$") for name in names]  # between two, Matplotlib reads a formula


def plot_shares(sides: pd.DataFrame, uncited: pd.Series, ax: Any = None) -> Any:
    """See `SelorClassifier.plot_summary`."""
    from matplotlib import pyplot, ticker

    if ax is None:
        ax = pyplot.subplots(figsize=(7, 1.4 + 0.3 * len(sides)), layout="constrained")[1]
    places, left = np.arange(len(sides)), np.zeros(len(sides))
    for label, (_, shares), colour in zip(
        _as_text(sides.columns), sides.items(), COLOURS, strict=False
    ):
        ax.barh(places, shares, left=left, color=colour, label=f"cited for {label}")
        left = left + shares.to_numpy()
    if uncited.any():
        style = {"facecolor": "none", "edgecolor": "grey", "hatch": "////"}
        ax.barh(places, uncited, left=left, label="decides uncited", **style)
    ax.set_yticks(places, _as_text(sides.index))
    ax.set(xlabel="Share of rows", ylim=(max(1, len(sides)) - 0.4, -0.6))
    ax.set_xlim(0, 1.03 * (left + uncited.to_numpy()).max(initial=0.01))
    ax.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower right", frameon=False)
    return ax


def plot_points(
    start: float,
    reasons: Mapping[str, tuple[float, str]],
    cut_off: float | None,
    unit: str,
    title: str,
    ax: Any = None,
) -> Any:
    """A waterfall from the intercept, with a bar for each reason's points and their text."""
    from matplotlib import pyplot

    if ax is None:
        ax = pyplot.subplots(figsize=(8, 1.6 + 0.4 * len(reasons)), layout="constrained")[1]
    points, places = np.array([own for own, _ in reasons.values()]), np.arange(len(reasons))
    bars = ax.barh(places, points, left=start + points.cumsum() - points, color=COLOURS[0])
    ax.bar_label(bars, [text for _, text in reasons.values()], padding=3)
    ax.axvline(start, color="grey", linewidth=1, label="without any rule")
    if cut_off is not None:
        ax.axvline(cut_off, color=COLOURS[5], linestyle="--", label="cut-off")
    ax.set_yticks(places, [textwrap.fill(rule, 50) for rule in _as_text(reasons)])
    unit, title = _as_text([unit, title])
    ax.set(xlabel=unit, ylim=(max(1, len(reasons)) - 0.4, -0.6))
    ax.set_title(title, loc="right")
    ax.use_sticky_edges = False
    ax.margins(x=0.12)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="best", frameon=False)
    return ax
