"""Tell free text from categories."""

import re
from collections import Counter

import pandas as pd

_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"  # Japanese and Chinese, where a word is about 2 signs


def looks_like_text(cells: pd.Series) -> bool:
    """Whether strings are free text rather than categories: several words, and varied."""
    present = cells.dropna().astype(str)
    present = present[present != ""]
    distinct = present.drop_duplicates()
    if len(distinct) <= 100 and len(distinct) <= len(present) / 2:
        return False
    sample = distinct.iloc[:: max(1, len(distinct) // 1000)]
    length = (sample.str.count(r"\S+") + sample.str.count(_UNSPACED) / 2).mean()
    varied = len(distinct) > len(present) / 2
    return bool(
        length >= 6 or (varied and (length >= 2.5 or (length > 1.5 and _are_memos(sample))))
    )


def _are_memos(texts: pd.Series) -> bool:
    """Whether most hold a word that recurs, but not in all, as in "FUEL 4829" and "RENT 902"."""
    held = [set(re.findall(r"[^\W\d_]{3,}", text.lower())) for text in texts.tolist()]
    counts = Counter(word for own in held for word in own)
    recurring = {word for word, count in counts.items() if 5 <= count < len(held)}
    return len(recurring) > 1 and sum(map(bool, map(recurring.intersection, held))) > len(held) / 2
