"""Atom pools and penalties, under the config's `priors`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from selor.data.columns import require_columns
from selor.data.rows import Rows
from selor.errors import InputError
from selor.logic.pool import AtomSettings, Pool, build_pool
from selor.logic.rule import Rule


def _named(pool: Pool, names: Iterable[str], prior: dict[str, Any]) -> np.ndarray:
    mask = np.zeros(len(pool), dtype=bool)
    for name in names:
        try:
            mask |= pool.named(name)
        except InputError as error:
            if prior["strict"]:
                raise InputError(f"Config key priors: {error}") from error
    return mask


def pool_for(rows: Rows, settings: dict[str, Any], words: int, lacks: bool = False) -> Pool:
    prior = settings["prior"]
    extra = [atom for text in prior.get("extra_atoms", []) for atom in Rule.parse(text).atoms]
    require_columns(rows.frame, (atom.column for atom in extra))
    pool = build_pool(rows, AtomSettings(**settings["atoms"], words=words, lacks=lacks), extra)
    banned = _named(pool, prior.get("ban", []), prior)
    return Pool(atom for atom, number in pool.numbers.items() if not banned[number])


def penalties_for(pool: Pool, settings: dict[str, Any]) -> np.ndarray:
    prior, penalties = settings["prior"], np.zeros(len(pool))
    for name, penalty in prior.get("penalties", {}).items():
        penalties += penalty * _named(pool, [name], prior)
    return penalties
