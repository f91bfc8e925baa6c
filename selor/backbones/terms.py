"""TF-IDF weights of terms (words and word pairs), and a score's change when a word is removed.

Pairs that start with a negation are special: "not happy" takes back what "happy" adds.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from selor.backbones.interface import Source
from selor.columns.splitting import NEGATIONS, is_emoji
from selor.data.arrays import count_cells
from selor.data.rows import Rows
from selor.data.threads import map_slices
from selor.data.words import Words, count_terms, term_keys
from selor.rules.compiling import kernel

_TEXTS_A_THREAD = 2048
_N_NEGATED = 1000  # this many frequent words get a pair with each negation
_NEGATION_FACTOR = 1.5  # before training, "not happy" takes back this multiple of "happy"
_MIN_REMAINDER = 1e-5  # of a text's squared length, which is 1 in single precision


def _fit_column(rows: Rows, name: str, limit: int) -> dict[str, Any]:
    words = rows.words(name)
    size = len(words.vocabulary)
    counts, keys = count_terms(words)
    frequency = np.bincount(counts.indices, minlength=len(keys))
    # A pair seen once teaches nothing that its words do not. Words come first in `keys`, so the
    # stable sort keeps the words of every kept pair.
    usable = np.flatnonzero(rows.are_common(name, counts) & ((frequency > 1) | (keys < size)))
    if rows.origins:  # ties in their order of appearance would spell out the first texts
        usable = usable[np.argsort(keys[usable])]
    kept = usable[np.argsort(-frequency[usable], kind="stable")][:limit]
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
    """Drop emoji for an encoder that has no terms for them. Their neighbours become a pair."""
    numbers = [-1 if is_emoji(word) else n for n, word in enumerate(words.vocabulary.tolist())]
    texts = words.texts.renumber(np.array(numbers, np.int64))
    return Words(words.vocabulary, texts, np.zeros(len(texts.ids), bool))


def _weigh(
    words: Words, reaching: bool, vocabulary: pd.Index, keys: pd.Index, idf: np.ndarray
) -> sparse.csr_array:
    """Return TF-IDF weights. With `reaching`, "not very good" also holds the pair "not good"."""
    word_ids = vocabulary.get_indexer(words.vocabulary)
    keys.get_indexer(keys[:1])  # pandas builds its table on first use, which threads must not share

    def weigh(span: slice) -> sparse.csr_array:
        batch = words.between(span.start, span.stop)
        texts, ids = batch.texts, word_ids[batch.texts.ids]
        owners, row_keys = term_keys(ids, batch, len(vocabulary))
        if reaching:
            starts = batch.long_negations()
            starts = starts[(ids[starts] >= 0) & (ids[starts + 2] >= 0)]
            owners = np.append(owners, texts.rows[starts])
            row_keys = np.append(row_keys, (ids[starts] + 1) * len(vocabulary) + ids[starts + 2])
        terms = keys.get_indexer(pd.Index(row_keys))
        block = count_cells(owners[terms >= 0], terms[terms >= 0], (len(texts), len(keys)))
        block.data = ((1 + np.log(block.data)) * idf[block.indices]).astype(np.float32)
        block.data /= np.repeat(np.sqrt((block * block).sum(axis=1)), np.diff(block.indptr))
        return block

    return sparse.vstack(map_slices(weigh, len(words.texts), _TEXTS_A_THREAD), format="csr")


@dataclass(frozen=True)
class TermEncoder:
    codes: dict[str, dict[str, Any]]  # by column

    @classmethod
    def fit(cls, rows: Rows, limit: int) -> Self:
        columns = rows.schema.columns("text")
        return cls({name: _fit_column(rows, name, limit // len(columns)) for name in columns})

    def __len__(self) -> int:
        return sum(len(code["keys"]) for code in self.codes.values())

    @cached_property
    def terms(self) -> list[tuple[str, tuple[str, ...]]]:
        """The column and the one or two words of each term."""
        terms = []
        for column, code in self.codes.items():
            for key in code["keys"]:
                first, second = divmod(key, len(code["words"]))
                indices = (first - 1, second) if first else (second,)
                terms.append((column, tuple(code["words"][index] for index in indices)))
        return terms

    def word_indices(self) -> np.ndarray:
        """Return (terms, 2) word indices across all columns: the last, then the first or -1."""
        blocks, first = [np.zeros((0, 2), np.int64)], 0
        for code in self.codes.values():
            before, last = np.divmod(np.array(code["keys"], np.int64), max(1, len(code["words"])))
            paired = (before > 0) & (before - 1 != last)
            blocks.append(np.column_stack([first + last, np.where(paired, first + before - 1, -1)]))
            first += len(code["words"])
        return np.concatenate(blocks)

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

    def inverse_frequencies(self) -> np.ndarray:
        """Return each term's inverse document frequency."""
        return np.concatenate([np.zeros(0), *(idf for *_, idf in self._lookups.values())])

    def transform(self, rows: Rows) -> sparse.csr_array:
        """Return (rows, terms) weights. Each column's part of a row has unit length."""
        blocks = [sparse.csr_array((len(rows), 0), dtype=np.float32)]
        for column, lookup in self._lookups.items():
            words, code = rows.words(column), self.codes[column]
            words = words if code["emoji"] else _without_emoji(words)
            blocks.append(_weigh(words, code.get("reaching", False), *lookup))
        return sparse.hstack(blocks, format="csr")


def with_negated_words(terms: TermEncoder) -> TermEncoder:
    """Add pairs such as "never recommend", even if the training texts lack them."""
    codes = {}
    for column, code in terms.codes.items():
        keys, size = np.array(code["keys"], np.int64), len(code["words"])
        firsts = np.array([n for n, word in enumerate(code["words"]) if word in NEGATIONS], int)
        added = np.setdiff1d((firsts[:, None] + 1) * size + keys[keys < size][:_N_NEGATED], keys)
        frequency = code["frequency"] + [1] * len(added)
        more = {"keys": code["keys"] + added.tolist(), "frequency": frequency, "reaching": True}
        codes[column] = code | more
    return TermEncoder(codes)


def negated_terms(terms: TermEncoder) -> np.ndarray:
    """Return the indices of the pairs that start with a negation."""
    negations = [word in NEGATIONS for code in terms.codes.values() for word in code["words"]]
    return np.flatnonzero(np.array([*negations, False])[terms.word_indices()[:, 1]])


def negating(terms: TermEncoder) -> sparse.csr_array:
    """Return the (terms, terms) matrix by which a negated pair subtracts from its word's weight."""
    last, first = terms.word_indices().T
    lone, word_terms = np.flatnonzero(first < 0)[::-1], np.zeros(len(terms), np.int64)
    word_terms[last[lone]] = lone  # a word's own term comes before that of its repetition
    pairs = negated_terms(terms)
    words, idf = word_terms[last[pairs]], terms.inverse_frequencies()
    subtracted = sparse.csr_array(
        (_NEGATION_FACTOR * idf[words] / idf[pairs], (pairs, words)), (len(terms),) * 2
    )
    return (sparse.eye_array(len(terms), format="csr") - subtracted).astype(np.float32)


@dataclass(frozen=True, eq=False)
class TermSources:
    """Maps terms to sources. "not bad" is a source too, since without either word it gets worse."""

    sources: list[Source]  # the text columns, their words, and the pairs that start with a negation
    of_terms: np.ndarray  # (terms, 4): each term's column, words and negated pair; -1 for none
    columns: np.ndarray  # (sources,) each source's column

    @classmethod
    def of(cls, terms: TermEncoder) -> Self:
        codes, count = terms.codes, len(terms.codes)
        sources: list[Source] = [(column, None) for column in codes]
        sources += [(column, word) for column, code in codes.items() for word in code["words"]]
        sizes = np.array([len(code["words"]) for code in codes.values()], np.int64)
        columns = np.append(np.arange(count), np.repeat(np.arange(count), sizes))
        words = terms.word_indices()
        words[words >= 0] += count
        negated, pairs = negated_terms(terms), np.full(len(words), -1)
        pairs[negated] = len(sources) + np.arange(len(negated))
        word_pairs = [(sources[first], sources[last]) for last, first in words[negated].tolist()]
        sources += [(column, f"{first} {last}") for (column, first), (_, last) in word_pairs]
        of_terms = np.column_stack([columns[words[:, 0]], words, pairs])
        return cls(sources, of_terms, np.append(columns, of_terms[negated, 0]))

    def changes(
        self, weights: sparse.csr_array, slopes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the (row, source) pairs that occur, and how the outputs change without each.

        `slopes` is (stored weights, outputs). A word is removed as if an unknown word replaced it:
        its terms are lost, and the text's other weights are scaled back to unit length.
        """
        arrays = weights.indptr.astype(np.int64), weights.indices.astype(np.int64), weights.data
        return _changes(*arrays, slopes.astype(np.float64), self.of_terms, self.columns)


@kernel
def _changes(
    offsets: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray,
    of_terms: np.ndarray,
    columns: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # A pair's words are terms of the row too, so each term adds at most itself and a column.
    capacity, outputs = 2 * len(terms), slopes.shape[1]
    rows, sources = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    sums, squares = np.zeros((capacity, outputs)), np.zeros(capacity)
    changes = np.empty((capacity, outputs))
    latest, size = np.zeros(len(columns), np.int64), 0  # each source's latest entry, counted from 1
    for row in range(len(offsets) - 1):
        first = size
        for stored in range(offsets[row], offsets[row + 1]):
            weight = np.float64(weights[stored])
            for slot in range(3):
                source = of_terms[terms[stored], slot]
                if source < 0:
                    continue
                if latest[source] <= first:
                    rows[size], sources[size] = row, source
                    size += 1
                    latest[source] = size
                squares[latest[source] - 1] += weight * weight
                for output in range(outputs):
                    sums[latest[source] - 1, output] += weight * slopes[stored, output]
        for stored in range(offsets[row], offsets[row + 1]):
            _, last, negation, pair = of_terms[terms[stored]]
            if pair < 0:
                continue
            for other in range(offsets[row], offsets[row + 1]):
                one, two = of_terms[terms[other], 1], of_terms[terms[other], 2]
                if one in (last, negation) or two in (last, negation):
                    weight = np.float64(weights[other])
                    squares[size] += weight * weight
                    for output in range(outputs):
                        sums[size, output] += weight * slopes[other, output]
            rows[size], sources[size] = row, pair
            size += 1
        for entry in range(first, size):
            text = latest[columns[sources[entry]]] - 1
            left = squares[text] - squares[entry]
            growth = 1 / np.sqrt(left) if left > _MIN_REMAINDER else 0.0
            for output in range(outputs):
                rest = sums[text, output] - sums[entry, output]
                changes[entry, output] = growth * rest - sums[text, output]
    return rows[:size], sources[:size], changes[:size]
