"""Explanations as one offline page: a summary, the rules, and the rows."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from selor.card_estimators import CardEstimator
from selor.cli.page_scores import PageScores
from selor.cli.saved_model import SavedModel
from selor.display.plots import COLOURS
from selor.display.rows import Row, exact_text, template
from selor.explanation import Explanation
from selor.explanations import Explanations
from selor.io.reading.table import Table
from selor.list_estimators import ListEstimator
from selor.logic.rule import Rule
from selor.model.summary import Summary, bars
from selor.model.whole_estimator import WholeEstimator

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
    if isinstance(model, WholeEstimator):  # all its rules, in their order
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
        listed=isinstance(saved.model, ListEstimator),
        card=isinstance(model, CardEstimator) and model.model_.heading(),
        counted=saved.model.get_params().get("consequent") == "counted",
        training_rows=len(saved.model.model_.evidence),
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
