"""The beam search for each row's best conjunction, judged by exact training counts."""

from typing import NamedTuple

import numpy as np

from selor.logic.evidence import Evidence
from selor.logic.kernels import ONE, kernel
from selor.logic.matrix import TrueMatrix
from selor.logic.search_counts import Counter, count_extensions, counter_of
from selor.logic.search_scores import misfits, sketch
from selor.logic.search_steps import (
    BACKED,
    REFUSED,
    UNJUDGED,
    Steps,
    Terms,
    judge,
    open_steps,
    steps_of,
)
from selor.logic.threads import in_parts

_ROWS_A_THREAD = 2048
_RULES_A_ROW = 2048  # about as many as the search of one row counts
_ROUNDING = 1e-4  # a guide's probabilities may add up to 1 in single precision only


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


def _search(
    evidence: Evidence, matrix: TrueMatrix, guidance: np.ndarray, opposed: np.ndarray, terms: Terms
) -> np.ndarray:
    by_word = matrix.bits.T.copy()  # a row's atoms then lie side by side
    by_word[:, np.isinf(terms.costs)] = 0

    def search(rows: slice) -> np.ndarray:
        slots, goals = matrix.slots[rows], guidance[rows].astype(np.float64, order="C")
        counter = counter_of(evidence, len(slots) * _RULES_A_ROW)
        steps = steps_of(counter, len(slots) * _RULES_A_ROW)
        # Rows with like goals take like steps, which then stay in the processor's cache.
        order = np.lexsort((goals.max(axis=1), goals.argmax(axis=1)) if goals.size else (slots,))
        classes = opposed[rows].astype(np.int64)
        return _search_rows(counter, steps, terms, by_word, slots, goals, classes, order)

    return in_parts(search, len(matrix), _ROWS_A_THREAD)


@kernel
def _empty_beam(terms: Terms) -> _Beam:
    rules = np.zeros((terms.beam, terms.max_length), np.int64)
    return _Beam(rules, np.full(terms.beam, np.inf), np.zeros(terms.beam, np.bool_))


@kernel
def _extend(
    counter: Counter,
    steps: Steps,
    terms: Terms,
    goal: np.ndarray,
    opposed: int,
    parent: np.ndarray,
    atoms: np.ndarray,
    beam: _Beam,
) -> None:
    """Let `parent` with each of `atoms` take the place of the beam's worst, if it is better."""
    costs, (rules, scores, backed) = terms.costs, beam
    paid, length, worst = 0.0, 1, int(scores.argmax())
    for atom in parent:
        paid += costs[atom] if atom else 0.0
        length += atom != 0
    # No misfit is negative, so an atom that costs too much need not be counted.
    affordable, size, budget = np.empty_like(atoms), 0, scores[worst] - paid + _ROUNDING
    for atom in atoms:
        affordable[size] = atom
        size += costs[np.uint64(atom)] < budget
    if not size:
        return
    first, atoms = open_steps(counter, steps, terms, opposed >= 0, parent, affordable[:size])
    found = misfits(steps.sketches[first:], atoms, goal, opposed, len(counter.targets) > 0)
    verdicts, rule = steps.verdicts[first:], np.empty(length, np.int64)
    for i, atom in enumerate(atoms):
        score = found[i] + paid + costs[atom]
        if not score < scores[worst]:
            continue
        if verdicts[atom] == UNJUDGED:
            verdicts[atom] = judge(counter, terms, parent, atom)
        if verdicts[atom] == REFUSED:
            continue
        place = 0
        for j in range(length - 1):
            rule[j + (parent[j] > atom)] = parent[j]
            place += parent[j] < atom
        rule[place] = atom
        known = False
        for b in range(len(rules)):
            same = True
            for j in range(length):
                same &= rules[b, j] == rule[j]
            known |= same
        if not known:
            scores[worst], backed[worst] = score, verdicts[atom] == BACKED
            for j in range(length):
                rules[worst, j] = rule[j]
            worst = 0
            for b in range(len(scores)):
                worst = b if scores[b] > scores[worst] else worst


@kernel
def _search_row(
    counter: Counter,
    steps: Steps,
    terms: Terms,
    goal: np.ndarray,
    opposed: int,
    lowest: float,
    holds: np.ndarray,
    best: np.ndarray,
) -> None:
    """Write into `best`, which starts as NULLs, the row's best rule that scores under `lowest`."""
    atoms, size, cheapest = np.empty(len(holds), np.int64), 0, np.inf
    for atom in range(1, len(holds)):
        atoms[size] = atom
        size += holds[atom]
    atoms = atoms[:size]
    for held in atoms:
        cheapest = min(cheapest, terms.costs[held])
    parents = _empty_beam(terms)
    for length in range(1, len(best) + 1):
        if lowest <= length * cheapest:  # not even a perfect match would pay for this length
            return
        beam = _empty_beam(terms)
        if length == len(best) or lowest <= (length + 1) * cheapest:
            beam.scores[:] = lowest  # no longer rule will grow from these, so they must win
        for b in range(terms.beam if length > 1 else 1):
            if length == 1 or parents.rules[b, 0]:
                _extend(counter, steps, terms, goal, opposed, parents.rules[b], atoms, beam)
        if length == 2:
            _try_pairs(counter, steps, terms, goal, opposed, holds, beam)
        for b in range(terms.beam):
            score = beam.scores[b] + terms.one_way * (not beam.backed[b])
            if beam.rules[b, 0] and score < lowest:
                if opposed >= 0:
                    sums = np.empty((1, counter.sums.shape[1]))
                    count_extensions(counter, beam.rules[b], np.zeros(1, np.int64), sums)
                    if sums[0, opposed] == sums[0].max():
                        continue
                lowest = score
                for i in range(length):
                    best[i] = beam.rules[b, i]
        parents = beam


@kernel
def _try_pairs(
    counter: Counter,
    steps: Steps,
    terms: Terms,
    goal: np.ndarray,
    opposed: int,
    holds: np.ndarray,
    beam: _Beam,
) -> None:
    pairs = terms.pairs
    parent, partners = np.zeros(terms.max_length, np.int64), np.zeros(len(pairs), np.int64)
    size = 0
    for p in range(len(pairs)):
        if holds[pairs[p, 0]] and holds[pairs[p, 1]]:
            partners[size] = pairs[p, 1]
            size += 1
        if size and (p + 1 == len(pairs) or pairs[p + 1, 0] != pairs[p, 0]):
            parent[0] = pairs[p, 0]
            _extend(counter, steps, terms, goal, opposed, parent, partners[:size], beam)
            size = 0


@kernel
def _search_rows(
    counter: Counter,
    steps: Steps,
    terms: Terms,
    by_word: np.ndarray,
    slots: np.ndarray,
    goals: np.ndarray,
    opposed: np.ndarray,
    order: np.ndarray,
) -> np.ndarray:
    regression, null = len(counter.targets) > 0, np.zeros(1, np.int64)
    sums, always = np.empty((1, counter.sums.shape[1])), np.empty((1, steps.sketches.shape[1]))
    count_extensions(counter, null, null, sums)
    sketch(sums[0], regression, not goals.shape[1], terms.rarity, always[0])

    rules = np.zeros((len(slots), terms.max_length), np.int64)
    holds = np.empty(by_word.shape[1], np.bool_)
    for row in order:
        words, bit = by_word[slots[row] >> 6], np.uint64(slots[row] & 63)
        for atom in range(len(words)):
            holds[atom] = (words[atom] >> bit) & ONE
        goal, lowest = goals[row], np.inf
        if opposed[row] < 0:
            lowest = misfits(always, null, goal, opposed[row], regression)[0]
        _search_row(counter, steps, terms, goal, opposed[row], lowest, holds, rules[row])
    return rules
