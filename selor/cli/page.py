"""Render explanations as one offline HTML page: a summary, scores, the rules and the rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from selor.base.display import COLOURS, Row, bars, exact_text, template
from selor.base.explanation import Explanation
from selor.base.explanations import Explanations
from selor.base.formatting import cell_text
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
_SUMMARY_NAMES = 15


@dataclass
class PageScores:
    """Accumulates accuracy and calibration, or error, over the rows with a readable true value."""

    target: Column
    chunks: list[np.ndarray] = field(default_factory=list)  # (rows, 3): true, predicted, stated
    classes: bool = True
    unreadable: int = 0  # filled cells that are not a class or a number

    def add(self, cells: pd.Series, explained: Explanations) -> None:
        read = as_series(self.target.read_values(self.target.bare(Values.of(cells))))
        task = explained.counts.task
        if isinstance(task, Regression):
            self.classes, true = False, read.to_numpy(np.float64)
            outputs = np.column_stack([explained.predictions] * 2)
        else:
            numbers = pd.Index(task.labels, dtype=object).get_indexer(as_labels(read, task))
            true = np.where(numbers < 0, np.nan, numbers)
            shares = explained.consequents
            if task.weighted_probabilities:  # these are no frequencies, but the plain counts are
                shares = task.consequents(explained.sums)
            stated = shares[np.arange(len(shares)), explained.classes]
            outputs = np.column_stack([explained.classes, stated])
        self.unreadable += int((np.isnan(true) & cells.notna()).sum())
        self.chunks.append(np.column_stack([true, outputs[explained.chosen]])[~np.isnan(true)])

    def summary(self) -> dict[str, Any] | None:
        if not sum(map(len, self.chunks)):
            return None
        true, predicted, stated = np.concatenate(self.chunks).T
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


def _rows(
    table: Table,
    explanations: Explanations,
    saved: SavedModel,
    probabilities: bool,
    interval: float | None,
) -> Iterator[Row]:
    frame = table.frame.iloc[: len(explanations)]
    kinds = {name: table.schema.kinds[name] for name in saved.features(table).columns}
    target = saved.target.name if saved.target and saved.target.name in frame else None
    kept = {str(name): cells.iloc[: len(frame)].tolist() for name, cells in table.kept.items()}
    if interval:
        ends = explanations.to_frame(index=False, interval=interval)
        for end in ("low", "high"):
            kept[f"{end} ({100 * interval:.10g}%)"] = list(map(cell_text, ends[end].tolist()))
    for index, values in enumerate(frame.to_dict("records")):
        shares = explanations.consequents[explanations.chosen[index]].tolist()
        yield Row.of(
            explanations[index],
            values,
            kinds,
            label=frame.index[index] + 1,
            answer=exact_text(values[target]) if target else None,
            kept={name: cells[index] for name, cells in kept.items()},
            probabilities=dict(zip(saved.labels, shares, strict=True)) if probabilities else {},
        )


def render(
    parts: Iterable[tuple[Table, Explanations]],
    saved: SavedModel,
    title: str,
    probabilities: bool = False,
    interval: float | None = None,
) -> Iterator[str]:
    """Render the page for a file's chunks. Every row counts towards its rule and the summary."""
    chosen: Counter[Rule] = Counter()
    by_rule: dict[Rule, Explanation] = {}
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
            by_rule.setdefault(explanation.rule, explanation)
            chosen.update(dict.fromkeys(explanation.cited, count))
            predicted[explanation.prediction] += count
        shown = explanations[: MAX_ROWS - len(rows)]
        for row in _rows(table, shown, saved, probabilities, interval):
            if characters > MAX_CHARACTERS:
                break
            rows.append(row)
            characters += sum(len(text) for cell in row.cells for text, _ in cell.pieces)

    top, (sides, uncited) = chosen.most_common(MAX_RULES), bars(summary.to_frame(), _SUMMARY_NAMES)
    model = saved.model
    if isinstance(model, GlassboxEstimator):  # all its rules, in their order
        by_rule = {explanation.rule: explanation for explanation in model.rules_}
        top = [(rule, chosen[rule]) for rule in by_rule]
    numbers = {rule: number for number, (rule, _) in enumerate(top)}
    return template("page.html").generate(
        # A file's name need not be valid Unicode.
        title=title.encode(errors="replace").decode(),
        target=saved.target.name if saved.target else None,
        classes=bool(saved.labels),
        weighted=any(explanation.weighted for explanation in by_rule.values()),
        threshold=next(iter((saved.model.get_params().get("threshold") or {}).items()), None),
        listed=isinstance(saved.model, RuleListEstimator),
        card=isinstance(model, ScorecardEstimator) and model.model_.heading(),
        counted=saved.model.get_params().get("consequent") == "counted",
        additive=saved.model.get_params().get("consequent") == "additive",
        training_rows=saved.model.model_.n_training_rows,
        predicted=predicted.most_common() if saved.labels else [],
        scores=scores and scores.summary(),
        strange=scores and scores.unreadable,
        sides=list(zip(sides, COLOURS, strict=False)),
        summary=list(zip(sides.index, sides.to_numpy().tolist(), uncited, strict=True)),
        widest=(sides.sum(axis=1) + uncited).max(),
        rules=[(by_rule[rule], count) for rule, count in top],
        numbers_of=lambda explanation: [numbers.get(rule, -1) for rule in explanation.cited],
        rule_count=len(chosen),
        rows=rows,
        row_count=predicted.total(),
    )
