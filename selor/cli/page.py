"""Explanations as one offline page: the rules, and rows with what their rule tests highlighted."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from selor.cli.saved_model import SavedModel
from selor.cli.terminal import cell_text
from selor.data.words import phrase_starts, word_spans
from selor.explanations import Explanation, Explanations
from selor.logic.rule import Rule

# A browser slows down past these, and nobody reads further.
MAX_ROWS = 5_000
MAX_RULES = 5_000
MAX_CHARACTERS = 10_000_000
_OTHER_CELLS = 30


Pieces = list[tuple[str, bool]]  # parts of a cell's text, and whether each is highlighted


@dataclass(frozen=True)
class Cell:
    column: str
    pieces: Pieces
    is_text: bool
    cited: bool  # as a whole; a text's words are highlighted one by one


@dataclass(frozen=True)
class Row:
    number: int
    explanation: Explanation
    answer: str | None  # the file's own value of the target
    cells: list[Cell]
    hidden: int  # cells left off a wide row


def highlighted(text: str, phrases: set[str]) -> Pieces:
    """The text, cut at each occurrence of these words or phrases as the model finds them."""
    text = unicodedata.normalize("NFC", text)
    spans = word_spans(text) if phrases else []
    words = [word for _, _, word in spans]
    found = sorted(
        (spans[first][0], spans[first + phrase.count(" ")][1])
        for phrase in phrases
        for first in phrase_starts(phrase, words)
    )
    pieces, done = [], 0
    for start, end in found:
        if end > done:  # phrases may overlap
            pieces += [(text[done:start], False), (text[max(start, done) : end], True)]
            done = end
    return [*pieces, (text[done:], False)]


def _exact_text(value: Any) -> str:
    """Unrounded, so that a reader can check the cell against the rule."""
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).removesuffix(" 00:00:00" if isinstance(value, pd.Timestamp) else "")


def _cells(values: dict[Any, Any], kinds: dict[str, str], explanation: Explanation) -> list[Cell]:
    rule = explanation.rule
    cited = {atom.column for atom in rule.atoms}
    missing = {atom.column for atom in rule.atoms if atom.op == "is missing"}
    cells = []
    for place, (name, kind) in enumerate(kinds.items()):
        text = _exact_text(values[name])
        if kind == "text":
            words = {a.value for a in rule.atoms if a.column == name and a.op == "contains"}
            cells.append(Cell(name, highlighted(text, words), True, name in missing))
        elif name in cited or name in explanation.uncited or place < _OTHER_CELLS:
            cells.append(Cell(name, [(text, False)], False, name in cited))
    return sorted(cells, key=lambda cell: cell.is_text)


def _rows(frame: pd.DataFrame, explanations: Explanations, saved: SavedModel) -> Iterator[Row]:
    kinds = saved.layout.kinds
    target = saved.target.name if saved.target and saved.target.name in frame else None
    records = frame.to_dict("records")
    for place, values, explanation in zip(frame.index, records, explanations, strict=False):
        cells = _cells(values, kinds, explanation)
        answer = _exact_text(values[target]) if target else None
        yield Row(place + 1, explanation, answer, cells, len(kinds) - len(cells))


def render(
    parts: Iterable[tuple[pd.DataFrame, Explanations]], saved: SavedModel, title: str
) -> Iterator[str]:
    """The page for a file's explained chunks. Every row counts towards its rule's use."""
    chosen: Counter[Rule] = Counter()
    stated: dict[Rule, Explanation] = {}
    rows: list[Row] = []
    characters = 0
    for frame, explanations in parts:
        _, firsts, counts = np.unique(explanations.chosen, return_index=True, return_counts=True)
        for first, count in zip(firsts.tolist(), counts.tolist(), strict=True):
            explanation = explanations[first]
            stated.setdefault(explanation.rule, explanation)
            chosen[explanation.rule] += count
        for row in _rows(frame.iloc[: MAX_ROWS - len(rows)], explanations, saved):
            if characters > MAX_CHARACTERS:
                break
            rows.append(row)
            characters += sum(len(text) for cell in row.cells for text, _ in cell.pieces)

    top = chosen.most_common(MAX_RULES)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["short"] = cell_text
    return environment.get_template("page.html").generate(
        # A file's name need not be valid Unicode.
        title=title.encode(errors="replace").decode(),
        target=saved.target.name if saved.target else None,
        classes=bool(saved.labels),
        counted=saved.model.consequent == "counted",
        training_rows=len(saved.model.model_.evidence),
        rules=[(stated[rule], count) for rule, count in top],
        rule_numbers={rule: number for number, (rule, _) in enumerate(top)},
        rule_count=len(chosen),
        rows=rows,
        row_count=chosen.total(),
    )
