"""Fitting Counted SELOR: fit a backbone, search some training rows for rules, and keep a book.

Up to 12,000 rows are searched, and fewer in a table with over two classes. The book also gets rules
for rows that are unlike those:

- Each single atom, and each shorter part of a rule, is added if it meets the search's conditions.
- The contrasts of 300 rows are added, or of fewer in a wide table.
- A table of under 4,000 rows and up to 100 columns is filled up with rows whose cells are partly
  swapped. These call for rules, and are never counted.
- With texts of over ten classes, each text is searched twice more, each time without one word of
  its last rule.

Where a backbone's attributions are slow, the search goes by its predictions alone, except on 300
rows of a scikit-learn backbone. Attributions still choose among the book's rules for each new row.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from selor.backbones.fitting import fit_backbone, is_frozen
from selor.backbones.interface import Attributions, Backbone, BackboneSettings, KnownPredictions
from selor.base.model import SelorModel
from selor.base.training_set import TrainingSet
from selor.counted.book import BookIndex, summarise_rules
from selor.counted.calibration import Trial, calibrated
from selor.counted.frozen import match_class_weights, warn_of_disagreement
from selor.counted.model import BookChooser
from selor.counted.search import SearchChooser, set_up_search
from selor.counted.settings import SearchSettings
from selor.data.rows import Rows
from selor.rules.book import RuleBook
from selor.rules.counts import TrainingCounts
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL
from selor.rules.task import Classification

_SEARCHED_ROWS = 12_000
# With more classes, a text is searched again without a word of its rule, because few of the words
# that tell its class recur together.
_FEW_CLASSES, _TEXT_ROUNDS = 10, 3
_HELD_OUT_ROWS = 5000
_ATTRIBUTED_ROWS = 300  # of a backbone that must be asked again for each column
_CONTRASTED_ROWS, _CONTRASTED_CELLS = 300, 20_000  # a contrast's search tries every column
# A small table is filled up with rows made by swapping cells, which call for further rules.
_ENOUGH_ROWS, _MADE_UP_A_ROW, _SWAPPED_COLUMNS = 4000, 4, 100


def fit_counted_model(
    training: TrainingSet, backbone_settings: BackboneSettings, settings: SearchSettings
) -> SelorModel:
    frozen, counts, seed = is_frozen(backbone_settings.model), training.counts(), training.seed
    rows = training.uncut_rows if frozen else training.rows
    fitted = fit_backbone(backbone_settings, rows, training.targets, training.task, seed)
    model = write_book(*fitted, rows, counts, settings, training.penalties, seed)
    model = replace(model, given_columns=training.columns)
    if not frozen:
        return replace(model, hidden_words=training.hidden_words)
    # A frozen model is explained as it is, so an excluded word is banned rather than hidden.
    assert isinstance(model.chooser, BookChooser)
    return replace(model, chooser=replace(model.chooser, banned_words=training.hidden_words))


@dataclass
class _Predictor:
    """The backbone's predictions for the training rows, from held-out fits where there are any."""

    backbone: Backbone
    known: KnownPredictions
    rows: Rows
    counts: TrainingCounts

    def __post_init__(self) -> None:
        self._values = np.full((len(self.rows), self.known.values.shape[1]), np.nan)
        self._values[self.known.rows] = self.known.values

    @property
    def is_slow(self) -> bool:
        """Whether the backbone's attributions need a further prediction for each source."""
        return getattr(self.backbone, "occlusion", None) is not None

    def predict(self, indices: np.ndarray) -> np.ndarray:
        if len(new := indices[np.isnan(self._values[indices, 0])]):
            self._values[new] = self.backbone.predict(self.rows.take(new))
        return self._values[indices]

    def trial(self, indices: np.ndarray, attribute: bool) -> Trial:
        """Return these training rows as a chooser takes them."""
        rows, counts = self.rows.take(indices), self.counts
        if attribute:
            attributions = self._attribute(rows, indices)
        else:
            attributions = Attributions.unknown(self.predict(indices), len(self.backbone.sources))
        targets = counts.targets[counts.matrix.slots[indices]]
        return Trial(attributions, counts.matrix_of(rows), targets)

    def _attribute(self, rows: Rows, indices: np.ndarray) -> Attributions:
        attributions, known = self.backbone.attribute(rows), self._values[indices]
        seen = attributions.predictions
        self._values[indices] = values = np.where(np.isnan(known), seen, known)
        # Where the held-out fit decides otherwise, what spoke for the decision speaks against it.
        if seen.shape[1] == 1:
            signs = np.where((seen < 0) == (values < 0), 1, -1)[:, 0]
        else:
            same = seen.argmax(axis=1) == values.argmax(axis=1)
            signs = np.where(same, 1, -1 if seen.shape[1] == 2 else 0)
        amounts = attributions.amounts * np.repeat(signs, np.diff(attributions.offsets))
        return replace(attributions, predictions=values, amounts=amounts)


def write_book(
    backbone: Backbone,
    known: KnownPredictions,
    rows: Rows,
    counts: TrainingCounts,
    settings: SearchSettings,
    penalties: np.ndarray | None = None,
    seed: int = 0,
) -> SelorModel:
    """Return the model whose book has the rules that the search gives some of the training rows.

    `rows` are those of `counts`, as the backbone reads them. `penalties` adds to each atom's cost.
    """
    rng, everyone = np.random.default_rng(seed), np.arange(len(rows))
    predictor, frozen = _Predictor(backbone, known, rows, counts), backbone.name == "frozen"
    targets = counts.task.winsorised(counts.targets[counts.matrix.slots])
    predict_all = partial(predictor.predict, everyone)

    # A table's row is slower to search the more classes there are.
    share = 1.0 if _are_texts(rows) else math.sqrt(2 / max(2, counts.task.n_outputs))
    most = int(_SEARCHED_ROWS * share)
    held_out = rng.permutation(known.rows[known.held_out])[: min(most, _HELD_OUT_ROWS)]
    others = rng.permutation(np.setdiff1d(everyone, held_out))[: most - len(held_out)]
    trials = [predictor.trial(at, not predictor.is_slow) for at in (held_out, others) if len(at)]
    search = set_up_search(backbone, predict_all, counts, settings, penalties)
    if frozen:
        counts = match_class_weights(search, counts, rows, targets, predict_all())
        search = replace(search)  # without its cache, which may hold other class weights
    rules = _search_rules(search, counts, predictor, trials, np.append(held_out, others), rng)
    model = calibrated(
        *_bind(rules, search, counts),
        trials[0],
        is_held_out=bool(len(held_out)),
        predict_all=predict_all,
        fit_stand_in=partial(_stand_in_trial, predictor, targets, seed),
    )
    if frozen:
        assert isinstance(model.chooser, BookChooser)
        warn_of_disagreement(model.chooser, model.counts, rows, targets, predict_all())
    return model


def _are_texts(rows: Rows) -> bool:
    return set(rows.schema.kinds.values()) == {"text"}


def _search_rules(
    search: SearchChooser,
    counts: TrainingCounts,
    predictor: _Predictor,
    trials: list[Trial],
    indices: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the rules of the trials' rows, which lie at `indices`, and of some further rows."""
    rows, allowed = predictor.rows, np.ones(len(counts.pool), bool)
    samples = [(trial.attributions, trial.matrix) for trial in trials]
    if predictor.is_slow and search.backbone.name != "network":
        exact = predictor.trial(indices[:_ATTRIBUTED_ROWS], attribute=True)
        samples.append((exact.attributions, exact.matrix))
    if (
        not predictor.is_slow
        and 1 < len(rows.cells) <= _SWAPPED_COLUMNS
        and len(rows) < _ENOUGH_ROWS
    ):
        extra = min(_MADE_UP_A_ROW * len(rows), _ENOUGH_ROWS - len(rows))
        made_up = rows.with_swapped_cells(extra, rng)
        samples.append((search.backbone.attribute(made_up), counts.matrix_of(made_up)))
    rules, many_classes = [], counts.task.n_outputs > _FEW_CLASSES
    for attributions, matrix in samples:
        for _ in range(_TEXT_ROUNDS if many_classes and _are_texts(rows) else 1):
            rules.append(search.match(attributions, matrix, counts, allowed))
            matrix = _without_an_atom(matrix, rules[-1], rng)
    if isinstance(counts.task, Classification):
        most = min(_CONTRASTED_ROWS, 1 + _CONTRASTED_CELLS // len(rows.cells))
        some = predictor.trial(indices[:most], attribute=False)
        decisions = some.attributions.predictions.argmax(axis=1)
        rules.append(search.contrasts(some.matrix, counts, allowed, decisions).numbers)
    return np.vstack(rules)


def _without_an_atom(matrix: TrueMatrix, rules: np.ndarray, rng: np.random.Generator) -> TrueMatrix:
    """Return the matrix in which a random atom of each row's rule is false of that row."""
    atoms = rules[np.arange(len(rules)), rng.integers((rules != NULL).sum(axis=1).clip(1))]
    words, bits = np.divmod(matrix.slots[atoms != NULL], 64)
    cleared = matrix.bits.copy()
    np.bitwise_and.at(
        cleared, (atoms[atoms != NULL], words), ~(np.uint64(1) << bits.astype(np.uint64))
    )
    return replace(matrix, bits=cleared)


def _bind(
    found: np.ndarray, search: SearchChooser, counts: TrainingCounts
) -> tuple[RuleBook, BookChooser]:
    """Return the book of the rules that were `found`, and the chooser that reads it.

    The book also gets each shorter part of a rule, and each single atom, that the search would
    accept. Those serve the rows that are unlike any searched row, and the rows that lose an atom
    to a ban.
    """
    found, size = np.unique(found, axis=0), len(counts.pool)
    singles = np.pad(np.arange(size)[:, None], ((0, 0), (0, found.shape[1] - 1)))
    parts, level = [singles], found
    for _ in range(found.shape[1] - 2):
        shorter = [np.delete(level, position, axis=1) for position in range(level.shape[1])]
        level = np.unique(np.vstack(shorter), axis=0)
        parts.append(np.pad(level, ((0, 0), (0, found.shape[1] - level.shape[1]))))
    tidy = counts.tidy(np.vstack(parts), counts.matrix, np.zeros(0, np.int64))[0]
    extra, criteria = np.unique(tidy, axis=0), search.criteria(search.arrays["costs"])
    with search.cache.borrow(counts) as (counter, _):
        accepted = summarise_rules(counter, criteria, extra)[1]
        book = RuleBook.of(counts, np.vstack([found, extra[accepted]]))
        summaries = summarise_rules(counter, criteria, book.rules)[0]
    index = BookIndex.of(book.rules, summaries, criteria.costs, search.settings.dissent_penalty)
    arrays = {"costs": criteria.costs, **index._asdict()}
    return book, BookChooser(search.backbone, search.settings, arrays, search.citations)


def _stand_in_trial(predictor: _Predictor, targets: np.ndarray, seed: int) -> Trial:
    """Return some training rows with the default backbone's held-out predictions."""
    rows, counts = predictor.rows, predictor.counts
    known = fit_backbone(BackboneSettings(), rows, targets, counts.task, seed)[1]
    indices = np.random.default_rng(seed).permutation(known.rows)[:_HELD_OUT_ROWS]
    return _Predictor(predictor.backbone, known, rows, counts).trial(indices, attribute=False)
