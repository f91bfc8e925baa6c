"""Negation for a linear model of words and pairs: "not happy" takes back what "happy" adds."""

import numpy as np
from scipy import sparse

from selor.columns.splitting import NEGATIONS
from selor.data.features.terms import TermEncoder

_WORDS = 1000  # the most frequent, which get a pair with each negation
_TAKEN = 1.5  # times what the word adds: "not happy" says half the opposite, until texts say more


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
