"""A list as people read it: plain text, and a table in a notebook."""

import json
import math
from collections.abc import Sequence
from html import escape

from selor.explanations import Explanation
from selor.logic.task import Regression, Task


def _amount(value: float, task: Regression) -> str:
    """Rounded to a thousandth of the target's standard deviation, or finer."""
    decimals = max(0, 3 - math.floor(math.log10(task.scale)))
    return f"{value:z,.{decimals}f}"


def _outcome(rule: Explanation, task: Task) -> tuple[str, str]:
    """A rule's prediction, and what it rests on."""
    if isinstance(task, Regression):
        spread = _amount(rule.spread or 0.0, task)
        return _amount(rule.prediction, task), f"spread {spread}; {rule.support:,} training rows"
    label = str(rule.prediction)
    return label if label.isprintable() else json.dumps(label), rule.grounds


def _heading(rules: Sequence[Explanation]) -> str:
    rows = sum(rule.support for rule in rules)
    return (
        "Read from the top: the first rule that holds decides. "
        f"Each counts the training rows that it decides, of {rows:,}."
    )


def list_text(rules: Sequence[Explanation], task: Task) -> str:
    width, lines = len(str(len(rules))), [_heading(rules)]
    if len(rules) > 1:
        lines.append('A missing cell satisfies no condition but "is missing".')
    lines.append("")
    for number, rule in enumerate(rules, start=1):
        prediction, grounds = _outcome(rule, task)
        lines += [f"{number:>{width}}. {rule.rule}", f"{'':{width}}    => {prediction} ({grounds})"]
    return "\n".join(lines)


def list_html(rules: Sequence[Explanation], task: Task) -> str:
    def line(tag: str, *cells: str) -> str:
        return "".join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in cells)

    lines = [line("th", "", "Rule", "Prediction", "Counts")]
    for number, rule in enumerate(rules, start=1):
        prediction, grounds = map(escape, _outcome(rule, task))
        code = f'<code dir="ltr">{escape(str(rule.rule))}</code>'
        lines.append(line("td", str(number), code, f"<b><bdi>{prediction}</bdi></b>", grounds))
    rows = "".join(f"<tr>{cells}</tr>" for cells in lines)
    # The classes keep a notebook from reading the text between two dollar signs as mathematics.
    table = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{table}<caption>{escape(_heading(rules))}</caption>{rows}</table>"
