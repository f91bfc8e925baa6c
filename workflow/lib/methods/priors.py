"""Apply the config's `priors`, with the library's checks."""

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
from workflow.lib.methods.interface import FitInputs


def _applicable(pool: Pool, names: Iterable[str], prior: dict[str, Any]) -> list[str]:
    """Return all names or, in a sweep whose smaller vocabulary lacks some, those in the pool."""
    if prior.get("strict"):
        return list(names)
    present = []
    for name in names:
        with suppress(InputError):
            pool.named(name)
            present.append(name)
    return present


def counts_for(
    data: FitInputs, settings: dict[str, Any], target: Target | None = None
) -> TrainingCounts:
    """Build the atoms that rules may cite (`build_pool`), and count them on the training rows."""
    prior, rows = settings["prior"], data.counted.rows
    conditions = [atom for text in prior.get("extra_atoms", []) for atom in Rule.parse(text).atoms]
    extra = [atom for condition in conditions for atom in extra_atoms_of(str(condition), rows)]
    pool = build_pool(rows, AtomSettings(**settings["atoms"]), extra, target)
    banned = _applicable(pool, prior.get("ban", []), prior)
    pool = without_names(pool, banned, rows.schema.kinds, "Config key priors")
    connective = connective_named(settings.get("connective", "and"))
    return TrainingCounts.of(rows, data.counted.targets, data.task, pool, connective)


def penalties_for(counts: TrainingCounts, settings: dict[str, Any]) -> np.ndarray | None:
    prior, pool = settings["prior"], counts.pool
    costs = prior.get("penalties", {})
    costs = {name: costs[name] for name in _applicable(pool, costs, prior)}
    return penalties_of(pool, costs, counts.schema.kinds, "Config key priors")
