"""Fit Additive SELOR on a trained base model: its weights, generator, book and calibration.

The base's backbone stays as it is, so it embeds each row once, and the generator learns from that.

1. Evidence. Twenty average rows are added to each atom's training rows, or two for each class if
   that is more. Its evidence for a class is the log of the class's share of those rows over its
   share of all rows. In regression it is the difference of their means. An atom whose counts could
   be chance has none, and is never cited. The test holds the false discovery rate to 20% of a
   text's words, and 1% in any other column. If the words that pass are in under half of 300 or more
   texts, each word is tested alone at 20% instead.
2. Weights. One logistic or linear regression on all atoms gives each a factor for its evidence, so
   that overlapping atoms share the credit. The factors have an L2 penalty of 10, and are never
   negative. An atom also takes the weights of those that it implies, as `age < 25` implies `age <
   30`. If the result would speak against the atom's own evidence, it is never cited.
3. Generator. The base model's backbone stays fixed. The generator reads its embedding and its
   prediction, and starts from the heaviest atoms for that prediction. It learns to pick atoms whose
   summed weights, as logits, lie halfway between the base's probabilities and its decision. A class
   counts by the root of its rarity. No rule falls under `min_support`, or has an atom that implies
   another on the training rows.
4. Decision. The class with the highest sum wins, after an intercept is added. The intercept is the
   part of the log class shares that best keeps the base's decisions on the training rows. The full
   shares would hide a rare class, since few of its atoms are heavy enough to outweigh them.
   Training has a like intercept, of at least half the log shares.
5. Probability. One scale for all weights, and a bonus for the logit of whichever class wins, are
   fitted on the held-out rows. Neither changes a decision, so the model predicts its most probable
   class, as the other methods do. An amount gets a scale, and a constant that makes the predictions
   add up to the true total.
"""

import copy
import logging
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import softmax
from torch import Tensor, nn

from selor.backbones.features import Features, Featuriser
from selor.backbones.interface import BackboneSettings
from selor.backbones.networks.base_model import BaseModel
from selor.backbones.networks.batch import Batch
from selor.backbones.networks.fitting import Schedule, TrainedBase, limit_torch_threads
from selor.backbones.networks.training import Execution, History, TrainingSettings
from selor.base.model import SelorModel
from selor.base.training_set import TrainingSet
from selor.counted.settings import default_support
from selor.data.arrays import Ragged
from selor.neural.additive import AdditiveChooser, AdditiveConsequent
from selor.neural.consequent import embed_atoms, standardised
from selor.neural.fitting import embedding_stage, fit_intervals, stage_data, with_book
from selor.neural.generator import GeneratorSettings, RuleExamples, train_generator
from selor.neural.weights import (
    Calibration,
    atom_weights,
    implications,
    log_shares,
    prior_share,
    shrunk_consequents,
)
from selor.rules.book import RuleBook
from selor.rules.counts import TrainingCounts
from selor.rules.pool import NULL
from selor.rules.task import Regression

log = logging.getLogger(__name__)

# What an atom costs. Dearer words give steadier rules; dearer cells give rules that say too little.
_WORD_PRICE, _CELL_PRICE, _REGRESSION_PRICE = 0.1, 0.05, 0.005
_DOUBTING_ROWS = 5  # average rows that join a rule's counts, where no row could be held out
_INTERCEPT_ROWS = 2000
_TRAINING = TrainingSettings(epochs=2, decay=0.65)  # for some 20,000 rows


@dataclass(frozen=True)
class AdditiveSettings:
    max_length: int = 4
    min_support: int | Literal["auto"] = "auto"
    length_penalty: float | Literal["auto"] = "auto"  # what each atom adds to a row's loss
    training: TrainingSettings = _TRAINING
    min_steps: int = 500  # fewer rows get more epochs

    def support(self, counts: TrainingCounts) -> int:
        return default_support(counts) if self.min_support == "auto" else int(self.min_support)

    def price(self, counts: TrainingCounts) -> float:
        if self.length_penalty != "auto":
            return float(self.length_penalty)
        if isinstance(counts.task, Regression):
            return _REGRESSION_PRICE
        return _WORD_PRICE if set(counts.schema.kinds.values()) == {"text"} else _CELL_PRICE


class _Embedded(nn.Module):
    """Stands in for the backbone while the generator learns from rows that are embedded already."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, batch: Batch) -> Tensor:
        return batch.embeddings


def _only_embeddings(embeddings: np.ndarray) -> Features:
    none, nothing = Ragged.empty(len(embeddings)), np.zeros(0, np.float32)
    return Features(embeddings[:, :0], none, nothing, none, nothing, embeddings)


def _wanted(consequent: AdditiveConsequent, embeddings: np.ndarray) -> np.ndarray:
    return consequent.wanted(consequent.embeddings.new_tensor(embeddings)).cpu().numpy()


def _training_targets(wanted: np.ndarray, counts: TrainingCounts) -> np.ndarray:
    """Weigh rare classes up, by the root of their rarity, so that they too are worth an atom."""
    if isinstance(counts.task, Regression):
        return wanted[:, 0]
    roots = np.sqrt(softmax(log_shares(counts)))
    return (wanted / roots / roots.sum()).astype(np.float32)


def _training_calibration(
    consequent: AdditiveConsequent, counts: TrainingCounts, embeddings: np.ndarray
) -> Calibration:
    """Return the intercept to train with, which each row's heaviest atom can outweigh.

    The weighted `_training_targets` already act as half of the log shares.
    """
    if isinstance(counts.task, Regression):
        return consequent.calibration
    wanted, weights = _wanted(consequent, embeddings[:_INTERCEPT_ROWS]), consequent.weights
    heaviness = weights.T[wanted.argmax(axis=1)] * counts.matrix.truth(np.arange(len(wanted)))
    share = prior_share(weights[heaviness.argmax(axis=1)], wanted, counts)
    return Calibration(1, (max(0, share - 0.5) * log_shares(counts)).tolist(), [])


def _calibration(model: SelorModel, splits: list[tuple[RuleExamples, np.ndarray]]) -> Calibration:
    """Calibrate on the embedded training rows and then any validation rows, with their targets."""
    chooser, counts = model.chooser, model.counts
    assert isinstance(chooser, AdditiveChooser) and isinstance(counts, RuleBook)
    consequent, targets = chooser.estimator, [each for _, each in splits]
    rules = [chooser.rules_for(x.features, x.matrix, counts, consequent.citable) for x, _ in splits]
    weights = [consequent.weights[each].sum(axis=1) for each in rules]
    wanted = _wanted(consequent, splits[0][0].features.embeddings)
    calibration = Calibration.matching(weights[0], wanted, counts)
    if isinstance(counts.task, Regression):
        cited = np.vstack(rules).any(axis=1)  # "always" gives the mean, whatever the intercept
        rest = np.concatenate(targets).sum() - (~cited).sum() * counts.totals[1] / len(counts)
        mean = np.array([[rest / max(1, cited.sum())]])
        return calibration.fitted(np.vstack(weights)[cited | ~cited.any()], mean, counts)
    if len(splits) > 1:
        return calibration.fitted(weights[1], np.eye(counts.task.n_outputs)[targets[1]], counts)
    # The base has seen every row, so their labels would make each rule look certain.
    shares = shrunk_consequents(counts.sums(rules[0]), counts, _DOUBTING_ROWS)
    return calibration.fitted(weights[0], shares, counts)


def fit_additive(
    featuriser: Featuriser,
    base: BaseModel,
    counts: TrainingCounts,
    training: RuleExamples,
    validation: RuleExamples | None,
    settings: AdditiveSettings,
    execution: Execution,
    penalties: np.ndarray | None = None,
    embeddings: np.ndarray | None = None,
    all_counts: TrainingCounts | None = None,
) -> tuple[SelorModel, History]:
    """Return the model, which keeps a book of rules, and the generator's history.

    `counts` must start with the `training` rows, whose `embeddings` by the base may be given. The
    book counts its rules on `all_counts`, if the model has more rows than those in `counts`.
    """
    min_support = min(settings.support(counts), len(counts))
    base.to(execution.device)
    if embeddings is None:
        embeddings = embedding_stage(base, training.features, execution)
    atoms = standardised(embed_atoms(embeddings, counts.matrix))
    implied = implications(counts.matrix)
    weights = atom_weights(counts, implied, min_support)
    if not weights.any():
        log.warning(
            'No atom tells clearly of the target by itself, so every rule is "always". Give more '
            "rows, or use Counted SELOR, which also finds combinations."
        )
    consequent = AdditiveConsequent.of(atoms, weights, base, settings.max_length)
    consequent.nested = implied + implied.T
    consequent.calibration = _training_calibration(consequent, counts, embeddings)

    def embedded(split: RuleExamples, rows: np.ndarray) -> RuleExamples:
        targets = _training_targets(_wanted(consequent, rows), counts)
        return RuleExamples(_only_embeddings(rows), targets, split.matrix)

    learned = embedded(training, embeddings)
    held_out = validation and embedded(
        validation, embedding_stage(base, validation.features, replace(execution, checkpoints=None))
    )
    prices = settings.price(counts) * (np.arange(len(counts.pool)) != NULL)
    generator, history = train_generator(
        _Embedded(embeddings.shape[1]),  # type: ignore[arg-type]
        consequent,
        counts,
        learned,
        held_out,
        Schedule(settings.training, settings.min_steps).on(len(embeddings)),
        execution,
        prices if penalties is None else prices + penalties,
        GeneratorSettings(min_support=min_support),
    )
    chooser = AdditiveChooser(featuriser, generator, consequent)
    model = with_book(SelorModel(all_counts or counts, chooser), counts, learned)

    splits = [(learned, training.targets)]
    if validation and held_out:
        splits.append((held_out, validation.targets))
    consequent.calibration = _calibration(model, splits)
    generator.backbone = copy.deepcopy(base.backbone)
    return model, history


def fit_additive_model(
    training: TrainingSet, backbone: BackboneSettings, settings: AdditiveSettings
) -> SelorModel:
    """Fit the base model, and then the rules that give its predictions."""
    counts, rows, targets = training.counts(), training.rows, training.targets
    task = counts.task.threshold_as_weights(targets)
    trained = TrainedBase.fit(backbone, rows, targets, task, training.seed)
    stage_counts, examples, validation = stage_data(trained, counts)
    data = trained.featuriser, trained.base, stage_counts, examples, validation
    with limit_torch_threads(trained.featuriser):
        model, _ = fit_additive(
            *data, settings, trained.execution, training.penalties, all_counts=counts
        )
        if isinstance(task, Regression):
            model = replace(model, intervals=fit_intervals(model, validation))
    return replace(model, hidden_words=training.hidden_words, given_columns=training.columns)
