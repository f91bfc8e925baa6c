"""A list or a scorecard as people read it: plain text, and a table in a notebook."""

from collections.abc import Sequence
from html import escape

Line = tuple[str, str, str]  # a rule's position or points, the rule, and what it rests on

_WIDTH = 120


def as_text(heading: list[str], lines: Sequence[Line]) -> str:
    """A list has two lines for each rule, and a scorecard one where that fits."""
    found = [
        *heading,
        *['A missing cell satisfies no condition but "is missing".'] * _tests(lines),
        "",
    ]
    width = max((len(first) for first, *_ in lines), default=0)
    for first, rule, grounds in lines:
        start = f"{first:>{width}} {rule}"
        fits = not grounds.startswith("=>") and len(start) + len(grounds) < _WIDTH
        found += [f"{start}  {grounds}"] if fits else [start, f"{'':{width}}   {grounds}"]
    return "\n".join(found).rstrip()


def _tests(lines: Sequence[Line]) -> bool:
    return any(rule != "always" for _, rule, _ in lines)


def as_html(heading: list[str], lines: Sequence[Line]) -> str:
    def row(first: str, rule: str, grounds: str) -> str:
        cells = first, f'<code dir="ltr">{escape(rule)}</code>', f"<bdi>{escape(grounds)}</bdi>"
        return "".join(f'<td style="text-align: left">{cell}</td>' for cell in cells)

    rows = "".join(f"<tr>{row(*line)}</tr>" for line in lines)
    # The classes keep a notebook from reading the text between two dollar signs as mathematics.
    table = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{table}<caption>{escape(' '.join(heading))}</caption>{rows}</table>"
