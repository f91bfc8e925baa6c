"""How each rule does: on the training rows, and on other rows where it holds and was chosen."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from selor.errors import InputError
from selor.explanations import Explanations
from selor.logic.evidence import Evidence
from selor.logic.task import Classification, Regression, Task, sums_by
from selor.model.fitted import Model

log = logging.getLogger(__name__)

_CONFIDENCE = 0.95
_FINGERPRINT_ATOMS = 512
_SEEN_SHARE = 0.05  # of the given rows; fewer training rows than this barely move an interval

Estimate = tuple[np.ndarray, np.ndarray, np.ndarray]  # the value, and its interval's ends


def rule_table(
    model: Model, X: Any, y: np.ndarray | None = None, unseen: bool | None = None
) -> pd.DataFrame:
    """One row for each rule chosen for X, most used first. See `SelorClassifier.rules`."""
    rows, training = model.read(X), model.evidence
    explanations = model.explain_rows(rows)
    task, targets = encoded(training.task, y, len(rows))
    given = Evidence.of(rows, targets, task, training.pool, training.connective)
    count = len(explanations.numbers)
    sums = {
        "holds": given.sums(explanations.numbers),
        "chosen": sums_by(explanations.chosen, count, targets, task),
    }
    if y is not None and unseen is None and not (unseen := not _were_seen(given, training)):
        warn_of_training_rows()
    each_once = replace(explanations, chosen=np.arange(count), uncited=None)
    table = measured(each_once, sums, task, y is not None, unseen)
    return table.sort_values(["chosen", "support"], ascending=False, ignore_index=True)


def warn_of_training_rows() -> None:
    log.warning("These rows include training rows, so the rules get no intervals.")


@np.errstate(invalid="ignore", divide="ignore")  # a rule of a list may get none of the rows
def measured(
    rules: Explanations, sums: dict[str, np.ndarray], task: Task, known: bool, unseen: bool | None
) -> pd.DataFrame:
    """What each rule states, and what its `sums` show if the rows' targets are `known`."""
    table = rules.to_frame()
    table.insert(0, "rule", table.pop("rule"))
    if isinstance(task, Classification):
        table["class_counts"] = pd.Series([rule.class_counts for rule in rules], dtype=object)
    for where, part in sums.items():
        table[where] = task.support(part).astype(np.int64)
        if not known:
            continue
        if isinstance(task, Regression):
            name, (value, low, high) = "mean", _mean(part, task)
        else:
            right = part[np.arange(len(rules)), rules.classes]
            name, (value, low, high) = "precision", _precision(right, task.support(part))
        table[f"{where}_{name}"] = value
        table[f"{where}_low"] = low if unseen else np.nan
        table[f"{where}_high"] = high if unseen else np.nan
    return table


def encoded(task: Task, y: np.ndarray | None, rows: int) -> tuple[Task, np.ndarray]:
    """Labels that the training rows lack share one more class, which no rule predicts."""
    if isinstance(task, Regression):
        return task, np.zeros(rows) if y is None else task.encode(y)
    if y is None:
        return task, np.zeros(rows, np.int64)
    known = pd.Index(task.labels, dtype=object).get_indexer(pd.Index(y, dtype=object))
    if rows and (known < 0).all():
        raise InputError(
            f"No label of y, such as {y.tolist()[0]!r}, is among the classes of the training "
            f"rows, {task.labels}. Give y as it was given to fit."
        )
    return Classification([*task.labels, None]), np.where(known < 0, task.width, known)


def _precision(right: np.ndarray, rows: np.ndarray) -> Estimate:
    """With Wilson's interval."""
    z, share = stats.norm.ppf((1 + _CONFIDENCE) / 2), right / rows
    centre = (right + z**2 / 2) / (rows + z**2)
    half = z * np.sqrt(rows * share * (1 - share) + z**2 / 4) / (rows + z**2)
    return share, (centre - half).clip(0, share), (centre + half).clip(share, 1)


def _mean(sums: np.ndarray, task: Regression) -> Estimate:
    """With Student's interval, which a single row does not have."""
    mean = np.where(sums[:, 0] > 0, task.decode(task.consequents(sums)), np.nan)
    freedom = np.where(sums[:, 0] > 1, sums[:, 0] - 1, np.nan)
    half = stats.t.ppf((1 + _CONFIDENCE) / 2, freedom) * task.spread(sums) / np.sqrt(freedom)
    return mean, mean - half, mean + half


def _fingerprints(evidence: Evidence) -> np.ndarray:
    """For each row, a hash of its target and of the atoms that it satisfies."""
    bits = evidence.matrix.bits[:_FINGERPRINT_ATOMS]
    keys = np.random.default_rng(0).integers(2**64, size=len(bits), dtype=np.uint64)
    prints = pd.util.hash_array(evidence.targets)
    for words, key in zip(bits, keys, strict=True):
        prints ^= np.unpackbits(words.view(np.uint8), bitorder="little") * key
    return prints[evidence.matrix.slots]


def _were_seen(given: Evidence, training: Evidence) -> bool:
    """Whether the rows have twins among the training rows more often than new rows would.

    A new row has one about as often as a training row has one among the other training rows.
    """
    if not len(given):
        return False
    new, old = _fingerprints(given), _fingerprints(training)
    if np.array_equal(np.sort(new), np.sort(old)):
        return True
    twins = np.array([pd.Series(new).isin(old).mean(), pd.Series(old).duplicated(False).mean()])
    sizes = np.array([len(new), len(old)])
    pooled = np.average(twins, weights=sizes)
    noise = np.sqrt(pooled * (1 - pooled) * (1 / sizes).sum())
    return bool(twins[0] - twins[1] > max(3 * noise, _SEEN_SHARE * (1 - twins[1])))
