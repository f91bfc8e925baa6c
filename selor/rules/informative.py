"""Find the words, phrases and high-cardinality columns that are informative about the target."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from selor.columns.splitting import NEGATIONS
from selor.data.arrays import count_cells
from selor.data.rows import Rows
from selor.data.words import FILLERS, STOP_WORDS, count_terms
from selor.rules.task import Task

_MIN_TEXTS = 4
_STOP_WORD_SHARE = 0.9  # a word in a larger share of the texts counts as a stop word
_WORD_Z = 3.0  # against all texts
_PAIR_Z = 1.5  # against the texts with the pair's first word, and against those with its second

_MIN_CATEGORIES = 30  # that occur more than once
_RARE_ROWS = 100  # a category with fewer rows is rare
_MIN_RARE_SHARE = 1 / 3  # of the rows, which must be in rare categories
_COLUMN_Z = 5.0  # in standard errors


def term_sums(terms: sparse.csr_array, targets: np.ndarray, n_outputs: int) -> np.ndarray:
    """Return (terms, 1 + n_outputs): each term's row count, then class counts or summed targets."""
    ones = sparse.csr_array((np.ones(terms.nnz), terms.indices, terms.indptr), terms.shape)
    outputs = np.eye(n_outputs)[targets] if n_outputs > 1 else targets[:, None]
    return ones.T @ np.column_stack([np.ones(len(targets)), outputs])


def z_scores(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """Return the z score of each of the `term_sums` in `inner` against the rest of `outer`."""
    rows, means = inner[:, :1], outer[:, 1:] / outer[:, :1]
    variances = means * (1 - means) if means.shape[1] > 1 else 1.0  # standardised targets
    # The added quarter keeps a row or two of a rare class from looking significant.
    errors = np.sqrt(rows * variances * (1 - rows / outer[:, :1]).clip(0) + 0.25)
    return (np.abs(inner[:, 1:] - rows * means) / errors).max(axis=1)


def sums_of_all(targets: np.ndarray, n_outputs: int) -> np.ndarray:
    """Return the `term_sums` of a term that occurs in every row."""
    return term_sums(sparse.csr_array(np.ones((len(targets), 1))), targets, n_outputs)


def _words_and_pairs(
    rows: Rows, column: str, targets: np.ndarray, n_outputs: int
) -> Iterator[tuple[float, str]]:
    """Yield the informative words and word pairs, each after the margin of its z score.

    A pair must differ from both of its words, as "top notch" does and "so awful" does not.
    A pair that starts with a negation need only differ from its second word.
    """
    words = rows.words(column)
    vocabulary = words.vocabulary.tolist()
    counts, keys = count_terms(words)
    kept = np.bincount(counts.indices, minlength=len(keys)) >= _MIN_TEXTS
    kept &= rows.are_common(column, counts)
    sums = term_sums(counts[:, np.flatnonzero(kept)], targets, n_outputs)
    firsts, seconds = np.divmod(keys[kept], max(1, len(vocabulary)))
    single, term_of = firsts == 0, np.zeros(len(vocabulary), np.int64)
    term_of[seconds[single]] = np.flatnonzero(single)
    word_z = z_scores(sums, sums_of_all(targets, n_outputs))
    first_z, second_z = (z_scores(sums, sums[term_of[ids]]) for ids in (firsts - 1, seconds))
    negated, stops = words.vocabulary.isin(NEGATIONS)[firsts - 1], words.vocabulary.isin(STOP_WORDS)
    stops[seconds[single & (sums[:, 0] > _STOP_WORD_SHARE * len(targets))]] = True
    pair_z = np.where(negated, second_z, np.minimum(first_z, second_z))
    fillers = words.vocabulary.isin(FILLERS)[seconds]
    pair_z[stops[firsts - 1] | stops[seconds] | (negated & fillers)] = 0
    margins = np.where(single, word_z - _WORD_Z, pair_z - _PAIR_Z)
    for term in np.flatnonzero(margins > 0).tolist():
        last = vocabulary[seconds[term]]
        yield margins[term], last if single[term] else f"{vocabulary[firsts[term] - 1]} {last}"


def _long_negations(
    rows: Rows, column: str, targets: np.ndarray, n_outputs: int
) -> Iterator[tuple[float, str]]:
    """Yield the phrases of a negation, a filler and a word that differ from that word alone."""
    words = rows.words(column)
    ids, owners, starts = words.texts.ids, words.texts.rows, words.long_negations()
    phrases, terms = np.unique(ids[starts[:, None] + [0, 1, 2]], axis=0, return_inverse=True)
    counts = count_cells(owners[starts], terms, (len(rows), len(phrases)))
    sums, word_sums = (term_sums(c, targets, n_outputs) for c in (counts, words.counts()))
    kept = (sums[:, 0] >= _MIN_TEXTS) & rows.are_common(column, counts)
    margins = z_scores(sums, word_sums[phrases[:, 2]]) - _PAIR_Z
    for term in np.flatnonzero((margins > 0) & kept).tolist():
        yield margins[term], " ".join(words.vocabulary[phrases[term]])


def informative_phrases(
    rows: Rows, targets: np.ndarray, task: Task, known: Collection[tuple[str, str]], limit: int
) -> list[tuple[str, str]]:
    """Return the most significant (column, word or phrase) pairs that are not yet `known`."""
    ranked = sorted(
        (-margin, phrase, column)
        for column in rows.schema.columns("text")
        for find in (_words_and_pairs, _long_negations)
        for margin, phrase in find(rows, column, targets, task.n_outputs)
        if (column, phrase) not in known
    )
    return [(column, phrase) for _, phrase, column in ranked[:limit]]


def value_sums(cells: pd.Series, targets: np.ndarray, n_outputs: int) -> np.ndarray:
    """Return the `term_sums` of a converted column's categories."""
    coded = pd.Categorical(cells)
    filled = np.flatnonzero(coded.codes >= 0)
    shape = len(cells), len(coded.categories)
    one_hot = count_cells(filled, coded.codes[filled].astype(int), shape)
    return term_sums(one_hot, targets, n_outputs)


def explained_share(sums: np.ndarray) -> float:
    """Return the share of target variance that a column of many rare categories explains, or 0.

    No single category stands out from chance there, so the `value_sums` are tested as a whole.
    """
    sums = sums[sums[:, 0] > 1]
    rows, total = sums[:, :1], sums[:, 0].sum()
    if len(sums) < _MIN_CATEGORIES or rows[rows < _RARE_ROWS].sum() < _MIN_RARE_SHARE * total:
        return 0.0
    observed = sums[:, 1:][:, sums[:, 1:].any(axis=0)]
    means, regression = observed.sum(axis=0) / total, sums.shape[1] == 2
    dof = (len(sums) - 1) * (1 if regression else observed.shape[1] - 1)
    expected = rows * (1.0 if regression else means)  # regression targets are standardised
    excess = ((observed - rows * means) ** 2 / expected).sum() - dof  # Pearson's statistic
    # The statistic varies more where a category expects fewer than one row of a class.
    variance = 2 * dof + (0 if regression else (1 / expected).sum())
    if not dof or excess < _COLUMN_Z * np.sqrt(variance):
        return 0.0
    return float(min(1, excess / dof / (total / len(sums) - 1)))
