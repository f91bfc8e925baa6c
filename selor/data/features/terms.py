"""Texts as TF-IDF weights of words and word pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from selor.columns.splitting import is_emoji
from selor.data.rows import Rows
from selor.data.sparse import count_cells
from selor.data.threads import each_part
from selor.data.words import Words

_TEXTS_A_THREAD = 2048


def _term_keys(ids: np.ndarray, texts: Words, words: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and key of every term: `a` for word `a`, `(a + 1) * words + b` for a pair.

    An unknown word has the id -1, and is in no term.
    """
    known, rows = ids >= 0, texts.texts.rows
    paired = known[:-1] & known[1:] & texts.pairs()
    pairs = (ids[:-1][paired] + 1) * words + ids[1:][paired]
    return np.concatenate([rows[known], rows[1:][paired]]), np.concatenate([ids[known], pairs])


def count_terms(words: Words) -> tuple[sparse.csr_array, np.ndarray]:
    """(texts, terms) counts of all words and word pairs, and each term's key. Words come first."""
    rows, keys = _term_keys(words.texts.ids.astype(np.int64), words, len(words.vocabulary))
    terms, keys = pd.factorize(keys)
    return count_cells(rows, terms, (len(words.texts), len(keys))), keys


def _fit_column(words: Words, limit: int) -> dict[str, Any]:
    size = len(words.vocabulary)
    counts, keys = count_terms(words)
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
        "emoji": True,
    }


def _without_emoji(words: Words) -> Words:
    """The texts as a model of format 1 reads them: the words around an emoji are a pair."""
    numbers = [-1 if is_emoji(word) else n for n, word in enumerate(words.vocabulary.tolist())]
    texts = words.texts.renumber(np.array(numbers, np.int64))
    return Words(words.vocabulary, texts, np.zeros(len(texts.ids), bool))


def _weigh(
    words: Words, reaching: bool, vocabulary: pd.Index, keys: pd.Index, idf: np.ndarray
) -> sparse.csr_array:
    """With `reaching`, "not very good" also holds the pair "not good"."""
    places = vocabulary.get_indexer(words.vocabulary)
    keys.get_indexer(keys[:1])  # pandas builds its table on first use, which threads must not share

    def weigh(part: slice) -> sparse.csr_array:
        own = words.between(part.start, part.stop)
        texts, ids = own.texts, places[own.texts.ids]
        owners, found = _term_keys(ids, own, len(vocabulary))
        if reaching:
            starts = own.long_negations()
            starts = starts[(ids[starts] >= 0) & (ids[starts + 2] >= 0)]
            owners = np.append(owners, texts.rows[starts])
            found = np.append(found, (ids[starts] + 1) * len(vocabulary) + ids[starts + 2])
        terms = keys.get_indexer(pd.Index(found))
        block = count_cells(owners[terms >= 0], terms[terms >= 0], (len(texts), len(keys)))
        block.data = ((1 + np.log(block.data)) * idf[block.indices]).astype(np.float32)
        block.data /= np.repeat(np.sqrt((block * block).sum(axis=1)), np.diff(block.indptr))
        return block

    return sparse.vstack(each_part(weigh, len(words.texts), _TEXTS_A_THREAD), format="csr")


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

    def word_numbers(self) -> np.ndarray:
        """(terms, 2): each term's words, counted on through the columns. A lone word has -1."""
        parts, first = [np.zeros((0, 2), np.int64)], 0
        for code in self.codes.values():
            before, last = np.divmod(np.array(code["keys"], np.int64), max(1, len(code["words"])))
            paired = (before > 0) & (before - 1 != last)
            parts.append(np.column_stack([first + last, np.where(paired, first + before - 1, -1)]))
            first += len(code["words"])
        return np.concatenate(parts)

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

    def rarities(self) -> np.ndarray:
        """Each term's inverse document frequency."""
        return np.concatenate([np.zeros(0), *(idf for *_, idf in self._lookups.values())])

    def transform(self, rows: Rows) -> sparse.csr_array:
        """(rows, terms) weights; each column's part of a row has length 1."""
        blocks = [sparse.csr_array((len(rows), 0), dtype=np.float32)]
        for column, lookup in self._lookups.items():
            words, code = rows.words(column), self.codes[column]
            words = words if code.get("emoji") else _without_emoji(words)
            blocks.append(_weigh(words, code.get("reaching", False), *lookup))
        return sparse.hstack(blocks, format="csr")
