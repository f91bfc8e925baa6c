"""From a user's rows and an estimator's parameters to a `Model`: the stages, in a row."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from selor.counted.fitting import counted_reasoner, fit_guide, is_frozen
from selor.counted.guides.interface import Guide
from selor.counted.search.settings import COUNTED_ATOMS, SearchSettings
from selor.data.repeats import note_copies
from selor.data.rows import Rows
from selor.data.scripts import warn_of_unspaced_scripts
from selor.errors import InputError, require_full
from selor.logic.connectives import connective_named
from selor.logic.evidence import Evidence
from selor.logic.pool import NULL, AtomSettings, Pool, Target
from selor.logic.task import Task
from selor.model.agreement import agreeing
from selor.model.fitted import Model, Reasoner
from selor.model.parameters import Parameters, is_encoder, is_scikit_learn
from selor.model.priors import Allowed, apply_priors, penalties_of

if TYPE_CHECKING:
    from selor.neural.training import Execution

# torch takes seconds to load, so the functions that need a network import it themselves.


def allowed_rows(
    frame: pd.DataFrame,
    params: Parameters,
    atoms: AtomSettings,
    target: Target,
    groups: np.ndarray | None,
) -> Allowed:
    """The training rows and their atoms, as the priors leave them."""
    if params.min_support != "auto" and params.min_support > len(frame):
        raise InputError(
            f"min_support is {params.min_support:,}, but X has only {len(frame):,} rows. Lower it."
        )
    priors = params.text_columns, params.exclude, params.extra_atoms
    allowed = apply_priors(
        frame, *priors, atoms, target if params.consequent == "counted" else None
    )
    allowed.rows.groups = groups
    warn_of_unspaced_scripts(allowed.rows)
    note_copies(allowed.rows.frame, target[0])
    return allowed


def check_extra_atoms(allowed: Allowed, pool: Pool, params: Parameters) -> None:
    for atom in allowed.extra:
        if atom not in pool.numbers:
            raise InputError(
                f"The extra atom {str(atom)!r} is in exclude, or {params.connective!r} cannot join "
                "it. Drop it from extra_atoms."
            )


def seed_of(params: Parameters) -> int:
    seed = params.random_state
    if seed is None or isinstance(seed, np.random.RandomState):
        seed = check_random_state(seed).randint(2**31)
    return int(seed)


def fit_model(
    frame: pd.DataFrame,
    targets: np.ndarray,
    task: Task,
    params: Parameters,
    groups: np.ndarray | None = None,
) -> Model:
    """`targets` are encoded by `task`. The model's counts are those of all rows."""
    atoms, fit_reasoner = _CONSEQUENTS[params.consequent]
    learned = task.winsorised(targets)
    allowed = allowed_rows(frame, params, atoms, (learned, task), groups)
    evidence = Evidence.of(
        allowed.rows, targets, task, allowed.pool, connective_named(params.connective)
    )
    check_extra_atoms(allowed, evidence.pool, params)
    penalties = penalties_of(
        evidence.pool, params.atom_penalties, frame.columns, "atom_penalties", evidence.schema
    )
    reasoner = fit_reasoner(allowed.rows, learned, evidence, penalties, params, seed_of(params))
    model = Model(evidence, reasoner, (), allowed.hidden_words, tuple(frame.columns))
    if is_frozen(params.backbone):
        return agreeing(model, allowed.rows, learned)
    return model


def _execution(params: Parameters, seed: int) -> "Execution":
    from selor.neural.runtime import choose_device
    from selor.neural.training import Execution

    return Execution(seed, choose_device(str(params.device)), progress=bool(params.verbose))


def guide_of(rows: Rows, targets: np.ndarray, task: Task, params: Parameters, seed: int) -> Guide:
    """The backbone, fitted. Its likeliest class is the one that the task's threshold decides on."""
    task = task if is_frozen(params.backbone) else task.tilted(targets)
    if is_scikit_learn(params.backbone) or params.backbone == "auto":
        return fit_guide(params.backbone, rows, targets, task, seed, bool(params.verbose))
    require_full("torch", "transformers" * is_encoder(params.backbone))
    from selor.counted.guides.network import NetworkGuide
    from selor.model.networks import Network

    network = Network.fit(params, rows, targets, task, _execution(params, seed))
    return NetworkGuide.fit(network.featuriser, network.base, rows, targets)


def _counted(
    rows: Rows,
    targets: np.ndarray,
    evidence: Evidence,
    penalties: np.ndarray | None,
    params: Parameters,
    seed: int,
) -> Reasoner:
    guide = guide_of(rows, targets, evidence.task, params, seed)
    settings = SearchSettings(
        max_length=params.max_length,
        min_support=params.min_support,
        length_penalty=params.length_penalty,
    )
    return counted_reasoner(guide, rows, evidence, settings, penalties)


def _neural(
    rows: Rows,
    targets: np.ndarray,
    evidence: Evidence,
    penalties: np.ndarray | None,
    params: Parameters,
    seed: int,
) -> Reasoner:
    require_full("torch", "transformers" * is_encoder(params.backbone))
    from selor.model.networks import Network

    if params.length_penalty != "auto":
        each = float(params.length_penalty) * (np.arange(len(evidence.pool)) != NULL)
        penalties = each if penalties is None else penalties + each
    execution = _execution(params, seed)
    network = Network.fit(params, rows, targets, evidence.task, execution)
    return network.reasoner(
        evidence,
        int(params.max_length),
        params.min_support,
        penalties,
        execution,
        params.require_support,
    )


_CONSEQUENTS = {"counted": (COUNTED_ATOMS, _counted), "neural": (AtomSettings(), _neural)}
