"""The beam search for each row's best conjunction, judged by exact training counts."""

from typing import NamedTuple

import numpy as np

from selor.counted.objective import (
    Drivers,
    Goal,
    Prices,
    departure,
    find_true_atoms,
    goal_of,
    no_drivers,
    price_atoms,
    prices_of,
    rule_loss,
    summarise_rule,
)
from selor.counted.steps import (
    BACKED,
    REFUSED,
    UNJUDGED,
    Criteria,
    SearchCache,
    Steps,
    judge,
    open_steps,
)
from selor.data.threads import in_parts
from selor.rules.compiling import kernel, kernel_helper, kernel_part
from selor.rules.counts import TrainingCounts
from selor.rules.extensions import RuleCounter, count_extensions
from selor.rules.matrix import TrueMatrix

_ROWS_A_THREAD = 2048
_WIDE_BEAM = 10  # for the few rows of a table where the narrow beam finds only dissenting rules
_ROUNDING = 1e-4  # a backbone's probabilities may add up to 1 in single precision only


class _Beam(NamedTuple):
    """The best rules of one length, in no order. An empty entry holds the score to beat."""

    rules: np.ndarray  # (beam, max_length) ascending atom numbers, then NULLs
    scores: np.ndarray  # (beam,) loss plus costs
    backed: np.ndarray  # (beam,) whether any atom favours the rule's prediction


class _Workspace(NamedTuple):
    """Working space, made once for all rows. Atom numbers are unsigned: they index faster."""

    holds: np.ndarray  # (atoms,) whether the row satisfies each
    true_atoms: np.ndarray  # (atoms,) the numbers of the atoms that the row satisfies
    open: np.ndarray  # (atoms,) the numbers of the atoms that may extend a rule
    prices: Prices
    partners: np.ndarray  # (pairs,) the second atoms of pairs with one first atom
    lone: np.ndarray  # (max_length,) that first atom, as a rule
    rule: np.ndarray  # (max_length,)
    beams: tuple[_Beam, _Beam]
    wide_beams: tuple[_Beam, _Beam]


def matching_rules(
    counts: TrainingCounts,
    matrix: TrueMatrix,
    predictions: np.ndarray,
    criteria: Criteria,
    drivers: Drivers | None = None,
    cache: SearchCache | None = None,
) -> np.ndarray:
    """Return (rows, max_length) atom numbers: the rule that best matches each row's prediction.

    `predictions` is (rows, n_outputs): class probabilities, or the standardised value.
    """
    opposed = np.full(len(matrix), -1)
    return _search(counts, matrix, predictions, opposed, criteria, drivers, cache or SearchCache())


def opposing_rules(
    counts: TrainingCounts, matrix: TrueMatrix, classes: np.ndarray, criteria: Criteria
) -> np.ndarray:
    """Return (rows, max_length) atom numbers: each row's surest rule against `classes[row]`."""
    no_predictions = np.zeros((len(matrix), 0))
    return _search(counts, matrix, no_predictions, classes, criteria, None, SearchCache())


def _search(
    counts: TrainingCounts,
    matrix: TrueMatrix,
    predictions: np.ndarray,
    opposed: np.ndarray,
    criteria: Criteria,
    drivers: Drivers | None,
    cache: SearchCache,
) -> np.ndarray:
    all_drivers = drivers or no_drivers(len(matrix), len(criteria.costs))
    by_word = matrix.bits.T.copy()  # a row's atoms then lie side by side
    by_word[:, np.isinf(criteria.costs)] = 0

    def search(rows: slice) -> np.ndarray:
        slots, goals = matrix.slots[rows], predictions[rows].astype(np.float64, order="C")
        # Rows with similar goals take similar steps, which then stay in the processor's cache.
        order = np.lexsort((goals.max(axis=1), goals.argmax(axis=1)) if goals.size else (slots,))
        classes = opposed[rows].astype(np.int64)
        mutable = criteria._replace(costs=criteria.costs.copy())  # each row rewrites the costs
        batch = all_drivers._replace(offsets=all_drivers.offsets[rows.start : rows.stop + 1])
        work = _new_workspace(criteria, batch)
        with cache.borrow(counts) as memo:
            return _search_rows(*memo, mutable, batch, work, by_word, slots, goals, classes, order)

    return in_parts(search, len(matrix), _ROWS_A_THREAD)


def _new_beams(width: int, length: int) -> tuple[_Beam, _Beam]:
    first, second = (
        _Beam(
            np.empty((width, length), np.int64),
            np.empty(width),
            np.empty(width, np.bool_),
        )
        for _ in range(2)
    )
    return first, second


def _new_workspace(criteria: Criteria, drivers: Drivers) -> _Workspace:
    atoms, length = len(criteria.costs), criteria.max_length
    return _Workspace(
        np.empty(atoms, np.bool_),
        np.empty(atoms, np.uint32),
        np.empty(atoms, np.uint32),
        prices_of(drivers, criteria.costs),
        np.empty(len(criteria.pairs), np.uint32),
        np.zeros(length, np.int64),
        np.empty(length, np.int64),
        _new_beams(criteria.beam, length),
        _new_beams(_WIDE_BEAM * bool(criteria.spread), length),
    )


@kernel_part
def _clear(beam: _Beam, to_beat: float) -> None:
    for b in range(len(beam.scores)):
        beam.scores[b], beam.backed[b] = to_beat, False
        for i in range(beam.rules.shape[1]):
            beam.rules[b, i] = 0


@kernel_part
def _worst(scores: np.ndarray) -> int:
    worst = 0
    for b in range(len(scores)):
        worst = b if scores[b] > scores[worst] else worst
    return worst


@kernel_part
def _extend(
    counter: RuleCounter,
    steps: Steps,
    criteria: Criteria,
    goal: Goal,
    work: _Workspace,
    parent: np.ndarray,
    atoms: np.ndarray,
    beam: _Beam,
) -> None:
    """Extend `parent` by each of `atoms`, and keep the results that beat the beam's worst rule."""
    costs, rule, (rules, scores, backed) = criteria.costs, work.rule, beam
    paid, length, worst = 0.0, 1, _worst(scores)
    shortfalls = work.prices.shortfalls
    shortfall = shortfalls[0]
    for atom in parent:
        paid += costs[atom] if atom else 0.0
        shortfall = min(shortfall, shortfalls[atom])
        length += atom != 0
    # No loss is negative, so an atom that costs too much need not be counted.
    budget, contrast = scores[worst] - paid + _ROUNDING, goal.opposed >= 0
    first, size = open_steps(counter, steps, criteria, contrast, parent, atoms, budget, work.open)
    verdicts, rule_summaries = steps.verdicts[first:], steps.rule_summaries[first:]
    for added in work.open[:size]:
        score = rule_loss(rule_summaries[added], goal) + paid + costs[added]
        score += departure(rule_summaries[added], goal, min(shortfall, shortfalls[added]))
        if not score < scores[worst]:
            continue
        if verdicts[added] == UNJUDGED:
            verdicts[added] = judge(counter, criteria, parent, int(added))
        if verdicts[added] == REFUSED:
            continue
        position = 0
        for j in range(length - 1):
            rule[j + (parent[j] > added)] = parent[j]
            position += parent[j] < added
        rule[position] = added
        duplicate = False
        for b in range(len(rules)):
            same = True
            for j in range(length):
                same &= rules[b, j] == rule[j]
            duplicate |= same
        if not duplicate:
            scores[worst], backed[worst] = score, verdicts[added] == BACKED
            for j in range(length):
                rules[worst, j] = rule[j]
            worst = _worst(scores)


@kernel_part
def _try_pairs(
    counter: RuleCounter,
    steps: Steps,
    criteria: Criteria,
    goal: Goal,
    work: _Workspace,
    beam: _Beam,
) -> None:
    pairs, size = criteria.pairs, 0
    for p in range(len(pairs)):
        if work.holds[pairs[p, 0]] and work.holds[pairs[p, 1]]:
            work.partners[size] = pairs[p, 1]
            size += 1
        if size and (p + 1 == len(pairs) or pairs[p + 1, 0] != pairs[p, 0]):
            work.lone[0] = pairs[p, 0]
            _extend(counter, steps, criteria, goal, work, work.lone, work.partners[:size], beam)
            size = 0


@kernel_helper
def _predicts(counter: RuleCounter, rule: np.ndarray, label: int) -> bool:
    sums = np.empty((1, counter.sums.shape[1]))
    count_extensions(counter, rule, np.zeros(1, np.int64), sums)
    beaten = False
    label_count = sums[0, label] * counter.weights[label] + counter.prior[label]
    for c in range(len(counter.weights)):
        beaten |= sums[0, c] * counter.weights[c] + counter.prior[c] > label_count
    return not beaten


@kernel_part
def _search_row(
    counter: RuleCounter,
    steps: Steps,
    criteria: Criteria,
    goal: Goal,
    work: _Workspace,
    atoms: np.ndarray,
    beams: tuple[_Beam, _Beam],
    lowest: float,
    best: np.ndarray,
) -> float:
    """Write to `best` the row's best rule that scores below `lowest`; return the lowest score."""
    cheapest = np.inf
    for atom in atoms:
        cheapest = min(cheapest, criteria.costs[atom])
    parents, beam = beams
    _clear(parents, np.inf)
    for length in range(1, len(best) + 1):
        if lowest <= length * cheapest:  # not even a perfect match would pay for this length
            break
        # Rules that will not be extended are only worth keeping if they beat the best so far.
        last = length == len(best) or lowest <= (length + 1) * cheapest
        _clear(beam, lowest if last else np.inf)
        for b in range(len(beam.scores) if length > 1 else 1):
            if length == 1 or parents.rules[b, 0]:
                _extend(counter, steps, criteria, goal, work, parents.rules[b], atoms, beam)
        if length == 2:
            _try_pairs(counter, steps, criteria, goal, work, beam)
        for b in range(len(beam.scores)):
            score = beam.scores[b] + criteria.one_way * (not beam.backed[b])
            if beam.rules[b, 0] and score < lowest:
                if goal.opposed >= 0 and _predicts(counter, beam.rules[b], goal.opposed):
                    continue
                lowest = score
                for i in range(len(best)):
                    best[i] = beam.rules[b, i]
        parents, beam = beam, parents
    return lowest


@kernel_part
def _choose(
    counter: RuleCounter,
    steps: Steps,
    criteria: Criteria,
    goal: Goal,
    work: _Workspace,
    atoms: np.ndarray,
    always: np.ndarray,
    best: np.ndarray,
) -> None:
    """Write the row's best rule to `best`, which stays all NULLs if no rule beats `always`."""
    lowest = rule_loss(always, goal) if goal.opposed < 0 else np.inf
    lowest += departure(always, goal, work.prices.shortfalls[0])
    for beams in (work.beams, work.wide_beams):
        if len(beams[0].scores):
            lowest = _search_row(counter, steps, criteria, goal, work, atoms, beams, lowest, best)
        if lowest < goal.dissent:
            break


@kernel_helper
def _always_summary(
    counter: RuleCounter, steps: Steps, criteria: Criteria, contrast: bool
) -> np.ndarray:
    """Return the summary of the rule without atoms."""
    sums, always = np.empty((1, counter.sums.shape[1])), np.empty(steps.rule_summaries.shape[1])
    null = np.zeros(1, np.int64)
    count_extensions(counter, null, null, sums)
    summarise_rule(counter, sums[0], contrast, criteria.rarity, criteria.spread, always)
    return always


@kernel
def _search_rows(
    counter: RuleCounter,
    steps: Steps,
    criteria: Criteria,
    drivers: Drivers,
    work: _Workspace,
    by_word: np.ndarray,
    slots: np.ndarray,
    goals: np.ndarray,
    opposed: np.ndarray,
    order: np.ndarray,
) -> np.ndarray:
    always = _always_summary(counter, steps, criteria, not goals.shape[1])
    rules = np.zeros((len(slots), criteria.max_length), np.int64)
    for row in order:
        atoms = work.true_atoms[: find_true_atoms(by_word, slots[row], work.holds, work.true_atoms)]
        price_atoms(drivers, row, atoms, work.prices, criteria.costs)
        dissent = work.prices.shortfalls[0] + drivers.dissent
        goal = goal_of(goals[row], opposed[row], len(counter.targets) > 0, dissent)
        _choose(counter, steps, criteria, goal, work, atoms, always, rules[row])
    return rules
