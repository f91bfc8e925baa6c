"""From a user's rows and an estimator's parameters to a `CardModel`."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from selor.columns.names import listed
from selor.columns.schema import Schema
from selor.data.excluded_words import exclude_words
from selor.data.rows import Rows
from selor.errors import InputError, suggest
from selor.lists.fitting import LIST_ATOMS
from selor.logic.atom import PRESENCE_OPS, Atom
from selor.logic.pool import Pool
from selor.logic.task import Classification, Task
from selor.model.card_model import CardModel
from selor.model.fitting import allowed_rows, check_extra_atoms, seed_of
from selor.model.list_fitting import settings_of
from selor.model.parameters import CardParameters
from selor.model.priors import penalties_of
from selor.scorecards.fitting import learn_card
from selor.scorecards.points import Response
from selor.scorecards.scorecard import Scorecard

log = logging.getLogger(__name__)


def _directions(constraints: Any, columns: list[str], schema: Schema) -> dict[str, int]:
    """The constrained columns of `monotonic_cst`, each with 1 or -1."""
    if constraints is None:
        return {}
    if not isinstance(constraints, Mapping):
        if np.shape(constraints) != (len(columns),):
            raise InputError(
                f"monotonic_cst must be a dict such as {{{columns[0]!r}: 1}}, or have a number for "
                f"each of the {len(columns)} columns, not {constraints!r}."
            )
        constraints = dict(zip(columns, constraints, strict=True))
    found = {}
    for key, direction in constraints.items():
        if (name := str(key)) not in columns:
            raise InputError(f"monotonic_cst names {key!r}, which X lacks. {suggest(key, columns)}")
        if np.ndim(direction) or direction not in (-1, 0, 1):
            raise InputError(f"monotonic_cst of {name!r} is {direction!r}. Give -1, 0 or 1.")
        if direction and (column := schema.by_name.get(name)):
            truths = bool(column.categories) and all(type(c) is bool for c in column.categories)
            if column.kind in ("text", "category") and not (column.order or truths):
                raise InputError(
                    f"{name!r} is a {column.kind} without an order, so it cannot be monotonic. "
                    "Give it as numbers, Booleans or an ordered Categorical."
                )
            found[name] = int(direction)
    return found


def _keeps(atom: Atom, direction: int) -> bool:
    """Whether the atom can only become true as its cell moves in the direction, if there is one."""
    if atom.op == "==" and type(atom.value) is bool:
        return direction != (-1 if atom.value else 1)
    return not direction or atom.op in (*PRESENCE_OPS, ">=" if direction > 0 else "<")


def fit_card(
    frame: pd.DataFrame,
    targets: np.ndarray,
    task: Task,
    params: CardParameters,
    groups: np.ndarray | None,
    weights: np.ndarray,
) -> CardModel:
    if task.width > 2:
        raise InputError(
            f"Only binary classification is supported by a scorecard, but y has {task.width} "
            f"classes: {listed(task.decode(np.eye(task.width)))}. Use RuleListClassifier or "
            "SelorClassifier, or set one class against the rest."
        )
    kept, favoured = np.flatnonzero(weights), 0
    learned = task.winsorised(targets)[kept]
    if isinstance(task, Classification):
        favoured = task.flagged(np.bincount(learned, minlength=2))
        if len(set(learned)) < 2:
            raise InputError("Only one class has rows with a sample_weight. Weigh both classes.")
    own_groups = None if groups is None else groups[kept]
    allowed = allowed_rows(frame.iloc[kept], params, LIST_ATOMS, (learned, task), own_groups)
    rows, atoms = allowed.rows, allowed.pool.atoms
    check_extra_atoms(allowed, allowed.pool, params)

    # As in scikit-learn, a constraint speaks of the second class, but the points may not.
    sign = -1 if task.width == 2 and not favoured else 1
    directions = _directions(params.monotonic_cst, list(frame.columns), rows.schema)
    present = (Atom(atom.column, "is present") for atom in atoms if atom.op == "is missing")
    pool = Pool([*atoms, *present])
    names = frame.columns
    penalties = penalties_of(pool, params.atom_penalties, names, "atom_penalties", rows.schema)
    usable = [True, *(_keeps(atom, sign * directions.get(atom.column, 0)) for atom in pool.atoms)]
    penalties = np.where(usable, 0.0 if penalties is None else penalties, np.inf)

    y = learned if task.width == 1 else (learned == favoured).astype(np.float64)
    response = Response(y, weights[kept] / weights[kept].mean(), task.width == 1)
    settings, rng = settings_of(params, len(rows), task), np.random.default_rng(seed_of(params))
    found = learn_card(rows, response, pool, penalties, settings, rng, bool(params.verbose))
    if directions and not found[0]:
        rising = "the target"
        if isinstance(task, Classification):
            rising = f"the probability of {task.labels[-1]!r}"
        log.warning(
            f"The constraints on {listed(directions)} may have barred every useful rule. In "
            f"monotonic_cst, 1 means that {rising} never falls as the column grows."
        )
    if len(kept) < len(frame):
        rows = exclude_words(Rows(frame, rows.schema), allowed.hidden_words)
    card = Scorecard.rounded(found, favoured, rows, targets, task)
    return CardModel(card, allowed.hidden_words, tuple(frame.columns))
