"""Which of the guide's columns and words each atom cites, and which decided a row uncited."""

from collections.abc import Sequence

import numpy as np

from selor.counted.guides.attributions import Attributions, Source
from selor.data.words import NEGATIONS
from selor.logic.atom import Atom
from selor.logic.evidence import Evidence
from selor.logic.pool import NULL, Pool


def cited_sources(pool: Pool, sources: Sequence[Source]) -> np.ndarray:
    """(atoms, 2 or more): the number of each atom's column, then those of its words, then -1s.

    What the guide does not read has the number `len(sources)`.
    """
    numbers = {source: number for number, source in enumerate(sources)}
    longest = max([1, *(len(atom.words) for atom in pool.atoms)])
    cited = np.full((len(pool), 1 + longest), -1)
    for number, atom in enumerate(pool.atoms, start=1):
        own = [numbers.get((atom.column, word), len(sources)) for word in (None, *atom.words)]
        cited[number, : len(own)] = own
    return cited


def negated_atoms(pool: Pool) -> np.ndarray:
    """For an atom such as "not bad", the number of `bad`, which would mislead there; else NULL."""
    negated = np.full(len(pool), NULL)
    for atom, number in pool.numbers.items():
        if atom.op == "contains" and len(atom.words) > 1 and atom.words[0] in NEGATIONS:
            negated[number] = pool.numbers.get(Atom(atom.column, atom.op, atom.words[-1]), NULL)
    return negated


def uncited_names(
    attributions: Attributions, cited: np.ndarray, sources: Sequence[Source], evidence: Evidence
) -> np.ndarray:
    """For each row, a tuple of what turns the decision and is not `cited`, strongest first.

    `cited` is (rows, any) numbers of sources.
    """
    falls, places = attributions.falls, np.flatnonzero(attributions.turns)
    rows = falls.indptr.searchsorted(places, side="right") - 1
    outside = (cited[rows] != falls.indices[places, None]).all(axis=1)
    rows, places = rows[outside], places[outside]
    numbers = falls.indices[places]
    order = np.lexsort((numbers, -np.abs(falls.data[places]), rows))
    uncited = np.empty(len(cited), object)
    uncited.fill(())
    several = len(evidence.schema.kinds) > 1  # that the only column decided is no news
    for row, number in zip(rows[order].tolist(), numbers[order].tolist(), strict=True):
        column, word = sources[number]
        if (word or several) and (word or column) not in uncited[row]:
            uncited[row] += (word or column,)
    return uncited
