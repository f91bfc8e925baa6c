"""Two reports on a user's rows: how each rule does, and how often each column or word is cited."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from selor.base.explanation import word_name
from selor.base.explanations import Explanations
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.book import RuleBook
from selor.rules.counts import Counts, TrainingCounts
from selor.rules.task import Classification, Regression, Task, sums_by

log = logging.getLogger(__name__)

CITED_FOR = "cited_for_"
_CONFIDENCE = 0.95
_FINGERPRINT_ATOMS = 512
_SEEN_SHARE = 0.05  # of the given rows; fewer training rows than this barely move an interval

Estimate = tuple[np.ndarray, np.ndarray, np.ndarray]  # the value, and its interval's ends


def chosen_rules_table(
    explanations: Explanations,
    training: Counts,
    rows: Rows,
    y: np.ndarray | None,
    unseen: bool | None,
) -> pd.DataFrame:
    """Return a table of the rules that explain these rows, the most used first."""
    task, targets = encode_targets(training.task, y, len(rows))
    new_counts = TrainingCounts.of(rows, targets, task, training.pool, training.connective)
    count = len(explanations.numbers)
    sums = {
        "holds": new_counts.sums(explanations.numbers),
        "chosen": sums_by(explanations.chosen, count, targets, task),
    }
    if y is not None and unseen is None and not (unseen := not _were_seen(new_counts, training)):
        warn_of_training_rows()
    each_once = replace(explanations, chosen=np.arange(count), uncited=None)
    table = measure_rules(each_once, sums, task, y is not None, unseen)
    return table.sort_values(["chosen", "support"], ascending=False, ignore_index=True)


def warn_of_training_rows() -> None:
    log.warning("These rows include training rows, so the rules get no intervals.")


@np.errstate(invalid="ignore", divide="ignore")  # a rule of a list may get none of the rows
def measure_rules(
    rules: Explanations, sums: dict[str, np.ndarray], task: Task, has_y: bool, unseen: bool | None
) -> pd.DataFrame:
    """Return a table of the rules and their `sums`. With `has_y`, add precisions or means."""
    table = rules.to_frame()
    table.insert(0, "rule", table.pop("rule"))
    if isinstance(task, Classification):
        table["class_counts"] = pd.Series([rule.class_counts for rule in rules], dtype=object)
    for where, rule_sums in sums.items():
        table[where] = task.support(rule_sums).astype(np.int64)
        if not has_y:
            continue
        if isinstance(task, Regression):
            name, (value, low, high) = "mean", _mean(rule_sums, task)
        else:
            correct = rule_sums[np.arange(len(rules)), rules.classes]
            name, (value, low, high) = "precision", _precision(correct, task.support(rule_sums))
        table[f"{where}_{name}"] = value
        table[f"{where}_low"] = low if unseen else np.nan
        table[f"{where}_high"] = high if unseen else np.nan
    return table


def encode_targets(task: Task, y: np.ndarray | None, rows: int) -> tuple[Task, np.ndarray]:
    """Encode y. Labels unseen in training share one extra class, which no rule predicts."""
    if isinstance(task, Regression):
        return task, np.zeros(rows) if y is None else task.encode(y)
    if y is None:
        return task, np.zeros(rows, np.int64)
    codes = pd.Index(task.labels, dtype=object).get_indexer(pd.Index(y, dtype=object))
    if rows and (codes < 0).all():
        raise InputError(
            f"No label of y, such as {y.tolist()[0]!r}, is among the classes of the training "
            f"rows, {task.labels}. Give y as it was given to fit."
        )
    return Classification([*task.labels, None]), np.where(codes < 0, task.n_outputs, codes)


def _precision(right: np.ndarray, rows: np.ndarray) -> Estimate:
    """Return the precision, with Wilson's interval."""
    z, share = ndtri((1 + _CONFIDENCE) / 2), right / rows
    centre = (right + z**2 / 2) / (rows + z**2)
    half = z * np.sqrt(rows * share * (1 - share) + z**2 / 4) / (rows + z**2)
    return share, (centre - half).clip(0, share), (centre + half).clip(share, 1)


def _mean(sums: np.ndarray, task: Regression) -> Estimate:
    """Return the mean target, with Student's interval. A single row has no interval."""
    mean = np.where(sums[:, 0] > 0, task.decode(task.consequents(sums)), np.nan)
    freedom = np.where(sums[:, 0] > 1, sums[:, 0] - 1, np.nan)
    half = stdtrit(freedom, (1 + _CONFIDENCE) / 2) * task.spread(sums) / np.sqrt(freedom)
    return mean, mean - half, mean + half


def _fingerprints(counts: TrainingCounts) -> np.ndarray:
    """Return, for each row, a hash of its target and of the atoms that it satisfies."""
    bits = counts.matrix.bits[:_FINGERPRINT_ATOMS]
    keys = np.random.default_rng(0).integers(2**64, size=len(bits), dtype=np.uint64)
    prints = pd.util.hash_array(counts.targets)
    for words, key in zip(bits, keys, strict=True):
        prints ^= np.unpackbits(words.view(np.uint8), bitorder="little") * key
    return prints[counts.matrix.slots]


def _were_seen(counts: TrainingCounts, training: Counts) -> bool:
    """Return whether the rows duplicate training rows more often than new rows would.

    A new row duplicates one about as often as a training row duplicates another training row.
    A book keeps no rows, so it recognises the training rows only if it is given all of them.
    """
    if isinstance(training, RuleBook):
        same = len(counts) == len(training)
        sums = training.rule_sums
        return same and np.allclose(counts.sums(training.rules)[:, : sums.shape[1]], sums)
    assert isinstance(training, TrainingCounts)
    if not len(counts):
        return False
    new, old = _fingerprints(counts), _fingerprints(training)
    if np.array_equal(np.sort(new), np.sort(old)):
        return True
    rates = np.array([pd.Series(new).isin(old).mean(), pd.Series(old).duplicated(False).mean()])
    sizes = np.array([len(new), len(old)])
    pooled = np.average(rates, weights=sizes)
    noise = np.sqrt(pooled * (1 - pooled) * (1 / sizes).sum())
    return bool(rates[0] - rates[1] > max(3 * noise, _SEEN_SHARE * (1 - rates[1])))


@dataclass
class Summary:
    """How many rows cite each column or word, added up over batches of rows."""

    rows: int = 0
    sides: list[str] = field(default_factory=list)  # the classes, or below and above the mean
    cited: dict[str, Counter[int]] = field(default_factory=dict)  # by name, and then by side
    uncited: Counter[str] | None = None

    def add(self, explanations: Explanations) -> "Summary":
        counts, sides = explanations.counts, explanations.sides
        task = counts.task
        labels = ["low", "high"] if isinstance(task, Regression) else task.labels
        self.sides = list(map(str, labels))
        for name, kind in counts.schema.kinds.items():
            if kind != "text":
                self.cited.setdefault(name, Counter())
        rules, firsts, sizes = np.unique(explanations.chosen, True, return_counts=True)
        for side, first, count in zip(sides[rules], firsts.tolist(), sizes, strict=True):
            atoms = (atom for rule in explanations[first].cited for atom in rule.atoms)
            for name in {word_name(a.value, counts.schema) if a.words else a.column for a in atoms}:
                self.cited.setdefault(name, Counter())[int(side)] += int(count)
        if explanations.uncited is not None:
            self.uncited = self.uncited or Counter()
            self.uncited.update(name for names in explanations.uncited for name in names)
        self.rows += len(explanations)
        return self

    def to_frame(self) -> pd.DataFrame:
        """See `SelorClassifier.summary`."""
        names = sorted({*self.cited, *(self.uncited or ())})
        table = pd.DataFrame(
            [[self.cited.get(n, Counter())[s] for s in range(len(self.sides))] for n in names],
            index=pd.Index(names, name="name"),
            columns=[CITED_FOR + side for side in self.sides],
            dtype=float,
        )
        table.insert(0, "cited", table.sum(axis=1))
        table["uncited"] = np.nan if self.uncited is None else [self.uncited[n] for n in names]
        order = np.argsort(-table[["cited", "uncited"]].sum(axis=1).to_numpy(), kind="stable")
        return table.take(order) / max(1, self.rows)
