"""Scripts that leave no space between words, and that only a dictionary could split."""

import logging

import regex

from selor.data.rows import Rows

log = logging.getLogger(__name__)

_UNSPACED = regex.compile(  # runs that are longer than most words
    "|".join(rf"(?P<{name}>\p{{{name}}}{{12}})" for name in ("Thai", "Lao", "Khmer", "Myanmar"))
)
_SAMPLE = 500
_SHARE = 0.1  # of a column's cells
_FEW_CATEGORIES = 100


def warn_of_unspaced_scripts(rows: Rows) -> None:
    """Without spaces, a text looks like a category of its own, so varied categories count too."""
    for name in rows.schema.columns("text", "category"):
        cells = rows.frame[name].dropna()
        repeated = cells.nunique() <= min(_FEW_CATEGORIES, len(cells) / 2)
        if repeated and rows.schema.kinds[name] == "category":
            continue
        sample = cells.iloc[:: max(1, len(cells) // _SAMPLE)].tolist()
        found = [match.lastgroup for cell in sample if (match := _UNSPACED.search(str(cell)))]
        if len(found) > _SHARE * len(sample):
            log.warning(
                "Column %r is in the %s script, which SELOR cannot split into words: it reads all "
                "between two spaces as one word. Put spaces between the words with a segmenter.",
                name,
                found[0],
            )
