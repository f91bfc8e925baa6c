"""Texts as TF-IDF weights of words and word pairs.

Negation for a linear model of words and pairs: "not happy" takes back what "happy" adds.

From what each TF-IDF term adds to a score, to the score without a word or a whole text.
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
from selor.data.threads import each_part
from selor.data.words import Words, count_terms, term_keys
from selor.rules.compiling import kernel

_TEXTS_A_THREAD = 2048


_WORDS = 1000  # the most frequent, which get a pair with each negation
_TAKEN = 1.5  # times what the word adds: "not happy" says half the opposite, until texts say more


_NOTHING_LEFT = 1e-5  # of a text's squared length, which is 1 in single precision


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
    """The texts for an encoder that has no terms of emoji. The words around one become a pair."""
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
        owners, found = term_keys(ids, own, len(vocabulary))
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
            words = words if code["emoji"] else _without_emoji(words)
            blocks.append(_weigh(words, code.get("reaching", False), *lookup))
        return sparse.hstack(blocks, format="csr")


def with_negated_words(terms: TermEncoder) -> TermEncoder:
    """With pairs such as "never recommend", also where the training texts lack them."""
    codes = {}
    for column, code in terms.codes.items():
        keys, size = np.array(code["keys"], np.int64), len(code["words"])
        firsts = np.array([n for n, word in enumerate(code["words"]) if word in NEGATIONS], int)
        added = np.setdiff1d((firsts[:, None] + 1) * size + keys[keys < size][:_WORDS], keys)
        frequency = code["frequency"] + [1] * len(added)
        more = {"keys": code["keys"] + added.tolist(), "frequency": frequency, "reaching": True}
        codes[column] = code | more
    return TermEncoder(codes)


def negated_terms(terms: TermEncoder) -> np.ndarray:
    """The numbers of the pairs that start with a negation."""
    negations = [word in NEGATIONS for code in terms.codes.values() for word in code["words"]]
    return np.flatnonzero(np.array([*negations, False])[terms.word_numbers()[:, 1]])


def negating(terms: TermEncoder) -> sparse.csr_array:
    """(terms, terms): times it, a text's weights lose those of the words after a negation."""
    last, first = terms.word_numbers().T
    lone, places = np.flatnonzero(first < 0)[::-1], np.zeros(len(terms), np.int64)
    places[last[lone]] = lone  # a word's own term comes before that of its repetition
    pairs = negated_terms(terms)
    own, rarities = places[last[pairs]], terms.rarities()
    taken = sparse.csr_array(
        (_TAKEN * rarities[own] / rarities[pairs], (pairs, own)), (len(terms),) * 2
    )
    return (sparse.eye_array(len(terms), format="csr") - taken).astype(np.float32)


@dataclass(frozen=True, eq=False)
class TermSources:
    """Without either word, "not bad" gets worse. So a negation also goes as a whole."""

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
        words = terms.word_numbers()
        words[words >= 0] += count
        negated, pairs = negated_terms(terms), np.full(len(words), -1)
        pairs[negated] = len(sources) + np.arange(len(negated))
        parts = [(sources[first], sources[last]) for last, first in words[negated].tolist()]
        sources += [(column, f"{first} {last}") for (column, first), (_, last) in parts]
        of_terms = np.column_stack([columns[words[:, 0]], words, pairs])
        return cls(sources, of_terms, np.append(columns, of_terms[negated, 0]))

    def changes(
        self, weights: sparse.csr_array, slopes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows and sources that occur, and how the outputs change without each.

        `slopes` is (stored weights, outputs). A word goes as if an unknown one stood in its place:
        its terms are lost, and the text's other weights grow until their length is 1 again.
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
    # A pair's words are terms of the row too, so each term brings itself and a column at most.
    most, outputs = 2 * len(terms), slopes.shape[1]
    rows, sources = np.empty(most, np.int64), np.empty(most, np.int64)
    sums, squares = np.zeros((most, outputs)), np.zeros(most)
    changes = np.empty((most, outputs))
    places, size = np.zeros(len(columns), np.int64), 0  # a source's latest place, counted from 1
    for row in range(len(offsets) - 1):
        first = size
        for stored in range(offsets[row], offsets[row + 1]):
            weight = np.float64(weights[stored])
            for part in range(3):
                source = of_terms[terms[stored], part]
                if source < 0:
                    continue
                if places[source] <= first:
                    rows[size], sources[size] = row, source
                    size += 1
                    places[source] = size
                squares[places[source] - 1] += weight * weight
                for output in range(outputs):
                    sums[places[source] - 1, output] += weight * slopes[stored, output]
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
        for place in range(first, size):
            text = places[columns[sources[place]]] - 1
            left = squares[text] - squares[place]
            growth = 1 / np.sqrt(left) if left > _NOTHING_LEFT else 0.0
            for output in range(outputs):
                rest = sums[text, output] - sums[place, output]
                changes[place, output] = growth * rest - sums[text, output]
    return rows[:size], sources[:size], changes[:size]
