"""Write one table as CSV for machines, and as Markdown and LaTeX for people."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selor.io.files import write_text
from selor.io.writing import write_csv

MISSING = "–"
BOLD = "\ue000"  # a cell that starts with this private character is set in bold
Shown = pd.DataFrame | Mapping[str, pd.DataFrame]

_NUMERIC = re.compile(rf"{MISSING}|[+\-−]?\d[\d.,e+\-]*( ?%)?( ± [\d.,]+| (to|of) -?[\d.,]+)?\**")
# An underscore inside a word, and "<" before a space, mean nothing in Markdown.
_MARKDOWN_INLINE = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|&(?=\S)|<(?=\S)")
_MARKDOWN_ENTITIES = {"&": "&amp;", "<": "&lt;"}
_MARKDOWN_BLOCK = re.compile(r"^(\d+(?=[.)]( |$))|(?=[>+\-]))")

_LATEX_MATH = {
    "<": "<", ">": ">", "|": "|", "±": r"\pm", "≥": r"\geq", "≤": r"\leq", "≠": r"\neq",
    "≈": r"\approx", "×": r"\times", "−": "-", "·": r"\cdot", "→": r"\rightarrow",
    "⇒": r"\Rightarrow", "²": "^2", "µ": r"\mu", "Δ": r"\Delta", "′": "'",
}  # fmt: skip
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After a row's end, "[" and "*" would be read as options of "\\".
    **{character: f"{{{character}}}" for character in "[]*"},
    **{character: f"${command}$" for character, command in _LATEX_MATH.items()},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}", "–": r"\textendash{}", "—": r"\textemdash{}", "…": r"\dots{}",
    "†": r"\dag{}", "‡": r"\ddag{}",
}  # fmt: skip
_PDFLATEX_KNOWS = re.compile("[ -~ßæÆøØœŒłŁ£€°§‘’“”]|[A-Za-z][\u0300-\u0304\u0306-\u030c\u0327]")
_LINE_WIDTH = 90  # characters of \footnotesize text
_WIDEST_UNWRAPPED = 24


def with_error(mean: float, error: float, digits: int = 2) -> str:
    """Format mean ± error, or the mean alone if the error is missing."""
    if pd.isna(mean):
        return MISSING
    return f"{mean:z.{digits}f}" + ("" if pd.isna(error) else f" ± {error:.{digits}f}")


def interval_text(low: float, high: float, digits: int = 2) -> str:
    return MISSING if pd.isna(low) else f"{low:z.{digits}f} to {high:z.{digits}f}"


def mean_and_error(values: Iterable[float], digits: int = 2) -> str:
    """Format the mean ± standard error of the non-missing values; a single value has no error."""
    present = pd.Series(list(values), dtype="Float64").dropna().astype(float)
    return with_error(present.mean(), present.std() / math.sqrt(len(present) or 1), digits)


def with_seeds(values: pd.Series) -> str:
    """Format the mean and, unless there is one value or all are 0, each value in brackets."""
    if values.isna().all():
        return MISSING
    each = ", ".join(with_error(value, math.nan, 1) for value in values)
    return f"{values.mean():.1f}" + f" ({each})" * bool(len(values) > 1 and values.any())


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def escape_markdown(text: str) -> str:
    """Escape text as one line of Markdown, for a cell, heading or sentence."""
    return _MARKDOWN_INLINE.sub(
        lambda match: _MARKDOWN_ENTITIES.get(match[0], f"\\{match[0]}"), _one_line(text)
    )


def markdown_heading(title: str, caption: str) -> str:
    """The title and caption with which every table's and figure's Markdown starts."""
    paragraph = _MARKDOWN_BLOCK.sub(r"\1\\", escape_markdown(caption), count=1)
    return f"## {escape_markdown(title)}\n\n{paragraph}\n"


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if _PDFLATEX_KNOWS.fullmatch(unicodedata.normalize("NFD", character)):
        return character
    # pdfLaTeX stops at a character it lacks, so only Unicode engines are given the character.
    return rf"{{\ifdefined\Umathchar {character}\else[U+{ord(character):04X}]\fi}}"


def escape_latex(text: str) -> str:
    """Escape text for LaTeX, so that it prints under any engine and with no extra package."""
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", _one_line(text))))
    return re.sub("-(?=-)", "-{}", escaped)


def _decimals(floats: list[float]) -> int:
    """Choose a column's decimals: none for counts, else about three significant digits."""
    finite = [abs(value) for value in floats if math.isfinite(value)]
    if all(value.is_integer() for value in finite):
        return 0
    return 3 if max(finite) < 10 else 2


def _column_text(column: pd.Series) -> list[str]:
    decimals = _decimals([float(cell) for cell in column if isinstance(cell, float | np.floating)])

    def text(cell: Any) -> str:
        if pd.isna(cell) is True:
            return MISSING
        if not isinstance(cell, float | np.floating):
            return str(cell)
        return f"{cell:.2g}" if 0 < math.fabs(cell) < 10**-decimals else f"{cell:z.{decimals}f}"

    return [text(cell) for cell in column]


def _columns(frame: pd.DataFrame) -> list[list[str]]:
    """Format each column as strings, header first. A named index counts as columns."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    return [[str(name), *_column_text(column)] for name, column in frame.items()]


def _is_numeric(column: list[str]) -> bool:
    return all(_NUMERIC.fullmatch(cell.removeprefix(BOLD)) for cell in column[1:] if cell)


def _escaped(columns: list[list[str]], escape: Callable[[str], str], bold: str) -> pd.DataFrame:
    def cell(text: str) -> str:
        return bold % escape(text[1:]) if text.startswith(BOLD) else escape(text)

    header, *rows = zip(*(map(cell, column) for column in columns), strict=True)
    return pd.DataFrame(rows, columns=header)


def _markdown_panel(subtitle: str, columns: list[list[str]]) -> str:
    frame = _escaped(columns, escape_markdown, "**%s**")
    sides = ["right" if _is_numeric(column) else "left" for column in columns if len(frame)]
    table = frame.to_markdown(index=False, disable_numparse=True, colalign=sides or None)
    return f"### {escape_markdown(subtitle)}\n\n{table}\n" if subtitle else f"{table}\n"


def markdown_table(frame: pd.DataFrame) -> str:
    return _markdown_panel("", _columns(frame))


def _latex_alignment(columns: list[list[str]]) -> str:
    """Return the column format. In a wide table, long columns wrap and share the space left."""
    lengths = [max(map(len, column)) for column in columns]
    wide = sum(lengths) + 2 * len(columns) > _LINE_WIDTH
    wrapped = [length for length in lengths if wide and length > _WIDEST_UNWRAPPED]
    left = _LINE_WIDTH - (sum(lengths) - sum(wrapped)) - 2 * len(columns)
    share = max(left / _LINE_WIDTH / max(len(wrapped), 1), 0.15)
    return "".join(
        f"p{{{share:.2f}\\linewidth}}" if length in wrapped else "r" if _is_numeric(column) else "l"
        for column, length in zip(columns, lengths, strict=True)
    )


def _latex_panel(subtitle: str, columns: list[list[str]]) -> str:
    heading = rf"\medskip\textbf{{{escape_latex(subtitle)}}}\par\smallskip" + "\n"
    alignment = _latex_alignment(columns)
    table = _escaped(columns, escape_latex, r"\textbf{%s}").to_latex(
        index=False, column_format=alignment
    )
    return heading * bool(subtitle) + table.rstrip() + r"\par"


def write_table(
    outputs: Any, frame: pd.DataFrame, *, title: str, caption: str, shown: Shown | None = None
) -> None:
    """Write `frame` to `outputs.csv`, and `shown` to `outputs.md` and `outputs.tex`.

    `shown` is what people read: a frame (by default `frame` itself), or frames by subtitle.
    All text is plain text, and is escaped here. Floats are rounded; pass strings to choose how.
    """
    shown = frame if shown is None else shown
    frames = {"": shown} if isinstance(shown, pd.DataFrame) else shown
    panels = [(subtitle, _columns(panel)) for subtitle, panel in frames.items() if panel.shape[1]]
    markdown = [markdown_heading(title, caption), *(_markdown_panel(*panel) for panel in panels)]
    label = re.sub(r"[^A-Za-z0-9_]", "-", Path(outputs.tex).stem)
    # LaTeX gives the table a number of its own.
    title = re.sub(
        r"^(Table \d+): (.)(.*)", lambda m: f"{m[2].upper()}{m[3]} ({m[1]} of Lee et al.)", title
    )
    latex = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{\textbf{{{escape_latex(title.rstrip('.'))}.}} {escape_latex(caption)}}}",
        rf"\label{{tab:{label}}}",
        r"\footnotesize\setlength{\tabcolsep}{3pt}",
        *(_latex_panel(*panel) for panel in panels),
        r"\end{table}",
    ]
    write_csv(frame, outputs.csv)
    write_text(outputs.md, "\n".join(markdown))
    write_text(outputs.tex, "\n".join(latex) + "\n")
