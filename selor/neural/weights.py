"""Each atom's weight, and how the weights of a rule turn into a prediction (docs/additive.md).

An atom's evidence is how far its training rows' classes, or their mean, differ from those of all
rows. Atoms overlap, so one regression on all of them gives each a factor for its evidence. An
atom's weight also takes in the atoms that it implies, as `age < 25` implies `age < 30`, since a
rule cites only one of them. No weight speaks against its atom's own counts.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import optimize, sparse, stats
from scipy.special import log_softmax, softmax
from sklearn.metrics import f1_score

from selor.rules.book import RuleBook
from selor.rules.counts import Counts, TrainingCounts
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL, Pool
from selor.rules.significance import g_statistic
from selor.rules.task import Classification, Regression

# Average rows are added to an atom's own, so that a rare atom says little.
_PRIOR_ROWS, _PRIOR_ROWS_A_CLASS = 20, 2
_FALSE_WORDS, _FALSE_CELLS = 0.2, 0.01  # the false discovery rates among a column's atoms
_CALIBRATED_ROWS = 270  # with fewer, no row is held out to keep the probabilities honest
_PENALTY = 10.0  # on the factors' squares; scikit-learn's C is its inverse
_MAX_ITERATIONS = 200
_MAX_TRUE_CELLS = 20_000_000  # the regression takes no more rows than hold this many true atoms
_ROWS_AT_ONCE = 1024
_PRIOR_SHARES = np.linspace(1, 0.02, 50)  # above 0, so that "always" gives the commonest class
_LEAST_SCALE = 0.1


def _centred(logits: np.ndarray) -> np.ndarray:
    return logits - logits.mean(axis=-1, keepdims=True)


def shrunk_consequents(sums: np.ndarray, counts: Counts, added: int) -> np.ndarray:
    """Return the rules' class shares or means, as if each also covered `added` average rows."""
    task = counts.task
    prior = counts.totals if isinstance(task, Regression) else counts.totals.clip(0.5)
    return task.consequents(sums + added * prior / len(counts))


def implications(matrix: TrueMatrix) -> sparse.csr_array:
    """Return (atoms, atoms) flags: whether every row with the first atom has the second.

    NULL is left out, and so is an atom without any row.
    """
    pairs, absent = [np.zeros((2, 0), np.int64)], ~matrix.bits
    for atom, bits in enumerate(matrix.bits[1:], start=1):
        if len(words := np.flatnonzero(bits)):
            # Nearly all other atoms already fail on the first few rows.
            others = 1 + np.flatnonzero((bits[words[0]] & absent[1:, words[0]]) == 0)
            others = others[~(bits[words] & absent[np.ix_(others, words)]).any(axis=1)]
            pairs.append(np.stack([np.full(len(others), atom), others]))
    first, second = np.hstack(pairs)
    return sparse.csr_array((np.ones(len(first), bool), (first, second)), (len(absent),) * 2)


def _by_logic(implied: sparse.csr_array, pool: Pool) -> sparse.csr_array:
    """Keep the implications within a column's values, and from a phrase to its own words.

    A rare atom implies many others by chance, and must not take the credit for them.
    """
    kept = implied.tocoo(copy=True)
    pairs = ((pool.atoms[a - 1], pool.atoms[b - 1]) for a, b in zip(*kept.coords, strict=True))
    kept.data[:] = [a.column == b.column and set(b.words) <= set(a.words) for a, b in pairs]
    return kept.tocsr()


def _significant(counts: TrainingCounts, sums: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """Return which `tested` atoms tell more of the target than chance would, given their `sums`.

    Otherwise the generator could pass the base's answer through an atom that means nothing.
    Each column's atoms are tested together, by Benjamini and Hochberg's procedure.
    """
    regression, numbers = isinstance(counts.task, Regression), np.flatnonzero(tested)
    squared_z = [g_statistic(sums[number], sums[NULL], regression, 0.0) for number in numbers]
    tests = counts.task.n_outputs if counts.task.n_outputs > 2 else 1
    p_values = (tests * stats.chi2.sf(squared_z, 1)).clip(max=1)
    columns = np.array([counts.pool.atoms[number - 1].column for number in numbers])
    significant = np.zeros(len(tested), bool)
    for column in np.unique(columns):
        is_text, in_column = counts.schema.kinds[column] == "text", columns == column
        adjusted = stats.false_discovery_control(p_values[in_column])
        passes = adjusted <= (_FALSE_WORDS if is_text else _FALSE_CELLS)
        covered = np.bitwise_or.reduce(counts.matrix.bits[numbers[in_column][passes]])
        # In a few hundred texts, many words together tell what none is sure to tell alone.
        too_few = np.bitwise_count(covered).sum() < len(counts) / 2
        if is_text and too_few and len(counts) >= _CALIBRATED_ROWS:
            passes = p_values[in_column] <= _FALSE_WORDS
        significant[numbers[in_column]] = passes
    return significant


def atom_weights(counts: TrainingCounts, implied: sparse.csr_array, min_support: int) -> np.ndarray:
    """Return (atoms, n_outputs) weights: logits that add up to 0, or a standardised amount.

    The weight is 0 for NULL, and for an atom of under `min_support` rows or of no clear effect.
    """
    task, sums = counts.task, counts.sums(np.arange(len(counts.pool))[:, None])
    support, targets = task.support(sums), counts.targets[counts.matrix.slots]
    regression = isinstance(task, Regression)
    counted = shrunk_consequents(
        sums, counts, max(_PRIOR_ROWS, _PRIOR_ROWS_A_CLASS * task.n_outputs)
    )
    counted = counted if regression else _centred(np.log(counted))
    wanted = targets[:, None] if regression else np.eye(task.n_outputs)[targets]
    start, evidence = counted[NULL], counted - counted[NULL]
    tested = (support >= min_support) & (support < len(counts))
    evidence *= _significant(counts, sums, tested)[:, None]

    rows = np.arange(0, len(counts), 1 + int(support.sum()) // _MAX_TRUE_CELLS)
    batches = np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
    truth = sparse.vstack([sparse.csr_array(counts.matrix.truth(batch)) for batch in batches])
    truth, wanted = truth.astype(np.float64), wanted[rows]

    def loss_and_gradient(factors: np.ndarray) -> tuple[float, np.ndarray]:
        outputs = start + truth @ (factors[:, None] * evidence)
        if regression:
            errors = outputs - wanted
            loss = (errors**2).sum() / 2
        else:
            outputs = log_softmax(outputs, axis=1)
            errors, loss = np.exp(outputs) - wanted, -(outputs * wanted).sum()
        gradient = (truth.T @ errors * evidence).sum(axis=1)
        return loss + _PENALTY * factors @ factors / 2, gradient + _PENALTY * factors

    factors = optimize.minimize(
        loss_and_gradient,
        np.zeros(len(evidence)),
        jac=True,
        bounds=optimize.Bounds(0, np.inf),
        options={"maxiter": _MAX_ITERATIONS},
    ).x
    weights = _by_logic(implied, counts.pool) @ (factors[:, None] * evidence)
    return weights * ((weights * evidence).sum(axis=1, keepdims=True) > 0)


def log_shares(counts: Counts) -> np.ndarray:
    """Return the classes' centred log shares, as class weights or a threshold make them look."""
    assert isinstance(counts.task, Classification)
    return _centred(np.log(counts.totals.clip(0.5) * counts.task.decision_factors))


def prior_share(weights: np.ndarray, base: np.ndarray, counts: Counts) -> float:
    """Return the part of the `log_shares` that, added to rows' `weights`, best keeps the `base`.

    All of them would hide a rare class, whose atoms are seldom heavy enough.
    """
    decisions = ((weights + share * log_shares(counts)).argmax(axis=1) for share in _PRIOR_SHARES)
    scores = [f1_score(base.argmax(axis=1), each, average="macro") for each in decisions]
    return float(_PRIOR_SHARES[np.argmax(scores)])


@dataclass(frozen=True)
class Calibration:
    """Turns the sum of a rule's weights into class probabilities or an amount.

    The total is `scale * (intercept + weights)`. It is the amount, or its highest class wins. That
    class's logit then gains its `bonus`, which makes the probability right and changes no decision.
    """

    scale: float
    intercept: list[float]  # for each output
    bonus: list[float]  # for each class; never negative
    limits: list[float] | None = None  # the lowest and the highest amount

    def totals(self, weights: np.ndarray) -> np.ndarray:
        return self.scale * (np.array(self.intercept) + weights)

    def consequents(self, weights: np.ndarray, counts: Counts) -> np.ndarray:
        """Map (rules, n_outputs) summed weights to probabilities or standardised amounts."""
        if isinstance(counts.task, Regression):
            return np.clip(self.totals(weights), *self.limits or (-np.inf, np.inf))
        return softmax(self._logits(weights, counts.task), axis=1)

    def _logits(self, weights: np.ndarray, task: Classification) -> np.ndarray:
        totals = self.totals(weights)
        wins = np.eye(task.n_outputs)[totals.argmax(axis=1)]
        # The task's class weights or threshold multiply these factors in again when it decides.
        return totals + wins * self.bonus - np.log(task.decision_factors)

    @classmethod
    def matching(cls, weights: np.ndarray, base: np.ndarray, counts: RuleBook) -> Self:
        """Fit to the `base` model's predictions, from the summed `weights` of its rows' rules."""
        if isinstance(counts.task, Regression):
            centred = weights[:, 0] - weights.mean()
            scale = max(_LEAST_SCALE, (centred @ base[:, 0] + 1) / (centred @ centred + 1))
            # Weights can add up to an amount that no rule has, such as a negative cost.
            means = counts.task.consequents(counts.rule_sums)
            return cls(float(scale), [0.0], [], [float(means.min()), float(means.max())])
        prior, share = log_shares(counts), prior_share(weights, base, counts)
        bonus = (1 - share) * (prior - prior.min())
        return cls(1.0, (share * prior).tolist(), bonus.tolist())

    def _with_mean(self, weights: np.ndarray, mean: float, counts: Counts) -> Self:
        def excess(intercept: float) -> float:
            amounts = replace(self, intercept=[intercept]).consequents(weights, counts)
            return float(amounts.mean() - mean)

        assert self.limits is not None
        ends = np.array(self.limits) / self.scale - [weights.max(), weights.min()]
        if excess(ends[0]) * excess(ends[1]) >= 0:  # the limits allow no such mean
            return replace(self, intercept=[float(min(ends, key=lambda end: abs(excess(end))))])
        return replace(self, intercept=[optimize.brentq(excess, *ends)])

    def fitted(self, weights: np.ndarray, wanted: np.ndarray, counts: Counts) -> Self:
        """Fit an amount's total, or the probabilities, to the (rows, n_outputs) `wanted` outputs.

        Few rows leave the scale and the bonus near their present values.
        """
        task = counts.task
        if isinstance(task, Regression):
            return self._with_mean(weights, float(wanted.mean()), counts)
        present, unscaled = np.array([self.scale, *self.bonus]), np.array(self.intercept) + weights
        wins = np.eye(task.n_outputs)[unscaled.argmax(axis=1)]

        def changed(values: np.ndarray) -> Any:
            return replace(self, scale=float(values[0]), bonus=values[1:].tolist())

        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            outputs = log_softmax(changed(values)._logits(weights, task), axis=1)
            errors, moved = np.exp(outputs) - wanted, values - present
            gradient = np.array([(errors * unscaled).sum(), *(errors * wins).sum(axis=0)])
            return moved @ moved / 2 - (outputs * wanted).sum(), gradient + moved

        bounds = optimize.Bounds([_LEAST_SCALE] + [0] * task.n_outputs, np.inf)
        return changed(optimize.minimize(loss_and_gradient, present, jac=True, bounds=bounds).x)
