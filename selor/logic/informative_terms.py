"""Words and phrases that tell the target."""

from collections.abc import Collection, Iterator

import numpy as np
from scipy import sparse

from selor.columns.splitting import NEGATIONS
from selor.data.features.terms import count_terms
from selor.data.rows import Rows
from selor.data.sparse import count_cells
from selor.data.words import FILLERS, STOP_WORDS, Words
from selor.logic.task import Task

_FEWEST = 4  # texts
_EVERYWHERE = 0.9  # a word in more of the texts says as little as a stop word
_WORD_Z = 3.0  # against all texts
_PAIR_Z = 1.5  # against the texts with its first word, and against those with its second


def term_sums(held: sparse.csr_array, targets: np.ndarray, width: int) -> np.ndarray:
    """(terms, 1 + width): the rows with each term, and their class counts or summed targets."""
    ones = sparse.csr_array((np.ones(held.nnz), held.indices, held.indptr), held.shape)
    own = np.eye(width)[targets] if width > 1 else targets[:, None]
    return ones.T @ np.column_stack([np.ones(len(targets)), own])


def z_scores(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """How surely each of the `term_sums` in `inner` differs from the rest of its `outer` rows."""
    rows, means = inner[:, :1], outer[:, 1:] / outer[:, :1]
    variances = means * (1 - means) if means.shape[1] > 1 else 1.0  # an amount is standardised
    # The added quarter keeps a row or two of a rare class from looking sure.
    errors = np.sqrt(rows * variances * (1 - rows / outer[:, :1]).clip(0) + 0.25)
    return (np.abs(inner[:, 1:] - rows * means) / errors).max(axis=1)


def sums_of_all(targets: np.ndarray, width: int) -> np.ndarray:
    """The `term_sums` of a term that every row holds."""
    return term_sums(sparse.csr_array(np.ones((len(targets), 1))), targets, width)


def _words_and_pairs(words: Words, targets: np.ndarray, width: int) -> Iterator[tuple[float, str]]:
    """A pair must say what neither of its words does, as "top notch" does and "so awful" does not.

    One that starts with a negation need only differ from its second word.
    """
    vocabulary = words.vocabulary.tolist()
    counts, keys = count_terms(words)
    kept = np.bincount(counts.indices, minlength=len(keys)) >= _FEWEST
    sums = term_sums(counts[:, np.flatnonzero(kept)], targets, width)
    firsts, seconds = np.divmod(keys[kept], max(1, len(vocabulary)))
    lone, places = firsts == 0, np.zeros(len(vocabulary), np.int64)
    places[seconds[lone]] = np.flatnonzero(lone)
    alone = z_scores(sums, sums_of_all(targets, width))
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


def _long_negations(words: Words, targets: np.ndarray, width: int) -> Iterator[tuple[float, str]]:
    """A negation, a filler and a word, which must differ from that word alone."""
    ids, rows, starts = words.texts.ids, words.texts.rows, words.long_negations()
    phrases, terms = np.unique(ids[starts[:, None] + [0, 1, 2]], axis=0, return_inverse=True)
    texts, size = len(words.texts), len(words.vocabulary)
    sums = term_sums(count_cells(rows[starts], terms, (texts, len(phrases))), targets, width)
    of_words = term_sums(count_cells(rows, ids, (texts, size)), targets, width)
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
        for margin, phrase in find(rows.words(column), targets, task.width)
        if (column, phrase) not in known
    )
    return [(column, phrase) for _, phrase, column in ranked[:limit]]
