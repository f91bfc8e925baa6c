"""Find the columns that cannot help a model, and those that help it too much."""

import re

import numpy as np
import pandas as pd
from pandas.api import types

from selor.columns.kinds import kind_on_line, on_number_line
from selor.columns.names import words

_ID_WORDS = {"id", "uuid", "guid"}
_ID_ENDINGS = {"no", "nr", "number", "key", "index"}
# USERID and userid have no seam to split at; ordinary words such as paid and lipid are no ids.
_JOINED_ID = re.compile(r".{3,}(?<![aiou])(?<!ac|ip|al|ol|um|ap|gr|br|ov|rb|ig|am)id")
_ENOUGH_ROWS = 20
_SAMPLE_ROWS = 20_000
_GROUPS = 50
_TEXT_ROWS, _TEXT_START = 1000, 300  # the rows and characters in which a telling word is sought
_NUMBER_LIST = r"\[ *-?\d+(?:\.\d+)?(?:, *-?\d+(?:\.\d+)?)* *\]"


def why_useless(name: str, kind: str, cells: pd.Series) -> str | None:
    """Why no rule on this column could hold beyond these rows, if that is so."""
    distinct = cells.nunique()
    if distinct == 0:
        return "empty"
    if distinct == 1 and cells.notna().all():
        return "constant"
    return "id-like" if _is_id(name, kind, cells, distinct) else None


def _is_id(name: str, kind: str, cells: pd.Series, distinct: int) -> bool:
    if kind not in ("number", "category") or (kind == "number" and (cells.dropna() % 1).any()):
        return False
    parts = words(name) or ["id"]  # such as #
    ends_so = parts[-1] in _ID_ENDINGS or _JOINED_ID.fullmatch(parts[-1])
    if _ID_WORDS.intersection(parts) or ends_so or parts[0] == "unnamed":
        return distinct == len(cells) or distinct > max(_ENOUGH_ROWS, len(cells) / 3)
    if kind == "category":
        return distinct > max(_ENOUGH_ROWS, len(cells) / 2)
    counts_rows = cells.iloc[0] in (0, 1) and bool((cells.diff().iloc[1:] == 1).all())
    return counts_rows and distinct >= _ENOUGH_ROWS


def giveaways(X: pd.DataFrame, y: pd.Series, task: str) -> list[str]:
    """The columns that each tell the target almost perfectly."""
    if len(X) < _ENOUGH_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(len(X))[:_SAMPLE_ROWS]
    target = y.iloc[rows].reset_index(drop=True)
    if task == "classify":
        target = pd.Series(pd.factorize(target)[0])
    if target.nunique() < 2:
        return []
    sample = X.iloc[rows].reset_index(drop=True)
    return [str(name) for name, cells in sample.items() if _tells(_as_scores(cells), target, task)]


def _as_scores(cells: pd.Series) -> pd.Series:
    """Lists of numbers, such as the ratings behind a label, as their means."""
    if types.is_numeric_dtype(cells) or kind_on_line(cells) != "number":
        return pd.Series(on_number_line(cells), cells.index)
    texts = cells.astype("str")
    if not texts.str.fullmatch(_NUMBER_LIST).all():
        return texts
    return texts.str.strip("[]").str.split(",").explode().astype(float).groupby(level=0).mean()


def _tells(cells: pd.Series, target: pd.Series, task: str) -> bool:
    if task == "classify" and _marks_a_class(cells.notna(), target):
        return True
    if types.is_string_dtype(cells.dtype):
        # Codes and texts of single rows tell nothing alone, but their letters or a word may.
        pooled = cells.where(cells.duplicated(keep=False) | cells.isna(), "")
        groupings = [pooled, cells.str.replace(r"\d+", "", regex=True), *_holders(cells, target)]
    else:
        ranks = cells.rank()
        if ranks.notna().mean() > 0.9 and ranks.nunique() > 1 and _in_step(ranks, target, task):
            return True
        groupings = [cells, ranks * _GROUPS // len(ranks)][: 1 + (cells.nunique() > 2 * _GROUPS)]
    return any(_predicts(grouping, target, task) for grouping in groupings)


def _marks_a_class(filled: pd.Series, target: pd.Series) -> bool:
    """Whether the filled rows are most of one class and of no other, beyond chance."""
    if filled.sum() < _ENOUGH_ROWS / 2:
        return False
    inside = target == target[filled].mode()[0]
    alone = inside[filled].mean() >= 0.98 and filled[inside].mean() >= 0.5
    return bool(alone and inside.mean() ** filled.sum() < 1e-6 and inside.mean() < 0.9)


def _holders(texts: pd.Series, target: pd.Series) -> list[pd.Series]:
    """Which rows hold the word that goes most with the target, if there is a word."""
    held = texts[:_TEXT_ROWS].str[:_TEXT_START].str.lower().str.findall(r"\w+").explode().dropna()
    held = held[~held.reset_index().duplicated().to_numpy()]
    centred = target[:_TEXT_ROWS] - target[:_TEXT_ROWS].mean()
    sums = centred[held.index].groupby(held.to_numpy()).sum().abs()
    return [texts.str.lower().str.contains(str(sums.idxmax()), regex=False)] if len(sums) else []


def _predicts(cells: pd.Series, target: pd.Series, task: str) -> bool:
    groups = pd.Series(pd.factorize(cells, use_na_sentinel=False)[0])
    # Each row is predicted from the other rows of its group, so an id tells nothing.
    others = groups.map(groups.value_counts()) - 1
    if task == "regress":
        guess = ((target.groupby(groups).transform("sum") - target) / others).where(others > 0)
        error = (target - guess.fillna(target.mean())) ** 2
        return bool(error.mean() <= 0.02 * target.var())
    agreeing = target.groupby([groups, target]).transform("size") - 1
    wrong = agreeing <= others / 2
    return bool(wrong.mean() <= 0.03 * (1 - target.value_counts(normalize=True).max()))


def _in_step(ranks: pd.Series, target: pd.Series, task: str) -> bool:
    """Whether the column orders the rows as the target does."""
    ranks, target = ranks.dropna(), target[ranks.notna()]
    if task == "regress":
        return target.nunique() > 1 and bool(abs(ranks.corr(target.rank())) >= 0.99)
    if set(target.unique()) != {0, 1} or target.value_counts().min() < 5:
        return False
    area = 0.5 + (ranks[target == 1].mean() - ranks[target == 0].mean()) / len(ranks)  # ROC AUC
    return bool(max(area, 1 - area) >= 0.98)
