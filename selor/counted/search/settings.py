"""The settings of the rule search, and what they come to on given training rows."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal, Self

import numpy as np
from scipy.special import entr

from selor.errors import InputError
from selor.logic.atom import WORD_OPS
from selor.logic.evidence import Evidence
from selor.logic.high_cardinality import explained_share
from selor.logic.pool import NULL, AtomSettings
from selor.logic.task import Regression

Auto = Literal["auto"]

COUNTED_ATOMS = AtomSettings(quantiles=20, not_equal=False, words=5000, keep_stop_words=True)

_SAMPLE = 100_000
_LEAST = {"max_length": 1, "beam": 1, "pairs": 0, "columns": 1, "sample": 0, "min_support": 1}
_MAY_BE_AUTO = (
    *("min_support", "length_penalty", "spread_penalty", "rarity_penalty"),
    *("driver_penalty", "min_z", "beam", "sample"),
)


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """Match the guide on like rows, cite its drivers, pay for each atom, and require significance.

    Penalties are in nats, as is a rule's distance from the guide. Those of `resolved` depend on
    the training rows.
    """

    max_length: int = 4
    # Match the guide on like rows.
    dissent_penalty: float = 1.0  # for a rule that predicts another class than the guide
    spread_penalty: float | Auto = "auto"  # for a unit of variance among the covered rows
    # Cite its drivers.
    driver_penalty: float | Auto = "auto"  # for a rule that cites nothing that drove the guide
    idle_penalty: float = 0.01  # for each test of a cell that did not move the guide
    idle_word_penalty: float = 0.12  # for each word or phrase that did not drive it
    # Pay for each atom.
    length_penalty: float | Auto = "auto"
    weak_word_penalty: float = 0.15  # for a word that says nothing by itself
    stop_word_penalty: float = 1.0  # the same for one such as "and"
    # Require significance.
    min_support: int | Auto = "auto"
    min_z: float | Auto = "auto"  # how surely each test of a cell must shift the counts
    rarity_penalty: float | Auto = "auto"  # divided by the support, as few rows agree by chance
    # How far the search looks.
    beam: int | Auto = "auto"  # the rules that are kept at each length
    pairs: int = 512  # the most `hidden_pairs` that are tried
    columns: int = 32  # the most that a row's search tries: those that moved the guide furthest
    sample: int | Auto = "auto"  # the most rows of a class that the search counts; 0 is all
    # Only models of formats 1 and 2 have these.
    min_effect: float = 0.0  # how far each atom must move the consequent
    min_word_z: float = 0.0
    one_way_penalty: float = 0.0  # for a rule whose atoms all speak against its prediction

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in _MAY_BE_AUTO and isinstance(value, str) and value == "auto":
                continue
            whole, least = name in _LEAST, _LEAST.get(name, 0)
            number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
            if not (number and least <= value < math.inf):
                raise InputError(
                    f"{name} must be a {'whole ' if whole else ''}number of at least {least}"
                    f"""{" or 'auto'" if name in _MAY_BE_AUTO else ""}, not {value!r}."""
                )
            object.__setattr__(self, name, int(value) if whole else float(value))

    def resolved(self, evidence: Evidence) -> Self:
        """The settings with a number in the place of each "auto"."""
        high_cardinality = high_cardinality_atoms(evidence)
        rare = word_atoms(evidence) | high_cardinality
        support = automatic_support(len(evidence), evidence.task.width, rare.any())
        if high_cardinality.any():  # most of its values must be citable
            sizes = evidence.task.support(evidence.sums(np.flatnonzero(high_cardinality)[:, None]))
            support = min(support, max(3, int(np.median(sizes) / 2)))
        cells = max(1, len(rare) - 1 - rare.sum())
        tests = cells * (evidence.task.width if evidence.task.width > 2 else 1)  # see `g_statistic`
        uncertainty = _uncertainty(evidence)
        table = set(evidence.schema.kinds.values()) != {"text"}
        automatic = {
            "min_support": support,
            "length_penalty": 0.008 * uncertainty,
            "rarity_penalty": min(1.0, len(evidence) / 1000),  # on few rows, every rule is rare
            # A rule on texts alone stays as short as it can, which agrees best with people.
            "spread_penalty": (0.11 if evidence.task.width > 1 else 0.2) * table,
            "driver_penalty": 0.6 if table else 0.3,
            # On many rows, each rule that is kept costs more counts, and gains little.
            "beam": (2 if evidence.task.width > 1 and len(evidence) > 10_000 else 3)
            if table
            else 6,
            # Among m tests of noise, the largest z score is about sqrt(2 log m).
            "min_z": math.sqrt(2 * math.log(1 + tests)),
            # A sample would lose rare atoms, which are quick to count anyway.
            "sample": 0 if rare.any() else _SAMPLE // min(2, evidence.task.width),
        }
        chosen: dict = {name: automatic[name] for name in automatic if vars(self)[name] == "auto"}
        return replace(self, **chosen)


def automatic_support(rows: int, width: int, rare: bool | np.bool_ = False) -> int:
    # Any one word or high-cardinality value is `rare`, so their rules must make do with fewer rows.
    support = math.sqrt(rows / max(2, width)) / (12 if rare else 2)
    return min(rows, int(np.clip(support, 3, 50)))


def _uncertainty(evidence: Evidence) -> float:
    """The nats that there are to explain, up to a half. Where one class is rare they are few."""
    if isinstance(evidence.task, Regression):
        return 0.5
    everyone = evidence.task.weighed(evidence.sums(np.array([[NULL]]))) * evidence.task.tilts
    return min(0.5, float(entr(evidence.task.consequents(everyone)).sum()))


def word_atoms(evidence: Evidence) -> np.ndarray:
    """A mask of the atoms that test for a word."""
    return np.array([False, *(atom.op in WORD_OPS for atom in evidence.pool.atoms)])


def high_cardinality_atoms(evidence: Evidence) -> np.ndarray:
    """A mask of the atoms for the values of an informative category with very many of them."""
    by_column: dict[str, list[int]] = {}
    for atom, number in evidence.pool.numbers.items():
        if atom.op == "==":
            by_column.setdefault(atom.column, []).append(number)
    mask = np.zeros(len(evidence.pool), bool)
    for numbers in by_column.values():
        sums = evidence.sums(np.array(numbers)[:, None])
        own = sums[:, 1] if isinstance(evidence.task, Regression) else sums
        mask[numbers] = explained_share(np.column_stack([evidence.task.support(sums), own])) > 0
    return mask
