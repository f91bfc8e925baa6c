"""The beam search for each row's best conjunction, judged by exact training counts."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import joblib
import numpy as np

from selor.logic.evidence import Evidence
from selor.logic.kernels import ONE, kernel
from selor.logic.matrix import TrueMatrix
from selor.logic.search_counts import Counter, count_extensions, counter_of
from selor.logic.search_scores import effect, favours, misfits, shift

_ROWS_A_THREAD = 2048
_RULES_A_ROW = 2048  # about as many as the search of one row counts


class Terms(NamedTuple):
    """What a rule must meet, and what it costs."""

    max_length: int
    beam: int
    min_support: int
    rarity: float  # divided by its support, it adds to a rule's cost
    one_way: float  # the cost of a rule whose atoms all speak against its prediction
    min_effect: float  # the least `effect` of each atom, given the rule's others
    costs: np.ndarray  # (atoms,) the price of citing each; infinite if it is not allowed
    bars: np.ndarray  # (atoms,) likewise the least `shift`
    one_sided: np.ndarray  # (atoms,) whether it must be towards the rule's prediction
    pairs: np.ndarray  # (pairs, 2), sorted: rules to try though neither atom is in the beam


class _Beam(NamedTuple):
    """The best rules of one length, in no order. An empty place has the score to beat."""

    rules: np.ndarray  # (beam, max_length) ascending atom numbers, then NULLs
    scores: np.ndarray  # (beam,) misfit plus costs
    backed: np.ndarray  # (beam,) whether any atom speaks for the rule's prediction


def matching_rules(
    evidence: Evidence, matrix: TrueMatrix, guidance: np.ndarray, terms: Terms
) -> np.ndarray:
    """(rows, max_length): for each row of `matrix`, the rule whose counts best match its guidance.

    `guidance` is (rows, width): class probabilities, or the standardised value.
    """
    return _search(evidence, matrix, guidance, np.full(len(matrix), -1), terms)


def opposing_rules(
    evidence: Evidence, matrix: TrueMatrix, classes: np.ndarray, terms: Terms
) -> np.ndarray:
    """(rows, max_length): for each row, its surest rule for another class than `classes[row]`."""
    return _search(evidence, matrix, np.zeros((len(matrix), 0)), classes, terms)


def _threads(rows: int) -> int:
    if rows < 2 * _ROWS_A_THREAD:
        return 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(limit) if limit.isdigit() else joblib.cpu_count()
    return max(1, min(cores, 8, rows // _ROWS_A_THREAD))


def _search(
    evidence: Evidence, matrix: TrueMatrix, guidance: np.ndarray, opposed: np.ndarray, terms: Terms
) -> np.ndarray:
    def search(rows: np.ndarray) -> np.ndarray:
        counter = counter_of(evidence, len(rows) * _RULES_A_ROW)
        goals = guidance[rows].astype(np.float64, order="C"), opposed[rows].astype(np.int64)
        return _search_rows(counter, terms, matrix.bits, matrix.slots[rows], *goals)

    parts = np.array_split(np.arange(len(matrix)), _threads(len(matrix)))
    if len(parts) == 1:
        return search(parts[0])
    with ThreadPoolExecutor(len(parts)) as pool:
        return np.concatenate(list(pool.map(search, parts)))


@kernel
def _empty_beam(terms: Terms) -> _Beam:
    rules = np.zeros((terms.beam, terms.max_length), np.int64)
    return _Beam(rules, np.full(terms.beam, np.inf), np.zeros(terms.beam, np.bool_))


@kernel
def _earns_place(
    terms: Terms, atom: int, inner: np.ndarray, outer: np.ndarray, regression: bool
) -> bool:
    """Whether `atom`, which narrows the sums `outer` to `inner`, makes a sure and real change."""
    return (
        (regression or not terms.one_sided[atom] or favours(inner, outer))
        and effect(inner, outer, regression) >= terms.min_effect
        and shift(inner, outer, regression) > terms.bars[atom]
    )


@kernel
def _offer(
    counter: Counter,
    terms: Terms,
    parent: np.ndarray,
    atom: int,
    sums: np.ndarray,
    score: float,
    backed: bool,
    beam: _Beam,
) -> None:
    """Put `parent AND atom` in the place of the beam's worst, if the parent's atoms still count."""
    regression = len(counter.targets) > 0
    rule = parent.copy()
    length = np.count_nonzero(parent) + 1
    place = length - 1
    while place and rule[place - 1] > atom:
        rule[place] = rule[place - 1]
        place -= 1
    rule[place] = atom
    for other in beam.rules:
        same = 0
        while same < length and other[same] == rule[same]:
            same += 1
        if same == length:
            return
    others, outer = parent.copy(), np.empty((1, len(sums)))
    for i in range(length - 1):
        others[i] = 0
        count_extensions(counter, others, rule[place : place + 1], outer)
        if not _earns_place(terms, parent[i], sums, outer[0], regression):
            return
        others[i] = parent[i]
        backed |= favours(sums, outer[0])
    worst = beam.scores.argmax()
    beam.scores[worst], beam.backed[worst] = score, backed
    for i in range(length):
        beam.rules[worst, i] = rule[i]


@kernel
def _extend(
    counter: Counter,
    terms: Terms,
    goal: np.ndarray,
    opposed: int,
    parent: np.ndarray,
    atoms: np.ndarray,
    beam: _Beam,
) -> None:
    """Offer the beam `parent` with each of `atoms`, of which the first is NULL."""
    regression = len(counter.targets) > 0
    fresh, size, paid = np.empty_like(atoms), 0, 0.0
    for atom in atoms:
        cited = False
        for other in parent:
            cited |= other == atom != 0
        fresh[size] = atom
        size += not cited
    for atom in parent:
        paid += terms.costs[atom] if atom else 0.0
    sums = np.empty((size, counter.sums.shape[1]))
    count_extensions(counter, parent, fresh[:size], sums)
    scores = misfits(sums, goal, opposed, regression, terms.min_support, terms.rarity)
    worst = beam.scores.max()
    for i in range(1, size):
        score = scores[i] + paid + terms.costs[fresh[i]]
        if score < worst and _earns_place(terms, fresh[i], sums[i], sums[0], regression):
            backed = regression or favours(sums[i], sums[0])
            _offer(counter, terms, parent, fresh[i], sums[i], score, backed, beam)
            worst = beam.scores.max()


@kernel
def _search_row(
    counter: Counter,
    terms: Terms,
    goal: np.ndarray,
    opposed: int,
    holds: np.ndarray,
    best: np.ndarray,
) -> None:
    """Write the row's best rule into `best`, which starts as NULLs."""
    atoms = np.flatnonzero(holds)
    sums = np.empty((1, counter.sums.shape[1]))
    count_extensions(counter, best, atoms[:1], sums)
    lowest, cheapest = np.inf, np.inf
    if opposed < 0:
        lowest = misfits(
            sums, goal, opposed, len(counter.targets) > 0, min(terms.min_support, 1), terms.rarity
        )[0]
    for atom in atoms[1:]:
        cheapest = min(cheapest, terms.costs[atom])
    parents = _empty_beam(terms)
    for length in range(1, len(best) + 1):
        if lowest <= length * cheapest:  # not even a perfect match would pay for this length
            return
        beam = _empty_beam(terms)
        if length == len(best) or lowest <= (length + 1) * cheapest:
            beam.scores[:] = lowest  # no longer rule will grow from these, so they must win
        for b in range(terms.beam if length > 1 else 1):
            if length == 1 or parents.rules[b, 0]:
                _extend(counter, terms, goal, opposed, parents.rules[b], atoms, beam)
        if length == 2:
            _try_pairs(counter, terms, goal, opposed, holds, beam)
        for b in range(terms.beam):
            score = beam.scores[b] + terms.one_way * (not beam.backed[b])
            if beam.rules[b, 0] and score < lowest:
                count_extensions(counter, beam.rules[b], atoms[:1], sums)
                if opposed < 0 or sums[0, opposed] < sums[0].max():
                    lowest = score
                    for i in range(length):
                        best[i] = beam.rules[b, i]
        parents = beam


@kernel
def _try_pairs(
    counter: Counter, terms: Terms, goal: np.ndarray, opposed: int, holds: np.ndarray, beam: _Beam
) -> None:
    pairs = terms.pairs
    parent, partners = np.zeros(terms.max_length, np.int64), np.zeros(len(pairs) + 1, np.int64)
    size = 1
    for p in range(len(pairs)):
        if holds[pairs[p, 0]] and holds[pairs[p, 1]]:
            partners[size] = pairs[p, 1]
            size += 1
        if size > 1 and (p + 1 == len(pairs) or pairs[p + 1, 0] != pairs[p, 0]):
            parent[0] = pairs[p, 0]
            _extend(counter, terms, goal, opposed, parent, partners[:size], beam)
            size = 1


@kernel
def _search_rows(
    counter: Counter,
    terms: Terms,
    bits: np.ndarray,
    slots: np.ndarray,
    goals: np.ndarray,
    opposed: np.ndarray,
) -> np.ndarray:
    rules = np.zeros((len(slots), terms.max_length), np.int64)
    column, word = np.empty(len(bits), np.uint64), -1
    holds = np.empty(len(bits), np.bool_)
    for row, slot in enumerate(slots):
        if slot >> 6 != word:
            word = slot >> 6
            for atom in range(len(bits)):
                column[atom] = bits[atom, word] * np.uint64(terms.costs[atom] < np.inf)
        for atom in range(len(bits)):
            holds[atom] = (column[atom] >> np.uint64(slot & 63)) & ONE
        holds[0] = True
        _search_row(counter, terms, goals[row], opposed[row], holds, rules[row])
    return rules
