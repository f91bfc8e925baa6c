"""Which of the guide's columns and words each atom cites, and which decided a row uncited."""

from collections.abc import Sequence

import numpy as np

from selor.columns.schema import Schema
from selor.columns.splitting import NEGATIONS
from selor.counted.guides.attributions import Attributions, Source
from selor.logic.atom import Atom
from selor.logic.evidence import Evidence
from selor.logic.pool import NULL, Pool


def cited_sources(pool: Pool, sources: Sequence[Source]) -> np.ndarray:
    """(atoms, 2 or more): the numbers of each atom's column, words and phrase, then -1s.

    A column or word that the guide does not read has the number `len(sources)`.
    """
    numbers = {source: number for number, source in enumerate(sources)}
    longest = max([1, *(len(atom.words) for atom in pool.atoms)])
    cited = np.full((len(pool), 2 + longest), -1)
    for number, atom in enumerate(pool.atoms, start=1):
        own = [numbers.get((atom.column, word), len(sources)) for word in (None, *atom.words)]
        if len(atom.words) > 1 and (atom.column, atom.value) in numbers:
            own.append(numbers[atom.column, atom.value])
        cited[number, : len(own)] = own
    return cited


def negated_atoms(pool: Pool) -> np.ndarray:
    """(atoms, 2): for "not bad", `bad` and `not`, which alone would mislead there; else NULLs.

    For "not very good" they are `good` and `very`.
    """
    negated = np.full((len(pool), 2), NULL)
    for atom, number in pool.numbers.items():
        if atom.op == "contains" and len(atom.words) > 1 and atom.words[0] in NEGATIONS:
            lone = (Atom(atom.column, atom.op, atom.words[end]) for end in (-1, -2))
            negated[number] = [pool.numbers.get(word, NULL) for word in lone]
    return negated


def word_name(word: str, schema: Schema) -> str:
    """A word as it is listed beside columns: in quotes, if one of several has its name."""
    return f'"{word}"' if word in schema.kinds and len(schema.kinds) > 1 else word


def uncited_names(
    attributions: Attributions, cited: np.ndarray, sources: Sequence[Source], evidence: Evidence
) -> np.ndarray:
    """For each row, a tuple of what turns the decision and is not `cited`, strongest first.

    `cited` is (rows, any) numbers of sources.
    """
    uncited = np.empty(len(cited), object)
    uncited.fill(())
    if not len(places := attributions.turns.nonzero()[0]):
        return uncited
    rows = attributions.offsets.searchsorted(places, side="right") - 1
    outside = (cited[rows] != attributions.numbers[places, None]).all(axis=1)
    rows, places = rows[outside], places[outside]
    numbers = attributions.numbers[places]
    order = np.lexsort((numbers, -np.abs(attributions.amounts[places]), rows))
    several = len(evidence.schema.kinds) > 1  # that the only column decided is no news
    for row, number in zip(rows[order].tolist(), numbers[order].tolist(), strict=True):
        column, word = sources[number]
        listed = " " not in word if word else several
        name = word_name(word, evidence.schema) if word else column
        if listed and name not in uncited[row]:
            uncited[row] += (name,)
    return uncited
