"""From what each TF-IDF term adds to a score, to the score without a word or a whole text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from selor.counted.guides.attributions import Source
from selor.data.features.terms import TermEncoder
from selor.logic.kernels import kernel

_NOTHING_LEFT = 1e-5  # of a text's squared length, which is 1 in single precision


@dataclass(frozen=True, eq=False)
class TermSources:
    sources: list[Source]  # the text columns, then their words
    of_terms: np.ndarray  # (terms, 3): each term's column and its words; -1 for no second word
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
        return cls(sources, np.column_stack([columns[words[:, 0]], words]), columns)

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
    # A pair's words are terms of the row too, so each term brings one word and one column at most.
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
        for place in range(first, size):
            text = places[columns[sources[place]]] - 1
            left = squares[text] - squares[place]
            growth = 1 / np.sqrt(left) if left > _NOTHING_LEFT else 0.0
            for output in range(outputs):
                rest = sums[text, output] - sums[place, output]
                changes[place, output] = growth * rest - sums[text, output]
    return rows[:size], sources[:size], changes[:size]
