"""Convert a baseline's features into atoms that are true of a row."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from selor.columns.kinds import ORDERED_KINDS
from selor.data.rows import Rows
from selor.rules.atom import Atom
from selor.rules.cuts import thresholds
from selor.rules.rule import Rule

Cuts = Mapping[str, list[Any]]  # ascending, for each column of numbers or dates


def quartile_cuts(training: Rows) -> Cuts:
    columns = training.schema.columns(*ORDERED_KINDS)
    return {name: thresholds(training.frame[name], 4) for name in columns}


def cell_atoms(column: str, cell: Any, cuts: Cuts) -> list[Atom]:
    """Return the atoms that are true of a cell: missing, its category, or its side of each cut."""
    if pd.isna(cell):
        return [Atom(column, "is missing")]
    if column not in cuts:
        return [Atom(column, "==", cell)]
    return [Atom(column, "<" if cell < cut else ">=", cut) for cut in cuts[column]]


def conjunction(atoms: Iterable[Atom]) -> Rule:
    """Return the rule of these atoms, without those that another on the same column implies."""
    distinct = list(dict.fromkeys(atoms))
    return Rule(a for a in distinct if not any(_implies(b, a) for b in distinct if b != a))


def _implies(strong: Atom, weak: Atom) -> bool:
    if strong.column != weak.column:
        return False
    match strong.op, weak.op:
        case "<", "<":
            return strong.value < weak.value
        case ">=", ">=":
            return strong.value > weak.value
        case "==", "!=":
            return strong.value != weak.value
    return False


def strongest(weighted: Iterable[tuple[list[Atom], float]], limit: int) -> Rule:
    """Return the conjunction of at most `limit` conditions of positive weight, heaviest first."""
    # Rounding leaves weights a little above zero where a model ignores a feature.
    positive = [(atoms, weight) for atoms, weight in weighted if atoms and weight > 1e-9]
    positive.sort(key=lambda pair: -pair[1])
    return conjunction(atom for atoms, _ in positive[:limit] for atom in atoms)
