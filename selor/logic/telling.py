"""Words and word pairs that tell the target."""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from selor.data.features.terms import count_terms
from selor.data.rows import Rows
from selor.data.words import NEGATIONS, STOP_WORDS
from selor.logic.task import Task

_FEWEST = 4  # texts
_WORD_Z = 3.0  # against all texts
_PAIR_Z = 1.5  # against the texts with its first word, and against those with its second
_STOP_PAIR_Z = 8.0  # the same with a stop word, for "at all" but not "a way"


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


def telling_phrases(
    rows: Rows, targets: np.ndarray, task: Task, known: Collection[tuple[str, str]], limit: int
) -> list[tuple[str, str]]:
    """The surest (column, word or pair) beside the `known` ones.

    A pair must say what neither of its words does, as "top notch" does and "was terrible" does not.
    One that starts with a negation need only differ from its second word.
    """
    ranked = []
    for column in rows.schema.columns("text"):
        words = rows.words(column)
        vocabulary = words.vocabulary.tolist()
        counts, keys = count_terms(words)
        kept = np.bincount(counts.indices, minlength=len(keys)) >= _FEWEST
        sums = term_sums(counts[:, np.flatnonzero(kept)], targets, task.width)
        firsts, seconds = np.divmod(keys[kept], max(1, len(vocabulary)))
        lone, places = firsts == 0, np.zeros(len(vocabulary), np.int64)
        places[seconds[lone]] = np.flatnonzero(lone)
        alone = z_scores(sums, sums_of_all(targets, task.width))
        beside = [z_scores(sums, sums[places[part]]) for part in (firsts - 1, seconds)]
        beside[0][words.vocabulary.isin(NEGATIONS)[firsts - 1]] = np.inf
        stops = words.vocabulary.isin(STOP_WORDS)
        bars = np.where(stops[firsts - 1] | stops[seconds], _STOP_PAIR_Z, _PAIR_Z)
        margins = np.where(lone, alone - _WORD_Z, np.minimum(*beside) - bars)
        for term in np.flatnonzero(margins > 0).tolist():
            last = vocabulary[seconds[term]]
            phrase = last if lone[term] else f"{vocabulary[firsts[term] - 1]} {last}"
            if (column, phrase) not in known:
                ranked.append((-margins[term], phrase, column))
    return [(column, phrase) for _, phrase, column in sorted(ranked)[:limit]]
