"""Explained rows as HTML, with what their rule tests highlighted."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Protocol, Self

import jinja2
import pandas as pd

from selor.columns.clock import duration_text
from selor.columns.splitting import FOLDING, Splitter, phrase_places
from selor.display.text import cell_text
from selor.logic.atom import PRESENCE_OPS
from selor.logic.rule import Rule

_OTHER_CELLS = 30

Pieces = list[tuple[str, bool]]  # parts of a cell's text, and whether each is highlighted


class Explained(Protocol):
    """What is needed of an `Explanation` to highlight its row."""

    @property
    def cited(self) -> tuple[Rule, ...]: ...

    @property
    def uncited(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Cell:
    column: str
    pieces: Pieces
    is_text: bool
    cited: bool  # as a whole; a text's words are highlighted one by one


@dataclass(frozen=True)
class Row:
    explanation: Explained
    cells: list[Cell]
    hidden: int  # cells left off a wide row
    label: Any = None  # its number in the file, or its label in X
    answer: str | None = None  # the file's own value of the target
    kept: Mapping[Any, str] = field(default_factory=dict)  # cells that identify it
    probabilities: Mapping[Any, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        explanation: Explained,
        values: Mapping[Any, Any],
        kinds: Mapping[str, str],
        **more: Any,
    ) -> Self:
        cells = _cells(values, kinds, explanation)
        return cls(explanation, cells, len(kinds) - len(cells), **more)


def highlighted(text: str, phrases: set[str], splitter: Splitter = FOLDING) -> Pieces:
    """The text, cut at each occurrence of these words or phrases as the model finds them."""
    text = unicodedata.normalize("NFC", text)
    spans = splitter.spans(text) if phrases else []
    tokens = [token for _, _, token in spans]
    found = sorted(
        (spans[first][0], spans[last][1])
        for phrase in phrases
        for first, last in phrase_places(splitter.words(phrase), tokens)
    )
    pieces, done = [], 0
    for start, end in found:
        if end > done:  # phrases may overlap
            pieces += [(text[done:start], False), (text[max(start, done) : end], True)]
            done = end
    return [*pieces, (text[done:], False)]


def exact_text(value: Any) -> str:
    """Unrounded, so that a reader can check the cell against the rule."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, pd.Timedelta):
        return duration_text(value)
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value).removesuffix(" 00:00:00" if isinstance(value, pd.Timestamp) else "")


def _cells(
    values: Mapping[Any, Any], kinds: Mapping[str, str], explanation: Explained
) -> list[Cell]:
    atoms = [atom for rule in explanation.cited for atom in rule.atoms]
    cited = {atom.column for atom in atoms}
    missing = {atom.column for atom in atoms if atom.op in PRESENCE_OPS}
    splitters = {
        a.column: rule._splitter(a.column) for rule in explanation.cited for a in rule.atoms
    }
    cells = []
    for place, (name, kind) in enumerate(kinds.items()):
        text = exact_text(values[name])
        if kind == "text":
            words = {a.value for a in atoms if a.column == name and a.op == "contains"}
            pieces = highlighted(text, words, splitters.get(name, FOLDING))
            cells.append(Cell(name, pieces, True, name in missing))
        elif name in cited or name in explanation.uncited or place < _OTHER_CELLS:
            cells.append(Cell(name, [(text, False)], False, name in cited))
    return sorted(cells, key=lambda cell: cell.is_text)


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["short"] = cell_text
    return environment.get_template(name)


def notebook_html(rows: list[Row], more: int = 0) -> str:
    return template("notebook.html").render(rows=rows, more=more)
