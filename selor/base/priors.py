"""The human prior: what a model may not see or cite, may also cite, or should rather not."""

import json
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from selor.base.parameters import names_in
from selor.columns.schema import Schema
from selor.columns.splitting import LITERAL, folded, split_words
from selor.data.frames import DEFAULT_TEXT_COLUMN
from selor.data.rows import Rows, exclude_words
from selor.errors import InputError, suggest
from selor.rules.atom import PRESENCE_OPS, SET_OPS, WORD_OPS, Atom
from selor.rules.matching import Phrases
from selor.rules.notation import Level
from selor.rules.pool import AtomSettings, Pool, Target, build_pool
from selor.rules.rule import Rule


@dataclass(frozen=True)
class AllowedData:
    """What is left of the training rows and their atoms."""

    rows: Rows
    hidden_words: tuple[str, ...]
    pool: Pool
    extra: tuple[Atom, ...]


def apply_priors(
    frame: pd.DataFrame,
    text_columns: str | Sequence[str],
    exclude: Any,
    extra_atoms: Any,
    settings: AtomSettings,
    target: Target | None = None,
) -> AllowedData:
    """A name in `exclude` is a column if there is one, else a word of the texts, else an atom.

    `target` is that of `build_pool`.
    """
    names = names_in(exclude)
    dropped = [name for name in frame.columns if name in names]
    if len(dropped) == frame.shape[1]:
        raise InputError("exclude names every column of X. Leave at least one to learn from.")
    kept = frame.drop(columns=dropped)
    if not (isinstance(text_columns, str) and text_columns == "auto"):
        text_columns = [name for name in names_in(text_columns) if name not in dropped]
    rows = Rows.to_learn_from(kept, text_columns)

    words = {name: _word_in(rows, name) for name in names if name not in dropped}
    hidden = tuple(sorted({word for word in words.values() if word}))
    rows = exclude_words(rows, hidden)
    extra = tuple(
        atom
        for given in names_in(extra_atoms)
        for atom in extra_atoms_of(given, rows, dropped, hidden)
    )
    banned = [name for name, word in words.items() if not word]
    # A phrase of the texts may be banned whether or not it would have become an atom.
    phrases = [atom for name in banned for atom in _phrase_atoms(name, rows)]
    pool = build_pool(rows, settings, [*extra, *phrases], target)
    if hidden:
        # Where a word was cut, its neighbours meet, and would be a phrase that the text lacks.
        pool = Pool(atom for atom in pool.atoms if len(atom.words) < 2 or atom in phrases)
    return AllowedData(
        rows, hidden, without_names(pool, banned, frame.columns, "exclude", rows.schema), extra
    )


def without_names(
    pool: Pool,
    names: Iterable[str],
    columns: Collection[str],
    where: str,
    schema: Schema | None = None,
) -> Pool:
    """The pool less the atoms that `names` refer to. `where` is the setting that lists them."""
    banned = _named(pool, names, columns, where, schema)
    return Pool(atom for atom, number in pool.numbers.items() if not banned[number])


def _word_in(rows: Rows, name: str) -> str | None:
    """The word that `name` is, if any training text holds it."""
    if len(LITERAL.words(name)) != 1 or len(name.split()) != 1:
        return None
    for column in rows.schema.columns("text"):
        word = rows.schema.by_name[column].splitter.words(name)[-1]  # the one after an elision
        if word in rows.words(column).vocabulary:
            return word
    return None


def _as_read(atom: Atom, rows: Rows) -> Atom:
    """An atom of words, in the form that these have in its column."""
    words = rows.schema.by_name[atom.column].splitter.words(atom.value)
    return Atom(atom.column, atom.op, " ".join(words))


def _phrase_atoms(name: str, rows: Rows) -> list[Atom]:
    """For several words, bare or in quotes, an atom for each column with a text that has them."""
    words = LITERAL.words(name)
    with suppress(InputError):
        if [atom.words for atom in Rule.parse(name).atoms] != [words]:
            return []
    if len(words) < 2:
        return []
    atoms = (_as_read(Atom(text, "contains", name), rows) for text in rows.schema.columns("text"))
    return [
        own for own in atoms if len(Phrases.of([own.value]).found_in(rows.words(own.column)).ids)
    ]


def _named(
    pool: Pool, names: Iterable[str], columns: Collection[str], where: str, schema: Schema | None
) -> np.ndarray:
    """`Pool.named`, where a column without atoms is a name too."""
    mask = np.zeros(len(pool), dtype=bool)
    for name in names:
        try:
            mask |= pool.named(name, schema)
        except InputError:
            if name not in columns:
                cited = (a.value if a.op in WORD_OPS else str(a) for a in pool.atoms)
                raise InputError(
                    f"{where} names {name!r}, which is no column, word or atom of the training "
                    f"rows. {suggest(name, [*columns, *cited])}"
                ) from None
    return mask


def extra_atoms_of(
    given: str, rows: Rows, dropped: Sequence[str] = (), hidden: Sequence[str] = ()
) -> list[Atom]:
    """The atoms that one printed condition stands for, checked against the training rows."""
    phrases = _phrase_atoms(given, rows)
    rule = Rule.parse(json.dumps(given) if phrases else given)
    if len(rule.atoms) != 1:
        raise InputError(
            f"extra_atoms takes single conditions, but {given!r} has {len(rule.atoms)}. "
            "List each condition on its own."
        )
    (atom,) = rule.atoms
    if atom.op in SET_OPS:
        raise InputError(
            f"The extra atom {given!r} is a set of categories. Only rule lists cite those, and "
            "they find their own. Give each category with ==."
        )
    words = split_words(" ".join(atom.words))
    if atom.column in dropped or not set(words).isdisjoint(map(folded, hidden)):
        raise InputError(f"The extra atom {given!r} tests something in exclude. Drop one of them.")
    if hidden and len(words) > 1:
        raise InputError(
            f"The extra atom {given!r} is a phrase, which cannot be counted in texts that "
            "excluded words were cut from. Drop it, or ban those words with `without`."
        )
    kinds, texts = rows.schema.kinds, rows.schema.columns("text")
    if atom.column not in kinds:
        if atom.op in WORD_OPS and atom.column == DEFAULT_TEXT_COLUMN and texts:
            return [_as_read(Atom(column, atom.op, atom.value), rows) for column in texts]
        raise InputError(
            f"The extra atom {given!r} tests the column {atom.column!r}, which X does not have. "
            + suggest(atom.column, kinds)
        )
    kind, compares = kinds[atom.column], atom.op in ("==", "!=")
    if isinstance(atom.value, Level):
        if not (order := rows.schema.order(atom.column)):
            raise InputError(
                f"The extra atom {given!r} needs an order, but {atom.column!r} holds no ordered "
                "categories. Make it an ordered Categorical, or drop the atom."
            )
        return [Atom(atom.column, atom.op, Level.of(atom.value, order))]
    with_number = compares and kind == "number" and not isinstance(atom.value, str)
    with_level = compares and atom.value in rows.schema.by_name[atom.column].order
    if not (atom.op in PRESENCE_OPS or atom.kind == kind or with_number or with_level):
        raise InputError(
            f"The extra atom {given!r} does not fit {atom.column!r}, a {kind} column. Whatever "
            "has an order takes < and >=, categories == and !=, and texts contains and lacks."
        )
    if compares and kind == "category":
        values = rows.frame[atom.column].cat.categories.tolist()
        if atom.value not in values:
            raise InputError(
                f"The extra atom {given!r} tests a value that no training row has. "
                + suggest(atom, (Atom(atom.column, atom.op, value) for value in values))
            )
    return [_as_read(atom, rows) if atom.words else atom]


def penalties_of(
    pool: Pool,
    atom_penalties: Mapping[Any, float] | None,
    columns: Collection[str],
    where: str,
    schema: Schema | None = None,
) -> np.ndarray | None:
    """What citing each atom costs. Penalties that name the same atom add up."""
    if atom_penalties is None:
        return None
    if not isinstance(atom_penalties, Mapping):
        raise InputError(f"{where} maps names to numbers, as in {{'age': 0.1}}.")
    penalties = np.zeros(len(pool))
    for name, cost in atom_penalties.items():
        if not (isinstance(cost, Real) and 0 <= cost < math.inf):
            raise InputError(
                f"The penalty of {str(name)!r} is {cost!r}. Give a finite number of at least 0; "
                "to forbid a name, put it in exclude."
            )
        penalties[_named(pool, [str(name)], columns, where, schema)] += cost
    return penalties
