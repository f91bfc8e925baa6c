"""The config's `priors`, applied by the library's own checks."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from selor.base.priors import extra_atoms_of, penalties_of, without_names
from selor.errors import InputError
from selor.rules.connectives import connective_named
from selor.rules.counts import TrainingCounts
from selor.rules.pool import AtomSettings, Pool, Target, build_pool
from selor.rules.rule import Rule
from workflow.lib.methods.interface import Given


def _applicable(pool: Pool, names: Iterable[str], prior: dict[str, Any]) -> list[str]:
    """All names or, in a sweep whose smaller vocabulary may lack some, those of the pool."""
    if prior.get("strict"):
        return list(names)
    present = []
    for name in names:
        with suppress(InputError):
            pool.named(name)
            present.append(name)
    return present


def counts_for(
    given: Given, settings: dict[str, Any], target: Target | None = None
) -> TrainingCounts:
    """The atoms that rules may cite, counted over the training rows. See `build_pool`."""
    prior, rows = settings["prior"], given.counted.rows
    conditions = [atom for text in prior.get("extra_atoms", []) for atom in Rule.parse(text).atoms]
    extra = [atom for condition in conditions for atom in extra_atoms_of(str(condition), rows)]
    pool = build_pool(rows, AtomSettings(**settings["atoms"]), extra, target)
    banned = _applicable(pool, prior.get("ban", []), prior)
    pool = without_names(pool, banned, rows.schema.kinds, "Config key priors")
    connective = connective_named(settings.get("connective", "and"))
    return TrainingCounts.of(rows, given.counted.targets, given.task, pool, connective)


def penalties_for(counts: TrainingCounts, settings: dict[str, Any]) -> np.ndarray | None:
    prior, pool = settings["prior"], counts.pool
    costs = prior.get("penalties", {})
    costs = {name: costs[name] for name in _applicable(pool, costs, prior)}
    return penalties_of(pool, costs, counts.schema.kinds, "Config key priors")
