"""The user's priors: what a model may not see or cite, may also cite, or pays extra to cite."""

import json
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from selor.base.parameters import names_in
from selor.columns.splitting import LITERAL
from selor.data.frames import DEFAULT_TEXT_COLUMN
from selor.data.hiding import cut_words, exclude_words
from selor.data.rows import Rows
from selor.errors import InputError, suggest
from selor.rules.atom import PRESENCE_OPS, SET_OPS, WORD_OPS, Atom
from selor.rules.matching import Phrases
from selor.rules.notation import Level
from selor.rules.pool import AtomSettings, Pool, Target, build_pool
from selor.rules.rule import Rule


@dataclass(frozen=True)
class AllowedData:
    """The training rows and their atoms after the priors have been applied."""

    rows: Rows
    visible_rows: Rows  # with the hidden words and phrases cut from their texts
    hidden_words: tuple[str, ...]
    pool: Pool
    extra: tuple[Atom, ...]
    excluded: tuple[Atom, ...]  # the atoms that the pool lost


def apply_priors(
    frame: pd.DataFrame,
    text_columns: str | Sequence[str],
    exclude: Any,
    extra_atoms: Any,
    settings: AtomSettings,
    target: Target | None = None,
    targets: np.ndarray | None = None,
) -> AllowedData:
    """Read the training rows and build their atoms, applying `exclude` and `extra_atoms`.

    A name in `exclude` is a column if there is one, else a word or phrase of the texts, else an
    atom. `target` is passed to `build_pool`.
    """
    names = names_in(exclude)
    dropped = [name for name in frame.columns if name in names]
    if len(dropped) == frame.shape[1]:
        raise InputError("exclude names every column of X. Leave at least one to learn from.")
    kept = frame.drop(columns=dropped)
    if not (isinstance(text_columns, str) and text_columns == "auto"):
        text_columns = [name for name in names_in(text_columns) if name not in dropped]
    rows = Rows.to_learn_from(kept, text_columns, targets)

    words = {name: _words_in(rows, name) for name in names if name not in dropped}
    hidden = tuple(sorted({phrase for phrase in words.values() if phrase}))
    visible = exclude_words(rows, hidden)
    extra = tuple(
        atom
        for condition in names_in(extra_atoms)
        for atom in extra_atoms_of(condition, rows, dropped, hidden)
    )
    banned = [name for name, phrase in words.items() if not phrase]
    pool = build_pool(visible, settings, extra, target)
    allowed = without_names(pool, banned, frame.columns, "exclude", rows)
    excluded = tuple(atom for atom in pool.atoms if atom not in allowed.numbers)
    return AllowedData(rows, visible, hidden, allowed, extra, excluded)


def without_names(
    pool: Pool,
    names: Iterable[str],
    columns: Collection[str],
    where: str,
    rows: Rows | None = None,
) -> Pool:
    """Return the pool without the named atoms. `where` is the setting that lists the names."""
    banned = _named_atoms(pool, names, columns, where, rows)
    return Pool(atom for atom, number in pool.numbers.items() if not banned[number])


def _words_in(rows: Rows, name: str) -> str | None:
    """Return `name` as a word or phrase of the training texts, or None if no text has it."""
    if phrases := _phrase_atoms(name, rows):
        return phrases[0].value
    if len(LITERAL.words(name)) != 1 or len(name.split()) != 1:
        return None
    for column in rows.schema.columns("text"):
        word = rows.schema.by_name[column].splitter.words(name)[-1]  # the one after an elision
        if word in rows.words(column).vocabulary:
            return word
    return None


def _normalised(atom: Atom, rows: Rows) -> Atom:
    """Return a word atom with its words normalised as its column normalises them."""
    words = rows.schema.by_name[atom.column].splitter.words(atom.value)
    return Atom(atom.column, atom.op, " ".join(words))


def _phrase_atoms(name: str, rows: Rows) -> list[Atom]:
    """Return an atom for each text column that has the phrase `name`, which may be quoted."""
    words = LITERAL.words(name)
    with suppress(InputError):
        if [atom.words for atom in Rule.parse(name).atoms] != [words]:
            return []
    if len(words) < 2:
        return []
    texts = rows.schema.columns("text")
    atoms = (_normalised(Atom(column, "contains", name), rows) for column in texts)
    return [a for a in atoms if len(Phrases.of([a.value]).found_in(rows.words(a.column)).ids)]


def _occurs(name: str, rows: Rows) -> bool:
    """Return whether `name` is a word or phrase of the rows, or tests one of their categories."""
    with suppress(InputError):
        return bool(_words_in(rows, name)) or extra_atoms_of(name, rows)[0].kind == "category"
    return False


def _named_atoms(
    pool: Pool, names: Iterable[str], columns: Collection[str], where: str, rows: Rows | None
) -> np.ndarray:
    """Return the mask of `Pool.named`, but also accept a column or rare value without atoms."""
    mask = np.zeros(len(pool), dtype=bool)
    for name in names:
        try:
            mask |= pool.named(name, None if rows is None else rows.schema)
        except InputError:
            if name not in columns and not (rows is not None and _occurs(name, rows)):
                if re.search(r" in \{", name):
                    raise InputError(
                        f"{where} names the set {name!r}. Name each category with ==."
                    ) from None
                cited = (a.value if a.op in WORD_OPS else str(a) for a in pool.atoms)
                raise InputError(
                    f"{where} names {name!r}, which is no column, word or atom of the training "
                    f"rows. {suggest(name, [*columns, *cited])}"
                ) from None
            if rows is not None:
                mask |= _picking_out(pool, name, rows)
    return mask


def _picking_out(pool: Pool, name: str, rows: Rows) -> np.ndarray:
    """Return a mask of the thresholds that single out a number, such as `term == 60`."""
    mask = np.zeros(len(pool), dtype=bool)
    with suppress(ValueError):
        (test,) = Rule.parse(name).atoms
        if test.op in ("==", "!=") and rows.schema.kinds.get(test.column) == "number":
            cells = rows.cells[test.column]
            equal = (cells.line == test.value)[cells.present]
            for atom, number in pool.numbers.items():
                if atom.column == test.column and atom.op in ("<", ">="):
                    mask[number] = (
                        len(set((atom.holds(cells)[cells.present] == equal).tolist())) == 1
                    )
    return mask


def extra_atoms_of(
    name: str, rows: Rows, dropped: Sequence[str] = (), hidden: Sequence[str] = ()
) -> list[Atom]:
    """Return the atoms that a printed condition stands for, checked against the training rows."""
    phrases = _phrase_atoms(name, rows)
    rule = Rule.parse(json.dumps(name) if phrases else name)
    if len(rule.atoms) != 1:
        raise InputError(
            f"extra_atoms takes single conditions, but {name!r} has {len(rule.atoms)}. "
            "List each condition on its own."
        )
    (atom,) = rule.atoms
    if atom.op in SET_OPS:
        raise InputError(
            f"The extra atom {name!r} is a set of categories. Lists and scorecards find their "
            "own sets. Give each category with ==."
        )
    words = " ".join(atom.words)
    if atom.column in dropped or cut_words(words, hidden) != words:
        raise InputError(f"The extra atom {name!r} tests something in exclude. Drop one of them.")
    kinds, texts = rows.schema.kinds, rows.schema.columns("text")
    if atom.column not in kinds:
        if atom.op in WORD_OPS and atom.column == DEFAULT_TEXT_COLUMN and texts:
            return [_normalised(Atom(column, atom.op, atom.value), rows) for column in texts]
        raise InputError(
            f"The extra atom {name!r} tests the column {atom.column!r}, which X does not have. "
            + suggest(atom.column, kinds)
        )
    kind, compares = kinds[atom.column], atom.op in ("==", "!=")
    if isinstance(atom.value, Level):
        if not (order := rows.schema.order(atom.column)):
            raise InputError(
                f"The extra atom {name!r} needs an order, but {atom.column!r} holds no ordered "
                "categories. Make it an ordered Categorical, or drop the atom."
            )
        return [Atom(atom.column, atom.op, Level.of(atom.value, order))]
    with_number = compares and kind == "number" and not isinstance(atom.value, str)
    with_level = compares and atom.value in rows.schema.by_name[atom.column].order
    if not (atom.op in PRESENCE_OPS or atom.kind == kind or with_number or with_level):
        raise InputError(
            f"The extra atom {name!r} does not fit {atom.column!r}, a {kind} column. Whatever "
            "has an order takes < and >=, categories == and !=, and texts contains and lacks."
        )
    if compares and kind == "category":
        values = rows.frame[atom.column].cat.categories.tolist()
        if atom.value not in values:
            raise InputError(
                f"The extra atom {name!r} tests a value that no training row has. "
                + suggest(atom, (Atom(atom.column, atom.op, value) for value in values))
            )
    return [_normalised(atom, rows) if atom.words else atom]


def penalties_of(
    pool: Pool,
    atom_penalties: Mapping[Any, float] | None,
    columns: Collection[str],
    where: str,
    rows: Rows | None = None,
) -> np.ndarray | None:
    """Return the cost of citing each atom. Penalties that name the same atom add up."""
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
        penalties[_named_atoms(pool, [str(name)], columns, where, rows)] += cost
    return penalties
