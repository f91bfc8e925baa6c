"""How often each column or word is cited, for which class, and how often it decides uncited."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from selor.counted.uncited import word_name
from selor.display.plots import COLOURS
from selor.explanations import Explanations
from selor.logic.task import Regression

CITED_FOR = "cited_for_"


@dataclass
class Summary:
    """Counts of rows, added up over parts of a table."""

    rows: int = 0
    sides: list[str] = field(default_factory=list)  # the classes, or below and above the mean
    cited: dict[str, Counter[int]] = field(default_factory=dict)  # by name, and then by side
    uncited: Counter[str] | None = None

    def add(self, explanations: Explanations) -> "Summary":
        evidence, sides = explanations.evidence, explanations.sides
        task = evidence.task
        self.sides = (
            ["low", "high"] if isinstance(task, Regression) else list(map(str, task.labels))
        )
        for name, kind in evidence.schema.kinds.items():
            if kind != "text":
                self.cited.setdefault(name, Counter())
        places, firsts, counts = np.unique(explanations.chosen, True, return_counts=True)
        for side, first, count in zip(sides[places], firsts.tolist(), counts, strict=True):
            atoms = (atom for rule in explanations[first].cited for atom in rule.atoms)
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
