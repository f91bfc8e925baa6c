"""The settings of the rule search, and the costs and significance bars that they give each atom."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import entr

from selor.base.parameters import Number
from selor.base.training_set import automatic_support
from selor.counted.steps import Criteria
from selor.data.words import STOP_WORDS
from selor.errors import InputError
from selor.rules.atom import WORD_OPS
from selor.rules.counts import TrainingCounts
from selor.rules.informative import explained_share
from selor.rules.pool import NULL, AtomSettings
from selor.rules.significance import g_statistic
from selor.rules.task import Regression

Auto = Literal["auto"]

COUNTED_ATOMS = AtomSettings(quantiles=20, not_equal=False, words=5000, keep_stop_words=True)

_SAMPLE_ROWS = 100_000
# The settings that are whole numbers, and the least value of each.
_LEAST = {"max_length": 1, "beam": 1, "pairs": 0, "columns": 1, "sample": 0, "min_support": 1}
_MAY_BE_AUTO = (
    *("min_support", "length_penalty", "spread_penalty", "rarity_penalty"),
    *("driver_penalty", "min_z", "beam", "sample"),
)


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """The penalties and limits of the rule search. `selor.counted.objective` gives the formula.

    Penalties are in nats, as is a rule's distance from the backbone. `resolved` replaces each
    "auto" with a value that suits the training rows.
    """

    max_length: int = 4
    # Match the backbone, and cover rows that are similar to each other.
    dissent_penalty: float = 1.0  # for a rule that predicts another class than the backbone
    spread_penalty: float | Auto = "auto"  # for a unit of variance among the covered rows
    # Cite the backbone's drivers.
    driver_penalty: float | Auto = "auto"  # for a rule that cites nothing that drove the backbone
    idle_penalty: float = 0.01  # for each test of a cell that did not move the backbone
    idle_word_penalty: float = 0.12  # for each word or phrase that did not drive it
    # Pay for each atom.
    length_penalty: float | Auto = "auto"
    weak_word_penalty: float = 0.15  # for a word that says nothing by itself
    stop_word_penalty: float = 1.0  # the same for a stop word, such as "and"
    # Require significance.
    min_support: int | Auto = "auto"
    min_z: float | Auto = "auto"  # how surely each test of a cell must shift the counts
    rarity_penalty: float | Auto = "auto"  # divided by the support, as few rows agree by chance
    # How far the search looks.
    beam: int | Auto = "auto"  # how many rules are kept at each length
    pairs: int = 512  # the most `interacting_pairs` that are tried
    columns: int = 32  # a row's search tries only this many: those that moved the backbone most
    sample: int | Auto = "auto"  # the most rows of a class that the search counts; 0 is all
    # Two further requirements, which are off by default.
    min_effect: float = 0.0  # how far each atom must move the consequent
    one_way_penalty: float = 0.0  # for a rule whose atoms all speak against its prediction

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            whole = name in _LEAST
            Number(_LEAST.get(name, 0), whole, auto=name in _MAY_BE_AUTO)(name, value)
            if not isinstance(value, str):
                object.__setattr__(self, name, int(value) if whole else float(value))

    def resolved(self, counts: TrainingCounts) -> Self:
        """Return the settings with a number for each "auto"."""
        n_outputs, rare = counts.task.n_outputs, word_atoms(counts) | high_cardinality_atoms(counts)
        cells = max(1, len(rare) - 1 - rare.sum())
        tests = cells * (n_outputs if n_outputs > 2 else 1)  # see `g_statistic`
        uncertainty = _target_entropy(counts)
        tabular = set(counts.schema.kinds.values()) != {"text"}
        automatic = {
            "min_support": default_support(counts),
            "length_penalty": 0.008 * uncertainty,
            "rarity_penalty": min(1.0, len(counts) / 1000),  # on few rows, every rule is rare
            # A rule on texts alone stays as short as it can, which agrees best with people.
            "spread_penalty": (0.11 if n_outputs > 1 else 0.2) * tabular,
            "driver_penalty": 0.6 if tabular else 0.3,
            # On texts and on many rows, a wider beam takes longer, and gains little.
            "beam": 3 if tabular and (n_outputs == 1 or len(counts) <= 10_000) else 2,
            # Among m tests of noise, the largest z score is about sqrt(2 log m).
            "min_z": math.sqrt(2 * math.log(1 + tests)),
            # A sample would lose rare atoms, which are quick to count anyway.
            "sample": 0 if rare.any() else _SAMPLE_ROWS // min(2, n_outputs),
        }
        chosen: dict = {name: automatic[name] for name in automatic if vars(self)[name] == "auto"}
        return replace(self, **chosen)


def _target_entropy(counts: TrainingCounts) -> float:
    """Return the target's entropy in nats, up to 0.5. It is low where one class is rare."""
    if isinstance(counts.task, Regression):
        return 0.5
    totals = (
        counts.task.apply_weights(counts.sums(np.array([[NULL]]))) * counts.task.threshold_factors
    )
    return min(0.5, float(entr(counts.task.consequents(totals)).sum()))


def default_support(counts: TrainingCounts) -> int:
    """Return the fewest training rows that a rule may cover, unless the user says otherwise."""
    high_cardinality = high_cardinality_atoms(counts)
    rare = word_atoms(counts) | high_cardinality
    support = automatic_support(len(counts), counts.task.n_outputs, rare.any())
    if high_cardinality.any():  # most values of such a category must be citable
        sizes = counts.task.support(counts.sums(np.flatnonzero(high_cardinality)[:, None]))
        support = min(support, max(3, int(np.median(sizes) / 2)))
    return support


def word_atoms(counts: TrainingCounts) -> np.ndarray:
    """Return a mask of the atoms that test for a word."""
    return np.array([False, *(atom.op in WORD_OPS for atom in counts.pool.atoms)])


def high_cardinality_atoms(counts: TrainingCounts) -> np.ndarray:
    """Return a mask of the atoms that test an informative category with very many values."""
    by_column: dict[str, list[int]] = {}
    for atom, number in counts.pool.numbers.items():
        if atom.op == "==":
            by_column.setdefault(atom.column, []).append(number)
    mask = np.zeros(len(counts.pool), bool)
    for numbers in by_column.values():
        sums = counts.sums(np.array(numbers)[:, None])
        target_sums = sums[:, 1] if isinstance(counts.task, Regression) else sums
        table = np.column_stack([counts.task.support(sums), target_sums])
        mask[numbers] = explained_share(table) > 0
    return mask


def _likelihood_ratios(counts: TrainingCounts, atoms: np.ndarray) -> np.ndarray:
    """Return how many times likelier each atom is in one class than in the others, at least 1.

    The log of the ratio is lowered by one standard error. In regression, a mean that is off by one
    standard deviation counts as a ratio of e squared.
    """
    sums = counts.sums(np.append(NULL, atoms)[:, None])
    totals, sums = sums[0], sums[1:]
    if isinstance(counts.task, Regression):
        support = sums[:, 0].clip(1)
        logs = 2 * (np.abs(sums[:, 1] / support - totals[1] / totals[0]) - support**-0.5)
    else:
        # One extra row, split by the class shares, keeps the ratio finite for a count of 0.
        shares = (totals + 1e-9) / (totals + 1e-9).sum()
        inside = sums + shares
        outside = inside.sum(axis=1, keepdims=True) - inside
        errors = np.sqrt(1 / inside + 1 / outside.clip(1))
        logs = (np.log(inside / shares) - np.log(outside / (1 - shares)) - errors).max(axis=1)
    return np.exp(logs.clip(0, 10))


def _in_idle_columns(counts: TrainingCounts, atoms: np.ndarray, bar: float) -> np.ndarray:
    """Return, for each atom, whether no atom of its column passes the `bar` alone."""
    sums = counts.sums(np.append(NULL, atoms)[:, None])
    regression = isinstance(counts.task, Regression)
    passing = [g_statistic(inner, sums[0], regression, bar) > bar for inner in sums[1:]]
    columns = np.array([counts.pool.atoms[atom - 1].column for atom in atoms], str)
    return ~np.isin(columns, columns[np.array(passing, bool)])


def atom_criteria(counts: TrainingCounts, settings: SearchSettings) -> dict[str, np.ndarray]:
    """Return the arrays of `Criteria`, with no pairs yet. The settings must be resolved."""
    if counts.connective.name != "and":
        raise InputError(
            f"Counted rules are joined by 'and', not by {counts.connective.name!r}. "
            "Use connective='and', or consequent='neural'."
        )
    words = word_atoms(counts)
    costs = np.full(len(words), float(settings.length_penalty))
    numbers = np.flatnonzero(words)
    stops = [STOP_WORDS.issuperset(counts.pool.atoms[number - 1].words) for number in numbers]
    weak = np.where(stops, settings.stop_word_penalty, settings.weak_word_penalty)
    costs[words] += weak / _likelihood_ratios(counts, numbers) ** 2
    rare = words | high_cardinality_atoms(counts)
    bar, cells = float(settings.min_z) ** 2, np.flatnonzero(~rare)[1:]
    bars = np.where(rare, 0.0, bar)
    # A column that is not significant alone is tested beside each of the m atoms: m^2 tests in
    # all, which doubles the largest squared z score of noise.
    bars[cells[_in_idle_columns(counts, cells, bar)]] *= 2
    return {"costs": costs, "bars": bars, "one_sided": words, "pairs": np.zeros((0, 2), np.int64)}


def search_criteria(settings: SearchSettings, arrays: dict[str, np.ndarray]) -> Criteria:
    return Criteria(
        settings.max_length,
        int(settings.beam),
        int(settings.min_support),
        float(settings.rarity_penalty),
        float(settings.spread_penalty),
        settings.one_way_penalty,
        settings.min_effect,
        **arrays,
    )
