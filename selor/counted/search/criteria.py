"""What each atom costs and must prove, from the settings and from what it says by itself."""

import numpy as np

from selor.counted.search.scores import g_statistic
from selor.counted.search.settings import SearchSettings, high_cardinality_atoms, word_atoms
from selor.counted.search.steps import Criteria
from selor.data.words import STOP_WORDS
from selor.errors import InputError
from selor.logic.evidence import Evidence
from selor.logic.pool import NULL
from selor.logic.task import Regression


def _strengths(evidence: Evidence, atoms: np.ndarray) -> np.ndarray:
    """How many times likelier each atom is in one class than in the others, cautiously; 1 at least.

    In regression, a mean one standard deviation off counts like a ratio of e squared.
    """
    sums = evidence.sums(np.append(NULL, atoms)[:, None])
    everyone, sums = sums[0], sums[1:]
    if isinstance(evidence.task, Regression):
        support = sums[:, 0].clip(1)
        logs = 2 * (np.abs(sums[:, 1] / support - everyone[1] / everyone[0]) - support**-0.5)
    else:
        # One more row, shared in proportion, keeps a class that never has the atom finite.
        shares = (everyone + 1e-9) / (everyone + 1e-9).sum()
        inside = sums + shares
        outside = inside.sum(axis=1, keepdims=True) - inside
        errors = np.sqrt(1 / inside + 1 / outside.clip(1))
        logs = (np.log(inside / shares) - np.log(outside / (1 - shares)) - errors).max(axis=1)
    return np.exp(logs.clip(0, 10))


def _in_idle_columns(evidence: Evidence, atoms: np.ndarray, bar: float) -> np.ndarray:
    """For each atom, whether no atom of its column passes the bar alone."""
    sums = evidence.sums(np.append(NULL, atoms)[:, None])
    regression = isinstance(evidence.task, Regression)
    passing = np.array([g_statistic(own, sums[0], regression, bar) > bar for own in sums[1:]], bool)
    columns = np.array([evidence.pool.atoms[atom - 1].column for atom in atoms], str)
    return ~np.isin(columns, columns[passing])


def atom_criteria(evidence: Evidence, settings: SearchSettings) -> dict[str, np.ndarray]:
    """The arrays of `Criteria`, without pairs, for settings that are resolved."""
    if evidence.connective.name != "and":
        raise InputError(
            f"Counted rules are joined by 'and', not by {evidence.connective.name!r}. "
            "Use connective='and', or consequent='neural'."
        )
    words = word_atoms(evidence)
    costs = np.full(len(words), float(settings.length_penalty))
    numbers = np.flatnonzero(words)
    stops = [STOP_WORDS.issuperset(evidence.pool.atoms[number - 1].words) for number in numbers]
    weak = np.where(stops, settings.stop_word_penalty, settings.weak_word_penalty)
    costs[words] += weak / _strengths(evidence, numbers) ** 2
    rare = words | high_cardinality_atoms(evidence)
    bar, cells = float(settings.min_z) ** 2, np.flatnonzero(~rare)[1:]
    bars = np.where(rare, settings.min_word_z**2, bar)
    # A column that says nothing alone gets a chance beside each of the m atoms: m^2 chances in
    # all, which doubles the largest squared z score of noise.
    bars[cells[_in_idle_columns(evidence, cells, bar)]] *= 2
    return {"costs": costs, "bars": bars, "one_sided": words, "pairs": np.zeros((0, 2), np.int64)}


def search_criteria(
    settings: SearchSettings, arrays: dict[str, np.ndarray], allowed: np.ndarray
) -> Criteria:
    return Criteria(
        settings.max_length,
        int(settings.beam),
        int(settings.min_support),
        float(settings.rarity_penalty),
        float(settings.spread_penalty),
        settings.one_way_penalty,
        settings.min_effect,
        **arrays | {"costs": np.where(allowed, arrays["costs"], np.inf)},
    )
