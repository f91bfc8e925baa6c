"""How often each column or word is cited, for which class, and how often it decides uncited."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from selor.counted.uncited import word_name
from selor.explanations import Explanations
from selor.logic.task import Regression

CITED_FOR = "cited_for_"
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900", "#8a8f98")


@dataclass
class Summary:
    """Counts of rows, added up over parts of a table."""

    rows: int = 0
    sides: list[str] = field(default_factory=list)  # the classes, or below and above the mean
    cited: dict[str, Counter[int]] = field(default_factory=dict)  # by name, and then by side
    uncited: Counter[str] | None = None

    def add(self, explanations: Explanations) -> "Summary":
        evidence, consequents = explanations.evidence, explanations.consequents
        if isinstance(evidence.task, Regression):
            self.sides, sides = ["low", "high"], (consequents[:, 0] > 0).astype(int)
        else:
            self.sides, sides = list(map(str, evidence.task.labels)), explanations.classes
        for name, kind in evidence.schema.kinds.items():
            if kind != "text":
                self.cited.setdefault(name, Counter())
        places, firsts, counts = np.unique(explanations.chosen, True, return_counts=True)
        for side, first, count in zip(sides[places], firsts.tolist(), counts, strict=True):
            atoms = explanations[first].rule.atoms
            for name in {
                word_name(a.value, evidence.schema) if a.words else a.column for a in atoms
            }:
                self.cited.setdefault(name, Counter())[int(side)] += int(count)
        if explanations.uncited is not None:
            self.uncited = self.uncited or Counter()
            self.uncited.update(name for names in explanations.uncited for name in names)
        self.rows += len(explanations)
        return self

    def to_frame(self) -> pd.DataFrame:
        """See `SelorClassifier.summary`."""
        names = sorted({*self.cited, *(self.uncited or ())})
        table = pd.DataFrame(
            [[self.cited.get(n, Counter())[s] for s in range(len(self.sides))] for n in names],
            index=pd.Index(names, name="name"),
            columns=[CITED_FOR + side for side in self.sides],
            dtype=float,
        )
        table.insert(0, "cited", table.sum(axis=1))
        table["uncited"] = np.nan if self.uncited is None else [self.uncited[n] for n in names]
        order = np.argsort(-table[["cited", "uncited"]].sum(axis=1).to_numpy(), kind="stable")
        return table.take(order) / max(1, self.rows)


def bars(table: pd.DataFrame, top: int) -> tuple[pd.DataFrame, pd.Series]:
    """Of the first names that count at all, their shares by side, and their uncited shares.

    Where the colours do not suffice, the rarest sides are joined.
    """
    table = table[table[["cited", "uncited"]].sum(axis=1) > 0].head(top)
    sides = table.drop(columns=["cited", "uncited"]).rename(columns=lambda c: c[len(CITED_FOR) :])
    if sides.shape[1] > len(COLOURS):
        rare = sides.sum().sort_values(ascending=False, kind="stable").index[len(COLOURS) - 1 :]
        sides = sides.drop(columns=rare).assign(**{"other classes": sides[rare].sum(axis=1)})
    return sides, table["uncited"].fillna(0)


def _as_text(names: Iterable[str]) -> list[str]:
    return [name.replace("$", r"\$") for name in names]  # between two, Matplotlib reads a formula


def plot(table: pd.DataFrame, top: int, ax: Any = None) -> Any:
    """See `SelorClassifier.plot_summary`."""
    from matplotlib import pyplot, ticker

    sides, uncited = bars(table, top)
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
