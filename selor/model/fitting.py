"""From a user's rows and an estimator's parameters to a `Model`: the stages, in a row."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from selor.counted.fitting import counted_reasoner, fit_guide, is_frozen
from selor.counted.search.settings import COUNTED_ATOMS, SearchSettings
from selor.data.repeats import note_copies
from selor.data.rows import Rows
from selor.data.scripts import warn_of_unspaced_scripts
from selor.errors import InputError
from selor.logic.connectives import connective_named
from selor.logic.evidence import Evidence
from selor.logic.pool import NULL, AtomSettings
from selor.logic.task import Task
from selor.model.fitted import Model, Reasoner
from selor.model.parameters import Parameters, is_scikit_learn
from selor.model.priors import apply_priors, penalties_of

if TYPE_CHECKING:
    from selor.neural.training import Execution

log = logging.getLogger(__name__)

_COMPARED_ROWS, _LEAST_AGREEMENT = 500, 0.95
_FROZEN_DISSENT = 1.0  # a rule for another class explains nothing of a model that is given

# torch takes seconds to load, so the functions that need a network import it themselves.


def fit_model(frame: pd.DataFrame, targets: np.ndarray, task: Task, given: Parameters) -> Model:
    """`targets` are encoded by `task`. The model's counts are those of all rows."""
    if given.min_support != "auto" and given.min_support > len(frame):
        raise InputError(
            f"min_support is {given.min_support:,}, but X has only {len(frame):,} rows. Lower it."
        )
    atoms, fit_reasoner = _CONSEQUENTS[given.consequent]
    target = (targets, task) if given.consequent == "counted" else None
    priors = given.text_columns, given.exclude, given.extra_atoms
    allowed = apply_priors(frame, *priors, atoms, target)
    warn_of_unspaced_scripts(allowed.rows)
    note_copies(allowed.rows.frame, targets)
    evidence = Evidence.of(
        allowed.rows, targets, task, allowed.pool, connective_named(given.connective)
    )
    for atom in allowed.extra:
        if atom not in evidence.pool.numbers:
            raise InputError(
                f"The extra atom {str(atom)!r} is in exclude, or {given.connective!r} cannot join "
                "it. Drop it from extra_atoms."
            )
    penalties = penalties_of(evidence.pool, given.atom_penalties, frame.columns, "atom_penalties")
    seed = given.random_state
    if seed is None or isinstance(seed, np.random.RandomState):
        seed = check_random_state(seed).randint(2**31)
    reasoner = fit_reasoner(allowed.rows, targets, evidence, penalties, given, int(seed))
    model = Model(evidence, reasoner, (), allowed.hidden_words, tuple(frame.columns))
    if is_frozen(given.backbone) and task.width > 1:
        _note_disagreement(model, allowed.rows)
    return model


def _note_disagreement(model: Model, rows: Rows) -> None:
    sample = Rows(rows.frame.sample(min(len(rows), _COMPARED_ROWS), random_state=0), rows.schema)
    if (share := model.agreement(sample)) < _LEAST_AGREEMENT:
        log.warning(
            f"The rules give the frozen model's prediction for only {share:.0%} of the training "
            "rows. If it was fitted with class weights or has its own threshold, give the same "
            "class_weight here; a lower min_support can help too."
        )


def _execution(given: Parameters, seed: int) -> "Execution":
    from selor.neural.runtime import choose_device
    from selor.neural.training import Execution

    return Execution(seed, choose_device(str(given.device)), progress=bool(given.verbose))


def _counted(
    rows: Rows,
    targets: np.ndarray,
    evidence: Evidence,
    penalties: np.ndarray | None,
    given: Parameters,
    seed: int,
) -> Reasoner:
    backbone, task = given.backbone, evidence.task
    if is_scikit_learn(backbone) or backbone == "auto":
        guide = fit_guide(backbone, rows, targets, task, seed, bool(given.verbose))
    else:
        from selor.counted.guides.network import NetworkGuide
        from selor.model.networks import Network

        network = Network.fit(backbone, rows, targets, task, _execution(given, seed))
        guide = NetworkGuide.fit(network.featuriser, network.base, rows, targets)
    settings = SearchSettings(given.max_length, given.min_support, given.length_penalty)
    if is_frozen(backbone):
        settings = replace(settings, dissent_penalty=_FROZEN_DISSENT)
    return counted_reasoner(guide, evidence, settings, penalties)


def _neural(
    rows: Rows,
    targets: np.ndarray,
    evidence: Evidence,
    penalties: np.ndarray | None,
    given: Parameters,
    seed: int,
) -> Reasoner:
    from selor.model.networks import Network

    if given.length_penalty != "auto":
        each = float(given.length_penalty) * (np.arange(len(evidence.pool)) != NULL)
        penalties = each if penalties is None else penalties + each
    execution = _execution(given, seed)
    network = Network.fit(given.backbone, rows, targets, evidence.task, execution)
    return network.reasoner(
        evidence,
        int(given.max_length),
        given.min_support,
        penalties,
        execution,
        given.require_support,
    )


_CONSEQUENTS = {"counted": (COUNTED_ATOMS, _counted), "neural": (AtomSettings(), _neural)}
