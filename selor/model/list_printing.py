"""A list as people read it: plain text, and a table in a notebook."""

import json
from collections.abc import Sequence
from html import escape

from selor.explanations import Explanation


def _outcome(rule: Explanation) -> tuple[str, str]:
    """A rule's prediction, and what it rests on."""
    return rule.outcome if rule.outcome.isprintable() else json.dumps(rule.outcome), rule.grounds


def _heading(rules: Sequence[Explanation]) -> str:
    rows = sum(rule.support for rule in rules)
    return (
        "Read from the top: the first rule that holds decides. "
        f"Each counts the training rows that it decides, of {rows:,}."
    )


def list_text(rules: Sequence[Explanation]) -> str:
    width, lines = len(str(len(rules))), [_heading(rules)]
    if len(rules) > 1:
        lines.append('A missing cell satisfies no condition but "is missing".')
    lines.append("")
    for number, rule in enumerate(rules, start=1):
        prediction, grounds = _outcome(rule)
        lines += [f"{number:>{width}}. {rule.rule}", f"{'':{width}}    => {prediction} ({grounds})"]
    return "\n".join(lines)


def list_html(rules: Sequence[Explanation]) -> str:
    def line(tag: str, *cells: str) -> str:
        return "".join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in cells)

    lines = [line("th", "", "Rule", "Prediction", "Counts")]
    for number, rule in enumerate(rules, start=1):
        prediction, grounds = map(escape, _outcome(rule))
        code = f'<code dir="ltr">{escape(str(rule.rule))}</code>'
        lines.append(line("td", str(number), code, f"<b><bdi>{prediction}</bdi></b>", grounds))
    rows = "".join(f"<tr>{cells}</tr>" for cells in lines)
    # The classes keep a notebook from reading the text between two dollar signs as mathematics.
    table = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{table}<caption>{escape(_heading(rules))}</caption>{rows}</table>"
