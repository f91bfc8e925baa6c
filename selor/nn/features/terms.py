"""Texts as TF-IDF weights of words and word pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from selor.data.rows import Rows
from selor.data.words import Words


def _term_keys(words: Words, vocabulary: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """The row and key of every term: `a` for word `a`, `(a + 1) * words + b` for a pair."""
    ids = vocabulary.get_indexer(words.vocabulary)[words.texts.ids]
    rows = words.texts.rows
    known = ids >= 0
    paired = known[:-1] & known[1:] & (rows[:-1] == rows[1:])
    pairs = (ids[:-1][paired] + 1) * len(vocabulary) + ids[1:][paired]
    return np.concatenate([rows[known], rows[1:][paired]]), np.concatenate([ids[known], pairs])


def _count(rows: np.ndarray, terms: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, terms)), shape=shape)


def _fit_column(words: Words, limit: int) -> dict[str, Any]:
    size = len(words.vocabulary)
    rows, keys = _term_keys(words, words.vocabulary)
    terms, keys = pd.factorize(keys)
    counts = _count(rows, terms, (len(words.texts), len(keys)))
    frequency = np.bincount(counts.indices, minlength=len(keys))
    # A pair seen once teaches nothing that its words do not. Words come first in `keys`, so the
    # stable sort keeps the words of every kept pair.
    ranked = np.argsort(-frequency, kind="stable")
    kept = ranked[(frequency[ranked] > 1) | (keys[ranked] < size)][:limit]
    kept_words = np.sort(keys[kept][keys[kept] < size])
    first, second = np.divmod(keys[kept], max(1, size))
    first = np.where(first > 0, kept_words.searchsorted(first - 1) + 1, 0)
    return {
        "words": words.vocabulary[kept_words].tolist(),
        "keys": (first * len(kept_words) + kept_words.searchsorted(second)).tolist(),
        "frequency": frequency[kept].tolist(),
        "rows": len(words.texts),
    }


@dataclass(frozen=True)
class TermEncoder:
    codes: dict[str, dict[str, Any]]  # by column

    @classmethod
    def fit(cls, rows: Rows, limit: int) -> Self:
        columns = rows.schema.columns("text")
        return cls({name: _fit_column(rows.words(name), limit // len(columns)) for name in columns})

    def __len__(self) -> int:
        return sum(len(code["keys"]) for code in self.codes.values())

    @cached_property
    def terms(self) -> list[tuple[str, tuple[str, ...]]]:
        """The column and the one or two words of each term."""
        terms = []
        for column, code in self.codes.items():
            for key in code["keys"]:
                first, second = divmod(key, len(code["words"]))
                places = (first - 1, second) if first else (second,)
                terms.append((column, tuple(code["words"][place] for place in places)))
        return terms

    @cached_property
    def _lookups(self) -> dict[str, tuple[pd.Index, pd.Index, np.ndarray]]:
        return {
            column: (
                pd.Index(code["words"], dtype=object),
                pd.Index(code["keys"], dtype=np.int64),
                1 + np.log((1 + code["rows"]) / (1 + np.array(code["frequency"]))),
            )
            for column, code in self.codes.items()
        }

    def transform(self, rows: Rows) -> sparse.csr_array:
        """(rows, terms) weights; each column's part of a row has length 1."""
        blocks = [sparse.csr_array((len(rows), 0), dtype=np.float32)]
        for column, (vocabulary, keys, idf) in self._lookups.items():
            owners, found = _term_keys(rows.words(column), vocabulary)
            terms = keys.get_indexer(pd.Index(found))
            block = _count(owners[terms >= 0], terms[terms >= 0], (len(rows), len(keys)))
            block.data = ((1 + np.log(block.data)) * idf[block.indices]).astype(np.float32)
            block.data /= np.repeat(np.sqrt((block * block).sum(axis=1)), np.diff(block.indptr))
            blocks.append(block)
        return sparse.hstack(blocks, format="csr")
