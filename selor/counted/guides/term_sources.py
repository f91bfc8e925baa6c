"""From what each TF-IDF term adds to a score, to the score without a word or a whole text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from selor.counted.guides.attributions import Source
from selor.counted.guides.negation import negated_terms
from selor.data.features.terms import TermEncoder
from selor.logic.compiling import kernel

_NOTHING_LEFT = 1e-5  # of a text's squared length, which is 1 in single precision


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
