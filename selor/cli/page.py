"""Explanations as one offline page: a summary, the rules, and the rows.

How right and how well calibrated a model was on a file that holds true values.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from selor.base.display import COLOURS, Row, bars, exact_text, template
from selor.base.explanation import Explanation
from selor.base.explanations import Explanations
from selor.base.inputs import as_labels
from selor.base.metrics import calibration_bins, calibration_error
from selor.base.reports import Summary
from selor.cli.saved_model import SavedModel
from selor.columns.column import Column
from selor.columns.kinds import as_series
from selor.columns.values import Values
from selor.glassbox.estimator import GlassboxEstimator
from selor.glassbox.lists.estimators import RuleListEstimator
from selor.glassbox.scorecards.estimators import ScorecardEstimator
from selor.io.table import Table
from selor.rules.rule import Rule
from selor.rules.task import Regression

# A browser slows down past these, and nobody reads further.
MAX_ROWS = 5_000
MAX_RULES = 5_000
MAX_CHARACTERS = 10_000_000
_SUMMED_NAMES = 15


def _rows(
    table: Table, explanations: Explanations, saved: SavedModel, probabilities: bool
) -> Iterator[Row]:
    frame = table.frame.iloc[: len(explanations)]
    kinds = {name: table.schema.kinds[name] for name in saved.features(table).columns}
    target = saved.target.name if saved.target and saved.target.name in frame else None
    kept = {str(name): cells.iloc[: len(frame)].tolist() for name, cells in table.kept.items()}
    for place, values in enumerate(frame.to_dict("records")):
        shares = explanations.consequents[explanations.chosen[place]].tolist()
        yield Row.of(
            explanations[place],
            values,
            kinds,
            label=frame.index[place] + 1,
            answer=exact_text(values[target]) if target else None,
            kept={name: cells[place] for name, cells in kept.items()},
            probabilities=dict(zip(saved.labels, shares, strict=True)) if probabilities else {},
        )


def render(
    parts: Iterable[tuple[Table, Explanations]],
    saved: SavedModel,
    title: str,
    probabilities: bool = False,
) -> Iterator[str]:
    """The page for a file's explained chunks. Every row counts towards its rule and the summary."""
    chosen: Counter[Rule] = Counter()
    stated: dict[Rule, Explanation] = {}
    rows: list[Row] = []
    predicted: Counter[object] = Counter()
    summary, characters = Summary(), 0
    scores = saved.target and PageScores(saved.target)
    for table, explanations in parts:
        if scores and scores.target.name in table.frame:
            scores.add(table.frame[scores.target.name], explanations)
        summary.add(explanations)
        _, firsts, counts = np.unique(explanations.chosen, return_index=True, return_counts=True)
        for first, count in zip(firsts.tolist(), counts.tolist(), strict=True):
            explanation = explanations[first]
            stated.setdefault(explanation.rule, explanation)
            chosen.update(dict.fromkeys(explanation.cited, count))
            predicted[explanation.prediction] += count
        for row in _rows(table, explanations[: MAX_ROWS - len(rows)], saved, probabilities):
            if characters > MAX_CHARACTERS:
                break
            rows.append(row)
            characters += sum(len(text) for cell in row.cells for text, _ in cell.pieces)

    top, (sides, uncited) = chosen.most_common(MAX_RULES), bars(summary.to_frame(), _SUMMED_NAMES)
    model = saved.model
    if isinstance(model, GlassboxEstimator):  # all its rules, in their order
        stated = {explanation.rule: explanation for explanation in model.rules_}
        top = [(rule, chosen[rule]) for rule in stated]
    numbers = {rule: number for number, (rule, _) in enumerate(top)}
    return template("page.html").generate(
        # A file's name need not be valid Unicode.
        title=title.encode(errors="replace").decode(),
        target=saved.target.name if saved.target else None,
        classes=bool(saved.labels),
        weighted=any(explanation.weighted for explanation in stated.values()),
        threshold=next(iter((saved.model.get_params().get("threshold") or {}).items()), None),
        listed=isinstance(saved.model, RuleListEstimator),
        card=isinstance(model, ScorecardEstimator) and model.model_.heading(),
        counted=saved.model.get_params().get("consequent") == "counted",
        training_rows=saved.model.model_.n_training_rows,
        predicted=predicted.most_common() if saved.labels else [],
        scores=scores and scores.summary(),
        strange=scores and scores.strange,
        sides=list(zip(sides, COLOURS, strict=False)),
        summary=list(zip(sides.index, sides.to_numpy().tolist(), uncited, strict=True)),
        widest=(sides.sum(axis=1) + uncited).max(),
        rules=[(stated[rule], count) for rule, count in top],
        numbers_of=lambda explanation: [numbers.get(rule, -1) for rule in explanation.cited],
        rule_count=len(chosen),
        rows=rows,
        row_count=predicted.total(),
    )


@dataclass
class PageScores:
    """It gathers the rows of each chunk that have a readable true value."""

    target: Column
    parts: list[np.ndarray] = field(default_factory=list)  # (rows, 3): true, predicted and stated
    classes: bool = True
    strange: int = 0  # filled cells that are no class or number

    def add(self, cells: pd.Series, found: Explanations) -> None:
        read = as_series(self.target.read_values(self.target.bare(Values.of(cells))))
        task = found.counts.task
        if isinstance(task, Regression):
            self.classes, true = False, read.to_numpy(np.float64)
            said = np.column_stack([found.predictions] * 2)
        else:
            numbers = pd.Index(task.labels, dtype=object).get_indexer(as_labels(read, task))
            true = np.where(numbers < 0, np.nan, numbers)
            # A weighted probability is no frequency, but the plain counts are.
            shares = task.consequents(found.sums) if task.weights else found.consequents
            said = np.column_stack([found.classes, shares[np.arange(len(shares)), found.classes]])
        self.strange += int((np.isnan(true) & cells.notna()).sum())
        self.parts.append(np.column_stack([true, said[found.chosen]])[~np.isnan(true)])

    def summary(self) -> dict[str, Any] | None:
        if not sum(map(len, self.parts)):
            return None
        true, predicted, stated = np.concatenate(self.parts).T
        if not self.classes:
            errors = [np.abs(true - guess).mean() for guess in (predicted, true.mean())]
            return {"rows": len(true), "error": float(errors[0]), "baseline": float(errors[1])}
        right = true == predicted
        bins = pd.DataFrame({"stated": stated, "right": right}).groupby(calibration_bins(stated))
        return {
            "rows": len(true),
            "accuracy": right.mean(),
            "baseline": np.unique(true, return_counts=True)[1].max() / len(true),
            "calibration_error": calibration_error(right, stated),
            "bins": bins.mean().assign(rows=bins.size()).to_dict("records"),
        }
