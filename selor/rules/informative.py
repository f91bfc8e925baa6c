"""Words and phrases that tell the target.

Categories of many values that each have few rows, and that together tell the target.

No one value stands out from chance there, so the column is judged as a whole.
"""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from selor.columns.splitting import NEGATIONS
from selor.data.arrays import count_cells
from selor.data.rows import Rows
from selor.data.words import FILLERS, STOP_WORDS, Words, count_terms
from selor.rules.task import Task

_FEWEST = 4  # texts
_EVERYWHERE = 0.9  # a word in more of the texts says as little as a stop word
_WORD_Z = 3.0  # against all texts
_PAIR_Z = 1.5  # against the texts with its first word, and against those with its second


_FEWEST_VALUES = 30  # that recur
_FEW_ROWS = 100
_THIN_SHARE = 1 / 3  # of the rows, which must lie in values of few rows
_SURE = 5.0  # standard errors


def term_sums(held: sparse.csr_array, targets: np.ndarray, n_outputs: int) -> np.ndarray:
    """(terms, 1 + n_outputs): the rows with each term, and their class counts or summed targets."""
    ones = sparse.csr_array((np.ones(held.nnz), held.indices, held.indptr), held.shape)
    own = np.eye(n_outputs)[targets] if n_outputs > 1 else targets[:, None]
    return ones.T @ np.column_stack([np.ones(len(targets)), own])


def z_scores(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """How surely each of the `term_sums` in `inner` differs from the rest of its `outer` rows."""
    rows, means = inner[:, :1], outer[:, 1:] / outer[:, :1]
    variances = means * (1 - means) if means.shape[1] > 1 else 1.0  # an amount is standardised
    # The added quarter keeps a row or two of a rare class from looking sure.
    errors = np.sqrt(rows * variances * (1 - rows / outer[:, :1]).clip(0) + 0.25)
    return (np.abs(inner[:, 1:] - rows * means) / errors).max(axis=1)


def sums_of_all(targets: np.ndarray, n_outputs: int) -> np.ndarray:
    """The `term_sums` of a term that every row holds."""
    return term_sums(sparse.csr_array(np.ones((len(targets), 1))), targets, n_outputs)


def _words_and_pairs(
    words: Words, targets: np.ndarray, n_outputs: int
) -> Iterator[tuple[float, str]]:
    """A pair must say what neither of its words does, as "top notch" does and "so awful" does not.

    One that starts with a negation need only differ from its second word.
    """
    vocabulary = words.vocabulary.tolist()
    counts, keys = count_terms(words)
    kept = np.bincount(counts.indices, minlength=len(keys)) >= _FEWEST
    sums = term_sums(counts[:, np.flatnonzero(kept)], targets, n_outputs)
    firsts, seconds = np.divmod(keys[kept], max(1, len(vocabulary)))
    lone, places = firsts == 0, np.zeros(len(vocabulary), np.int64)
    places[seconds[lone]] = np.flatnonzero(lone)
    alone = z_scores(sums, sums_of_all(targets, n_outputs))
    first_z, second_z = (z_scores(sums, sums[places[part]]) for part in (firsts - 1, seconds))
    negated, stops = words.vocabulary.isin(NEGATIONS)[firsts - 1], words.vocabulary.isin(STOP_WORDS)
    stops[seconds[lone & (sums[:, 0] > _EVERYWHERE * len(targets))]] = True
    beside = np.where(negated, second_z, np.minimum(first_z, second_z))
    fillers = words.vocabulary.isin(FILLERS)[seconds]
    beside[stops[firsts - 1] | stops[seconds] | (negated & fillers)] = 0
    margins = np.where(lone, alone - _WORD_Z, beside - _PAIR_Z)
    for term in np.flatnonzero(margins > 0).tolist():
        last = vocabulary[seconds[term]]
        yield margins[term], last if lone[term] else f"{vocabulary[firsts[term] - 1]} {last}"


def _long_negations(
    words: Words, targets: np.ndarray, n_outputs: int
) -> Iterator[tuple[float, str]]:
    """A negation, a filler and a word, which must differ from that word alone."""
    ids, rows, starts = words.texts.ids, words.texts.rows, words.long_negations()
    phrases, terms = np.unique(ids[starts[:, None] + [0, 1, 2]], axis=0, return_inverse=True)
    texts, size = len(words.texts), len(words.vocabulary)
    sums = term_sums(count_cells(rows[starts], terms, (texts, len(phrases))), targets, n_outputs)
    of_words = term_sums(count_cells(rows, ids, (texts, size)), targets, n_outputs)
    margins = z_scores(sums, of_words[phrases[:, 2]]) - _PAIR_Z
    for term in np.flatnonzero((margins > 0) & (sums[:, 0] >= _FEWEST)).tolist():
        yield margins[term], " ".join(words.vocabulary[phrases[term]])


def informative_phrases(
    rows: Rows, targets: np.ndarray, task: Task, known: Collection[tuple[str, str]], limit: int
) -> list[tuple[str, str]]:
    """The surest (column, word or phrase) beside the `known` ones."""
    ranked = sorted(
        (-margin, phrase, column)
        for column in rows.schema.columns("text")
        for find in (_words_and_pairs, _long_negations)
        for margin, phrase in find(rows.words(column), targets, task.n_outputs)
        if (column, phrase) not in known
    )
    return [(column, phrase) for _, phrase, column in ranked[:limit]]


def value_sums(cells: pd.Series, targets: np.ndarray, n_outputs: int) -> np.ndarray:
    """The `term_sums` of a converted column's categories."""
    found = pd.Categorical(cells)
    filled = np.flatnonzero(found.codes >= 0)
    held = count_cells(filled, found.codes[filled].astype(int), (len(cells), len(found.categories)))
    return term_sums(held, targets, n_outputs)


def explained_share(sums: np.ndarray) -> float:
    """From `value_sums`, the share of the target's variance that such a column explains."""
    sums = sums[sums[:, 0] > 1]
    rows, total = sums[:, :1], sums[:, 0].sum()
    if len(sums) < _FEWEST_VALUES or rows[rows < _FEW_ROWS].sum() < _THIN_SHARE * total:
        return 0.0
    own = sums[:, 1:][:, sums[:, 1:].any(axis=0)]
    means, amounts = own.sum(axis=0) / total, sums.shape[1] == 2  # an amount is standardised
    freedom = (len(sums) - 1) * (1 if amounts else own.shape[1] - 1)
    expected = rows * (1.0 if amounts else means)
    excess = ((own - rows * means) ** 2 / expected).sum() - freedom  # Pearson's statistic
    # It varies more where a class expects under one row of a value.
    variance = 2 * freedom + (0 if amounts else (1 / expected).sum())
    if not freedom or excess < _SURE * np.sqrt(variance):
        return 0.0
    return float(min(1, excess / freedom / (total / len(sums) - 1)))
