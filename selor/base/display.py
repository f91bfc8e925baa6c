"""Explanations as HTML with highlights, and as plots. Matplotlib is imported only to draw one."""

import textwrap
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Protocol, Self

import jinja2
import numpy as np
import pandas as pd

from selor.base.formatting import cell_text
from selor.base.reports import CITED_FOR
from selor.columns.dates import duration_text
from selor.columns.splitting import FOLDING, Splitter, phrase_positions
from selor.rules.atom import PRESENCE_OPS
from selor.rules.rule import Rule

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900", "#8a8f98")
_LEADING_COLUMNS = 30  # a cell beyond these is shown only if it is a text or matters to the row

Pieces = list[tuple[str, bool]]  # parts of a cell's text, and whether each is highlighted


class Explained(Protocol):
    """The parts of an `Explanation` that are needed to highlight its row."""

    @property
    def cited(self) -> tuple[Rule, ...]: ...

    @property
    def uncited(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Cell:
    column: str
    pieces: Pieces
    is_text: bool
    cited: bool  # whether the whole cell is cited; a text's words are highlighted one by one


@dataclass(frozen=True)
class Row:
    explanation: Explained
    cells: list[Cell]
    hidden: int  # cells left off a wide row
    label: Any = None  # its number in the file, or its label in X
    answer: str | None = None  # the true target, as the file has it
    kept: Mapping[Any, str] = field(default_factory=dict)  # cells that identify it
    probabilities: Mapping[Any, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        explanation: Explained,
        values: Mapping[Any, Any],
        kinds: Mapping[str, str],
        **more: Any,
    ) -> Self:
        cells = _cells(values, kinds, explanation)
        return cls(explanation, cells, len(kinds) - len(cells), **more)


def highlighted(text: str, phrases: set[str], splitter: Splitter = FOLDING) -> Pieces:
    """Split a text at each occurrence of these words or phrases, as the model finds them."""
    text = unicodedata.normalize("NFC", text)
    spans = splitter.spans(text) if phrases else []
    tokens = [token for _, _, token in spans]
    matches = sorted(
        (spans[first][0], spans[last][1])
        for phrase in phrases
        for first, last in phrase_positions(splitter.words(phrase), tokens)
    )
    pieces, done = [], 0
    for start, end in matches:
        if end > done:  # phrases may overlap
            pieces += [(text[done:start], False), (text[max(start, done) : end], True)]
            done = end
    return [*pieces, (text[done:], False)]


def exact_text(value: Any) -> str:
    """Format a cell without rounding, so that a reader can check it against the rule."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, pd.Timedelta):
        return duration_text(value)
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value).removesuffix(" 00:00:00" if isinstance(value, pd.Timestamp) else "")


def _cells(
    values: Mapping[Any, Any], kinds: Mapping[str, str], explanation: Explained
) -> list[Cell]:
    rules = explanation.cited
    atoms = [atom for rule in rules for atom in rule.atoms]
    cited = {atom.column for atom in atoms}
    presence_tested = {atom.column for atom in atoms if atom.op in PRESENCE_OPS}
    splitters = {a.column: rule._splitter(a.column) for rule in rules for a in rule.atoms}
    cells = []
    for position, (name, kind) in enumerate(kinds.items()):
        text = exact_text(values[name])
        if kind == "text":
            words = {a.value for a in atoms if a.column == name and a.op == "contains"}
            pieces = highlighted(text, words, splitters.get(name, FOLDING))
            cells.append(Cell(name, pieces, True, name in presence_tested))
        elif name in cited or name in explanation.uncited or position < _LEADING_COLUMNS:
            cells.append(Cell(name, [(text, False)], False, name in cited))
    return sorted(cells, key=lambda cell: cell.is_text)


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["short"] = cell_text
    return environment.get_template(name)


def notebook_html(rows: list[Row], more: int = 0) -> str:
    return template("notebook.html").render(rows=rows, more=more)


def bars(table: pd.DataFrame, top: int) -> tuple[pd.DataFrame, pd.Series]:
    """Return the cited shares by class, and the uncited shares, of a summary's `top` used names.

    If there are more classes than colours, the least cited classes are merged.
    """
    table = table[table[["cited", "uncited"]].sum(axis=1) > 0].head(top)
    sides = table.drop(columns=["cited", "uncited"]).rename(columns=lambda c: c[len(CITED_FOR) :])
    if sides.shape[1] > len(COLOURS):
        rare = sides.sum().sort_values(ascending=False, kind="stable").index[len(COLOURS) - 1 :]
        sides = sides.drop(columns=rare).assign(**{"other classes": sides[rare].sum(axis=1)})
    return sides, table["uncited"].fillna(0)


def _escape_dollars(names: Iterable[str]) -> list[str]:
    return [name.replace("$", r"\$") for name in names]  # Matplotlib reads $...$ as a formula


def plot_shares(sides: pd.DataFrame, uncited: pd.Series, ax: Any = None) -> Any:
    """See `SelorClassifier.plot_summary`."""
    from matplotlib import pyplot, ticker

    if ax is None:
        ax = pyplot.subplots(figsize=(7, 1.4 + 0.3 * len(sides)), layout="constrained")[1]
    positions, left = np.arange(len(sides)), np.zeros(len(sides))
    labels = _escape_dollars(sides.columns)
    for label, (_, shares), colour in zip(labels, sides.items(), COLOURS, strict=False):
        ax.barh(positions, shares, left=left, color=colour, label=f"cited for {label}")
        left = left + shares.to_numpy()
    if uncited.any():
        style = {"facecolor": "none", "edgecolor": "grey", "hatch": "////"}
        ax.barh(positions, uncited, left=left, label="decides uncited", **style)
    ax.set_yticks(positions, _escape_dollars(sides.index))
    ax.set(xlabel="Share of rows", ylim=(max(1, len(sides)) - 0.4, -0.6))
    ax.set_xlim(0, 1.03 * (left + uncited.to_numpy()).max(initial=0.01))
    ax.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower right", frameon=False)
    return ax


def plot_points(
    start: float,
    contributions: Mapping[str, tuple[float, str]],
    cut_off: float | None,
    unit: str,
    title: str,
    ax: Any = None,
) -> Any:
    """Draw a waterfall from the average total, with a labelled bar for each column's points."""
    from matplotlib import pyplot

    if ax is None:
        ax = pyplot.subplots(figsize=(8, 1.6 + 0.4 * len(contributions)), layout="constrained")[1]
    points = np.array([value for value, _ in contributions.values()])
    positions = np.arange(len(points))
    colours = [COLOURS[0] if value < 0 else COLOURS[1] for value in points]
    bars = ax.barh(positions, points, left=start + points.cumsum() - points, color=colours)
    ax.bar_label(bars, [text for _, text in contributions.values()], padding=3)
    ax.axvline(start, color="grey", linewidth=1, label="average row")
    if cut_off is not None:
        ax.axvline(cut_off, color=COLOURS[5], linestyle="--", label="cut-off")
    ax.set_yticks(positions, [textwrap.fill(name, 50) for name in _escape_dollars(contributions)])
    unit, title = _escape_dollars([unit, title])
    ax.set(xlabel=unit, ylim=(max(1, len(contributions)) - 0.4, -0.6))
    ax.set_title(title, loc="right")
    ax.use_sticky_edges = False
    ax.margins(x=0.12)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="best", frameon=False)
    return ax
